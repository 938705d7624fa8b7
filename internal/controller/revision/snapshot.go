package revision

import (
	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/revision"
)

// snapshot returns the revision of the Composition as it is now, unnumbered.
func snapshot(comp *v1.Composition) *v1.CompositionRevision {
	rev := revision.Of(comp)
	rev.Annotations = map[string]string{annotationContent: fingerprint(comp)}
	return rev
}
