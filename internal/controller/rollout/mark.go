package rollout

import (
	"context"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/resource"
)

// annotationFrom is on a revision whose rollout is unfinished, and names the
// stable one. Unlike the Composition's status, it survives a restore.
const annotationFrom = resource.TenonPrefix + "rollout-from"

// mark makes the revisions' annotations agree with the status.
func (p *pass) mark(ctx context.Context) error {
	for i := range p.revisions {
		rev, want := &p.revisions[i], ""
		if s := p.comp.Status.Rollout; s != nil && s.Phase != v1.RolloutComplete && s.Revision == rev.Name {
			want = s.StableRevision
		}
		if rev.Annotations[annotationFrom] == want {
			continue
		}
		marked := rev.DeepCopy()
		if metav1.SetMetaDataAnnotation(&marked.ObjectMeta, annotationFrom, want); want == "" {
			delete(marked.Annotations, annotationFrom)
		}
		if err := p.client.Patch(ctx, marked, client.MergeFrom(rev)); client.IgnoreNotFound(err) != nil {
			return errors.Wrapf(err, "cannot annotate CompositionRevision %s", rev.Name)
		}
	}
	return nil
}
