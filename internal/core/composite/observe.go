package composite

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/inventory"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/removal"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// errLookAgain says that the inventory has grown since the last render.
var errLookAgain = errors.New("found an object that the render did not see")

// observe loads the objects that resourceRefs names, and keeps those that are
// provably the composite's.
func (p *pass) observe(ctx context.Context) error {
	if err := inventory.CheckNesting(p.xr); err != nil {
		return err
	}
	protection, err := p.findProtection(ctx)
	if err != nil {
		return err
	}
	p.protection = &protection
	p.inv = &inventory.Inventory{
		Draft: p.draft, Composite: p.xr, Claim: p.decodedClaim, Schema: p.Def.Schema, ClaimKind: p.Def.ClaimGVK(),
		Converter:   p.Def.Converter,
		Composition: p.composition, Spec: &p.out.Revision.Spec.CompositionSpec, Program: p.out.Program,
		Revision: p.Platform.Identity(p.out.Revision), Outdated: p.out.Outdated, Protected: protection.Any(),
		Edited: deletion.Unrendered(p.xr.Object) ||
			object.ConditionOf(p.xr.Object, object.TypeReady).Status != object.True,
		RefusedName: p.Memory.refusedName, Unnamed: p.Preview.Unnamed, Offline: p.Preview.Offline, Secrets: p.out.Secrets,
		UnknownScope: p.Preview.UnknownScope,
		Rerender:     p.rerender, Definition: p.xrd(),
		Ancestors: func() ([]*unstructured.Unstructured, error) {
			return p.Platform.Ancestors(ctx, p.Cluster, p.xr.Unstructured)
		},
	}
	p.inv.Open()
	p.searched = map[cluster.Query]bool{}

	var failure error
	for position, ref := range p.xr.ResourceRefs() {
		found, err := removal.Find(ctx, p.Cluster, ref, true)
		if err != nil && found == nil && (failure == nil || isPending(failure)) {
			// Go on, so that every kind's watch starts at once.
			failure = errors.Wrapf(err, "cannot read %s", ref)
		}
		if found == nil || p.inv.ByID[found.Ref.ID()] != nil {
			continue
		}
		if err := budget.From(ctx).Load(found.Stored.DecodedSize()); err != nil {
			return errors.Wrap(err, "cannot read the composite's resources")
		}
		c := inventory.Observe("", found.Ref, found.Store, found.Stored)
		switch ours, err := p.inv.Identify(c, position); {
		case err != nil:
			return err
		case ours:
			p.inv.Add(c)
		default:
			p.inv.Unowned[c.Ref.ID()] = found.Stored
		}
	}
	return cmp.Or(failure, p.findLost())
}

// search finds the objects of one kind that the composite controls but that
// resourceRefs has lost, as it does when the composite is replaced.
func (p *pass) search(q cluster.Query, store cluster.Store, state *step.State) (found bool) {
	if p.searched[q] {
		return false
	}
	p.searched[q] = true
	home := p.xr.GetNamespace()
	for _, stored := range p.unrecorded(store) {
		obj := stored.Decode().Object
		name := object.Annotation(obj, object.AnnotationResourceName)
		// Anyone can give an object of their own an owner reference, so it must
		// also be where the Composition would put it.
		desired := state.Resources[name]
		if desired != nil && !p.out.Program.Positional() &&
			(stored.Key.Namespace == "" || stored.Key.Namespace == cmp.Or(home, object.KeyOf(desired.Object).Namespace)) {
			p.inv.Add(inventory.Observe(name, object.RefTo(obj), store, stored))
			found = true
		}
	}
	return found
}

// unrecorded returns the objects of a store that name the composite as their controller, and that the inventory lacks.
func (p *pass) unrecorded(store cluster.Store) []*cluster.Object {
	known := map[types.UID]bool{}
	for _, c := range p.inv.ByID {
		known[c.Stored.UID] = true
	}
	lost := slices.DeleteFunc(store.Linked(string(p.xr.GetUID())), func(o *cluster.Object) bool {
		return o.Deleting || known[o.UID]
	})
	slices.SortFunc(lost, func(a, b *cluster.Object) int { return strings.Compare(a.Key.String(), b.Key.String()) })
	return lost
}

// record saves the inventory.
func (p *pass) record(ctx context.Context, state *step.State, targets []*inventory.Desired) error {
	if err := p.inv.Record(state, targets); err != nil {
		return err
	}
	return p.save(ctx)
}

// claim returns the composite's claim, or nil, and wakes it when that changes.
func (p *pass) claim() (*cluster.Object, cluster.Store, error) {
	ref, claimed := p.xr.ClaimRef()
	if !claimed || !p.Def.OffersClaim() {
		return nil, nil, nil
	}
	stored, store, err := p.Cluster.Get(cluster.Claims(p.xrd()), ref.Key())
	return stored, store, ifPending(err)
}

func (p *pass) decodedClaim() (step.Object, error) {
	claim, _, err := p.claim()
	if claim == nil {
		return nil, err
	}
	return claim.Decode().Object, nil
}

// plan gives each desired resource its object. It makes no request.
func (p *pass) plan(ctx context.Context, state *step.State) ([]*inventory.Desired, error) {
	targets, err := p.inv.Desired(state)
	if err != nil {
		return nil, err
	}
	var interrupt error
	for _, t := range targets {
		if t.Err == nil {
			t.Err = p.locate(t, state)
		}
		if isPending(t.Err) || errors.Is(t.Err, errLookAgain) && interrupt == nil {
			interrupt = t.Err
		}
	}
	if interrupt != nil {
		return nil, interrupt
	}
	return targets, p.inv.Plan(ctx, state, targets)
}

// locate sets the target's reference and store, and watches its object.
func (p *pass) locate(t *inventory.Desired, state *step.State) error {
	want := t.Want(p.Cluster.Served)
	q := cluster.Composed(want.GVK())
	store, err := p.Cluster.Store(q)
	if err != nil {
		return err
	}
	if p.search(q, store, state) || p.inv.TakeBack(t) {
		return errLookAgain
	}
	if err := p.inv.Locate(t, want, store); err != nil {
		return err
	}
	_, _, err = p.Cluster.Get(q, t.Ref.Key())
	return err
}
