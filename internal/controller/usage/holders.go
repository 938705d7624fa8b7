package usage

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	"k8s.io/utils/keymutex"

	protection "github.com/tenon-dev/tenon/apis/protection/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
)

const (
	// maxNamed is how many Usages a mark names. It counts them all.
	maxNamed = 3
	// lockStripes is enough that passes over different objects seldom meet.
	lockStripes = 256
)

// A holderIndex knows which Usages hold which objects. An object's mark is always
// derived from all of its holders, so Usages cannot undo each other's work.
type holderIndex struct {
	loaded sync.Once
	locks  keymutex.KeyMutex

	mu      sync.Mutex
	targets map[object.Ref]object.Ref        // By Usage.
	holders map[string]map[object.Ref]string // Each Usage's description, by the object's ID.
}

func newHolderIndex() *holderIndex {
	return &holderIndex{
		locks:   keymutex.NewHashed(lockStripes),
		targets: map[object.Ref]object.Ref{},
		holders: map[string]map[object.Ref]string{},
	}
}

// load enters, once, what the Usages held before this process started.
func (h *holderIndex) load(stores []*cache.Store) {
	h.loaded.Do(func() {
		for _, store := range stores {
			for _, stored := range store.List() {
				usage := stored.Decode()
				target, recorded := parseRef(object.Annotation(usage.Object, protection.AnnotationProtects))
				if !recorded && meta.FinalizerExists(usage, protection.Finalizer) {
					target = sideOf(usage.Object, deletion.UsageOf).ref // Crossplane marked it.
				}
				if target.Name != "" && cluster.ValidKey(target.Key()) {
					h.hold(object.RefTo(usage.Object), target, describe(usage.Object))
				}
			}
		}
	})
}

// lock makes a change of an object's holders and of its mark one step.
func (h *holderIndex) lock(target object.Ref) (unlock func()) {
	id := target.ID()
	h.locks.LockKey(id)
	return func() { _ = h.locks.UnlockKey(id) }
}

// held returns the object that a Usage holds.
func (h *holderIndex) held(usage object.Ref) (object.Ref, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	target, ok := h.targets[usage]
	return target, ok
}

// hold enters a Usage that holds no other object.
func (h *holderIndex) hold(usage, target object.Ref, description string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	id := target.ID()
	if h.holders[id] == nil {
		h.holders[id] = map[object.Ref]string{}
	}
	h.targets[usage], h.holders[id][usage] = target, description
}

func (h *holderIndex) drop(usage object.Ref) {
	h.mu.Lock()
	defer h.mu.Unlock()
	id := h.targets[usage].ID()
	delete(h.targets, usage)
	delete(h.holders[id], usage)
	if len(h.holders[id]) == 0 {
		delete(h.holders, id)
	}
}

// mark returns what an object's mark should say, leaving one Usage out. It is
// empty for an object that is free.
func (h *holderIndex) mark(target, without object.Ref) string {
	h.mu.Lock()
	holders := maps.Clone(h.holders[target.ID()])
	h.mu.Unlock()
	delete(holders, without)
	if len(holders) == 0 {
		return ""
	}
	named := slices.Sorted(maps.Values(holders))
	return fmt.Sprintf("%d usage(s), including %s", len(holders), strings.Join(named[:min(len(named), maxNamed)], "; "))
}

// mark enters the Usage as a holder of the target, and brings the mark in line.
func (p *pass) mark(ctx context.Context, target object.Ref) error {
	defer p.holders.lock(target)()
	p.holders.hold(p.self, target, describe(p.draft.Object))

	stored, store, err := p.find(target)
	if err != nil {
		return errors.Wrapf(err, "cannot read %s", target)
	}
	if stored == nil {
		return waiting("%s, which spec.of names, does not exist; it is protected once it does", target)
	}
	written, err := writeMark(ctx, store, stored, p.holders.mark(target, object.Ref{}))
	p.wrote = p.wrote || written != stored
	if err == nil && stored.Deleting {
		return waiting("%s, which spec.of names, was deleted before it could be protected", target)
	}
	return err
}

// unmark takes a Usage out of the target's mark, and returns the target if that
// has set it free. The caller holds the target's lock.
func (h *holderIndex) unmark(ctx context.Context, s cluster.Store, usage, target object.Ref) (*cluster.Object, error) {
	if s.Kind().Namespaced != (target.Namespace != "") {
		return nil, nil
	}
	// A cache may not show the mark yet, and nothing would come back for it.
	stored, err := s.Fetch(ctx, target.Key())
	if stored == nil || err != nil {
		return nil, errors.Wrapf(err, "cannot read %s", target)
	}
	rest := h.mark(target, usage)
	// A Usage's author can write its record, which therefore proves nothing
	// about an object in another namespace.
	if rest == "" && target.Namespace != usage.Namespace &&
		!strings.Contains(object.Annotation(stored.Decode().Object, protection.AnnotationUsedBy), nameInMark(usage)) {
		return nil, nil
	}
	if stored, err = writeMark(ctx, s, stored, rest); err != nil || rest != "" {
		return nil, err
	}
	return stored, nil
}

// writeMark labels and annotates an object or, if mark is empty, clears it.
func writeMark(ctx context.Context, store cluster.Store, stored *cluster.Object, mark string) (*cluster.Object, error) {
	var label, annotation any
	if mark != "" {
		label, annotation = "true", mark
	}
	draft := cluster.Edit(store, stored)
	draft.Set(label, "metadata", "labels", protection.LabelInUse)
	draft.Set(annotation, "metadata", "annotations", protection.AnnotationUsedBy)
	_, err := draft.Save(ctx)
	ref := object.RefTo(draft.Object)
	return draft.Stored, errors.Wrapf(cluster.Explain(cluster.StaleIfGone(err), ref), "cannot update the label %s of %s",
		protection.LabelInUse, ref)
}
