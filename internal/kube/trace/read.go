package trace

import (
	"context"
	"sync"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/tenon-dev/tenon/internal/core/object"
)

const (
	// concurrency bounds the reads in flight.
	concurrency = 16
	// listFrom is how many resources of one kind are worth a list.
	listFrom = 16
)

type sourceKey struct {
	kind      kind
	namespace string
}

// A source is one kind in one namespace, with what has been read of it.
type source struct {
	sourceKey
	objects map[string]*read
	// all is set once the whole kind has been listed.
	all *listing

	// The rest is for Watch.
	used   bool
	follow sync.Once
	stop   context.CancelFunc
}

// A read is the outcome of asking for one object. It is zero until then.
type read struct {
	object *unstructured.Unstructured
	err    error
}

type listing struct {
	items []unstructured.Unstructured
	err   error
}

func (c *Client) source(k kind, namespace string) *source {
	key := sourceKey{k, namespace}
	if c.sources[key] == nil {
		c.sources[key] = &source{sourceKey: key, objects: map[string]*read{}, stop: func() {}}
	}
	c.sources[key].used = true
	return c.sources[key]
}

// A batch is the objects of one source that have one composite at the top.
type batch struct {
	source    *source
	composite string
}

// load gives each node its object, or else an error.
func (c *Client) load(ctx context.Context, nodes []*Node) {
	reads, batches := map[*Node]*read{}, map[batch]map[string]*read{}
	for _, n := range nodes {
		s := c.locate(ctx, n)
		if s == nil {
			continue
		}
		if s.objects[n.Name] == nil {
			b := batch{source: s}
			if n.part {
				b.composite = object.Label(n.parent.object.Object, object.LabelComposite)
			}
			if batches[b] == nil {
				batches[b] = map[string]*read{}
			}
			s.objects[n.Name] = &read{}
			batches[b][n.Name] = s.objects[n.Name]
		}
		reads[n] = s.objects[n.Name]
	}
	c.fetch(ctx, batches)
	for n, r := range reads {
		n.object, n.err = r.object, r.err
	}
}

// locate returns where to read a node, or nil if there is nothing to ask.
func (c *Client) locate(ctx context.Context, n *Node) *source {
	if n.object != nil || n.err != nil {
		return nil
	}
	k, err := c.kinds.find(ctx, n.ref().GVK())
	if err != nil {
		n.err = err
		return nil
	}
	n.Role, n.Namespace = k.role, k.scope(n.Namespace)
	switch {
	case k.namespaced && n.Namespace == "":
		n.err = errors.New("its reference has no namespace")
	case len(rest.IsValidPathSegmentName(n.Name))+len(rest.IsValidPathSegmentName(n.Namespace)) > 0:
		n.err = errors.New("no object can have that name")
	default:
		return c.source(k, n.Namespace)
	}
	return nil
}

// fetch lists the large batches, and then asks by name for all that is left.
func (c *Client) fetch(ctx context.Context, batches map[batch]map[string]*read) {
	var group errgroup.Group
	group.SetLimit(concurrency)
	for b, reads := range batches {
		group.Go(func() error {
			c.follow(ctx, b.source)
			if b.composite == "" || len(reads) < listFrom {
				return nil
			}
			// A user who may not list may still get.
			items := c.list(ctx, b.source, labels.Set{object.LabelComposite: b.composite}.String()).items
			for i := range items {
				if r := reads[items[i].GetName()]; r != nil {
					r.object = &items[i]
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
				r.object, r.err = c.get(ctx, b.source, name)
				return nil
			})
		}
	}
	_ = group.Wait()
}

// get asks only for a Secret's metadata, so that its values never arrive.
func (c *Client) get(ctx context.Context, s *source, name string) (*unstructured.Unstructured, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if !s.kind.isSecret() {
		return c.dynamic.Resource(s.kind.resource).Namespace(s.namespace).Get(ctx, name, metav1.GetOptions{})
	}
	partial, err := c.metadata.Resource(s.kind.resource).Namespace(s.namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return secretFrom(partial)
}

func (c *Client) list(ctx context.Context, s *source, selector string) listing {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	options := metav1.ListOptions{LabelSelector: selector}
	if !s.kind.isSecret() {
		list, err := c.dynamic.Resource(s.kind.resource).Namespace(s.namespace).List(ctx, options)
		if err != nil {
			return listing{err: err}
		}
		return listing{items: list.Items}
	}
	list, err := c.metadata.Resource(s.kind.resource).Namespace(s.namespace).List(ctx, options)
	if err != nil {
		return listing{err: err}
	}
	var out listing
	for i := range list.Items {
		secret, err := secretFrom(&list.Items[i])
		if err != nil {
			return listing{err: err}
		}
		out.items = append(out.items, *secret)
	}
	return out
}

func secretFrom(partial *metav1.PartialObjectMetadata) (*unstructured.Unstructured, error) {
	partial.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(partial)
	if err != nil {
		return nil, errors.Wrap(err, "cannot convert its metadata")
	}
	return &unstructured.Unstructured{Object: object}, nil
}

// listAll returns every object of a cluster-scoped kind.
func (c *Client) listAll(ctx context.Context, ref object.Ref) listing {
	k, err := c.kinds.find(ctx, ref.GVK())
	if err != nil {
		return listing{err: err}
	}
	s := c.source(k, "")
	if s.all == nil {
		c.follow(ctx, s)
		s.all = new(c.list(ctx, s, ""))
	}
	return *s.all
}
