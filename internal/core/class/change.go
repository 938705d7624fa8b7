package class

import (
	"strings"

	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
)

// Change describes how the choice differs from what a composite has recorded. It is the same for each composite that
// one edit of a class reaches. The ID of a composite class's edit does not depend on the claim class.
func (c Choice) Change(intent, composite map[string]any) deletion.Change {
	change := deletion.Change{Cause: deletion.Platform, Source: deletion.SourceClass}
	was, values := RecordOf(composite), object.Annotation(intent, object.AnnotationClassValues)
	claimClass, compositeClass := object.Label(intent, LabelClaimClass), object.Label(intent, LabelCompositeClass)
	if c.Composite == nil || was.Claim != claimClass || was.Composite != compositeClass {
		change.Detail = deletion.ChangeID(was.Claim, was.Composite, claimClass, compositeClass, values)
		return change
	}

	ofComposite, ofClaim, _ := strings.Cut(values, " ")
	_, hadOfClaim, _ := strings.Cut(object.Annotation(composite, object.AnnotationClassValues), " ")
	edit := deletion.LastEdit(c.Composite.UID, c.Composite.Generation)
	change.Detail = deletion.ChangeID(edit, ofComposite)
	if c.Claim != nil && ofClaim != hadOfClaim {
		edit = deletion.LastEdit(c.Claim.UID, c.Claim.Generation)
		change.Detail = deletion.ChangeID(change.Detail, edit, ofClaim)
	}
	change.Unique = edit != ""
	return change
}

func digestOf(values ...any) string {
	encoded, _ := object.AppendJSON(nil, values) // Values that came from JSON always encode.
	return text.Digest(encoded, 4)
}
