package render

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// world is the tree as a pass's ledger sees it.
type world struct{ pass *pass }

func (w world) Set(value any, path ...string) {
	if value == nil {
		unstructured.RemoveNestedField(w.pass.xr.Object, path...)
		return
	}
	object.Set(w.pass.xr.Object, value, path...)
}

func (w world) OwnedAbove(path ...string) bool { return object.Value(w.pass.above, path...) != nil }

func (w world) Visible(obj Object) Object { return w.pass.disguised(visible(obj)) }

func (w world) Claim(ctx context.Context) (Object, error) {
	if ref, claimed := w.pass.xr.ClaimRef(); claimed && w.pass.claim == nil {
		return w.pass.get(ctx, ref)
	}
	return w.pass.claim, nil
}

func (w world) Usable(ctx context.Context, ref object.Ref) (bool, error) {
	stranger, err := w.pass.get(ctx, ref)
	return stranger == nil, err
}

func (w world) Occupant(ctx context.Context, t *target) (*child, types.UID, error) {
	obj, err := w.pass.get(ctx, t.Ref)
	if obj == nil {
		return nil, "", err
	}
	return w.pass.newChild(t.Name, t.Ref, obj), controllerUID(obj), nil
}

func (w world) Applied(c *child) Object { return w.pass.lastIntent(c.Ref, c.Object, w.pass.manager()) }

func (w world) LostPolicy(t *target) bool {
	owned := w.pass.lastIntent(t.Ref, t.Existing.Object, w.pass.manager())
	return len(owned) > 0 && object.Annotation(owned, object.AnnotationDeletionPolicy) == ""
}

// controllerUID is empty only if the object has no controller: a file may leave
// out the UID of one that it has.
func controllerUID(obj Object) types.UID {
	owner := controllerOf(obj)
	if owner == nil {
		return ""
	}
	return types.UID(cmp.Or(object.String(owner, "uid"), "unknown"))
}
