package plan

import (
	"context"
	"strings"
	"sync"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
	"github.com/tenon-dev/tenon/internal/xpkg"
)

// A snapshot holds the objects of an API server, read a kind at a time as each is
// needed. Its objects are shared, and never changed.
type snapshot struct {
	client *kube.Client
	served *kube.Kinds
	// source reads a kind, once.
	source func(context.Context, schema.GroupVersionKind) (*listing, error)

	mu    sync.Mutex
	kinds map[schema.GroupVersionKind]func() (*listing, error)
	// failed is the first list that failed.
	failed error
}

type listing struct {
	items []Object
	byID  map[string]Object
}

// newSnapshot returns one that has read nothing, and has no source yet.
func newSnapshot(client *kube.Client, served *kube.Kinds) *snapshot {
	return &snapshot{client: client, served: served, kinds: map[schema.GroupVersionKind]func() (*listing, error){}}
}

func connect(ctx context.Context, cfg *rest.Config) (*snapshot, error) {
	client, err := kube.New(cfg)
	if err != nil {
		return nil, err
	}
	served, err := client.Kinds(ctx)
	c := newSnapshot(client, served)
	c.source = c.read
	return c, err
}

// platform returns the XRDs, Compositions, Functions and CRDs.
func (c *snapshot) platform(ctx context.Context) ([]manifest.Document, error) {
	var docs []manifest.Document
	for _, gvk := range []schema.GroupVersionKind{
		v1.CompositeResourceDefinitionGVK, v1.CompositionGVK, pkgv1.FunctionGVK, kinds.CRDKind.WithVersion("v1"),
	} {
		found, err := c.documents(ctx, gvk)
		if err != nil {
			return nil, err
		}
		if _, served := c.served.Find(gvk); !served && gvk == v1.CompositionGVK {
			return nil, errors.New("the cluster does not serve Compositions: " +
				"install Tenon, or name another cluster with --context")
		}
		docs = append(docs, found...)
	}
	return docs, nil
}

func (c *snapshot) documents(ctx context.Context, gvk schema.GroupVersionKind) (docs []manifest.Document, _ error) {
	objects, err := c.list(ctx, gvk)
	for _, obj := range objects {
		docs = append(docs, document(obj))
	}
	return docs, err
}

func document(obj Object) manifest.Document {
	return manifest.Document{Object: &unstructured.Unstructured{Object: obj}}
}

// list is a render.Loader.
func (c *snapshot) list(ctx context.Context, gvk schema.GroupVersionKind) ([]Object, error) {
	l, err := c.listing(ctx, gvk)
	if err != nil {
		return nil, err
	}
	return l.items, nil
}

// get returns nil if there is no such object.
func (c *snapshot) get(ctx context.Context, ref object.Ref) (Object, error) {
	l, err := c.listing(ctx, ref.GVK())
	if err != nil {
		return nil, err
	}
	return l.byID[ref.ID()], nil
}

func (c *snapshot) listing(ctx context.Context, gvk schema.GroupVersionKind) (*listing, error) {
	c.mu.Lock()
	if c.kinds[gvk] == nil {
		c.kinds[gvk] = sync.OnceValues(func() (*listing, error) {
			l, err := c.source(ctx, gvk)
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

func (c *snapshot) failure() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.failed
}

// read finds nothing of a kind that is not served. An edit may bring a version that
// is not served yet, so any other will do.
func (c *snapshot) read(ctx context.Context, gvk schema.GroupVersionKind) (*listing, error) {
	l := &listing{byID: map[string]Object{}}
	kind, served := c.served.Find(gvk)
	if !served {
		return l, c.served.Unavailable[gvk.GroupVersion()]
	}
	err := c.client.Each(ctx, kube.Query{Resource: kind.Resource}, func(u *unstructured.Unstructured) error {
		l.items, l.byID[idOf(u.Object)] = append(l.items, u.Object), u.Object
		return nil
	})
	return l, err
}

// try returns what the server would store for an apply, or why it would refuse
// it. It returns neither if one dry run cannot tell. The error is for a server that
// could not be asked.
func (c *snapshot) try(ctx context.Context, intent Object, manager string) (stored Object, refusal string, _ error) {
	ref := object.RefTo(intent)
	kind, served := c.served.Find(ref.GVK())
	switch {
	case !served || kind.GVK() != ref.GVK():
		return nil, "kind " + ref.Kind + " is not served in " + ref.APIVersion, nil
	case !cluster.ValidKey(ref.Key()):
		return nil, "its name or namespace is not valid", nil
	}
	reply, err := c.client.Resource(kind, ref.Namespace).Apply(ctx, ref.Name, &unstructured.Unstructured{Object: intent},
		metav1.ApplyOptions{FieldManager: manager, Force: true, DryRun: []string{metav1.DryRunAll}})
	switch {
	case err == nil:
		fieldset.RestoreEmpty(intent, reply.Object)
		return reply.Object, "", nil
	case cluster.RefusedForEmptying(err, intent):
		return nil, "", nil
	case !isVerdict(err):
		return nil, "", errors.Wrapf(err, "cannot dry-run %s", ref)
	}
	return nil, cluster.Explain(err, ref).Error(), nil
}

// tryReplacing is try for a cluster-scoped object whose spec, labels and annotations are replaced whole.
func (c *snapshot) tryReplacing(ctx context.Context, obj Object, exists bool) (stored Object, refusal string, _ error) {
	ref := object.RefTo(obj)
	kind, served := c.served.Find(ref.GVK())
	if !exists || !served || kind.GVK() != ref.GVK() {
		return c.try(ctx, obj, xpkg.FieldManager)
	}
	var patch []Object
	for _, path := range []string{"spec", "metadata/labels", "metadata/annotations"} {
		value := object.Without(object.Map(obj, strings.Split(path, "/")...))
		patch = append(patch, Object{"op": "add", "path": "/" + path, "value": value})
	}
	reply, err := c.client.Resource(kind, "").Patch(ctx, ref.Name, types.JSONPatchType, []byte(encode(patch, "")),
		metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
	switch {
	case err == nil:
		return reply.Object, "", nil
	case !isVerdict(err):
		return nil, "", errors.Wrapf(err, "cannot dry-run %s", ref)
	}
	return nil, cluster.Explain(err, ref).Error(), nil
}

// isVerdict reports whether an error is about the object, and not about the
// connection or the rights of whoever asks, which are not the engine's.
func isVerdict(err error) bool {
	var status apierrors.APIStatus
	return errors.As(err, &status) && !apierrors.IsUnauthorized(err) && !apierrors.IsTooManyRequests(err) &&
		!apierrors.IsTimeout(err) && !apierrors.IsServerTimeout(err) && !apierrors.IsServiceUnavailable(err) &&
		(!apierrors.IsForbidden(err) || !strings.Contains(err.Error(), " cannot patch resource ") &&
			!strings.Contains(err.Error(), " cannot create resource ") &&
			!strings.Contains(err.Error(), " cannot delete resource "))
}
