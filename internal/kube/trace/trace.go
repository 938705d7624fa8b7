// Package trace reads the live tree under an object, and finds what keeps that
// object from being ready. It writes nothing to the cluster.
package trace

import (
	"context"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/tenon-dev/tenon/internal/core/object"
)

const (
	// maxDepth is how many levels below the root are read.
	maxDepth = 100
	// requestTimeout keeps one kind that hangs from holding up the whole tree.
	requestTimeout = 30 * time.Second
)

// A Result is the state of a tree at one time.
type Result struct {
	// Ready says that the root is ready, synced and healthy at its present generation.
	Ready bool `json:"ready"`
	// Causes say why it is not. The first is the root cause.
	Causes []Cause `json:"causes"`
	// Unread lists what could not be read.
	Unread []Unread `json:"unread"`
	// ComposedBy is the composite above the root, if there is one.
	ComposedBy *Object `json:"composedBy,omitempty"`
	Tree       *Node   `json:"tree"`
}

// An Unread is an object that could not be read.
type Unread struct {
	Object
	Error string `json:"error"`
}

// A Client traces objects in one cluster. It is for one goroutine.
type Client struct {
	kinds    *kinds
	dynamic  dynamic.Interface
	metadata metadata.Interface
	sources  map[sourceKey]*source
	// changes is nil, except during Watch.
	changes chan change
}

// New returns a client. It makes no request.
func New(cfg *rest.Config) (*Client, error) {
	cfg = rest.CopyConfig(cfg)
	// Deprecations of the kinds in a tree are not its reader's concern.
	cfg.WarningHandler = rest.NoWarnings{}
	direct, err := discovery.NewDiscoveryClientForConfig(cfg)
	if err != nil {
		return nil, errors.Wrap(err, "cannot use the kubeconfig")
	}
	c := &Client{kinds: &kinds{discovery: memory.NewMemCacheClientWithContext(direct)}}
	if c.dynamic, err = dynamic.NewForConfig(cfg); err != nil {
		return nil, errors.Wrap(err, "cannot use the kubeconfig")
	}
	c.metadata, err = metadata.NewForConfig(cfg)
	return c, errors.Wrap(err, "cannot use the kubeconfig")
}

// Trace reads the tree under root. Only a root that cannot be read is an error.
func (c *Client) Trace(ctx context.Context, root object.Ref) (*Result, error) {
	c.sources = map[sourceKey]*source{}
	return c.trace(ctx, root)
}

// A notFoundError says that the root does not exist.
type notFoundError struct{ root Object }

func (e notFoundError) Error() string { return e.root.String() + " does not exist" }

func (c *Client) trace(ctx context.Context, ref object.Ref) (*Result, error) {
	root := newNode(ref)
	c.load(ctx, []*Node{root})
	if absent(root.err) {
		return nil, notFoundError{root.Object}
	}
	if root.err != nil {
		return nil, errors.Wrapf(root.err, "cannot read %s", root.Object)
	}
	result := &Result{Tree: root, Unread: []Unread{}}
	if above := c.composer(ctx, root); above != nil {
		result.ComposedBy = &above.Object
		result.noteUnread(above)
		root.hearFrom(above)
	}
	c.walk(ctx, root)
	root.each(result.noteUnread)
	result.Ready, result.Causes = !root.troubled(), causesOf(root)
	return result, ctx.Err()
}

func (r *Result) noteUnread(n *Node) {
	if n.Unread != "" {
		r.Unread = append(r.Unread, Unread{n.Object, n.Unread})
	}
}

// composer returns the composite that controls the root. Only that knows whether
// a resource without conditions is ready.
func (c *Client) composer(ctx context.Context, root *Node) *Node {
	owner := metav1.GetControllerOfNoCopy(root.object)
	if owner == nil {
		return nil
	}
	above := newNode(object.Ref{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: root.Namespace, Name: owner.Name})
	if k, err := c.kinds.find(ctx, above.ref().GVK()); err != nil || k.role != RoleComposite {
		return nil
	}
	c.load(ctx, []*Node{above})
	above.judge()
	return above
}

// walk goes level by level, so that each level is read at once, and so that the
// place where a repeated object is expanded does not depend on timing.
func (c *Client) walk(ctx context.Context, root *Node) {
	expanded := map[string]bool{}
	for depth, level := 0, []*Node{root}; len(level) > 0 && ctx.Err() == nil; depth++ {
		c.load(ctx, level)
		var next []*Node
		for _, n := range level {
			n.judge()
			switch id := n.ref().ID(); {
			case n.object == nil:
			case n.foreign():
				n.Cut = CutForeign
			case n.composes() && expanded[id]:
				n.Cut = CutRepeated
			case depth == maxDepth:
				n.Cut = CutDepth
			default:
				expanded[id] = true
				c.expand(ctx, n)
				next = append(next, n.Children...)
			}
		}
		level = next
	}
}
