package composite

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/inventory"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/removal"
)

// finalize takes the next step in deleting the composite, from its record and
// without rendering. It returns how long to wait, at most, for the next pass.
func (p *pass) finalize(ctx context.Context) (time.Duration, error) {
	s := &pruner{pass: p, children: map[string]*inventory.Observed{}}
	finished, err := s.tearDown(ctx)
	if err := s.note(err); err != nil {
		return 0, err
	}
	if finished {
		if wait, err := p.endHolds(ctx); err != nil || wait > 0 {
			return wait, err
		}
		p.draft.SetFinalizer(object.FinalizerComposite, false)
		lingers := len(p.xr.GetFinalizers()) > 0
		if err := p.save(ctx); err != nil || !lingers {
			return 0, err
		}
	}

	sentences := append(slices.Clone(s.failures), s.progress())
	if len(s.obstacles) > 0 && !finished {
		sentences = append(sentences, removal.Describe(s.obstacles))
	}
	message := strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), ". ")
	if err := p.suspend(ctx, object.Unready(object.ReasonDeleting, message)); err != nil || len(s.failures) == 0 {
		return 0, err
	}
	return p.Memory.failed(p.Clock.Now()), nil
}

// collectorDelay is how long the garbage collector may take from reading an object to deleting it.
const collectorDelay = 3 * time.Second

// release leaves a resource in place. The garbage collector may have read it already, if the composite is deleted in
// the foreground. That of older Kubernetes releases would then delete it although it no longer has an owner.
func (p *pass) release(ctx context.Context, c *inventory.Observed) error {
	hold := meta.FinalizerExists(p.xr, metav1.FinalizerDeleteDependents)
	if hold {
		p.Memory.noteHeld(c.Ref, p.Clock.Now())
	}
	return removal.Release(ctx, p.Cluster, foundOf(c), hold)
}

// endHolds ends the holds that release has left, or returns the time until it may.
func (p *pass) endHolds(ctx context.Context) (time.Duration, error) {
	if wait := p.Memory.heldUntil.Sub(p.Clock.Now()); len(p.Memory.held) > 0 && wait > 0 {
		return wait, nil
	}
	for ; len(p.Memory.held) > 0; p.Memory.held = p.Memory.held[1:] {
		if err := removal.EndHold(ctx, p.Cluster, p.Memory.held[0]); err != nil {
			return 0, err
		}
	}
	return 0, nil
}

// tearDown reports whether the composite may go. Unless its resources have an
// order or a policy, or something waits for them, that is at once: the garbage
// collector deletes them, before or after it as the delete asked.
func (s *pruner) tearDown(ctx context.Context) (finished bool, err error) {
	ours := meta.FinalizerExists(s.xr, object.FinalizerComposite)
	if ours {
		if err := s.repairOwners(ctx); err != nil {
			return false, err
		}
	}
	if meta.FinalizerExists(s.xr, metav1.FinalizerOrphanDependents) {
		return true, nil
	}
	if err := s.findOwnProtection(ctx); err != nil || len(s.obstacles) > 0 {
		return false, err
	}
	if err := s.loadRecord(ctx); err != nil {
		return false, err
	}
	if err := s.findObstacles(ctx); err != nil {
		return false, err
	}
	if !ours || !s.Guarded() && !s.awaited() {
		for _, m := range s.Members {
			s.going = append(s.going, s.children[m.Ref.ID()])
		}
		s.out.Deleted = s.going
		return true, nil
	}
	if err := s.advance(ctx, s.Teardown()); err != nil {
		return false, err
	}
	return len(s.done) == len(s.Members), nil
}

// findOwnProtection makes an obstacle of a protected composite whose delete no admission policy has refused.
func (s *pruner) findOwnProtection(ctx context.Context) error {
	protection, err := s.findProtection(ctx)
	switch ref := object.RefTo(s.xr.Object); {
	case protection.Policy != "":
		s.obstacles = []removal.Obstacle{{Ref: ref, Remark: protection.Condition(ref, object.Ref{}, false).Message}}
	case protection.Any():
		s.obstacles = []removal.Obstacle{{Ref: ref, Lift: ref}}
	}
	return err
}

// awaited reports whether the composite may go only after its resources. The
// garbage collector cannot delete those once their owner's kind is gone.
func (s *pruner) awaited() bool {
	return deletion.Awaited(s.xr.Object) || s.Def.DeletionTimestamp != nil
}

// loadRecord finds what is left of the recorded resources.
func (s *pruner) loadRecord(ctx context.Context) error {
	var err error
	if s.Order, err = deletion.Recorded(s.xr.Object, inventory.RecordedNames(s.xr)); err != nil {
		return err
	}
	// A deleted composite creates nothing, so what was once found gone is not
	// asked for again.
	uid := s.xr.GetUID()
	refs := slices.DeleteFunc(s.xr.ResourceRefs(), func(r object.Ref) bool { return s.Memory.gone[r.ID()] == uid })
	guarded := deletion.Guarded(s.xr.Object) || s.awaited()
	all, others, err := removal.Controlled(ctx, s.Cluster, s.draft.Stored, refs, guarded)
	if err != nil {
		return err
	}
	for _, found := range others {
		if found.AwaitsEndOfHold() {
			s.Memory.noteHeld(found.Ref, s.Clock.Now()) // An earlier process may have released it.
		}
	}
	for _, found := range all {
		c := inventory.Observe("", found.Ref, found.Store, found.Stored)
		m := c.Member()
		m.Shared = deletion.SharedOutside(c.Object, s.xr)
		s.children[c.Ref.ID()], s.Members = c, append(s.Members, m)
	}
	for _, ref := range refs {
		if guarded && s.children[ref.ID()] == nil {
			s.Memory.noteGone(ref.ID(), uid)
		}
	}
	return nil
}

// deleteWithNamespace deletes the claim, or the composite itself, whose namespace is being
// deleted. Kubernetes deletes a kind's objects in order and stops at the first
// refusal, so a held composite or claim can keep it from ever reaching the parent.
func (p *pass) deleteWithNamespace(ctx context.Context) error {
	if !deletion.Guarded(p.xr.Object) || !slices.ContainsFunc(p.xr.ResourceRefs(), p.isHeldParent) {
		return nil
	}
	root, store, err := p.claim()
	if err != nil {
		return err
	}
	if root == nil {
		root, store = p.draft.Stored, p.Composites
	}
	if root.Deleting || root.Key.Namespace == "" || deletion.Held(root.Decode().Object) {
		return nil
	}
	terminating, err := removal.Terminating(ctx, p.Cluster, root.Key.Namespace, false)
	if !terminating {
		return ifPending(err)
	}
	// A namespace can be created again, so a cache is not enough to delete on.
	if terminating, err = removal.Terminating(ctx, p.Cluster, root.Key.Namespace, true); !terminating {
		return ifTransient(err)
	}
	if _, err := removal.Delete(ctx, store, root, false); err != nil {
		return ifTransient(err)
	}
	return cluster.ErrStale
}

// isHeldParent reports whether ref is a composite or claim that the deletion of
// its namespace cannot delete.
func (p *pass) isHeldParent(ref object.Ref) bool {
	stored, store, _ := p.Cluster.Get(cluster.Composed(ref.GVK()), ref.Key())
	return stored != nil && store.Kind().Composes && object.Label(stored.Decode().Object, object.LabelHeldIn) != ""
}
