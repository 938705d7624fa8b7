package plan

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/composite"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/inventory"
	"github.com/tenon-dev/tenon/internal/core/memory"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/preview/render"
)

const (
	alreadyFails = "it fails with or without the files: "
	withheld     = "it cannot be rendered yet: "
	later        = "it comes later: "
)

// A tree is one claim, without the edits and with them.
type tree struct {
	*planner
	root          object.Ref
	before, after *outcome
	changes       []*change
	// These are the probes that are needed, or nil.
	otherIdentity, disguisedBefore, disguisedAfter *outcome
}

// A change is one thing that would happen in a tree. Its message and fields may
// hold secrets until it is shown.
type change struct {
	tree    *tree
	action  Action
	path    string
	ref     object.Ref
	message string
	fields  []Field

	// owner is the composite that would prune the object, or withholds it.
	owner *node
	// was and will are the object in each outcome, and live in the cluster.
	was, will *node
	live      Object
	tried     bool
	// hold is set for a resource that waits for consent.
	hold *inventory.Hold
	// dataLoss says that an object which may hold data is to be deleted or replaced.
	dataLoss bool
	// mayLoseData says that it is unknown what becomes of resources that exist.
	mayLoseData bool
}

func (p *planner) compare(ctx context.Context, root object.Ref) (*tree, error) {
	live, err := p.cluster.get(ctx, root)
	if err != nil {
		return nil, err
	}
	edited, err := p.edited(ctx, root)
	if err != nil {
		return nil, err
	}
	t, err := p.compareTrees(ctx, root, live, edited)
	if err != nil || len(t.changes) == 0 {
		return &tree{}, err // Most renders need not be kept.
	}
	t.probe(ctx, live, edited)
	return t, nil
}

