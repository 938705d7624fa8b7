package usage

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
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
