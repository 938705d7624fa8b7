package console

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	catalog "github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube"
)

// An affected is an object that a deletion reaches.
type affected struct {
	object.Ref
	Why string
	// LosesData says that it may hold data that goes with it.
	LosesData bool
}

// A deletionPreview is what a deletion does to a whole tree. While any object is Protected, nothing goes.
type deletionPreview struct {
	Goes, Stays, Protected []affected
	// Unseen has the objects that the user may not read, whose policies are therefore unknown.
	Unseen []affected
}

func previewInstanceDeletion(
	instance *unstructured.Unstructured, bound []*unstructured.Unstructured,
) (d deletionPreview) {
	ref := object.RefTo(instance.Object)
	d.Goes = []affected{{Ref: ref}}
	for _, b := range bound {
		d.Goes = append(d.Goes, affected{Ref: object.RefTo(b.Object), Why: "Its Secret goes with it."})
	}
	name := object.String(instance.Object, "spec", "serviceClassName")
	service := affected{Ref: object.Ref{Kind: "The broker's service", Name: name}}
	if object.String(instance.Object, "spec", "deletionPolicy") == string(catalog.DeletionAbandon) {
		service.Why = "The deletion policy is Abandon, so the broker is not told."
		d.Stays = append(d.Stays, service)
	} else {
		service.LosesData = true
		d.Goes = append(d.Goes, service)
	}
	return d
}

// add notes an object that is deleted, and what follows from that for those under it.
func (d *deletionPreview) add(n *kube.Node) {
	if n.Object == nil {
		if !kube.IsAbsent(n.Err) {
			d.Unseen = append(d.Unseen, affected{Ref: n.Ref})
		}
		return
	}
	own := affected{Ref: n.Ref}
	if !n.Role.Composes() && deletion.MayHoldData(n.Object.Object) {
		if own.LosesData = deletion.DeletesExternal(n.Object.Object); !own.LosesData {
			own.Why = "Its provider leaves the external resource."
		}
	}
	d.Goes = append(d.Goes, own)

	var composed []*kube.Node
	for _, child := range n.Children {
		switch {
		case child.Composed && child.Cut != kube.CutForeign && child.Cut != kube.CutRepeated:
			composed = append(composed, child)
		case !child.Composed && child.Object != nil && metav1.IsControlledBy(child.Object, n.Object):
			d.Goes = append(d.Goes, affected{Ref: child.Ref, Why: "It has the connection details."})
		}
	}
	if n.Role != kube.RoleClaim {
		d.addResources(n, composed)
		return
	}
	for _, composite := range composed {
		switch policy, _ := deletion.PolicyOf(n.Object.Object); {
		case policy == deletion.Orphan:
			d.keep(composite, "The claim's deletion policy is Orphan, so this stays with all its resources.")
		case composite.Object != nil && class.Retains(composite.Object.Object):
			d.keep(composite, "The class retains it, with all its resources.")
		case composite.Object == nil && !kube.IsAbsent(composite.Err) && slices.ContainsFunc(n.Children, retainsNewClaims):
			d.Unseen = append(d.Unseen, affected{
				Ref: composite.Ref, Why: "Its class retains what is ordered now, but may not have when this was.",
			})
		default:
			d.add(composite)
		}
	}
}

func retainsNewClaims(n *kube.Node) bool {
	if n.Role != kube.RoleClass || n.Object == nil {
		return false
	}
	presets := class.PresetsIn(n.Object.Object)
	return presets != nil && presets.Retain
}

// addResources asks the engine's own plan which of a composite's resources are released.
func (d *deletionPreview) addResources(composite *kube.Node, resources []*kube.Node) {
	var inventory deletion.Inventory
	ids := map[string]string{}
	for _, n := range resources {
		if n.Object != nil {
			name := object.Annotation(n.Object.Object, object.AnnotationResourceName)
			ids[name], inventory.Members = n.ID(), append(inventory.Members, deletion.Member{
				Name: name, Ref: n.Ref, Object: n.Object.Object, Composes: n.Role.Composes(), Orphans: orphansUnder(n),
				Shared: deletion.SharedOutside(n.Object.Object, composite.Composite()),
			})
		}
	}
	inventory.Order, _ = deletion.Recorded(composite.Object.Object, ids) // A damaged order releases nothing more.
	plan := inventory.Prune()
	for _, n := range resources {
		is := func(m deletion.Member) bool { return m.Ref == n.Ref }
		switch at := slices.IndexFunc(plan.Release, is); {
		case slices.ContainsFunc(plan.Protected, is):
			d.Protected = append(d.Protected, affected{Ref: n.Ref, Why: deletion.LiftCommand(n.Ref)})
		case at >= 0 && plan.Release[at].Shared:
			d.keep(n, "It has another owner.")
		case at >= 0 && deletion.HasPolicy(n.Object.Object):
			d.keep(n, "Its deletion policy is Orphan.")
		case at >= 0:
			d.keep(n, "A resource that stays needs it.")
		default:
			d.add(n)
		}
	}
}

func orphansUnder(n *kube.Node) (orphans []object.Ref) {
	for _, child := range n.Children {
		if !child.Composed || child.Object == nil {
			continue
		}
		if policy, _ := deletion.PolicyOf(child.Object.Object); policy == deletion.Orphan {
			orphans = append(orphans, child.Ref)
		}
		orphans = append(orphans, orphansUnder(child)...)
	}
	return orphans
}

func (d *deletionPreview) keep(n *kube.Node, why string) {
	if kube.IsAbsent(n.Err) {
		return
	}
	d.Stays = append(d.Stays, affected{Ref: n.Ref, Why: why})
	for _, child := range n.Children {
		if child.Composed {
			d.keep(child, "")
		}
	}
}
