package trace

import (
	"cmp"
	"context"
	"slices"

	"github.com/pkg/errors"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// errAbsent marks a node that is known not to exist without asking for it.
var errAbsent = errors.New("it does not exist")

// expand gives a node its children, which are yet to be loaded.
func (c *Client) expand(ctx context.Context, n *Node) {
	switch n.Role {
	case RoleClaim:
		n.expandClaim()
	case RoleComposite:
		n.expandComposite()
	case RoleClass:
		c.expandClass(ctx, n)
	case RoleInstance:
		c.expandInstance(ctx, n)
	case RoleBinding:
		n.expandBinding()
	}
}

func (n *Node) expandClaim() {
	if name := object.String(n.object.Object, "spec", object.FieldClass, "name"); name != "" {
		n.add(object.Ref{APIVersion: n.APIVersion, Kind: n.Kind + "Class", Namespace: n.Namespace, Name: name})
	}
	if ref, bound := object.RefAt(n.object.Object, "spec", object.FieldResourceRef); bound {
		n.add(ref).part = true
	}
	n.addSecret()
}

func (n *Node) expandComposite() {
	n.addComposition(n.Composition)
	xr := n.composite()
	said := reportOf(xr)
	for _, ref := range xr.ResourceRefs() {
		if ref.Name != "" {
			child := n.add(ref)
			child.part, child.ResourceName = true, said.names[ref.ID()]
			child.verdict = said.of(child.ResourceName)
		}
	}
	for _, unmade := range said.unmade() {
		child := n.add(unmade.ref())
		child.part, child.ResourceName, child.err = true, unmade.ResourceName, errAbsent
		child.verdict = said.of(child.ResourceName)
	}
	n.addSecret()
}

// hearFrom gives the root what the composite above it says of it.
func (n *Node) hearFrom(above *Node) {
	if above.object == nil {
		return
	}
	said := reportOf(above.composite())
	n.ResourceName = said.names[n.ref().ID()]
	n.verdict = said.of(n.ResourceName)
}

// composite reads the node in whichever layout its machinery has.
func (n *Node) composite() object.Composite {
	modern := object.Composite{Unstructured: n.object, Modern: true}
	modern.Modern = modern.Choice().Composition != "" || len(modern.ResourceRefs()) > 0
	return modern
}

func (n *Node) addComposition(name string) {
	if name != "" {
		n.add(object.Ref{APIVersion: v1.GroupVersion.String(), Kind: string(RoleComposition), Name: name})
	}
}

func (n *Node) addSecret() {
	if key, named := object.SecretRef(n.object.Object); named {
		n.add(object.Ref{APIVersion: "v1", Kind: "Secret", Namespace: key.Namespace, Name: key.Name})
	}
}

// expandClass leads from a claim class to its composite class, and from there to
// the Composition, unless the claim has a composite that shows the one in use.
func (c *Client) expandClass(ctx context.Context, n *Node) {
	obj, xr := n.object.Object, n.boundComposite()
	if n.Namespace == "" {
		if xr == nil {
			n.addComposition(class.CompositeFrom(obj).Composition)
		}
		return
	}
	name := cmp.Or(object.String(obj, "status", "compositeClass"), class.ClaimFrom(obj).Target)
	// The choice sticks, wherever the class has come to lead since.
	if record := class.RecordOf(xr); record.Claim == n.Name {
		name = record.Composite
	}
	if kind := c.compositeClassKind(ctx, n); kind != "" && name != "" {
		n.add(object.Ref{APIVersion: n.APIVersion, Kind: kind, Name: name})
	}
}

// boundComposite returns the composite of the claim above a class, or nil.
func (n *Node) boundComposite() map[string]any {
	for n != nil && n.Role == RoleClass {
		n = n.parent
	}
	if n == nil || n.Role != RoleClaim {
		return nil
	}
	at := slices.IndexFunc(n.Children, func(child *Node) bool { return child.part && child.object != nil })
	if at < 0 {
		return nil
	}
	return n.Children[at].object.Object
}

// compositeClassKind returns the kind to which a claim class leads, or "". Only
// the XRD pairs the two, so it is asked when nothing else settles the matter.
func (c *Client) compositeClassKind(ctx context.Context, n *Node) string {
	if n.parent != nil && n.parent.Role == RoleClaim {
		if ref, bound := object.RefAt(n.parent.object.Object, "spec", object.FieldResourceRef); bound {
			return ref.Kind + "Class"
		}
	}
	group := n.ref().GVK().Group
	xrds := c.listAll(ctx, object.Ref{APIVersion: v1.GroupVersion.String(), Kind: "CompositeResourceDefinition"})
	if xrds.err != nil {
		n.add(object.Ref{APIVersion: v1.GroupVersion.String(), Kind: "CompositeResourceDefinition"}).err = xrds.err
	}
	for _, xrd := range xrds.items {
		spec := object.Map(xrd.Object, "spec")
		if object.String(spec, "group") == group && object.String(spec, "claimNames", "kind")+"Class" == n.Kind {
			return object.String(spec, "names", "kind") + "Class"
		}
	}
	return ""
}
