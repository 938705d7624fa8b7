// Package ordering shows what can be ordered in a namespace, from XRDs and
// brokers alike, and orders it. It needs rights only in that namespace, and does
// what it can without the rest.
package ordering

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const fieldManager = "tenon-catalog"

// A Client is for one command, in one namespace.
type Client struct {
	namespace string
	dynamic   dynamic.Interface
	discovery *discovery.DiscoveryClient

	// These are read once, when first needed.
	kinds   []kind
	schemas map[schema.GroupVersion]apiSchemas

	// unread holds, by what could not be read, the reason.
	unread map[string]string
}

// New returns a client. It makes no request.
func New(cfg *rest.Config, namespace string) (*Client, error) {
	c := &Client{namespace: namespace, unread: map[string]string{}, schemas: map[schema.GroupVersion]apiSchemas{}}
	var err error
	if c.dynamic, err = dynamic.NewForConfig(cfg); err != nil {
		return nil, errors.Wrap(err, "cannot create a client")
	}
	c.discovery, err = discovery.NewDiscoveryClientForConfig(cfg)
	return c, errors.Wrap(err, "cannot create a client")
}

// Unread lists what the client has had to do without, each with the reason.
func (c *Client) Unread() []string {
	var out []string
	for _, what := range slices.Sorted(maps.Keys(c.unread)) {
		out = append(out, what+" ("+c.unread[what]+")")
	}
	return out
}

// skip notes that something could not be read.
func (c *Client) skip(what string, err error) {
	c.unread[what] = err.Error()
	if apierrors.IsForbidden(err) {
		c.unread[what] = "forbidden"
	}
}

func (c *Client) resource(k kind) dynamic.ResourceInterface {
	if k.namespaced {
		return c.dynamic.Resource(k.resource).Namespace(c.namespace)
	}
	return c.dynamic.Resource(k.resource)
}

// listOrSkip reports whether it could list the kind. One that the cluster does
// not have has no objects.
func (c *Client) listOrSkip(ctx context.Context, k kind) ([]unstructured.Unstructured, bool) {
	list, err := c.resource(k).List(ctx, metav1.ListOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, true
	case err != nil:
		c.skip(k.resource.GroupResource().String(), err)
		return nil, false
	}
	return list.Items, true
}

// listAs is listOrSkip for a kind that has a Go type.
func listAs[T any](ctx context.Context, c *Client, k kind) ([]*T, bool) {
	items, ok := c.listOrSkip(ctx, k)
	out := make([]*T, len(items))
	for i, item := range items {
		out[i] = new(T)
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, out[i]); err != nil {
			c.skip(k.resource.GroupResource().String(), err)
			return nil, false
		}
	}
	return out, ok
}

// An Object is something that was ordered, or is about to be.
type Object struct {
	*unstructured.Unstructured
	kind kind
}

// String returns the object's name as kubectl prints it.
func (o Object) String() string { return o.kind.qualified() + "/" + o.GetName() }

func (c *Client) newObject(k kind, name string, spec map[string]any) Object {
	o := Object{Unstructured: &unstructured.Unstructured{Object: map[string]any{"spec": spec}}, kind: k}
	o.SetGroupVersionKind(k.gvk())
	o.SetName(name)
	if k.namespaced {
		o.SetNamespace(c.namespace)
	}
	return o
}

// Create sends an object. In a dry run the server checks it, and keeps nothing.
func (c *Client) Create(ctx context.Context, o Object, dryRun bool) (Object, error) {
	options := metav1.CreateOptions{FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict}
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	stored, err := c.resource(o.kind).Create(ctx, o.Unstructured, options)
	if apierrors.IsAlreadyExists(err) {
		return o, errors.Errorf("%s exists: choose another name, or change it with kubectl edit", o)
	}
	return Object{stored, o.kind}, errors.Wrapf(err, "cannot create %s", o)
}

// remove deletes an object, and no later one of its name.
func (c *Client) remove(ctx context.Context, o Object) error {
	err := c.resource(o.kind).Delete(ctx, o.GetName(), *metav1.NewPreconditionDeleteOptions(string(o.GetUID())))
	return errors.Wrapf(client.IgnoreNotFound(err), "cannot delete %s", o)
}

// patch merges fields into an object's spec, and not into a later one's of its name.
func (c *Client) patch(ctx context.Context, o Object, spec map[string]any) (Object, error) {
	raw, err := json.Marshal(map[string]any{"metadata": map[string]any{"uid": o.GetUID()}, "spec": spec})
	if err != nil {
		return o, errors.Wrap(err, "cannot encode the change")
	}
	stored, err := c.resource(o.kind).Patch(ctx, o.GetName(), types.MergePatchType, raw, metav1.PatchOptions{FieldManager: fieldManager})
	return Object{stored, o.kind}, errors.Wrapf(err, "cannot change %s", o)
}
