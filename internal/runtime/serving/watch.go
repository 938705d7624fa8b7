package serving

import (
	"context"
	"slices"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// workers is generous because a pass mostly waits for a new kind's watches.
const workers = 16

// NewController begins a controller that runs for every change of an XRD or of
// a CRD with one of its names. Owners would miss a CRD that is in the way.
func (s *Server) NewController(mgr ctrl.Manager, name string) *builder.Builder {
	return s.newController(mgr, name, controller.Options{MaxConcurrentReconciles: workers})
}

func (s *Server) newController(mgr ctrl.Manager, name string, o controller.Options) *builder.Builder {
	return ctrl.NewControllerManagedBy(mgr).
		Named(name).
		For(&v1.CompositeResourceDefinition{}).
		Watches(&extv1.CustomResourceDefinition{}, handler.EnqueueRequestsFromMapFunc(definitionsOf(mgr.GetCache()))).
		WithOptions(loop.ControllerOptions(s.runner.Watches(), o))
}

func definitionsOf(cache client.Reader) handler.MapFunc {
	return func(ctx context.Context, crd client.Object) []ctrl.Request {
		var xrds v1.CompositeResourceDefinitionList
		if err := cache.List(ctx, &xrds, client.UnsafeDisableDeepCopy); err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "Cannot list XRDs", "crd", crd.GetName())
			return nil
		}
		var requests []ctrl.Request
		for i := range xrds.Items {
			xrd := &xrds.Items[i]
			if slices.ContainsFunc(roles, func(r *Role) bool { return r.crdName(xrd) == crd.GetName() }) {
				requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(xrd)})
			}
		}
		return requests
	}
}
