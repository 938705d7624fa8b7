package composite

import (
	"context"
	"slices"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/inventory"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// apply writes the targets that differ from their objects. It tries them all:
// a refusal is left on its target, and stops nothing else.
func (p *pass) apply(ctx context.Context, targets []*inventory.Desired) (changed bool, err error) {
	ordered := slices.Clone(targets)
	slices.SortStableFunc(ordered, func(a, b *inventory.Desired) int { return rank(a.Ref) - rank(b.Ref) })

	for _, t := range ordered {
		if t.Err != nil {
			continue
		}
		wrote, applyErr := p.applyAsSoleOwner(ctx, t)
		changed = changed || wrote
		switch {
		case errors.Is(applyErr, errLookAgain) || cluster.IsStale(applyErr):
			err = applyErr
		case cluster.IsTransient(applyErr):
			return changed, applyErr
		default:
			t.Err = applyErr
		}
	}
	return changed, err
}

// rank puts first the kinds that other resources cannot be created without, and
// Usages last, so that their selectors see every candidate.
func rank(ref object.Ref) int {
	if ref.Kind == "Namespace" || ref.Kind == "CustomResourceDefinition" {
		return 0
	}
	if deletion.IsUsage(ref) {
		return 2
	}
	return 1
}

func (p *pass) applyOne(ctx context.Context, t *inventory.Desired) (changed bool, err error) {
	digest, err := p.digest(t)
	if err != nil {
		return false, err
	}
	if t.Existing != nil && t.Existing.Stored.Deleting {
		p.Memory.noteDeleting(t.Ref.ID())
	}
	if p.upToDate(t, digest) {
		p.out.Skipped++
		return false, nil
	}
	id := t.Ref.ID()
	if err := p.Memory.refusal(id, digest); err != nil {
		return false, err
	}
	drifted := t.Existing != nil && t.Existing.Stored.Applied == digest
	if drifted {
		if p.liftedForDeletion(t) {
			return false, nil
		}
		if !p.Memory.mayRepair(id, p.Clock.Now()) {
			p.out.Deferred++
			return false, nil
		}
	}

	stored, err := p.send(ctx, t, object.WithAnnotation(t.Intent, object.AnnotationApplied, digest))
	switch {
	case err == nil:
		p.out.Wrote = true
		if t.Existing == nil {
			p.announceRecreation(t)
		}
		changed = t.Existing == nil || t.Existing.Stored.ResourceVersion != stored.ResourceVersion
		if repair := drifted || t.Existing == nil && p.inv.WasRecorded(t.Ref); changed && !repair {
			p.applied.Insert(t.Name)
		}
		t.Existing = inventory.Observe(t.Name, t.Ref, t.Store, stored)
		p.inv.Put(t.Existing)
		return changed, nil
	case t.Existing == nil && cluster.IsStale(err):
		return false, p.readConflicting(ctx, t)
	case cluster.IsTransient(err):
		return false, err
	}
	return false, p.Memory.refuse(id, digest, cluster.Explain(err, t.Ref))
}

// upToDate reports whether applying the target would change nothing.
func (p *pass) upToDate(t *inventory.Desired, digest string) bool {
	c := t.Existing
	if c == nil || c.Stored.Controller != p.xr.GetUID() {
		return false
	}
	ownership := c.Stored.Ownership(c.Store.Kind(), p.inv.Manager, "")
	if c.Stored.Applied == digest {
		return ownership.Intact(AsApplied(t.Intent, c.Object), c.Object)
	}
	return ownership.Own.Holds(t.Intent, c.Object)
}

// precondition lets a resource be applied at any version, since providers update its status
// all the time. An adoption holds only for the version that was judged, and so does a password.
func (p *pass) precondition(t *inventory.Desired) cluster.Precondition {
	switch {
	case t.Existing == nil:
		return cluster.IfAbsent()
	case t.Existing.Stored.Controller != p.xr.GetUID(),
		object.Annotation(t.Intent, object.AnnotationPasswordSerial) != "":
		return cluster.IfUnchanged(t.Existing.Stored)
	}
	return cluster.IfSame(t.Existing.Stored)
}

func (p *pass) send(ctx context.Context, t *inventory.Desired, intent map[string]any) (*cluster.Object, error) {
	precondition := p.precondition(t)
	stored, err := t.Store.Apply(ctx, intent, p.inv.Manager, precondition)
	if !cluster.IsUnknownField(err) || !p.out.Program.Legacy() {
		return stored, err
	}
	if intent, err = withoutUnknown(ctx, t, intent); err != nil {
		return nil, err
	}
	return t.Store.Apply(ctx, intent, p.inv.Manager, precondition)
}

// readConflicting reads the object that was in the way of a create, for the next plan.
func (p *pass) readConflicting(ctx context.Context, t *inventory.Desired) error {
	stored, err := t.Store.Fetch(ctx, t.Ref.Key())
	if err != nil {
		return errors.Wrap(err, "it already exists, and cannot be read")
	}
	if stored == nil {
		return cluster.ErrStale
	}
	p.inv.Unowned[t.Ref.ID()] = stored
	return errLookAgain
}

// A digested intent is one of an earlier round.
type digested struct {
	intent map[string]any
	digest string
}

// digest compares before it encodes: most intents are the same in every round.
func (p *pass) digest(t *inventory.Desired) (string, error) {
	if last, ok := p.digests[t.Name]; ok && fieldset.Equal(last.intent, t.Intent) {
		return last.digest, nil
	}
	digest, err := inventory.DigestOf(t.Intent)
	if err == nil {
		p.digests[t.Name] = digested{t.Intent, digest}
	}
	return digest, err
}

var policyPath = []string{"metadata", "annotations", object.AnnotationDeletionPolicy}

// liftedForDeletion reports whether a policy was removed from its object to let a
// deleted claim go. Putting it back would race with the claim.
func (p *pass) liftedForDeletion(t *inventory.Desired) bool {
	if !deletion.Protected(t.Intent) || object.Value(t.Existing.Object, policyPath...) != nil {
		return false
	}
	claim, _, _ := p.claim()
	return claim != nil && claim.Deleting
}

// takeOverFields takes over the composite's own fields from a predecessor. It comes
// first in a pass, since the report builds on the conditions that are ours.
func (p *pass) takeOverFields(ctx context.Context) error {
	wrote, err := p.draft.HandOver(ctx)
	p.out.NoteWrite(wrote)
	return errors.Wrap(cluster.StaleIfGone(err), "cannot take over the composite's fields")
}

// applyAsSoleOwner applies a target between two handovers. The second follows
// from the apply; the first finishes one that was cut short, before this apply
// drops a field that is still shared.
func (p *pass) applyAsSoleOwner(ctx context.Context, t *inventory.Desired) (wrote bool, err error) {
	if err := p.takeOverResource(ctx, t); err != nil {
		return false, err
	}
	if wrote, err = p.applyOne(ctx, t); err != nil {
		return wrote, err
	}
	return wrote, p.takeOverResource(ctx, t)
}

func (p *pass) takeOverResource(ctx context.Context, t *inventory.Desired) error {
	c := t.Existing
	if c == nil || c.Stored.Controller != p.xr.GetUID() {
		return nil
	}
	stored, err := cluster.HandOver(ctx, c.Store, c.Stored)
	if err != nil {
		return errors.Wrap(cluster.Explain(cluster.StaleIfGone(err), t.Ref), "cannot take over its fields")
	}
	p.out.NoteWrite(stored != c.Stored)
	c.Update(stored)
	return nil
}
