// Package apply sends manifests to an API server in the order of their
// dependencies, and follows the claims and composites among them.
package apply

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

// FieldManager owns the fields that are applied.
const FieldManager = "tenon-apply"

const pollInterval = 100 * time.Millisecond

// Options configure a Client.
type Options struct {
	// Warn receives each warning, which starts with the document's place.
	Warn func(message string)

	// AwaitPackages holds back the objects that may be of a package's kinds, until the packages among the
	// documents are installed. That takes a running engine.
	AwaitPackages bool
	// Progress is told what a package is waiting for.
	Progress func(message string)
	// StartingTime, if set, returns how long packages' programs have been starting so far. That time does not count
	// in the wait for a webhook or a claim, since a pull can take minutes.
	StartingTime func() time.Duration

	// KindTimeout bounds the wait for a kind to be served. The default is a
	// minute for a kind that the documents or their packages define, and ten
	// seconds for any other.
	KindTimeout time.Duration
}

// A Client applies documents. It is for one goroutine at a time.
type Client struct {
	options Options
	kube    *kube.Client
	// kinds caches the kinds that are known to be served.
	kinds map[schema.GroupVersionKind]kube.Kind
	// hasPackages says that the documents have installed packages, which may have brought kinds.
	hasPackages bool
}

// An Applied is a document, with its object as the server stored it.
type Applied struct {
	manifest.Document
	Kind kube.Kind
}

// NewClient returns a client for the server that cfg names.
func NewClient(cfg *rest.Config, o Options) (*Client, error) {
	if o.Warn == nil {
		o.Warn = func(string) {}
	}
	if o.Progress == nil {
		o.Progress = func(string) {}
	}
	if o.StartingTime == nil {
		o.StartingTime = func() time.Duration { return 0 }
	}
	c, err := kube.New(cfg)
	return &Client{options: o, kube: c, kinds: map[schema.GroupVersionKind]kube.Kind{}}, err
}

// Apply applies documents on the server side, taking over the fields that they
// set, and stops at the first failure. It returns them in the order applied.
// CompositionTests are left out, and so are other tools' objects that were found in a
// folder, if nothing defines their kinds.
func (c *Client) Apply(ctx context.Context, docs []manifest.Document) ([]Applied, error) {
	clear(c.kinds)
	c.hasPackages = false
	ordered := Order(docs)
	// Compositions do not wait for packages, since they may be what activates a provider's kinds.
	early := slices.DeleteFunc(slices.Clone(ordered), func(d manifest.Document) bool { return stage(d) >= afterPackages })
	first, err := c.applyEach(ctx, early, docs)
	if err == nil && c.options.AwaitPackages {
		err = c.awaitPackages(ctx, first)
	}
	if err != nil {
		return nil, err
	}
	rest, err := c.applyEach(ctx, ordered[len(early):], docs)
	if err != nil {
		return nil, err
	}
	return append(first, rest...), nil
}

// applyEach applies some of all the documents.
func (c *Client) applyEach(ctx context.Context, some, all []manifest.Document) ([]Applied, error) {
	var done, composites, claims []Applied
	ofPlatform := manifest.OfPlatform(all)
	for _, doc := range some {
		if doc.Object.GroupVersionKind().GroupKind() == manifest.TestKind {
			continue
		}
		// A repository also has objects for other controllers, which this server may lack.
		optional := doc.Folder != "" && !ofPlatform(doc.Object.GroupVersionKind().GroupKind())
		kind, err := c.awaitKind(ctx, doc, all, optional)
		if errors.Is(err, errUndefined) {
			c.options.Warn(doc.String() + " is left out: " + err.Error())
			continue
		}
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
			if err := c.sendWhenServed(ctx, &next); err != nil {
				return nil, err
			}
			done = append(done, next)
		}
	}
	// Composites and claims go last, since they read other objects. A claim may bind to a composite.
	for _, next := range slices.Concat(composites, claims) {
		if err := c.sendWhenServed(ctx, &next); err != nil {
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
	resource := c.kube.Resource(a.Kind, object.GetNamespace())
	warn := func(message string) { c.options.Warn(a.String() + ": " + message) }

	// The server reports a limited number of errors at a time, so pruning may take several rounds.
	for retried := false; ; {
		stored, err := resource.Apply(kube.WithWarnings(ctx, warn), object.GetName(), object,
			metav1.ApplyOptions{FieldManager: FieldManager, Force: true})
		switch {
		case err == nil:
			a.Object = stored
			return nil
		case pruneRefusedNulls(object, err):
		case cluster.IsUnknownField(err) && pruneUnknownFields(ctx, resource, object, warn):
		case cluster.IsUnknownField(err) && !retried:
			// The schema changed between the two requests.
			retried = true
		default:
			return errors.Wrap(err, a.String())
		}
	}
}

// intent returns the object to send, without the server-assigned metadata that an
// export from another cluster has.
func intent(object *unstructured.Unstructured, kind kube.Kind) *unstructured.Unstructured {
	object = object.DeepCopy()
	manifest.DropServerMetadata(object.Object)
	// A revision's owners are named by UID. The engine adopts one that has none.
	if object.GroupVersionKind().GroupKind() == revisionKind {
		object.SetOwnerReferences(nil)
	}
	object.SetNamespace(kind.Scope(cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)))
	return object
}

// checkSecret refuses a Secret with a value that is not text. The server would quote that value in its error.
func checkSecret(object *unstructured.Unstructured) error {
	if object.GetAPIVersion() != "v1" || object.GetKind() != "Secret" {
		return nil
	}
	for _, field := range []string{"data", "stringData"} {
		values, ok := object.Object[field].(map[string]any)
		if !ok && object.Object[field] != nil {
			return errors.Errorf("%s must map keys to text", field)
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if _, ok := values[key].(string); !ok && values[key] != nil {
				return errors.Errorf("%s.%s must be text: put it in quotes", field, key)
			}
		}
	}
	return nil
}