func (p *planner) compareTrees(ctx context.Context, root object.Ref, live, edited Object) (*tree, error) {
	t := &tree{planner: p, root: root, before: p.before.outcome(ctx, live, 0), after: p.after.outcome(ctx, edited, 0)}
	if paused(edited) {
		t.notePaused(root, edited)
	}
	for _, n := range t.after.nodes {
		if err := t.compareNode(ctx, n); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (t *tree) add(c change) {
	c.tree = t
	t.changes = append(t.changes, &c)
}

// notePaused leaves a paused claim's composite to be a tree of its own.
func (t *tree) notePaused(ref object.Ref, obj Object) {
	if _, bound := object.RefAt(obj, "spec", object.FieldResourceRef); !bound {
		t.add(change{action: Unaffected, ref: ref, message: "it is paused"})
	} else {
		t.add(change{action: Unaffected, ref: ref, message: "it is paused, and passes nothing on to its composite"})
	}
}

func (t *tree) compareNode(ctx context.Context, n *node) (err error) {
	c := change{path: n.path, ref: n.ref, was: t.before.byID[n.ref.ID()], will: n}
	if c.live, err = t.cluster.get(ctx, n.ref); err != nil {
		return err
	}
	if n.err == nil && n.object != nil {
		t.compareObject(c)
	}
	if failure := n.failure(); failure != nil {
		t.compareFailure(c, failure)
	}
	if n.paused() {
		t.add(change{action: Unaffected, path: n.path, ref: n.ref, message: "it is paused"})
	}
	if !n.renders() {
		return nil
	}
	earlier := &render.Composite{}
	if c.was != nil && c.was.renders() {
		earlier = c.was.composite
	}
	t.compareRemarks(n, earlier)
	t.comparePruned(n, earlier)
	t.compareHolds(n, earlier)
	return nil
}

// old returns the object as the engine would hold it without the edits.
func (c *change) old() Object {
	if c.was != nil && c.was.object != nil {
		return c.was.object
	}
	return c.live
}

func (t *tree) compareObject(c change) {
	// An object that only moves to another version is the same object.
	old := c.old()
	if gvk := object.RefTo(c.will.object).GVK(); old != nil && object.RefTo(old).GVK() != gvk {
		if kind, _ := t.planner.after.kinds.Kind(gvk); kind != nil && kind.Converter != nil {
			old = memory.Convert(old, gvk, kind.Converter)
		}
	}
	before, after := c.will.flatten(old), c.will.flatten(c.will.object)
	// A composite that fails keeps its status, and a paused one is not written to.
	if c.will.composite != nil && !c.will.renders() && c.live != nil {
		for path := range after {
			if strings.HasPrefix(path, "status") {
				delete(after, path)
			}
		}
		for path, value := range before {
			if strings.HasPrefix(path, "status") {
				after[path] = value
			}
		}
	}
	if c.action, c.fields = Update, diff(before, after); len(c.fields) == 0 && c.old() != nil {
		return
	}
	if c.live == nil {
		c.action, c.fields = Create, creation(after)
	} else if was := object.Annotation(c.old(), meta.AnnotationKeyExternalName); was != "" &&
		was != object.Annotation(c.will.object, meta.AnnotationKeyExternalName) {
		c.message = "it is replaced: with another external name, it leaves its data behind"
		c.dataLoss = true
	} else if !c.will.composes && inventory.ExistsAtProvider(c.live) &&
		inventory.OtherProviderConfig(c.old(), c.will.object) {
		c.message, c.dataLoss = "it is replaced: with another provider config, it leaves its data behind", true
	}
	t.add(c)
}

// creation returns the fields of a new object, but for those that its heading tells.
func creation(l leaves) []Field {
	return slices.DeleteFunc(diff(nil, l), func(f Field) bool {
		return f.Path == "apiVersion" || f.Path == join("metadata.annotations", object.AnnotationResourceName)
	})
}

// compareFailure keeps apart what the edits break from what is broken already.
func (t *tree) compareFailure(c change, failure error) {
	c.action, c.message = Fail, failure.Error()
	switch earlier := t.before.byPath[c.path].failure(); {
	case render.LacksEndpoint(failure):
		c.action, c.mayLoseData = Unknown, c.live != nil || t.before.byPath[c.path] != nil
	case earlier != nil && earlier.Error() == c.message:
		c.action, c.message = Unaffected, alreadyFails+c.message
	}
	t.add(c)
}

// compareRemarks notes a pin, and the warnings and withheld resources that are new.
func (t *tree) compareRemarks(n *node, earlier *render.Composite) {
	now := n.composite
	comp := object.NewRef(v1.CompositionGVK, types.NamespacedName{Name: now.Composition})
	revised := t.planner.after.edited[comp.ID()] != nil
	if revised && now.Pinned {
		reason := "its revision selector, an unfinished rollout or a mistake in the edit keeps it on revision "
		if object.AsComposite(n.object).Choice().UpdatePolicy == object.PolicyManual {
			reason = "it is pinned to revision "
		}
		t.add(change{action: Unaffected, path: n.path, ref: n.ref, message: reason + now.Revision})
	}
	for _, name := range slices.Sorted(maps.Keys(now.Withheld)) {
		c := change{action: Unknown, path: n.prefix + name, owner: n, message: withheld + now.Withheld[name]}
		switch will := t.after.byPath[c.path]; {
		case will != nil && will.forecast && earlier.Withheld[name] == "":
			c.action, c.message, c.ref, c.will = Create, later+now.Withheld[name], will.ref, will
			c.fields = creation(will.flatten(will.object))
			if t.add(c); will.composes {
				t.add(change{action: Unknown, path: c.path, ref: c.ref, will: will,
					message: "its own resources are known only once it can be created"})
			}
		// One that waits already may still be changed by the edit.
		case now.Withheld[name] != earlier.Withheld[name] || revised && !now.Pinned:
			// It may exist, unless it is new to the Composition or is known to come later.
			was := t.before.byPath[c.path]
			c.mayLoseData = now.Existing != nil && (was != nil && !was.forecast || was == nil && earlier.Withheld[name] != "")
			t.add(c)
		}
	}
	for _, r := range now.Results {
		// A revision that stays in force, and a resource that is held, have lines of their own.
		noted := r.Reason == composite.ReasonWithheld || r.Reason == inventory.ReasonHeld
		if r.Warning && !noted && !slices.Contains(earlier.Results, r) {
			t.add(change{action: Warn, path: n.path, ref: n.ref, message: r.Message, will: n})
		}
	}
}

func (t *tree) comparePruned(n *node, earlier *render.Composite) {
	for _, r := range n.composite.Pruned {
		c := change{action: actionOf(r), path: n.prefix + r.Name, ref: r.Ref, owner: n, dataLoss: losesData(r)}
		same := func(e *render.Resource) bool { return e.Ref.ID() == r.Ref.ID() && actionOf(e) == c.action }
		if slices.ContainsFunc(earlier.Pruned, same) || object.IsDeleting(r.Existing) {
			continue
		}
		switch {
		case c.action == Hold && deletion.Protected(r.Existing):
			c.message = "it is protected by the annotation " + object.AnnotationDeletionPolicy
		case c.action == Hold:
			c.message = r.Err.Error()
		}
		t.addBeneath(c, r.Beneath)
		t.add(c)
	}
}

func actionOf(pruned *render.Resource) Action {
	switch {
	case pruned.Err != nil:
		return Hold
	case pruned.Released:
		return Release
	}
	return Delete
}

// losesData judges a pruned resource as the engine does. What is beneath a claim or composite speaks for it.
func losesData(pruned *render.Resource) bool {
	if pruned.Released || len(pruned.Beneath) > 0 {
		return false
	}
	if pruned.Existing == nil {
		return deletion.KindMayHoldData(pruned.Ref)
	}
	return deletion.Protected(pruned.Existing) ||
		deletion.MayHoldData(pruned.Existing) && deletion.DeletesExternal(pruned.Existing)
}

// addBeneath notes what goes with a pruned claim or composite. A claim's composite has
// the claim's path with a slash.
func (t *tree) addBeneath(parent change, beneath []*render.Resource) {
	for _, r := range beneath {
		path := strings.TrimSuffix(parent.path, "/") + "/" + r.Name
		c := change{action: actionOf(r), path: path, ref: r.Ref, owner: parent.owner, dataLoss: losesData(r)}
		t.addBeneath(c, r.Beneath)
		t.add(c)
	}
}
