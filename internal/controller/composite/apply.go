package composite

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/controller/usage"
	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/telemetry"
)

// apply writes the targets that differ from their objects. It tries them all:
// a refusal is left on its target, and stops nothing else.
func (p *pass) apply(ctx context.Context, targets []*target) (changed bool, err error) {
	ordered := slices.Clone(targets)
	slices.SortStableFunc(ordered, func(a, b *target) int { return rank(a.Ref) - rank(b.Ref) })

	for _, t := range ordered {
		if t.Err != nil {
			continue
		}
		wrote, applyErr := p.applyAsSoleOwner(ctx, t)
		changed = changed || wrote
		switch {
		case errors.Is(applyErr, errLookAgain) || loop.IsStale(applyErr):
			err = applyErr
		case loop.IsTransient(applyErr):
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
	if usage.IsUsage(ref.GVK().GroupKind()) {
		return 2
	}
	return 1
}

func (p *pass) applyOne(ctx context.Context, t *target) (changed bool, err error) {
	digest, err := p.digest(t)
	if err != nil {
		return false, err
	}
	if p.upToDate(t, digest) {
		telemetry.SkippedWrite(ctx)
		return false, nil
	}
	id := t.Ref.ID()
	if err := p.memory.refusal(id, digest); err != nil {
		return false, err
	}
	if drifted := t.Existing != nil && t.Existing.Handle.stored.Applied == digest; drifted {
		if p.liftedForDeletion(t) {
			return false, nil
		}
		if !p.memory.mayRepair(id, time.Now()) {
			telemetry.DeferredWrite(ctx)
			return false, nil
		}
	}

	stored, err := p.send(ctx, t, object.WithAnnotation(t.Intent, object.AnnotationApplied, digest))
	switch {
	case err == nil:
		p.wrote = true
		changed = t.Existing == nil || t.Existing.Handle.stored.ResourceVersion != stored.ResourceVersion
		t.Existing = newChild(t.Name, t.Ref, t.Handle.store, stored)
		p.ledger.Put(t.Existing)
		return changed, nil
	case t.Existing == nil && loop.IsStale(err):
		return false, p.meet(ctx, t)
	case loop.IsTransient(err):
		return false, err
	}
	return false, p.memory.refuse(id, digest, cache.Explain(err, t.Ref))
}

// upToDate reports whether applying the target would change nothing.
func (p *pass) upToDate(t *target, digest string) bool {
	c := t.Existing
	if c == nil || c.Handle.stored.Controller != p.xr.GetUID() {
		return false
	}
	ownership := c.Handle.stored.Ownership(c.Handle.store.Kind(), p.manager(), "")
	if c.Handle.stored.Applied == digest {
		return ownership.Intact(withoutIgnored(t.Intent, c.Object), c.Object)
	}
	return ownership.Own.Holds(t.Intent, c.Object)
}

func (p *pass) send(ctx context.Context, t *target, intent map[string]any) (*cache.Object, error) {
	precondition := cache.IfAbsent()
	if c := t.Existing; c != nil {
		// Providers update status all the time, so a child is applied at any
		// version. An adoption holds only for the version that was judged.
		precondition = cache.IfSame(c.Handle.stored)
		if c.Handle.stored.Controller != p.xr.GetUID() {
			precondition = cache.IfUnchanged(c.Handle.stored)
		}
	}
	stored, err := t.Handle.store.Apply(ctx, intent, p.manager(), precondition)
	if !cache.IsUnknownField(err) || !p.program.Legacy() {
		return stored, err
	}
	if intent, err = withoutUnknown(ctx, t, intent); err != nil {
		return nil, err
	}
	return t.Handle.store.Apply(ctx, intent, p.manager(), precondition)
}

// meet reads the object that was in the way of a create, for the next plan.
func (p *pass) meet(ctx context.Context, t *target) error {
	stored, err := t.Handle.store.Fetch(ctx, t.Ref.Key())
	if err != nil {
		return errors.Wrap(err, "it already exists, and cannot be read")
	}
	if stored == nil {
		return loop.ErrStale
	}
	p.strangers[t.Ref.ID()] = stored
	return errLookAgain
}

func (p *pass) manager() string {
	return object.ManagerComposed(p.xr.GetName(), p.def.CompositeGVK().GroupKind())
}

// A digested intent is one of an earlier round.
type digested struct {
	intent map[string]any
	digest string
}

// digest compares before it encodes: most intents are the same in every round.
func (p *pass) digest(t *target) (string, error) {
	if last, ok := p.digests[t.Name]; ok && fieldset.Equal(last.intent, t.Intent) {
		return last.digest, nil
	}
	digest, err := digestOf(t.Intent)
	if err == nil {
		p.digests[t.Name] = digested{t.Intent, digest}
	}
	return digest, err
}

func digestOf(intent map[string]any) (string, error) {
	data, err := object.AppendJSON(make([]byte, 0, 1024), intent)
	if err != nil {
		return "", errors.Wrap(err, "cannot encode the rendered object")
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12]), nil
}
