package claim

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// nameAttempts bounds the derived names tried for one claim's composite.
const nameAttempts = 5

// bind leaves the claim with a composite that has the claim's spec.
func (p *pass) bind(ctx context.Context) error {
	ref, err := p.locate(ctx)
	if err != nil {
		return err
	}
	if stored := p.composite(ref.Key()); stored != nil {
		p.setComposite(stored)
	}
	if p.Classes == nil {
		return p.attach(ctx, ref)
	}

	defer p.Classes.Deciding(p.claim.Stored.Key)()
	if err := p.chooseClass(ctx); err != nil {
		return err
	}
	if err := p.attach(ctx, ref); err != nil || p.stored.Deleting {
		return err
	}
	if p.class.Refusal == nil {
		p.Classes.Decided(p.claim.Stored.Key)
	} else {
		p.out.Warnings = append(p.out.Warnings, p.class.Refusal.Error())
	}
	return p.clearRelease(ctx)
}

func (p *pass) attach(ctx context.Context, ref object.Ref) error {
	// The reference is saved before the composite is created, so that a crash
	// between the two leaves no composite that nothing points to.
	p.claim.SetFinalizer(object.FinalizerClaim, true)
	p.claim.Set(ref.Value(), "spec", object.FieldResourceRef)
	p.copyFromComposite(ctx)
	if err := p.save(ctx); err != nil {
		return err
	}
	if p.stored != nil && p.stored.Deleting {
		return nil
	}

	if err := p.takeOverFields(ctx); err != nil {
		return err
	}
	err := p.applyComposite(ctx, ref)
	if p.stored == nil && cluster.IsStale(err) {
		// The cache is behind. Catching it up lets the next pass decide.
		if _, err := p.Composites.Fetch(ctx, ref.Key()); err != nil {
			return errors.Wrapf(err, "cannot read %s", ref)
		}
		return cluster.ErrStale
	}
	return err
}

// locate returns the composite that the claim has, may take, or should create.
func (p *pass) locate(ctx context.Context) (object.Ref, error) {
	kind := v1.TypeReferenceTo(p.Def.CompositeGVK())
	ref := object.Ref{APIVersion: kind.APIVersion, Kind: kind.Kind}
	asked, isAsked := object.RefAt(p.claim.Object, "spec", object.FieldResourceRef)
	if isAsked && asked.GVK().GroupKind() != ref.GVK().GroupKind() {
		return ref, errors.Errorf("spec.resourceRef names kind %s in %s: it must be %s in %s",
			asked.Kind, asked.APIVersion, ref.Kind, ref.APIVersion)
	}
	ref.Name = asked.Name

	bound := slices.DeleteFunc(p.bound(), func(o *cluster.Object) bool { return o.Deleting && o.Key.Name != asked.Name })
	if slices.ContainsFunc(bound, func(o *cluster.Object) bool { return o.Key.Name == asked.Name }) {
		return ref, nil
	}
	if isAsked {
		err := p.mayBind(ctx, ref)
		switch {
		case err == nil && len(bound) > 0:
			return ref, errors.Errorf("spec.resourceRef names %s, but %s is bound to this claim: "+
				"name that one, or remove spec.resourceRef", ref, bound[0].Key.Name)
		case err == nil || len(bound) > 0 || !slices.Contains(p.derivedNames(p.claim.Stored), ref.Name):
			return ref, err
		}
		// Another claim derived the same name, and got there first.
	}

	// A claim that was replaced or restored has lost its reference, not its composite.
	if len(bound) > 0 {
		ref.Name = bound[0].Key.Name
		return ref, nil
	}
	for _, ref.Name = range p.derivedNames(p.claim.Stored) {
		if p.composite(ref.Key()) == nil {
			return ref, nil
		}
	}
	return ref, errors.New("every name derived for the composite is taken: choose one in spec.resourceRef")
}

func (p *pass) derivedNames(claim *cluster.Object) []string {
	limits := object.NameLimitsIn(p.Def.Schema)
	names := make([]string, nameAttempts)
	for i := range names {
		names[i] = limits.Fit(object.CompositeName(claim.Key.Name, claim.UID, i))
	}
	return names
}

// mayBind says why a composite that is not bound to the claim cannot be.
func (p *pass) mayBind(ctx context.Context, ref object.Ref) error {
	stored := p.composite(ref.Key())
	if stored == nil {
		reserved, err := p.reservedByAnother(ctx, ref.Name)
		if reserved {
			return errors.Errorf("spec.resourceRef names %s, which is reserved for another claim: "+
				"name another composite, or remove spec.resourceRef", ref)
		}
		if err != nil {
			return err
		}
		return p.checkChosenName(ctx, ref)
	}
	return object.CheckOffer(stored.Decode(), p.claim.Unstructured)
}

// reservedByAnother reports whether the name was derived for another claim that
// holds it, and is about to create its composite, or to create it again.
func (p *pass) reservedByAnother(ctx context.Context, name string) (bool, error) {
	switch {
	case slices.Contains(p.derivedNames(p.claim.Stored), name):
		return false, nil
	case p.Cluster.Partial():
		return p.reservedElsewhere(ctx, name)
	}
	return slices.ContainsFunc(p.Claims.Linked(name), func(other *cluster.Object) bool {
		return slices.Contains(p.derivedNames(other), name)
	}), nil
}

// bound returns the composites whose claimRef is this claim, by name.
func (p *pass) bound() []*cluster.Object {
	linked := p.Composites.Linked(p.claim.Stored.Key.String())
	if p.inOtherShard != nil && p.Composites.Get(p.inOtherShard.Key) == nil {
		linked = append(linked, p.inOtherShard)
	}
	bound := slices.DeleteFunc(linked, func(o *cluster.Object) bool { return !p.owns(o) })
	slices.SortFunc(bound, func(a, b *cluster.Object) int { return strings.Compare(a.Key.Name, b.Key.Name) })
	return bound
}

// owns reports whether a composite's claimRef is this claim. Any version will do,
// since the XRD's come and go.
func (p *pass) owns(xr *cluster.Object) bool {
	ref, _ := p.decode(xr).ClaimRef()
	return ref.ID() == object.RefTo(p.claim.Object).ID()
}

// restoreGrace is how long a restored claim waits for its composite to be
// restored too. A new composite would know nothing of the old one's resources,
// and would make them all again.
const restoreGrace = 2 * time.Minute

// awaitRestore returns how long the claim should go on waiting, if at all.
func (p *pass) awaitRestore(ctx context.Context) (time.Duration, error) {
	// The engine's first write changes the spec, so a claim that has the
	// finalizer at its first generation was created with it.
	ref, named := object.RefAt(p.claim.Object, "spec", object.FieldResourceRef)
	if !named || p.claim.GetGeneration() != 1 || !meta.FinalizerExists(p.claim, object.FinalizerClaim) ||
		p.composite(ref.Key()) != nil {
		return 0, nil
	}
	wait := p.claim.GetCreationTimestamp().Add(restoreGrace).Sub(p.Clock.Now())
	if wait <= 0 {
		return 0, nil
	}
	message := fmt.Sprintf("Waiting up to %s for %s to be restored. To have a new composite now, remove spec.resourceRef",
		restoreGrace, ref)
	return wait, p.setConditions(ctx, object.Synced(""), object.Unready(object.ReasonWaiting, message))
}
