package kube

import (
	"context"
	"sync"
	"time"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/tenon-dev/tenon/internal/core/object"
)

const (
	// concurrency bounds the reads in flight.
	concurrency = 16
	// minListed is the number of a composite's resources of one kind from which one
	// list replaces their gets.
	minListed = 16
	// requestTimeout keeps one kind that hangs from holding up the whole tree.
	requestTimeout = 30 * time.Second
)

type sourceKey struct {
	resource  schema.GroupVersionResource
	namespace string
}

// A source caches what has been read of one kind in one namespace.
type source struct {
	sourceKey
	objects map[string]*read
	// all is set once the whole kind has been listed.
	all *listing

	// The rest is for Watch.
	used  bool
	watch sync.Once
	stop  context.CancelFunc
}

// A read is the outcome of asking for one object. It is zero until then.
type read struct {
	object *unstructured.Unstructured
	err    error
}

type listing struct {
	items []*unstructured.Unstructured
	err   error
}

func (w *Walker) source(k Kind, namespace string) *source {
	key := sourceKey{k.Resource, namespace}
	if w.sources[key] == nil {
		w.sources[key] = &source{sourceKey: key, objects: map[string]*read{}, stop: func() {}}
	}
	w.sources[key].used = true
	return w.sources[key]
}

// A batch is the objects of one source that have the same composite label, and so can be listed together.
type batch struct {
	source    *source
	composite string
}

// load gives each node its object, or else an error.
func (w *Walker) load(ctx context.Context, nodes []*Node) {
	reads, batches := map[*Node]*read{}, map[batch]map[string]*read{}
	for _, n := range nodes {
		s := w.locate(ctx, n)
		if s == nil {
			continue
		}
		if s.objects[n.Name] == nil {
			b := batch{source: s}
			if n.Composed {
				b.composite = object.Label(n.Parent.Object.Object, object.LabelComposite)
			}
			if batches[b] == nil {
				batches[b] = map[string]*read{}
			}
			s.objects[n.Name] = &read{}
			batches[b][n.Name] = s.objects[n.Name]
		}
		reads[n] = s.objects[n.Name]
	}
	w.fetch(ctx, batches)
	for n, r := range reads {
		n.Object, n.Err = r.object, r.err
	}
}

// locate returns where to read a node, or nil if there is nothing to ask.
func (w *Walker) locate(ctx context.Context, n *Node) *source {
	if n.Object != nil || n.Err != nil {
		return nil
	}
	k, err := w.kind(ctx, n.GVK())
	if err != nil {
		n.Err = err
		return nil
	}
	n.Role, n.Namespace = k.Role(), k.Scope(n.Namespace)
	switch {
	case k.Namespaced && n.Namespace == "":
		n.Err = errors.New("its reference has no namespace")
	case len(rest.IsValidPathSegmentName(n.Name))+len(rest.IsValidPathSegmentName(n.Namespace)) > 0:
		n.Err = errors.New("no object can have that name")
	default:
		return w.source(k, n.Namespace)
	}
	return nil
}

// kind finds a kind at the given version or, if that is not served, at another. A
// kind may be newer than the last discovery, so a miss repeats that unless it was recent.
func (w *Walker) kind(ctx context.Context, gvk schema.GroupVersionKind) (Kind, error) {
	kinds, err := w.client.Kinds(ctx)
	if err != nil {
		return Kind{}, err
	}
	if k, ok := kinds.Find(gvk); ok {
		return k, nil
	}
	w.missedKind = true
	if kinds, err = w.client.KindsWithin(ctx, retryInterval); err != nil {
		return Kind{}, err
	}
	if k, ok := kinds.Find(gvk); ok {
		return k, nil
	}
	for gv := range kinds.Unavailable {
		if gv.Group == gvk.Group {
			return Kind{}, errors.New("its API group is not available")
		}
	}
	return Kind{}, &NotServedError{gvk}
}

// fetch lists the large batches, and then asks by name for all that is left.
func (w *Walker) fetch(ctx context.Context, batches map[batch]map[string]*read) {
	var group errgroup.Group
	group.SetLimit(concurrency)
	for b, reads := range batches {
		group.Go(func() error {
			w.startWatch(ctx, b.source)
			if b.composite == "" || len(reads) < minListed {
				return nil
			}
			// An error is ignored, since a user who may not list may still be allowed to get.
			for _, item := range w.list(ctx, b.source, labels.Set{object.LabelComposite: b.composite}.String()).items {
				if r := reads[item.GetName()]; r != nil {
					r.object = item
				}
			}
			return nil
		})
	}
	_ = group.Wait() // Errors are kept with the reads.
	for b, reads := range batches {
		for name, r := range reads {
			if r.object != nil {
				continue
			}
			group.Go(func() error {
				r.object, r.err = w.get(ctx, b.source, name)
				return nil
			})
		}
	}
	_ = group.Wait()
}

// isSecret marks the source that is read as metadata only, so that no Secret's value arrives.
func (s *source) isSecret() bool {
	return s.resource.GroupResource() == schema.GroupResource{Resource: "secrets"}
}

func (w *Walker) get(ctx context.Context, s *source, name string) (*unstructured.Unstructured, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if !s.isSecret() {
		return w.client.Dynamic.Resource(s.resource).Namespace(s.namespace).Get(ctx, name, metav1.GetOptions{})
	}
	partial, err := w.client.Metadata.Resource(s.resource).Namespace(s.namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return secretFrom(partial), nil
}

func (w *Walker) list(ctx context.Context, s *source, selector string) listing {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	q := Query{Resource: s.resource, Namespace: s.namespace, Labels: selector}
	if !s.isSecret() {
		items, err := w.client.List(ctx, q)
		return listing{items, errors.Cause(err)}
	}
	partials, err := w.client.ListMetadata(ctx, q)
	out := listing{err: errors.Cause(err)}
	for _, partial := range partials {
		out.items = append(out.items, secretFrom(partial))
	}
	return out
}

func secretFrom(partial *metav1.PartialObjectMetadata) *unstructured.Unstructured {
	partial.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(partial) // Metadata always converts.
	return &unstructured.Unstructured{Object: fields}
}

// listAll returns every object of a cluster-scoped kind.
func (w *Walker) listAll(ctx context.Context, gvk schema.GroupVersionKind) listing {
	k, err := w.kind(ctx, gvk)
	if err != nil {
		return listing{err: err}
	}
	s := w.source(k, "")
	if s.all == nil {
		w.startWatch(ctx, s)
		s.all = new(w.list(ctx, s, ""))
	}
	return *s.all
}
