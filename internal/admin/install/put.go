package install

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"
)

// put creates the object or replaces its spec. It returns the object as it was
// found, if it was, and whether it wrote.
func (in installer) put(ctx context.Context, want *unstructured.Unstructured) (live *unstructured.Unstructured, written bool, err error) {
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
		_, err := in.resource(want).Create(ctx, want, metav1.CreateOptions{})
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
	_, err := in.resource(want).Update(ctx, next, metav1.UpdateOptions{})
	return err == nil, err
}

func versionsOf(crd *unstructured.Unstructured) []any {
	versions, _, _ := unstructured.NestedSlice(crd.Object, "spec", "versions")
	return versions
}

func hasField(key string, value any) func(any) bool {
	return func(item any) bool {
		m, _ := item.(map[string]any)
		return m[key] == value
	}
}

// find returns the live object, or nil. It lists by name, so that it needs no
// verb beyond an informer's, and does not fetch every CRD in the cluster.
func (in installer) find(ctx context.Context, want *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	byName := fields.OneTermEqualSelector(metav1.ObjectNameField, want.GetName())
	list, err := in.resource(want).List(ctx, metav1.ListOptions{FieldSelector: byName.String()})
	if err != nil || len(list.Items) == 0 {
		return nil, err
	}
	return &list.Items[0], nil
}

func (in installer) resource(o *unstructured.Unstructured) dynamic.ResourceInterface {
	gvr, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	return in.client.Resource(gvr)
}
