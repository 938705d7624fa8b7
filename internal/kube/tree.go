package kube

import (
	"context"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	catalog "github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// MaxDepth is how many levels below the root a Walker reads.
const MaxDepth = 100

// A Role is what an object is to Tenon.
type Role string

// The roles. Every object that has no other role is a resource.
const (
	RoleClaim        Role = "Claim"
	RoleComposite    Role = "Composite"
	RoleClass        Role = "Class"
	RoleComposition  Role = "Composition"
	RoleResource     Role = "Resource"
	RoleInstance     Role = "Instance"
	RoleBinding      Role = "Binding"
	RoleServicePlan  Role = "ServicePlan"
	RoleServiceClass Role = "ServiceClass"
	RoleBroker       Role = "Broker"
)

// Role returns the role of the kind's objects.
func (k Kind) Role() Role {
	switch {
	case k.Resource.Group == catalog.GroupVersion.Group, k.GVK().GroupKind() == v1.CompositionGVK.GroupKind():
		return Role(k.Name)
	case k.IsClaim():
		return RoleClaim
	case k.IsComposite():
		return RoleComposite
	case k.IsClass():
		return RoleClass
	}
	return RoleResource
}

// Composes reports whether the role is that of a claim or a composite.
func (r Role) Composes() bool { return r == RoleClaim || r == RoleComposite }

// A Cut says why a node's children are left out.
type Cut string

// The reasons for leaving children out.
const (
	// CutRepeated is for an object whose children are elsewhere in the tree.
	CutRepeated Cut = "Repeated"
	// CutForeign is for an object that belongs to something other than its parent.
	CutForeign Cut = "Foreign"
	// CutDepth is for an object at MaxDepth.
	CutDepth Cut = "TooDeep"
)

// ErrNoMatch is the error of a node that was looked for in a list, and is not in it.
var ErrNoMatch = errors.New("it does not exist")

// IsAbsent reports whether an error shows that an object does not exist, as
// opposed to not being readable.
func IsAbsent(err error) bool {
	return apierrors.IsNotFound(err) || errors.Is(err, ErrNoMatch) || errors.As(err, new(*NotServedError))
}

// A Node is an object in a live tree.
type Node struct {
	object.Ref
	Role Role
	// Either Object or Err is set. Of a Secret, Object has only the metadata.
	Object *unstructured.Unstructured
	Err    error
	// Composed is set for a claim's composite and a composite's resources. The other
	// children are only referred to, like a Composition or a connection Secret.
	Composed bool
	Cut      Cut
	// The Parent of a root is the composite that controls it, if there is one.
	Parent   *Node
	Children []*Node
}

func (n *Node) add(ref object.Ref) *Node {
	child := &Node{Ref: ref, Role: RoleResource, Parent: n}
	n.Children = append(n.Children, child)
	return child
}

// Composite returns the object as a composite, in whichever layout it has its
// Composition and its resource references.
func (n *Node) Composite() object.Composite {
	xr := object.Composite{Unstructured: n.Object, Modern: true}
	xr.Modern = xr.Choice().Composition != "" || len(xr.ResourceRefs()) > 0
	return xr
}

// isForeign reports whether a composed object belongs to something other than its parent.
func (n *Node) isForeign() bool {
	if !n.Composed {
		return false
	}
	if owner := metav1.GetControllerOfNoCopy(n.Object); owner != nil {
		return owner.UID != n.Parent.Object.GetUID()
	}
	claim, bound := object.RefAt(n.Object.Object, "spec", object.FieldClaimRef)
	return n.Parent.Role == RoleClaim && bound && claim.ID() != n.Parent.ID()
}

// A Walker reads live trees: a claim, its composite, that composite's resources
// and so on down, or a Binding and its Instance. What it cannot read becomes a
// node's Err, so a user with few rights still gets the rest.
//
// A Walker reads each object once, however many trees have it, so use a new one to
// see changes. It is for one goroutine.
type Walker struct {
	// ComposedOnly leaves out everything but composed objects and the root's
	// connection Secret, which saves requests.
	ComposedOnly bool

	client  *Client
	sources map[sourceKey]*source
	// missedKind is set when a kind was not found, so that Watch looks for it again.
	missedKind bool
	// changes is nil, except during Watch.
	changes chan change
}

// NewWalker returns a Walker that has read nothing yet.
func (c *Client) NewWalker() *Walker {
	return &Walker{client: c, sources: map[sourceKey]*source{}}
}

// Walk returns the tree under an object. It reads a whole level at a time, so that
// timing does not decide where a repeated object gets its children.
func (w *Walker) Walk(ctx context.Context, ref object.Ref) *Node {
	root := &Node{Ref: ref, Role: RoleResource}
	expanded := map[string]bool{}
	for depth, level := 0, []*Node{root}; len(level) > 0; depth++ {
		w.load(ctx, level)
		var next []*Node
		for _, n := range level {
			switch {
			case n.Object == nil:
			case n.isForeign():
				n.Cut = CutForeign
			case n.Role.Composes() && expanded[n.ID()]:
				n.Cut = CutRepeated
			case depth == MaxDepth:
				n.Cut = CutDepth
			default:
				expanded[n.ID()] = true
				w.expand(ctx, n)
				next = append(next, n.Children...)
			}
		}
		level = next
	}
	if root.Object != nil && !w.ComposedOnly {
		root.Parent = w.controllingComposite(ctx, root)
	}
	return root
}

func (w *Walker) controllingComposite(ctx context.Context, n *Node) *Node {
	owner := metav1.GetControllerOfNoCopy(n.Object)
	if owner == nil {
		return nil
	}
	xr := &Node{Ref: object.Ref{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: n.Namespace, Name: owner.Name}}
	if k, err := w.kind(ctx, xr.GVK()); err != nil || !k.IsComposite() {
		return nil
	}
	w.load(ctx, []*Node{xr})
	return xr
}
