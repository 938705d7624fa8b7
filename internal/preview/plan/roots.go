package plan

import (
	"context"
	"maps"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
)

// roots returns the tops of the trees that the edits can reach, sorted.
func (p *planner) roots(ctx context.Context) ([]object.Ref, error) {
	var reached []Object
	kinds := map[schema.GroupVersionKind]bool{}
	for _, e := range p.edits {
		switch {
		case !e.effective:
		case p.after.Composes(e.kind()):
			reached = append(reached, e.merged)
		default:
			for _, xrd := range p.definitionsReached(e) {
				kinds[xrd.CompositeGVK()] = true
				if xrd.OffersClaim() {
					kinds[xrd.ClaimGVK()] = true
				}
			}
		}
	}
	for gvk := range kinds {
		objects, err := p.cluster.list(ctx, gvk)
		if err != nil {
			return nil, err
		}
		reached = append(reached, objects...)
	}
	tops := map[string]object.Ref{}
	for _, obj := range reached {
		top, err := p.topmostWriter(ctx, obj)
		if err != nil {
			return nil, err
		}
		if !object.IsDeleting(top) {
			tops[idOf(top)] = object.RefTo(top)
		}
	}
	var roots []object.Ref
	for _, id := range slices.Sorted(maps.Keys(tops)) {
		roots = append(roots, tops[id])
	}
	return roots, nil
}

// definitionsReached returns the XRDs whose composites an edit may change. Any
// step may read an EnvironmentConfig, a Secret and the like.
func (p *planner) definitionsReached(e *edit) []*v1.CompositeResourceDefinition {
	var reached []*v1.CompositeResourceDefinition
	for _, doc := range p.after.kinds.XRDs {
		xrd := doc.Value
		composite := xrd.CompositeGVK().GroupKind()
		latest := p.after.kinds.Definition(composite)
		reaches := latest != nil && latest.Value == xrd
		switch definer := p.after.kinds.Definition(e.kind()); {
		case e.kind() == kinds.XRDKind:
			reaches = reaches && xrd.Name == e.Object.Name
		case e.kind() == kinds.CompositionKind:
			composed := p.after.kinds.Composition(e.Object.Name).Value.Spec.CompositeTypeRef.GroupVersionKind()
			reaches = reaches && composed.GroupKind() == composite
		case definer != nil:
			reaches = definer.Value == xrd
		}
		if reaches {
			reached = append(reached, xrd)
		}
	}
	return reached
}

// topmostWriter returns the highest claim or composite that still writes to obj, through
// those between. Beneath one that is paused or deleted, the rest go on working.
func (p *planner) topmostWriter(ctx context.Context, obj Object) (Object, error) {
	for seen := map[string]bool{}; !seen[idOf(obj)]; {
		seen[idOf(obj)] = true
		ref, found := p.parentOf(obj)
		if !found {
			break
		}
		parent, err := p.edited(ctx, ref)
		if err != nil {
			return nil, err
		}
		if parent == nil || paused(parent) || object.IsDeleting(parent) {
			break
		}
		obj = parent
	}
	return obj, nil
}

func (p *planner) parentOf(obj Object) (object.Ref, bool) {
	ref, found := object.RefAt(obj, "spec", object.FieldClaimRef)
	if owner := metav1.GetControllerOfNoCopy(document(obj).Object); owner != nil && !found {
		ref, found = object.Ref{APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Name}, true
		if namespaced, _ := p.after.kinds.Namespaced(ref.GVK().GroupKind()); namespaced {
			ref.Namespace = object.KeyOf(obj).Namespace
		}
	}
	return ref, found && p.after.Composes(ref.GVK().GroupKind())
}

// edited returns an object as the files would leave it, or nil.
func (p *planner) edited(ctx context.Context, ref object.Ref) (Object, error) {
	if obj := p.after.edited[ref.ID()]; obj != nil {
		return obj, nil
	}
	return p.cluster.get(ctx, ref)
}

func paused(obj Object) bool {
	return object.Annotation(obj, meta.AnnotationKeyReconciliationPaused) == "true"
}
