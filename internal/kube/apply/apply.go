// Package apply sends manifests to an API server in the order of their
// dependencies, and follows the claims and composites among them.
package apply

import (
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
)

// FieldManager owns the fields that are applied.
const FieldManager = "tenon-apply"

const pollInterval = 100 * time.Millisecond

// Options configure a Client.
type Options struct {
	// Warn receives each warning, which starts with the document's place.
	Warn func(message string)

	// KindTimeout bounds the wait for a kind to be served. The default is a
	// minute for a kind that the documents define, and ten seconds for any other.
	KindTimeout time.Duration
}

// A Client applies documents. It is for one goroutine at a time.
type Client struct {
	options   Options
	dynamic   *dynamic.DynamicClient
	discovery *discovery.DiscoveryClient
	kinds     map[schema.GroupVersionKind]Kind
}

// An Applied is a document, with its object as the server stored it.
type Applied struct {
	manifest.Document
	Kind Kind
}

// NewClient returns a client for the server that cfg names.
func NewClient(cfg *rest.Config, o Options) (*Client, error) {
	cfg = rest.CopyConfig(cfg)
	cfg.WarningHandlerWithContext = warningRouter{}
	if o.Warn == nil {
		o.Warn = func(string) {}
	}
	c := &Client{options: o, kinds: map[schema.GroupVersionKind]Kind{}}
	var err error
	if c.dynamic, err = dynamic.NewForConfig(cfg); err != nil {
		return nil, errors.Wrap(err, "cannot create a client")
	}
	c.discovery, err = discovery.NewDiscoveryClientForConfig(cfg)
	return c, errors.Wrap(err, "cannot create a client")
}

// Apply applies documents on the server side, taking over the fields that they
// set, and stops at the first failure. It returns them in the order applied.
// CompositionTests are left out.
func (c *Client) Apply(ctx context.Context, docs []manifest.Document) ([]Applied, error) {
	clear(c.kinds)
	var done, composites, claims []Applied
	for _, doc := range Order(docs) {
		if doc.Object.GroupVersionKind().GroupKind() == testKind {
			continue
		}
		kind, err := c.awaitKind(ctx, doc.Object.GroupVersionKind(), docs)
		if err != nil {
			return nil, errors.Wrap(err, doc.String())
		}
		next := Applied{Document: doc, Kind: kind}
		switch {
		case kind.IsComposite():
			composites = append(composites, next)
		case kind.IsClaim():
			claims = append(claims, next)
		default:
			if err := c.send(ctx, &next); err != nil {
				return nil, err
			}
			done = append(done, next)
		}
	}
	// These read other objects, and a claim may bind to a composite.
	for _, next := range slices.Concat(composites, claims) {
		if err := c.send(ctx, &next); err != nil {
			return nil, err
		}
		done = append(done, next)
	}
	return done, nil
}

// send replaces the document's object with the server's reply.
func (c *Client) send(ctx context.Context, a *Applied) error {
	if err := checkSecret(a.Object); err != nil {
		return errors.Wrap(err, a.String())
	}
	object := intent(a.Object, a.Kind)
	resource := c.resource(a.Kind, object.GetNamespace())
	warn := func(message string) { c.options.Warn(a.String() + ": " + message) }

	// The server reports only so many faults at a time.
	for retried := false; ; {
		stored, err := resource.Apply(withWarnings(ctx, warn), object.GetName(), object, metav1.ApplyOptions{FieldManager: FieldManager, Force: true})
		switch {
		case err == nil:
			a.Object = stored
			return nil
		case pruneRefusedNulls(object, err):
		case cache.IsUnknownField(err) && pruneUnknownFields(ctx, resource, object, warn):
		case cache.IsUnknownField(err) && !retried:
			// The schema changed between the two requests.
			retried = true
		default:
			return errors.Wrap(err, a.String())
		}
	}
}

func (c *Client) resource(kind Kind, namespace string) dynamic.ResourceInterface {
	if !kind.Namespaced {
		namespace = ""
	}
	return c.dynamic.Resource(kind.Resource).Namespace(namespace)
}

// intent returns the object to send, without what an export from another server
// carries along.
func intent(object *unstructured.Unstructured, kind Kind) *unstructured.Unstructured {
	object = object.DeepCopy()
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	switch {
	case !kind.Namespaced:
		object.SetNamespace("")
	case object.GetNamespace() == "":
		object.SetNamespace(metav1.NamespaceDefault)
	}
	return object
}
