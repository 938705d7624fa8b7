// Package trace judges a live tree: it gives each object a state, and finds what
// keeps the root from being ready. It writes nothing to the cluster.
package trace

import (
	"context"
	"slices"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube"
)

// A Result is the state of a tree at one time.
type Result struct {
	// Ready says that the root is ready, synced and healthy at its current generation.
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

// A Client traces objects in one cluster.
type Client struct{ *kube.Client }

// Trace reads and judges the tree under root.
func (c Client) Trace(ctx context.Context, root object.Ref) (*Result, error) {
	tree := c.NewWalker().Walk(ctx, root)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return Judge(tree)
}

// Watch calls show with the tree, and again whenever it may have changed. It
// returns nil when ctx ends, or when the root is deleted, after calling show with a
// root that is Missing. Once the root has been read, failures to read it go to warn.
func (c Client) Watch(ctx context.Context, root object.Ref, show func(*Result) error, warn func(string)) error {
	var last *Result
	var failed error
	warned := ""
	c.NewWalker().Watch(ctx, root, func(tree *kube.Node) bool {
		result, err := Judge(tree)
		switch {
		case err == nil:
			last, warned, failed = result, "", show(result)
		case last == nil:
			failed = err
		case kube.IsAbsent(tree.Err):
			gone := newNode(tree, nil)
			gone.Role, gone.State, gone.Message = last.Tree.Role, StateMissing, "it was deleted"
			failed = show(&Result{Tree: gone, Causes: causesOf(gone), Unread: []Unread{}})
			return false
		case err.Error() != warned:
			warned = err.Error()
			warn(warned)
		}
		return failed == nil
	})
	return failed
}

// Judge returns the state of a tree. It fails only if the root could not be read.
func Judge(tree *kube.Node) (*Result, error) {
	if kube.IsAbsent(tree.Err) {
		return nil, errors.Errorf("%s does not exist", tree.Ref)
	}
	if tree.Err != nil {
		return nil, errors.Wrapf(tree.Err, "cannot read %s", tree.Ref)
	}
	root := newNode(tree, nil)
	result := &Result{Tree: root, Unread: []Unread{}}
	// Only its composite knows whether a resource without conditions is ready.
	if tree.Parent != nil {
		above := newNode(tree.Parent, nil)
		above.judge()
		result.ComposedBy = &above.Object
		result.noteUnread(above)
		if tree.Parent.Object != nil {
			root.takeReport(reportOf(tree.Parent.Composite()))
		}
	}
	root.judgeTree()
	root.each(result.noteUnread)
	result.Ready, result.Causes = !root.unhealthy(), causesOf(root)
	return result, nil
}

func (r *Result) noteUnread(n *Node) {
	if n.Unread != "" {
		r.Unread = append(r.Unread, Unread{n.Object, n.Unread})
	}
}

func newNode(live *kube.Node, parent *Node) *Node {
	name := Object{APIVersion: live.APIVersion, Kind: live.Kind, Namespace: live.Namespace, Name: live.Name}
	return &Node{Object: name, Role: live.Role, Cut: live.Cut, live: live, parent: parent}
}

// judgeTree judges a node before its children, since an unreadable child takes its
// state from its parent.
func (n *Node) judgeTree() {
	n.judge()
	for _, live := range n.live.Children {
		n.Children = append(n.Children, newNode(live, n))
	}
	if n.Role == kube.RoleComposite && n.live.Object != nil && n.Cut == "" {
		n.distributeReport()
	}
	for _, child := range n.Children {
		child.judgeTree()
	}
}

// distributeReport tells a composite's resources what its status says about them,
// and adds the resources that the status names but that have not been created.
func (n *Node) distributeReport() {
	report := reportOf(n.live.Composite())
	// The new nodes go after the other resources, and before the connection Secret.
	end := 0
	for i, child := range n.Children {
		if child.live.Composed {
			child.takeReport(report)
		}
		if child.live.Composed || child.Kind != "Secret" {
			end = i + 1
		}
	}
	for i, o := range report.uncreated() {
		child := newNode(&kube.Node{Ref: o.ref(), Role: kube.RoleResource, Err: kube.ErrNoMatch, Composed: true}, n)
		child.ResourceName, child.reported = o.ResourceName, report.about(o.ResourceName)
		n.Children = slices.Insert(n.Children, end+i, child)
	}
}

func (n *Node) takeReport(report compositeReport) {
	n.ResourceName = report.names[n.ref().ID()]
	n.reported = report.about(n.ResourceName)
}
