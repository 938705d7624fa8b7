package plan

import (
	"context"
	"strings"
	"sync"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
)

// A cluster is a snapshot of an API server, taken a kind at a time as each is
// needed. Its objects are shared, and never changed.
type cluster struct {
	typed   client.Client
	dynamic dynamic.Interface
	raw     rest.Interface

	mu    sync.Mutex
	kinds map[schema.GroupVersionKind]func() (*listing, error)
	// failed is the first list that failed.
	failed error
}

type listing struct {
	// mapping is nil if the kind is not served.
	mapping *meta.RESTMapping
	Items   []Object `json:"items"`
	byID    map[string]Object
}

func connect(cfg *rest.Config) (*cluster, error) {
	cfg = dynamic.ConfigFor(cfg)
	cfg.WarningHandler, cfg.WarningHandlerWithContext = rest.NoWarnings{}, rest.NoWarnings{}
	scheme := runtime.NewScheme()
	if err := extv1.AddToScheme(scheme); err != nil {
		return nil, errors.WithStack(err)
	}
	raw, err := rest.UnversionedRESTClientFor(cfg)
	if err != nil {
		return nil, errors.Wrap(err, "cannot create a client")
	}
	c := &cluster{raw: raw, dynamic: dynamic.New(raw), kinds: map[schema.GroupVersionKind]func() (*listing, error){}}
	cfg = rest.CopyConfig(cfg)
	cfg.NegotiatedSerializer = nil
	c.typed, err = client.New(cfg, client.Options{Scheme: scheme})
	return c, errors.Wrap(err, "cannot create a client")
}

// platform returns the XRDs, Compositions, Functions and CRDs.
func (c *cluster) platform(ctx context.Context) ([]manifest.Document, error) {
	var docs []manifest.Document
	for _, gvk := range []schema.GroupVersionKind{v1.CompositeResourceDefinitionGVK, v1.CompositionGVK, pkgv1.FunctionGVK, kinds.CRDKind.WithVersion("v1")} {
		l, err := c.listing(ctx, gvk)
		if err != nil {
			return nil, err
		}
		if l.mapping == nil && gvk == v1.CompositionGVK {
			return nil, errors.New("the cluster does not serve Compositions: install Tenon, or name another cluster with --context")
		}
		for _, obj := range l.Items {
			docs = append(docs, document(obj))
		}
	}
	return docs, nil
}

func document(obj Object) manifest.Document {
	return manifest.Document{Object: &unstructured.Unstructured{Object: obj}}
}

// list is a render.Loader.
func (c *cluster) list(ctx context.Context, gvk schema.GroupVersionKind) ([]Object, error) {
	l, err := c.listing(ctx, gvk)
	if err != nil {
		return nil, err
	}
	return l.Items, nil
}

// get returns nil if there is no such object.
func (c *cluster) get(ctx context.Context, ref object.Ref) (Object, error) {
	l, err := c.listing(ctx, ref.GVK())
	if err != nil {
		return nil, err
	}
	return l.byID[ref.ID()], nil
}

func (c *cluster) listing(ctx context.Context, gvk schema.GroupVersionKind) (*listing, error) {
	c.mu.Lock()
	if c.kinds[gvk] == nil {
		c.kinds[gvk] = sync.OnceValues(func() (*listing, error) {
			l, err := c.read(ctx, gvk)
			err = errors.Wrapf(err, "cannot list %s", gvk.GroupKind())
			c.mu.Lock()
			defer c.mu.Unlock()
			if c.failed == nil {
				c.failed = err
			}
			return l, err
		})
	}
	read := c.kinds[gvk]
	c.mu.Unlock()
	return read()
}

func (c *cluster) failure() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.failed
}

// mapping returns nil for a kind that is not served. An edit may bring a version
// that is not served yet, so any other will do.
func (c *cluster) mapping(gvk schema.GroupVersionKind) (*meta.RESTMapping, error) {
	if gvk.Kind == "" || gvk.Version == "" {
		return nil, nil
	}
	mapping, err := c.typed.RESTMapper().RESTMapping(gvk.GroupKind(), gvk.Version)
	if meta.IsNoMatchError(err) {
		mapping, err = c.typed.RESTMapper().RESTMapping(gvk.GroupKind())
	}
	if meta.IsNoMatchError(err) {
		return nil, nil
	}
	return mapping, errors.WithStack(err)
}

func (c *cluster) read(ctx context.Context, gvk schema.GroupVersionKind) (*listing, error) {
	mapping, err := c.mapping(gvk)
	l := &listing{mapping: mapping, byID: map[string]Object{}}
	if mapping == nil {
		return l, err
	}
	prefix, version := "/apis", mapping.Resource.GroupVersion().String()
	if gvk.Group == "" {
		prefix = "/api"
	}
	// The dynamic client would decode each item three times.
	result := c.raw.Get().AbsPath(prefix, version, mapping.Resource.Resource).SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, errors.WithStack(err)
	}
	data, _ := result.Raw() // Error has told.
	if err := utiljson.Unmarshal(data, l); err != nil {
		return nil, errors.WithStack(err)
	}
	for _, obj := range l.Items {
		obj["apiVersion"], obj["kind"] = version, gvk.Kind
		l.byID[idOf(obj)] = obj
	}
	return l, nil
}

// try returns what the server would store for an apply, or why it would refuse
// it. It returns neither if one dry run cannot tell. The error is for a server that
// could not be asked.
func (c *cluster) try(ctx context.Context, intent Object, manager string) (stored Object, refusal string, _ error) {
	ref := object.RefTo(intent)
	l, err := c.listing(ctx, ref.GVK())
	switch {
	case err != nil:
		return nil, "", err
	case l.mapping == nil || l.mapping.GroupVersionKind != ref.GVK():
		return nil, "kind " + ref.Kind + " is not served in " + ref.APIVersion, nil
	case !cache.ValidKey(ref.Key()):
		return nil, "its name or namespace is not valid", nil
	}
	reply, err := c.dynamic.Resource(l.mapping.Resource).Namespace(ref.Namespace).Apply(ctx, ref.Name, &unstructured.Unstructured{Object: intent},
		metav1.ApplyOptions{FieldManager: manager, Force: true, DryRun: []string{metav1.DryRunAll}})
	switch {
	case err == nil:
		fieldset.RestoreEmpty(intent, reply.Object)
		return reply.Object, "", nil
	case cache.RefusedForEmptying(err, intent):
		return nil, "", nil
	case !isVerdict(err):
		return nil, "", errors.Wrapf(err, "cannot dry-run %s", ref)
	}
	return nil, cache.Explain(err, ref).Error(), nil
}

// isVerdict reports whether an error is about the object, and not about the
// connection or the rights of whoever asks, which are not the engine's.
func isVerdict(err error) bool {
	var status apierrors.APIStatus
	return errors.As(err, &status) && !apierrors.IsUnauthorized(err) && !apierrors.IsTooManyRequests(err) &&
		!apierrors.IsTimeout(err) && !apierrors.IsServerTimeout(err) && !apierrors.IsServiceUnavailable(err) &&
		(!apierrors.IsForbidden(err) || !strings.Contains(err.Error(), " cannot patch resource ") && !strings.Contains(err.Error(), " cannot create resource "))
}
