package revision

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/xrd"
	"github.com/tenon-dev/tenon/internal/pipeline"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

func defines(xrd *v1.CompositeResourceDefinition, comp *v1.Composition) bool {
	return xrd.CompositeGVK().GroupKind() == comp.Spec.CompositeTypeRef.GroupVersionKind().GroupKind()
}

// schemaWarnings returns the patches that read a field that the Composition's
// XRD lacks. There are none while the XRD is absent or not valid.
func (r *reconciler) schemaWarnings(ctx context.Context, comp *v1.Composition, program *pipeline.Program) []string {
	var xrds v1.CompositeResourceDefinitionList
	if err := r.client.List(ctx, &xrds, client.UnsafeDisableDeepCopy); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot list XRDs")
		return nil
	}
	for i := range xrds.Items {
		if def := &xrds.Items[i]; defines(def, comp) {
			if structural, err := xrd.Structural(def.DeepCopy()); err == nil {
				return program.SchemaWarnings(structural)
			}
		}
	}
	return nil
}

// compositionsFor returns the Compositions that are checked against an XRD.
func (r *reconciler) compositionsFor(ctx context.Context, obj client.Object) []ctrl.Request {
	def, _ := obj.(*v1.CompositeResourceDefinition)
	return loop.Requests(ctx, r.client, &v1.CompositionList{}, func(comp *v1.Composition) bool {
		return defines(def, comp)
	})
}
