package deletion

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// Marks are the labels and annotations that the engine adds to a resource, so that its deletion follows the
// plan no matter who starts it.
type Marks struct {
	// Held stops the garbage collector from deleting the resource. HeldInNamespace also stops the deletion of
	// its namespace from doing so.
	Held, HeldInNamespace bool
	// Awaited makes a composite or claim wait for its own resources to be deleted.
	Awaited bool
}

// Marks returns the marks of the desired members that have any, by ID. ordering
// says that the Composition has a step that orders deletion, and withholding that
// resources are still to come. Those may depend on what is created now, which is
// marked at once to save it a second write.
func (inv Inventory) Marks(composite object.Composite, ordering, withholding bool) map[string]Marks {
	needed := sets.KeySet(inv.Order.reversed()).Union(sets.KeySet(inv.containers(Protect))).
		Union(sets.KeySet(inv.containers(Orphan)))
	// Only the deletion of this namespace deletes the composite, and so ends a hold.
	home := composite.GetNamespace()
	if home == "" && object.Label(composite.Object, object.LabelReleased) == "" {
		home = object.Label(composite.Object, object.LabelClaimNamespace)
	}
	// That deletion must not empty a composite that is held for its own parent.
	heldAbove := home != "" && (Held(composite.Object) || inv.ClaimHeld)
	all := map[string]Marks{}
	for _, m := range inv.Members {
		if m.Desired == nil {
			continue
		}
		id, policy := m.Ref.ID(), m.policy()
		early := ordering && (m.Object == nil && withholding || Held(m.Object))
		inherited := heldAbove && (m.Ref.Namespace == home || m.Composes)
		marks := Marks{
			Held:    policy != Delete || needed.Has(id) || (early || inherited) && !IsUsage(m.Ref),
			Awaited: m.Composes && (len(inv.Order[id]) > 0 || Awaited(composite.Object)),
		}
		marks.HeldInNamespace = marks.Held && m.Ref.Namespace != "" && (m.Ref.Namespace == home || policy == Orphan)
		if marks != (Marks{}) {
			all[id] = marks
		}
	}
	return all
}

// Apply adds the marks to an intent, whose labels and annotations it edits.
func (m Marks) Apply(intent map[string]any, composite object.Composite) {
	if m.Held {
		object.Set(intent, string(composite.GetUID()), "metadata", "labels", object.LabelHeldFor)
	}
	if m.HeldInNamespace {
		object.Set(intent, object.KeyOf(intent).Namespace, "metadata", "labels", object.LabelHeldIn)
	}
	if m.Awaited {
		object.Set(intent, "true", "metadata", "annotations", object.AnnotationAwaited)
	}
}

// Guarded reports whether the members have an order, a policy or a hold.
func (inv Inventory) Guarded() bool {
	return len(inv.Order) > 0 || slices.ContainsFunc(inv.Members, func(m Member) bool {
		return m.policy() != Delete || Held(m.content())
	})
}

// Held reports whether the garbage collector is kept off an object.
func Held(obj map[string]any) bool { return object.Label(obj, object.LabelHeldFor) != "" }

// Awaited reports whether a composite or claim must go only after its resources.
func Awaited(obj map[string]any) bool {
	return object.Annotation(obj, object.AnnotationAwaited) == "true"
}
