package cache

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"sync"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// Fetch asks the server for an object, whether or not it matches the query. It
// returns nil if there is none.
func (s *Store) Fetch(ctx context.Context, key types.NamespacedName) (*cluster.Object, error) {
	data, err := bodyOf(s.read(key.Namespace, &metav1.GetOptions{}).Name(key.Name).Do(ctx))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, s.explainDenial(err)
	}
	return s.took(data)
}

// Apply makes a forced server-side apply.
func (s *Store) Apply(
	ctx context.Context, intent map[string]any, manager string, p cluster.Precondition, sub ...string,
) (*cluster.Object, error) {
	if p.Object == nil {
		return s.apply(ctx, intent, manager, p, sub...)
	}
	ops := s.emptying(p.Object, intent, manager, sub...)
	if len(ops) > 0 {
		// An emptied map must not be all that is stored of an intent: a selector, for one, would match everything.
		rehearsal := write{http.MethodPatch, string(types.ApplyPatchType), manager, object.KeyOf(intent), sub, true}
		if _, err := s.send(ctx, rehearsal, guarded(intent, p)); err != nil && !cluster.Curable(err, intent, ops) {
			return nil, err
		}
	}
	p, _, err := s.prepare(ctx, p, ops, sub...)
	if err != nil {
		return nil, err
	}
	o, refusal := s.apply(ctx, intent, manager, p, sub...)
	if !cluster.RefusedForEmptying(refusal, intent) {
		return o, refusal
	}
	p, prepared, err := s.prepare(ctx, p, cluster.Cures(refusal, intent), sub...)
	switch {
	case err != nil:
		return nil, err
	case !prepared:
		return o, refusal
	}
	return s.apply(ctx, intent, manager, p, sub...)
}

func (s *Store) apply(
	ctx context.Context, intent map[string]any, manager string, p cluster.Precondition, sub ...string,
) (*cluster.Object, error) {
	return s.patch(ctx, object.KeyOf(intent), types.ApplyPatchType, guarded(intent, p), manager, sub...)
}

// Merge sends a JSON merge patch, provided that o has not changed.
func (s *Store) Merge(ctx context.Context, o *cluster.Object, patch map[string]any) (*cluster.Object, error) {
	body := object.WithMetadata(patch, map[string]string{"resourceVersion": o.ResourceVersion})
	return s.patch(ctx, o.Key, types.MergePatchType, body, object.ManagerEngine)
}

// Preview returns what the server would store if intent were merged into the
// object, or created, without its unknown fields. It changes nothing.
func (s *Store) Preview(ctx context.Context, intent map[string]any, exists bool) (*unstructured.Unstructured, error) {
	key, dryRun := object.KeyOf(intent), []string{metav1.DryRunAll}
	client := s.resource(key.Namespace)
	if !exists {
		return client.Create(ctx, &unstructured.Unstructured{Object: intent},
			metav1.CreateOptions{DryRun: dryRun, FieldValidation: metav1.FieldValidationIgnore})
	}
	data, err := json.Marshal(intent)
	if err != nil {
		return nil, errors.Wrap(err, "cannot encode the object")
	}
	return client.Patch(ctx, key.Name, types.MergePatchType, data,
		metav1.PatchOptions{DryRun: dryRun, FieldValidation: metav1.FieldValidationIgnore})
}

// Create creates u.
func (s *Store) Create(ctx context.Context, u *unstructured.Unstructured) (*cluster.Object, error) {
	w := write{http.MethodPost, runtime.ContentTypeJSON, object.ManagerEngine, object.KeyOf(u.Object), nil, false}
	return s.send(ctx, w, u.Object)
}

// Update replaces u, provided that it has not changed.
func (s *Store) Update(ctx context.Context, u *unstructured.Unstructured, sub ...string) (*cluster.Object, error) {
	w := write{http.MethodPut, runtime.ContentTypeJSON, object.ManagerEngine, object.KeyOf(u.Object), sub, false}
	return s.send(ctx, w, u.Object)
}

// ReplaceStatus gives obj this status on the server, provided that obj has not
// changed. It makes no request if obj has the status already.
func (s *Store) ReplaceStatus(ctx context.Context, obj, status map[string]any) (wrote bool, err error) {
	if fieldset.Equal(status, obj["status"]) {
		return false, nil
	}
	updated := maps.Clone(obj)
	updated["status"] = status
	_, err = s.Update(ctx, &unstructured.Unstructured{Object: updated}, "status")
	return err == nil, err
}

