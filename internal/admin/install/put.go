package install

import (
	"context"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/retry"

	"github.com/tenon-dev/tenon/internal/kube"
)

// put creates the object or replaces its spec. It returns the object as it was
// found, if it was, and whether it wrote.
func (in installer) put(
	ctx context.Context, want *unstructured.Unstructured,
) (live *unstructured.Unstructured, written bool, err error) {
	// Another replica may be installing at the same time.
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err = retry.OnError(retry.DefaultBackoff, raced, func() error {
		if live, err = in.find(ctx, want); err != nil {
			return err
		}
		written, err = in.write(ctx, want, live)
		return err
	})
	return live, written, err
}

func (in installer) write(ctx context.Context, want, live *unstructured.Unstructured) (bool, error) {
	if live == nil {
		_, err := in.Dynamic.Resource(resourceOf(want)).Create(ctx, want, metav1.CreateOptions{})
		return err == nil, err
	}
	next := live.DeepCopy()
	next.Object["spec"] = want.Object["spec"]
	if want.GetKind() == "CustomResourceDefinition" {
		next.Object["spec"] = upgradedSpec(want, live)
	}
	if equality.Semantic.DeepEqual(next, live) {
		return false, nil
	}
	_, err := in.Dynamic.Resource(resourceOf(want)).Update(ctx, next, metav1.UpdateOptions{})
	return err == nil, err
}

// find returns the live object, or nil.
func (in installer) find(ctx context.Context, want *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	found, err := in.List(ctx, kube.ByName(resourceOf(want), want.GetName()))
	if len(found) == 0 {
		return nil, errors.Cause(err)
	}
	return found[0], nil
}

func resourceOf(o *unstructured.Unstructured) schema.GroupVersionResource {
	resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	return resource
}
