package deletion

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	protection "github.com/tenon-dev/tenon/apis/protection/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// An Inventory is a composite's resources, and the order among them.
type Inventory struct {
	Members []Member
	Order   Order
	// ClaimHeld says that the composite's claim is held for a parent composite.
	ClaimHeld bool
	// Protected says that the composite as a whole is protected, and Retained that it outlives its claim.
	Protected, Retained bool
}

// A Member is an object that a composite has, or is about to have.
type Member struct {
	// Name is the resource name, which an object that was replaced lacks.
	Name string
	Ref  object.Ref
	// Object is nil until it exists.
	Object step.Object
	// Desired is nil for one that the render leaves out, and for all when the
	// composite is deleted.
	Desired *step.Resource
	// Withheld says that the render leaves the object out only for now.
	Withheld bool
	// Waiting says that the render leaves the object out, and that Decide keeps it.
	Waiting bool
	// Overridden says that someone changed the deletion policy on the object. That policy wins over the
	// template's.
	Overridden bool
	// Composes says that the object is a composite or claim.
	Composes bool
	// Obstructed says that deleting it would reach a protected resource, or data that another composite uses.
	Obstructed bool
	// Orphans holds the objects beneath it that stay when it is deleted.
	Orphans []object.Ref
	// Shared says that an owner outside the composite still needs the object.
	Shared bool
	// User and Used are the objects in a Usage's spec.by and spec.of.
	User, Used object.Ref

	// neededByOrphan is set by withOrphansDependencies.
	neededByOrphan bool
}

// IsRemoved reports whether the member is to leave its composite now.
func (m Member) IsRemoved() bool { return m.Desired == nil && !m.Withheld && !m.Waiting }

func (m Member) inUse() bool { return object.Label(m.Object, protection.LabelInUse) == "true" }

// content returns the desired object if there is a usable one, and otherwise the stored one.
func (m Member) content() step.Object {
	if m.Desired != nil && m.Desired.Err == nil && !m.Overridden {
		return m.Desired.Object
	}
	return m.Object
}

func (m Member) policy() Policy {
	policy, _ := PolicyOf(m.content())
	if m.neededByOrphan {
		policy = Orphan
	}
	if object.IsDeleting(m.content()) {
		policy = Delete
	}
	if m.Obstructed && policy == Delete {
		return Protect
	}
	return policy
}

// contains reports whether deleting m would take another object with it.
func (m Member) contains(other object.Ref) bool {
	switch m.Ref.GVK().GroupKind().String() {
	case "Namespace":
		return other.Namespace == m.Ref.Name
	case "CustomResourceDefinition.apiextensions.k8s.io":
		spec := object.Map(m.content(), "spec")
		return other.GVK().Group == object.String(spec, "group") && other.Kind == object.String(spec, "names", "kind")
	}
	return false
}

// IsOrphan reports whether the member is released when it leaves, and not deleted.
func (m Member) IsOrphan() bool { return m.policy() == Orphan }

// keepsContainer reports whether the member must not go along with its Namespace or its CRD.
func (m Member) keepsContainer() bool {
	return m.Waiting || m.policy() == Protect ||
		!m.IsRemoved() && m.Object != nil && MayHoldData(m.Object) && !Consents(m.content())
}

// withOrphansDependencies gives the policy Orphan to what some orphans depend on, unless it has a policy of its
// own. A database is of no use without the key that encrypts it. The Namespace and the CRD of a nested composite's
// orphan get the policy too.
func (inv Inventory) withOrphansDependencies(leaves func(Member) bool) Inventory {
	orphans := inv.ids(func(m Member) bool { return leaves(m) && (m.IsOrphan() || len(m.Orphans) > 0) })
	if len(orphans) == 0 {
		return inv
	}
	order := maps.Clone(inv.Order)
	for _, id := range inv.ids(func(m Member) bool { return Consents(m.content()) }) {
		delete(order, id)
	}
	needed := order.transitiveDependencies(orphans)
	var nested []object.Ref
	for _, m := range inv.Members {
		nested = append(nested, m.Orphans...)
	}
	inv.Members = slices.Clone(inv.Members)
	for i, m := range inv.Members {
		inv.Members[i].neededByOrphan = needed[m.Ref.ID()] != "" && !HasPolicy(m.content()) ||
			m.IsRemoved() && m.policy() == Delete && slices.ContainsFunc(nested, m.contains)
	}
	return inv
}

// containers returns the Namespaces and CRDs that hold a matching member, each with one such member, by ID.
func (inv Inventory) containers(match func(Member) bool) map[string]string {
	found := map[string]string{}
	for _, content := range inv.Members {
		if !match(content) {
			continue
		}
		for _, m := range inv.Members {
			if m.contains(content.Ref) && found[m.Ref.ID()] == "" {
				found[m.Ref.ID()] = content.Ref.ID()
			}
		}
	}
	return found
}

func (inv Inventory) ids(match func(Member) bool) []string {
	var ids []string
	for _, m := range inv.Members {
		if match(m) {
			ids = append(ids, m.Ref.ID())
		}
	}
	return ids
}

// Next returns the order to record after a render. A resource that failed to render keeps its old
// dependencies. One that rendered also keeps its dependencies on objects that are about to be pruned, because
// the order is saved before the resource is updated.
func (inv Inventory) Next() Order {
	if len(inv.Order) == 0 && !slices.ContainsFunc(inv.Members, func(m Member) bool {
		return m.Desired != nil && len(m.Desired.DependsOn) > 0
	}) {
		return nil
	}
	// Usages enforce an order of their own, which could deadlock with this one.
	known := sets.New(inv.ids(func(m Member) bool { return !IsUsage(m.Ref) })...)
	// An object that is gone stays in the order while it decides another's wave.
	earlier := sets.KeySet(inv.Order.reversed().transitiveDependencies(inv.ids(Member.IsRemoved)))
	next := inv.Order.restrictTo(known.Union(earlier))

	byName, desired := map[string]string{}, sets.New(inv.ids(func(m Member) bool { return m.Desired != nil })...)
	for _, m := range inv.Members {
		if !m.IsRemoved() && !IsUsage(m.Ref) {
			byName[m.Name] = m.Ref.ID()
		}
	}
	for _, m := range inv.Members {
		if m.Desired == nil || IsUsage(m.Ref) {
			continue
		}
		id := m.Ref.ID()
		needs := sets.New(next[id]...)
		if m.Desired.Err == nil {
			needs = needs.Difference(desired)
		}
		for _, name := range m.Desired.DependsOn {
			needs.Insert(byName[name])
		}
		if next[id] = sets.List(needs.Delete("", id)); len(next[id]) == 0 {
			delete(next, id)
		}
	}
	return next
}

// SharedOutside reports whether a resource, other than a Usage, has an owner that is neither the composite nor one of
// its resources. The garbage collector would spare it.
func SharedOutside(resource map[string]any, composite object.Composite) bool {
	return !IsUsage(object.RefTo(resource)) &&
		slices.ContainsFunc(object.Slice(resource, "metadata", "ownerReferences"), func(item any) bool {
			owner, _ := item.(map[string]any)
			return object.String(owner, "uid") != string(composite.GetUID()) &&
				!slices.ContainsFunc(composite.ResourceRefs(), func(r object.Ref) bool {
					return r.Kind == object.String(owner, "kind") && r.Name == object.String(owner, "name")
				})
		})
}
