package plan

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/inventory"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/preview/render"
)

// compareHolds notes the resources that would be kept although the render deletes or replaces them.
func (t *tree) compareHolds(n *node, earlier *render.Composite) {
	for _, h := range n.composite.Holds {
		// One that waits already needs another consent once its Composition is edited again.
		if slices.ContainsFunc(earlier.Holds, func(e inventory.Hold) bool {
			return e.Ref.ID() == h.Ref.ID() && e.Verdict == h.Verdict &&
				deletion.Undated(e.Awaits) == deletion.Undated(h.Awaits)
		}) {
			continue
		}
		c := change{action: Hold, path: n.prefix + h.Name, ref: h.Ref, owner: n, dataLoss: true}
		c.message = h.Trigger(n.composite.Composition) + " would " + h.Action() + ", "
		switch h.Verdict {
		case deletion.AwaitConsent:
			c.message, c.hold = c.message+"which needs consent", &h
		case deletion.AwaitGrace:
			c.message += "which waits for the grace period"
		default:
			c.message += "and it is protected"
		}
		t.add(c)
	}
}

// consents returns one consent for each Composition, or for each claim whose own edit is held.
func (p *planner) consents(trees []*tree) []Consent {
	needed := map[object.Ref]deletion.Consent{}
	at := func(ref object.Ref) deletion.Consent {
		if needed[ref] == nil {
			needed[ref] = deletion.Consent{}
		}
		return needed[ref]
	}
	for _, t := range trees {
		for _, c := range t.changes {
			if c.hold == nil {
				continue
			}
			comp := object.NewRef(v1.CompositionGVK, types.NamespacedName{Name: c.owner.composite.Composition})
			byComposition := c.hold.Source == deletion.SourceRevision && p.after.edited[comp.ID()] != nil
			switch {
			case p.after.edited[t.root.ID()] != nil && !byComposition:
				at(t.root).Add(c.hold.Own, c.hold.Name)
			case c.hold.Awaits != deletion.Undated(c.hold.Awaits):
				at(comp).Add(c.hold.Own, c.hold.Name) // The ID for all composites has a time, which is yet to come.
			default:
				at(comp).AddRemoval(c.hold.Removal, c.owner.object)
			}
		}
	}
	var all []Consent
	for ref, consent := range needed {
		all = append(all, Consent{Object: kube.Ref(ref), Value: consent.String()})
	}
	slices.SortFunc(all, func(a, b Consent) int { return strings.Compare(a.Object.String(), b.Object.String()) })
	return all
}
