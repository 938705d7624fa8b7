package serving

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-dev/tenon/internal/breaking"
)

// storageSettleTime is how long API servers may go on writing at a CRD's former
// storage version. Nothing tells when they have stopped.
const storageSettleTime = 5 * time.Second

// retire moves the objects off the stored versions that next no longer has, where
// they could not be read any more. It returns the CRD as it leaves it.
func (s *Server) retire(ctx context.Context, live, next *extv1.CustomResourceDefinition) (*extv1.CustomResourceDefinition, error) {
	retired := breaking.Retired(live, next.Spec)
	if len(retired) == 0 {
		return live, nil
	}
	both := next.DeepCopy()
	for _, v := range live.Spec.Versions {
		if slices.Contains(retired, v.Name) {
			v.Served, v.Storage = false, false
			both.Spec.Versions = append(both.Spec.Versions, v)
		}
	}
	live, err := s.patch(ctx, live, both)
	if err != nil {
		return nil, err
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(storageSettleTime):
	}

	storage := breaking.StorageVersion(live)
	objects := s.objects.Resource(schema.GroupVersionResource{Group: live.Spec.Group, Version: storage, Resource: live.Spec.Names.Plural})
	err = breaking.Each(ctx, s.objects, live, storage, func(obj *unstructured.Unstructured) error {
		return client.IgnoreNotFound(storeAgain(ctx, objects.Namespace(obj.GetNamespace()), obj, retired))
	})
	if err != nil {
		return nil, err
	}
	moved := live.DeepCopy()
	moved.Status.StoredVersions = []string{storage}
	return moved, s.client.Status().Patch(ctx, moved, client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{}))
}

// storeAgain writes an object at the version at which it was read. Its managed
// fields move too: the server refuses every apply while they name one that is gone.
func storeAgain(ctx context.Context, objects dynamic.ResourceInterface, obj *unstructured.Unstructured, retired []string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		entries := obj.GetManagedFields()
		for i := range entries {
			if slices.Contains(retired, schema.FromAPIVersionAndKind(entries[i].APIVersion, "").Version) {
				entries[i].APIVersion = obj.GetAPIVersion()
			}
		}
		patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": obj.GetResourceVersion(), "managedFields": entries}})
		if err != nil {
			return err
		}
		_, refusal := objects.Patch(ctx, obj.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
		if apierrors.IsConflict(refusal) {
			if obj, err = objects.Get(ctx, obj.GetName(), metav1.GetOptions{}); err != nil {
				return err
			}
		}
		return refusal
	})
}
