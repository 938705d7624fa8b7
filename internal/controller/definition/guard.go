package definition

import (
	"context"
	"encoding/json"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/controller/notice"
	"github.com/tenon-dev/tenon/internal/controller/serving"
)

// A guard marks an XRD and its CRDs while instances exist, which makes an
// admission policy refuse to delete them. It is a controller of its own so that
// a mark never waits behind a kind that is slow to start.
type guard struct {
	client client.Client
	kinds  []kind
}

func (g *guard) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	xrd := &v1.CompositeResourceDefinition{}
	if err := g.client.Get(ctx, req.NamespacedName, xrd); err != nil {
		return ctrl.Result{}, errors.Wrap(client.IgnoreNotFound(err), "cannot get the XRD")
	}
	var crds []client.Object
	occupied, known := false, true
	for _, k := range g.kinds {
		crd, err := k.role.Find(ctx, g.client, xrd)
		if err != nil {
			return ctrl.Result{}, err
		}
		switch {
		case !serving.Established(crd):
		case metav1.IsControlledBy(crd, xrd):
			crds = append(crds, crd)
			some, sure := k.runner.Occupied(xrd.Name)
			occupied, known = occupied || some, known && sure
		case k.role.Adoptable(xrd, crd):
			known = false
		}
	}
	if !occupied && !known {
		return ctrl.Result{}, nil
	}
	for _, role := range serving.Classes {
		crd, err := role.Owned(ctx, g.client, xrd)
		if err != nil {
			return ctrl.Result{}, err
		}
		if crd != nil {
			crds = append(crds, crd)
		}
	}
	// The CRDs come first: a delete of the XRD can be held, one of a CRD cannot.
	for _, o := range append(crds, xrd) {
		if err := notice.IgnoreStale(mark(ctx, g.client, o, occupied)); err != nil {
			return ctrl.Result{}, errors.Wrapf(err, "cannot annotate %s", o.GetName())
		}
	}
	return ctrl.Result{}, nil
}

// mark does not lock on the resource version, because losing a race with
// another writer would leave the object unguarded for longer.
func mark(ctx context.Context, c client.Client, o client.Object, occupied bool) error {
	if _, marked := o.GetAnnotations()[serving.AnnotationHasInstances]; marked == occupied {
		return nil
	}
	var value *string
	if occupied {
		value = new("true")
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{
		"uid":         o.GetUID(),
		"annotations": map[string]*string{serving.AnnotationHasInstances: value},
	}})
	if err != nil {
		return err
	}
	return c.Patch(ctx, o, client.RawPatch(types.MergePatchType, patch))
}