// Delete deletes o, provided that it has not changed: ownership was judged on
// this version of it.
func (s *Store) Delete(ctx context.Context, o *cluster.Object, policy metav1.DeletionPropagation) error {
	if err := mayWrite(ctx); err != nil {
		return err
	}
	err := s.resource(o.Key.Namespace).Delete(ctx, o.Key.Name, metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: &o.UID, ResourceVersion: &o.ResourceVersion},
		PropagationPolicy: &policy,
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return s.explainDenial(err)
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

func (s *Store) patch(
	ctx context.Context, key types.NamespacedName, pt types.PatchType, body any, manager string, sub ...string,
) (*cluster.Object, error) {
	return s.send(ctx, write{http.MethodPatch, string(pt), manager, key, sub, false}, body)
}

var replies = sync.Pool{New: func() any { return &bytes.Buffer{} }}

// send returns the object as it was stored, which is nil after a dry run.
func (s *Store) send(ctx context.Context, w write, body any) (*cluster.Object, error) {
	if err := mayWrite(ctx); err != nil {
		return nil, err
	}
	data, err := object.AppendJSON(make([]byte, 0, 1024), body)
	if err != nil {
		return nil, errors.Wrap(err, "cannot encode the object")
	}
	reply, _ := replies.Get().(*bytes.Buffer)
	defer replies.Put(reply)
	if err := s.sender.send(ctx, s.Kind(), w, data, reply); err != nil {
		return nil, s.explainDenial(err)
	}
	if w.dryRun {
		return nil, nil
	}
	return s.took(reply.Bytes())
}

// took folds a response into the store, if the watch will follow that object.
func (s *Store) took(data []byte) (*cluster.Object, error) {
	sent, err := cluster.OutlineOf(data)
	if err != nil {
		return nil, errors.Wrap(err, "cannot read the server's response")
	}
	o, err := sent.Object(s.query)
	if err == nil && sent.Matches(s.matches) {
		s.remember(o)
	}
	return o, err
}

func (s *Store) resource(namespace string) dynamic.ResourceInterface {
	kind := s.Kind()
	if !kind.Namespaced {
		namespace = ""
	}
	return s.client.Resource(kind.Resource).Namespace(namespace)
}

// neverVersion is a resource version that no object has. An apply that carries
// it creates a missing object and conflicts with an existing one, which makes
// creation safe in one request and leaves every field to the applying manager.
const neverVersion = "1"

// guarded returns the body of an apply that holds only under the precondition.
func guarded(intent map[string]any, p cluster.Precondition) map[string]any {
	if p.Object == nil {
		return object.WithMetadata(intent, map[string]string{"resourceVersion": neverVersion})
	}
	required := map[string]string{"uid": string(p.Object.UID)}
	if p.Unchanged {
		required["resourceVersion"] = p.Object.ResourceVersion
	}
	return object.WithMetadata(intent, required)
}

// emptying returns the operations for the maps that ownership shows intent to empty.
func (s *Store) emptying(o *cluster.Object, intent map[string]any, manager string, sub ...string) []cluster.Operation {
	decoded := sync.OnceValue(func() map[string]any { return o.Decode().Object })
	var ops []cluster.Operation
	for _, m := range o.Ownership(s.Kind(), manager, strings.Join(sub, "/")).Emptied(intent, decoded) {
		// An apply may be made at any version, and another writer may have added a member since.
		ops = append(ops,
			cluster.Operation{Op: "test", Path: m.Pointer, Value: m.Members},
			cluster.Operation{Op: "replace", Path: m.Pointer, Value: map[string]any{}})
	}
	return ops
}

// prepare sends the operations, if any, and returns the precondition for the apply that follows.
// If the server refuses them, it is left to that apply to succeed or to say why not.
func (s *Store) prepare(
	ctx context.Context, p cluster.Precondition, ops []cluster.Operation, sub ...string,
) (_ cluster.Precondition, done bool, _ error) {
	if len(ops) == 0 {
		return p, false, nil
	}
	o, err := s.patch(ctx, p.Object.Key, types.JSONPatchType, append(tests(p), ops...), object.ManagerEngine, sub...)
	switch {
	case apierrors.IsInvalid(err), apierrors.IsForbidden(err), apierrors.IsBadRequest(err), apierrors.IsNotFound(err):
		return p, false, nil
	case err != nil:
		return p, false, err
	case p.Unchanged:
		p = cluster.IfUnchanged(o)
	}
	return p, true, nil
}

// tests returns the precondition as part of a JSON patch.
func tests(p cluster.Precondition) []cluster.Operation {
	ops := []cluster.Operation{{Op: "test", Path: "/metadata/uid", Value: p.Object.UID}}
	if p.Unchanged {
		version := p.Object.ResourceVersion
		ops = append(ops, cluster.Operation{Op: "replace", Path: "/metadata/resourceVersion", Value: version})
	}
	return ops
}
