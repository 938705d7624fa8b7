package claim

import (
	"context"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// A keptComposite outlives its claim, for a reason.
type keptComposite struct {
	*cluster.Object
	why string
}

// sortOut returns the composites that go with a deleted claim, and those that outlive it.
func (p *pass) sortOut(composites []*cluster.Object) (going []*cluster.Object, kept []keptComposite, _ error) {
	live := slices.DeleteFunc(slices.Clone(composites), func(o *cluster.Object) bool { return o.Deleting })
	for _, stored := range composites {
		why, err := p.whyKept(stored)
		switch {
		case err != nil:
			return nil, nil, err
		case stored.Deleting:
			why = ""
		case stored.Released:
			why = "was deleted before it had bound the composite again"
		case len(live) > 1:
			why = "was deleted while several composites named it"
		}
		if why == "" {
			going = append(going, stored)
		} else {
			kept = append(kept, keptComposite{stored, why})
		}
	}
	return going, kept, nil
}

// whyKept says what the claim or its class has done to keep a composite, or returns "".
func (p *pass) whyKept(stored *cluster.Object) (string, error) {
	if meta.FinalizerExists(p.claim, metav1.FinalizerOrphanDependents) {
		return "was deleted with --cascade=orphan", nil
	}
	if policy, _ := deletion.PolicyOf(p.claim.Object); policy == deletion.Orphan {
		return "was deleted with the deletion policy Orphan", nil
	}
	recorded, err := p.recordedClass(stored.Decode().Object)
	if recorded == nil || !recorded.Retain {
		return "", err
	}
	return "was deleted, since its class has reclaimPolicy Retain", nil
}

// recordedClass returns the class through which a composite is bound, or nil. Of one that is gone, it returns
// what the composite has recorded.
func (p *pass) recordedClass(xr map[string]any) (*class.Composite, error) {
	record := class.RecordOf(xr)
	if p.Classes == nil || record.Composite == "" {
		return nil, nil
	}
	current, err := p.Classes.CompositeClass(record.Composite)
	if current != nil {
		return class.CompositeFrom(current.Decode().Object), nil
	}
	return &class.Composite{
		Class: class.Class{Name: record.Composite}, Retain: record.Retain,
		Protect: deletion.ClaimsProtection(xr).Class != "",
	}, err
}

// isServed reports whether a claim has its infrastructure.
func (p *pass) isServed(claim *cluster.Object) bool {
	return slices.ContainsFunc(p.Composites.Linked(claim.Key.String()), func(o *cluster.Object) bool {
		return !o.Released
	})
}

// countReleased counts the composites that have outlived claims of this namespace, but for one that is being rebound.
func (p *pass) countReleased() (n int) {
	for _, o := range p.Composites.OfTenant(p.claim.GetNamespace()) {
		if o.Released && !o.Deleting && (p.stored == nil || o.UID != p.stored.UID) {
			// The claim may have a place once one of them goes.
			_, _, _ = p.Cluster.Get(cluster.Composites(p.xrd()), o.Key)
			n++
		}
	}
	return n
}

// release drops claimRef, or a new claim of the same name would get the data.
func (p *pass) release(ctx context.Context, stored *cluster.Object, why string) error {
	claim := p.claim.Stored.Key.String()
	released, err := p.Composites.Merge(ctx, stored, map[string]any{
		"metadata": map[string]any{
			"labels":      map[string]any{object.LabelReleased: "true", class.LabelClaimClass: nil},
			"annotations": map[string]any{object.AnnotationReleasedFrom: claim},
		},
		"spec": map[string]any{object.FieldClaimRef: nil},
	})
	if err != nil {
		return errors.Wrapf(cluster.StaleIfGone(err), "cannot release %s %s", p.Def.Spec.Names.Kind, stored.Key.Name)
	}
	p.out.Wrote, p.out.Released = true, append(p.out.Released, released)
	p.out.Announce(released.Decode(), eventRelease, "Kept after claim %s %s", claim, why)
	return nil
}

// clearRelease takes the mark from a composite that has been rebound.
func (p *pass) clearRelease(ctx context.Context) error {
	if !class.Released(p.xr.Object) && object.Annotation(p.xr.Object, object.AnnotationReleasedFrom) == "" {
		return nil
	}
	stored, err := p.Composites.Merge(ctx, p.stored, map[string]any{"metadata": map[string]any{
		"labels":      map[string]any{object.LabelReleased: nil},
		"annotations": map[string]any{object.AnnotationReleasedFrom: nil},
	}})
	if err != nil {
		return errors.Wrapf(cluster.StaleIfGone(err), "cannot rebind %s", object.RefTo(p.xr.Object))
	}
	p.out.Wrote = true
	p.setComposite(stored)
	return nil
}
