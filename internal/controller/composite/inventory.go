package composite

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/controller/removal"
	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/core/ledger"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
)

// errLookAgain says that the inventory has grown since the last render.
var errLookAgain = errors.New("found an object that the render did not see")

// A handle is how the controller reaches an object. A target's has only the store.
type handle struct {
	store  *cache.Store
	stored *cache.Object
}

type (
	child  = ledger.Child[handle]
	target = ledger.Target[handle]
)

// observe loads the objects that resourceRefs names, and keeps those that are
// provably the composite's.
func (p *pass) observe(ctx context.Context) error {
	p.ledger = &ledger.Ledger[handle]{
		World: world{p}, Composite: p.xr, Schema: p.def.Schema, ClaimKind: p.def.ClaimGVK(),
		Spec: &p.revision.Spec.CompositionSpec, Program: p.program, Outdated: p.outdated, Secrets: &p.secrets,
	}
	p.ledger.Open()
	p.strangers, p.searched = map[string]*cache.Object{}, map[*cache.Store]bool{}

	var failure error
	for position, ref := range p.xr.ResourceRefs() {
		found, err := removal.Find(ctx, p.reads, ref, true)
		if err != nil && found == nil && (failure == nil || isPending(failure)) {
			// Go on, so that every kind's watch starts at once.
			failure = errors.Wrapf(err, "cannot read %s", ref)
		}
		if found == nil || p.ledger.Children[found.Ref.ID()] != nil {
			continue
		}
		if err := budget.From(ctx).Load(found.Stored.DecodedSize()); err != nil {
			return errors.Wrap(err, "cannot read the composite's resources")
		}
		c := newChild("", found.Ref, found.Store, found.Stored)
		switch ours, err := p.ledger.Identify(c, found.Stored.Controller, position); {
		case err != nil:
			return err
		case ours:
			p.ledger.Add(c)
		default:
			p.strangers[c.Ref.ID()] = found.Stored
		}
	}
	return failure
}

func newChild(name string, ref object.Ref, store *cache.Store, stored *cache.Object) *child {
	return &child{Name: name, Ref: ref, Object: stored.Decode().Object, Composes: store.Kind().Composes, Deleting: stored.Deleting, Handle: handle{store, stored}}
}

// search finds the objects of one kind that the composite controls but that
// resourceRefs has lost, as it does when the composite is replaced.
func (p *pass) search(store *cache.Store, state *step.State) (found bool) {
	if p.searched[store] {
		return false
	}
	p.searched[store] = true
	known := map[string]bool{}
	for _, c := range p.ledger.Children {
		known[string(c.Handle.stored.UID)] = true
	}
	home := p.xr.GetNamespace()
	lost := slices.DeleteFunc(store.Linked(string(p.xr.GetUID())), func(o *cache.Object) bool { return o.Deleting || known[string(o.UID)] })
	slices.SortFunc(lost, func(a, b *cache.Object) int { return strings.Compare(a.Key.String(), b.Key.String()) })
	for _, stored := range lost {
		obj := stored.Decode().Object
		name := object.Annotation(obj, object.AnnotationResourceName)
		// Anyone can give an object of their own an owner reference, so it must
		// also be where the Composition would put it.
		desired := state.Resources[name]
		if desired != nil && !p.program.Positional() && (stored.Key.Namespace == "" || stored.Key.Namespace == cmp.Or(home, object.KeyOf(desired.Object).Namespace)) {
			p.ledger.Add(&child{Name: name, Ref: object.RefTo(obj), Object: obj, Composes: store.Kind().Composes, Handle: handle{store, stored}})
			found = true
		}
	}
	return found
}

// record saves the inventory.
func (p *pass) record(ctx context.Context, state *step.State, targets []*target) error {
	if err := p.ledger.Record(state, targets); err != nil {
		return err
	}
	return p.save(ctx)
}
