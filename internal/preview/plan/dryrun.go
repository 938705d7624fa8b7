package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
	"github.com/tenon-dev/tenon/internal/preview/render"
)

const (
	// DefaultSample is the usual Options.Sample.
	DefaultSample = 100

	dryRunWorkers = 8

	refused = "the API server would refuse it: "
)

// dryRun has the server try what would be written.
func (p *planner) dryRun(ctx context.Context, trees []*tree) error {
	var first []*change
	groups := groupChanges(trees)
	for _, g := range groups {
		n := len(g.members)
		size := min(n, cmp.Or(p.Sample, n))
		for i := range size {
			first = append(first, g.members[i*n/size].change)
		}
	}
	if err := p.tryAll(ctx, first); err != nil {
		return err
	}
	var rest []*change
	for _, g := range groups {
		surprising := func(s shown) bool { return s.tried && s.change.show().key() != s.asRendered }
		if slices.ContainsFunc(g.members, surprising) {
			for _, s := range g.members {
				rest = append(rest, s.change)
			}
		}
	}
	if err := p.tryAll(ctx, rest); err != nil {
		return err
	}
	for _, t := range trees {
		t.holdPrunes()
	}
	return nil
}

func (p *planner) tryAll(ctx context.Context, changes []*change) error {
	changes = slices.DeleteFunc(changes, func(c *change) bool { return c.tried || !c.writes() })
	return p.each(ctx, "Dry runs", len(changes), dryRunWorkers,
		func(ctx context.Context, i int) error { return changes[i].try(ctx) })
}

// writes reports whether a change is an apply that can be tried. A value that is
// made up afresh cannot, but in a Secret, which takes any.
func (c *change) writes() bool {
	if c.action != Create && c.action != Update || c.will.intent == nil {
		return false
	}
	for _, value := range flatten(c.will.intent) {
		if value == render.Random {
			return false
		}
	}
	return true
}

func (c *change) try(ctx context.Context) error {
	p := c.tree.planner
	if p.awaitsFiles(p.after.kinds, c.ref) || c.awaitsSibling() {
		if _, known := p.after.kinds.Namespaced(c.ref.GVK().GroupKind()); known {
			c.refuse(schemaRefusal(p.after.kinds, c.will.intent))
		}
		return nil
	}
	after, refusal, err := p.cluster.try(ctx, c.will.intent, c.will.manager)
	if err != nil {
		return err
	}
	// The server has not seen what a composite's own controller would add.
	if c.tried = true; c.refuse(refusal) || c.will.composes || after == nil {
		return nil
	}
	if c.action == Create {
		// What the server allocates, such as an address, would differ next time.
		return nil
	}
	before, err := c.storedWithoutEdits(ctx)
	if c.fields = diff(flatten(before), flatten(after)); len(c.fields) == 0 {
		c.action = ""
	}
	return err
}

// storedWithoutEdits returns the object once the engine has put back any drift.
func (c *change) storedWithoutEdits(ctx context.Context) (Object, error) {
	if c.was == nil || c.was.intent == nil || fieldset.Equal(Object(flatten(c.old())), Object(flatten(c.live))) {
		return c.live, nil
	}
	stored, _, err := c.tree.cluster.try(ctx, c.was.intent, c.was.manager)
	if stored == nil {
		return c.live, err
	}
	return stored, nil
}

// awaitsSibling reports whether the tree has yet to create the object's
// namespace or kind.
func (c *change) awaitsSibling() bool {
	return slices.ContainsFunc(c.tree.after.nodes, func(n *node) bool {
		switch n.ref.GVK().GroupKind() {
		case namespaceKind():
			return n.ref.Name == c.ref.Namespace && c.tree.before.byID[n.ref.ID()] == nil
		case kinds.CRDKind:
			return object.String(n.object, "spec", "names", "kind") == c.ref.Kind && c.tree.before.byID[n.ref.ID()] == nil
		}
		return false
	})
}

// refuse keeps the fields, which show what the server objects to.
func (c *change) refuse(refusal string) bool {
	if refusal != "" {
		c.action, c.message = Fail, refused+refusal
	}
	return refusal != ""
}

// holdPrunes keeps what a composite would prune while one of its resources is
// refused, as the engine does: that one may be a replacement.
func (t *tree) holdPrunes() {
	for _, failed := range t.changes {
		if failed.action != Fail || failed.will.owner == nil {
			continue
		}
		for _, c := range t.changes {
			if c.owner == failed.will.owner && (c.action == Delete || c.action == Release) {
				c.action, c.message = Hold, "it goes only once resource "+failed.path+" is accepted"
			}
		}
	}
}
