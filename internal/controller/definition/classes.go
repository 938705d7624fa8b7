package definition

import (
	"context"
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/serving"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

// deleteClasses deletes the class CRDs of an XRD that has no claims or composites
// left. It returns what it waits for, or nil when done.
func (r *reconciler) deleteClasses(ctx context.Context, xrd *XRD) error {
	var result error
	for _, role := range serving.Classes {
		crd, err := role.Owned(ctx, r.live, xrd)
		if err == nil && crd == nil {
			continue
		}
		if err == nil {
			err = r.deleteCRD(ctx, crd)
		}
		if err == nil && crd.DeletionTimestamp != nil {
			err = r.releaseClasses(ctx, crd)
		}
		if client.IgnoreNotFound(err) != nil {
			return status.RequestFailed("cannot delete the "+role.Plural, err)
		}
		o := waiting(v1.ReasonTerminatingComposite, "deleting the classes")
		o.After = time.Second
		result = o
	}
	return result
}

// releaseClasses removes the finalizer from classes that are being deleted. Their own
// controller may have stopped, since the garbage collector deletes the CRDs in any order.
func (r *reconciler) releaseClasses(ctx context.Context, crd *CRD) error {
	resource := r.metadata.Resource(resourceOf(crd))
	list, err := resource.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for i := range list.Items {
		o := &list.Items[i]
		if o.DeletionTimestamp == nil || !controllerutil.RemoveFinalizer(o, class.Finalizer) {
			continue
		}
		patch, err := json.Marshal(
			map[string]any{"metadata": map[string]any{"resourceVersion": o.ResourceVersion, "finalizers": o.Finalizers}})
		if err != nil {
			return err
		}
		_, err = resource.Namespace(o.Namespace).Patch(ctx, o.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		if status.IgnoreRace(err) != nil {
			return err
		}
	}
	return nil
}
