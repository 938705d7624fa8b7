package apply

import (
	"cmp"
	"context"
	"time"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// A Reference identifies an object.
type Reference struct {
	APIVersion, Kind, Namespace, Name string
}

// A State is how far an object has come.
type State string

// The states of an object.
const (
	Ready    State = "Ready"
	NotReady State = "Not ready"
	Missing  State = "Missing"

	// Created is for an object with no Ready condition whose composite is not
	// ready, as nothing then shows whether it passed its readiness checks.
	Created State = "Created"

	// Unknown is for an object that could not be read.
	Unknown State = "Unknown"
)

// A Tree is a claim or composite with everything that it stands for.
type Tree struct {
	Reference
	State State

	// Message says why the object is not ready.
	Message string

	// Secret is the connection Secret of a claim or composite, if it exists.
	Secret *Reference

	Children []Tree
}

// Await waits for an applied claim or composite to be ready, or for the
// deadline, and returns its tree as it then is.
func (c *Client) Await(ctx context.Context, a Applied, deadline time.Time) (Tree, error) {
	ref := referenceTo(a.Object)
	for time.Now().Before(deadline) {
		if live, err := c.get(ctx, ref); err == nil && conditionOf(live, "Ready").holds() {
			break
		}
		select {
		case <-ctx.Done():
			return Tree{}, ctx.Err()
		case <-time.After(pollInterval):
		}
	}
	return c.tree(ctx, ref, false, map[Reference]bool{}), ctx.Err()
}

func (c *Client) tree(ctx context.Context, ref Reference, parentReady bool, seen map[Reference]bool) Tree {
	live, err := c.get(ctx, ref)
	switch {
	case kerrors.IsNotFound(err):
		return Tree{Reference: ref, State: Missing}
	case err != nil && parentReady:
		return Tree{Reference: ref, State: Ready}
	case err != nil:
		return Tree{Reference: ref, State: Unknown, Message: err.Error()}
	}

	t := Tree{Reference: referenceTo(live)}
	kind := c.kinds[live.GroupVersionKind()]
	composes := kind.IsClaim() || kind.IsComposite()
	switch ready := conditionOf(live, "Ready"); {
	case ready.holds(), ready.status == "" && parentReady:
		t.State = Ready
	case ready.status == "" && !composes:
		t.State = Created
	default:
		t.State, t.Message = NotReady, explain(live, ready)
	}
	if !composes || seen[t.Reference] {
		return t
	}
	seen[t.Reference] = true
	t.Secret = c.connectionSecret(ctx, live)
	for _, child := range childrenOf(live) {
		t.Children = append(t.Children, c.tree(ctx, child, t.State == Ready, seen))
	}
	return t
}

func (c *Client) connectionSecret(ctx context.Context, owner *unstructured.Unstructured) *Reference {
	ref := Reference{
		APIVersion: "v1",
		Kind:       "Secret",
		Namespace:  cmp.Or(owner.GetNamespace(), object.String(owner.Object, "spec", "writeConnectionSecretToRef", "namespace")),
		Name:       object.String(owner.Object, "spec", "writeConnectionSecretToRef", "name"),
	}
	if ref.Name == "" {
		return nil
	}
	if secret, err := c.get(ctx, ref); err != nil || !metav1.IsControlledBy(secret, owner) {
		return nil
	}
	return &ref
}

func childrenOf(parent *unstructured.Unstructured) []Reference {
	composite, _, _ := unstructured.NestedFieldNoCopy(parent.Object, "spec", "resourceRef")
	legacy, _, _ := unstructured.NestedSlice(parent.Object, "spec", "resourceRefs")
	modern, _, _ := unstructured.NestedSlice(parent.Object, "spec", "crossplane", "resourceRefs")

	var refs []Reference
	for _, item := range append(append([]any{composite}, legacy...), modern...) {
		fields, _ := item.(map[string]any)
		r := &unstructured.Unstructured{Object: fields}
		if name := object.String(r.Object, "name"); name != "" {
			refs = append(refs, Reference{r.GetAPIVersion(), r.GetKind(), cmp.Or(object.String(r.Object, "namespace"), parent.GetNamespace()), name})
		}
	}
	return refs
}

func referenceTo(object *unstructured.Unstructured) Reference {
	return Reference{object.GetAPIVersion(), object.GetKind(), object.GetNamespace(), object.GetName()}
}

func (c *Client) get(ctx context.Context, ref Reference) (*unstructured.Unstructured, error) {
	kind, err := c.lookUp(ctx, schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind))
	if err != nil {
		return nil, err
	}
	if kind.Namespaced && ref.Namespace == "" {
		return nil, errors.New("its reference has no namespace")
	}
	return c.resource(kind, ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
}
