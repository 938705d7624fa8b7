package definition

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-dev/tenon/internal/core/serving"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

// guard marks an XRD and its CRDs while instances exist, which makes an admission policy
// refuse to delete them. It is a controller of its own, so that a mark never waits behind
// a kind that is slow to start. Every shard runs it.
func (r *reconciler) guard(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	xrd := &XRD{}
	if err := r.client.Get(ctx, req.NamespacedName, xrd); err != nil {
		return ctrl.Result{}, errors.Wrap(client.IgnoreNotFound(err), "cannot get the XRD")
	}
	var crds []*CRD
	occupied, known := false, true
	for _, k := range r.servers() {
		crd, err := k.role.Find(ctx, r.cached, xrd)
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
	kinds := slices.Clone(crds)
	for _, role := range serving.Classes {
		crd, err := role.Owned(ctx, r.cached, xrd)
		if err != nil {
			return ctrl.Result{}, err
		}
		if crd != nil {
			crds = append(crds, crd)
		}
	}
	if !occupied && r.sharded && (hasInstances(xrd) || slices.ContainsFunc(crds, hasInstances)) {
		// The shard that has the last instance takes the marks off.
		if elsewhere, err := r.anyExist(ctx, kinds); elsewhere || err != nil {
			return ctrl.Result{}, err
		}
	}
	// The CRDs come first: a delete of the XRD can be held, one of a CRD cannot.
	var objects []client.Object
	for _, crd := range crds {
		objects = append(objects, crd)
	}
	for _, o := range append(objects, xrd) {
		if err := status.IgnoreRace(mark(ctx, r.client, o, serving.AnnotationHasInstances, occupied)); err != nil {
			return ctrl.Result{}, errors.Wrapf(err, "cannot annotate %s", o.GetName())
		}
	}
	return ctrl.Result{}, nil
}

// anyExist asks the server whether any of the CRDs has an instance.
func (r *reconciler) anyExist(ctx context.Context, crds []*CRD) (bool, error) {
	for _, crd := range crds {
		list, err := r.metadata.Resource(serving.ResourceOf(crd)).List(ctx, metav1.ListOptions{Limit: 1})
		if client.IgnoreNotFound(err) != nil {
			return false, errors.Wrapf(err, "cannot list %s", crd.Name)
		}
		if err == nil && len(list.Items) > 0 {
			return true, nil
		}
	}
	return false, nil
}

func hasInstances[T client.Object](o T) bool { return marked(o, serving.AnnotationHasInstances) }

func marked(o client.Object, annotation string) bool {
	_, ok := o.GetAnnotations()[annotation]
	return ok
}

// mark does not lock on the resource version, because losing a race with
// another writer would leave the object unguarded for longer.
func mark(ctx context.Context, c client.Client, o client.Object, annotation string, occupied bool) error {
	if marked(o, annotation) == occupied {
		return nil
	}
	var value *string
	if occupied {
		value = new("true")
	}
	annotations := map[string]*string{annotation: value}
	patch := metadataPatch(map[string]any{"uid": o.GetUID(), "annotations": annotations})
	return c.Patch(ctx, o, client.RawPatch(types.MergePatchType, patch))
}

func metadataPatch(fields map[string]any) []byte {
	patch, _ := json.Marshal(map[string]any{"metadata": fields}) // Metadata always encodes.
	return patch
}
