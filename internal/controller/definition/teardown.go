package definition

import (
	"cmp"
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/serving"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

const (
	// annotationCascade lets an XRD be deleted together with its instances.
	// The admission policy in cluster/chart/files/policies reads it too.
	annotationCascade = "tenon.dev/cascade"

	// relistInterval is how soon a deletion looks for instances that were
	// created since it began. The last one going starts a pass by itself.
	relistInterval = 10 * time.Second
)

// tearDown takes the next step in deleting the XRD's claims, then its
// composites, then its classes and CRDs. It returns what it waits for, or nil when done.
func (r *reconciler) tearDown(ctx context.Context, xrd *XRD) error {
	if controllerutil.ContainsFinalizer(xrd, metav1.FinalizerOrphanDependents) {
		return waiting(v1.ReasonTerminatingComposite, "waiting for the garbage collector to orphan the CRDs")
	}
	for _, k := range r.servers() {
		if occupied, _ := k.runner.Occupied(xrd.Name); occupied && !cascades(xrd) {
			return held(xrd)
		}
	}
	var crds []*CRD
	for _, k := range r.servers() {
		crd, err := k.role.Owned(ctx, r.live, xrd)
		if err != nil {
			return status.RequestFailed("cannot read the CRD of the "+k.role.Plural, err)
		}
		if crd == nil {
			continue
		}
		if err := r.deleteInstances(ctx, xrd, k.role, crd); err != nil {
			return err
		}
		crds = append(crds, crd)
	}
	if err := r.deleteClasses(ctx, xrd); err != nil {
		return err
	}
	if len(crds) == 0 {
		return nil
	}
	if err := r.deleteCRD(ctx, crds[0]); client.IgnoreNotFound(err) != nil {
		return status.RequestFailed("cannot delete CRD "+crds[0].Name, err)
	}
	return waiting(v1.ReasonTerminatingComposite, "deleting the CRDs")
}

func cascades(xrd *XRD) bool {
	return xrd.Annotations[annotationCascade] == "true"
}

// held is the outcome of a delete that the admission policy did not stop.
func held(xrd *XRD) status.Outcome {
	return refused(v1.ReasonDeletionHeld,
		"the XRD was deleted while it has claims or composites, so its deletion is held and they go on working. "+
			"Delete them, or, to have them and their resources deleted, run: kubectl annotate xrd %s %s=true",
		xrd.Name, annotationCascade)
}

// deleteInstances returns nil when the CRD has no instances. Otherwise it deletes them,
// if the XRD allows that.
func (r *reconciler) deleteInstances(ctx context.Context, xrd *XRD, role *serving.Role, crd *CRD) error {
	if !serving.Established(crd) {
		return nil
	}
	resource := r.metadata.Resource(serving.ResourceOf(crd))
	list, err := resource.List(ctx, metav1.ListOptions{})
	switch {
	case apierrors.IsNotFound(err) && crd.DeletionTimestamp != nil:
		return nil
	case err != nil:
		return status.RequestFailed("cannot list the "+role.Plural, err)
	case len(list.Items) == 0:
		return nil
	}
	o := held(xrd)
	if cascades(xrd) {
		o = waiting(v1.ReasonTerminatingComposite,
			"waiting for the %s to go; to see them, run: kubectl get %s --all-namespaces", role.Plural, crd.Name)
		if err := deleteAll(ctx, resource, list.Items); err != nil {
			o = status.RequestFailed("cannot delete the "+role.Plural, err)
		}
	}
	o.After = relistInterval
	return o
}

// deleteAll tries every object, and returns the first failure.
func deleteAll(ctx context.Context, resource metadata.Getter, objects []metav1.PartialObjectMetadata) error {
	var first error
	for i := range objects {
		o := &objects[i]
		if o.DeletionTimestamp != nil {
			continue
		}
		err := resource.Namespace(o.Namespace).Delete(ctx, o.Name, *metav1.NewPreconditionDeleteOptions(string(o.UID)))
		first = cmp.Or(first, status.IgnoreRace(err))
	}
	return first
}

func (r *reconciler) deleteCRD(ctx context.Context, crd *CRD) error {
	if crd.DeletionTimestamp != nil {
		return nil
	}
	// The guard keeps its mark when it cannot see that the instances are gone.
	if err := mark(ctx, r.client, crd, serving.AnnotationHasInstances, false); err != nil {
		return err
	}
	return r.client.Delete(ctx, crd, client.Preconditions{UID: &crd.UID, ResourceVersion: &crd.ResourceVersion})
}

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
	resource := r.metadata.Resource(serving.ResourceOf(crd))
	list, err := resource.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for i := range list.Items {
		o := &list.Items[i]
		if o.DeletionTimestamp == nil || !controllerutil.RemoveFinalizer(o, class.Finalizer) {
			continue
		}
		patch := metadataPatch(map[string]any{"resourceVersion": o.ResourceVersion, "finalizers": o.Finalizers})
		_, err = resource.Namespace(o.Namespace).Patch(ctx, o.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		if status.IgnoreRace(err) != nil {
			return err
		}
	}
	return nil
}
