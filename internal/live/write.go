package live

import (
	"context"
	"encoding/json"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/internal/resource"
)

// neverVersion is a resource version that no object has. An apply that carries
// it creates a missing object and conflicts with an existing one, which makes
// creation safe in one request and leaves every field to the applying manager.
const neverVersion = "1"

// A Precondition ties an apply to the state that it was decided on.
type Precondition struct {
	uid     types.UID
	version string
}

// IfAbsent fails with a conflict when the object exists.
func IfAbsent() Precondition { return Precondition{version: neverVersion} }

// IfSame fails when o was deleted, instead of creating it again.
func IfSame(o *Object) Precondition { return Precondition{uid: o.UID} }

// IfUnchanged fails when anything has happened to o.
func IfUnchanged(o *Object) Precondition {
	return Precondition{uid: o.UID, version: o.ResourceVersion}
}

// Fetch asks the server for an object, whether or not it matches the query. It
// returns nil if there is none.
func (s *Store) Fetch(ctx context.Context, key types.NamespacedName) (*Object, error) {
	o, err := s.took(s.resource(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{}))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return o, err
}

// Apply makes a forced server-side apply.
func (s *Store) Apply(ctx context.Context, intent map[string]any, manager string, p Precondition, subresource ...string) (*Object, error) {
	o, refusal := s.apply(ctx, intent, manager, p, subresource...)
	ops := emptied(refusal, intent)
	if len(ops) == 0 || p.uid == "" {
		return o, refusal
	}
	o, err := s.patch(ctx, resource.KeyOf(intent), types.JSONPatchType, append(p.operations(), ops...), metav1.PatchOptions{FieldManager: resource.ManagerEngine}, subresource...)
	if apierrors.IsInvalid(err) {
		return nil, refusal
	}
	if err != nil {
		return nil, err
	}
	if p.version != "" {
		p = IfUnchanged(o)
	}
	return s.apply(ctx, intent, manager, p, subresource...)
}

func (s *Store) apply(ctx context.Context, intent map[string]any, manager string, p Precondition, subresource ...string) (*Object, error) {
	body := resource.WithMetadata(intent, map[string]string{"uid": string(p.uid), "resourceVersion": p.version})
	return s.patch(ctx, resource.KeyOf(intent), types.ApplyPatchType, body, metav1.PatchOptions{FieldManager: manager, Force: ptr.To(true)}, subresource...)
}

// Merge sends a JSON merge patch, provided that o has not changed.
func (s *Store) Merge(ctx context.Context, o *Object, patch map[string]any) (*Object, error) {
	body := resource.WithMetadata(patch, map[string]string{"resourceVersion": o.ResourceVersion})
	return s.patch(ctx, o.Key, types.MergePatchType, body, metav1.PatchOptions{FieldManager: resource.ManagerEngine})
}

// Preview returns what the server would store if intent were merged into the
// object, or created, without its unknown fields. It changes nothing.
func (s *Store) Preview(ctx context.Context, intent map[string]any, exists bool) (*unstructured.Unstructured, error) {
	key, dryRun := resource.KeyOf(intent), []string{metav1.DryRunAll}
	client := s.resource(key.Namespace)
	if !exists {
		return client.Create(ctx, &unstructured.Unstructured{Object: intent}, metav1.CreateOptions{DryRun: dryRun, FieldValidation: metav1.FieldValidationIgnore})
	}
	data, err := json.Marshal(intent)
	if err != nil {
		return nil, errors.Wrap(err, "cannot encode the object")
	}
	return client.Patch(ctx, key.Name, types.MergePatchType, data, metav1.PatchOptions{DryRun: dryRun, FieldValidation: metav1.FieldValidationIgnore})
}

// Create creates u.
func (s *Store) Create(ctx context.Context, u *unstructured.Unstructured) (*Object, error) {
	return s.took(s.resource(u.GetNamespace()).Create(ctx, u, metav1.CreateOptions{FieldManager: resource.ManagerEngine}))
}

// Update replaces u, provided that it has not changed.
func (s *Store) Update(ctx context.Context, u *unstructured.Unstructured, subresource ...string) (*Object, error) {
	return s.took(s.resource(u.GetNamespace()).Update(ctx, u, metav1.UpdateOptions{FieldManager: resource.ManagerEngine}, subresource...))
}

// Delete deletes o, provided that it has not changed: ownership was judged on
// this version of it.
func (s *Store) Delete(ctx context.Context, o *Object, policy metav1.DeletionPropagation) error {
	err := s.resource(o.Key.Namespace).Delete(ctx, o.Key.Name, metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: &o.UID, ResourceVersion: &o.ResourceVersion},
		PropagationPolicy: &policy,
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	s.edit(func() []change {
		if s.objects[o.Key] != o {
			return nil
		}
		going := *o
		going.Deleting = true
		return []change{s.set(o.Key, &going)}
	})
	return nil
}

func (s *Store) patch(ctx context.Context, key types.NamespacedName, pt types.PatchType, body any, o metav1.PatchOptions, subresource ...string) (*Object, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return nil, errors.Wrap(err, "cannot encode the object")
	}
	return s.took(s.resource(key.Namespace).Patch(ctx, key.Name, pt, data, o, subresource...))
}

// took folds a response into the store, if the watch will follow that object.
func (s *Store) took(u *unstructured.Unstructured, err error) (*Object, error) {
	if err != nil {
		return nil, err
	}
	matches := s.matches(u)
	o, err := compact(u, s.query.Index)
	if err == nil && matches {
		s.remember(o)
	}
	return o, err
}

// matcher returns a test of whether the query's watch would follow an object.
func (q Query) matcher() func(*unstructured.Unstructured) bool {
	byLabel, labelErr := labels.Parse(q.Labels)
	byField, fieldErr := fields.ParseSelector(q.Fields)
	return func(u *unstructured.Unstructured) bool {
		return labelErr == nil && fieldErr == nil &&
			(q.Namespace == "" || q.Namespace == u.GetNamespace()) &&
			(byLabel.Empty() || byLabel.Matches(labels.Set(u.GetLabels()))) &&
			(byField.Empty() || byField.Matches(fields.Set{"metadata.name": u.GetName(), "type": resource.String(u.Object, "type")}))
	}
}

func (s *Store) resource(namespace string) dynamic.ResourceInterface {
	kind := s.Kind()
	if !kind.Namespaced {
		namespace = ""
	}
	return s.client.Resource(kind.Resource).Namespace(namespace)
}
