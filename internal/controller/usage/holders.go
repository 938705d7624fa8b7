package usage

import (
	"slices"
	"strconv"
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
	// maxNamed is how many Usages a mark names, and maxCounted how many it counts. Each change of a mark wakes all
	// the object's Usages, so one that a whole fleet uses must not change with every claim.
	maxNamed   = 3
	maxCounted = 20
	// lockStripes is enough that passes over different objects seldom meet.
	lockStripes = 256
)

// A holderIndex knows which Usages hold which objects. An object's mark is always
// derived from all of its holders, so Usages cannot undo each other's work.
type holderIndex struct {
	loaded sync.Once
	locks  keymutex.KeyMutex

	mu      sync.Mutex
	targets map[object.Ref]object.Ref // By Usage.
	holders map[string][]holder       // By the object's ID, and sorted.
}

// A holder is a Usage, with its words in a mark.
type holder struct {
	usage       object.Ref
	description string
}

func newHolderIndex() *holderIndex {
	return &holderIndex{
		locks:   keymutex.NewHashed(lockStripes),
		targets: map[object.Ref]object.Ref{},
		holders: map[string][]holder{},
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
	others := h.others(id, usage)
	at, _ := slices.BinarySearchFunc(others, description, func(other holder, description string) int {
		return strings.Compare(other.description, description)
	})
	h.targets[usage], h.holders[id] = target, slices.Insert(others, at, holder{usage, description})
}

// others takes a Usage out of an object's holders, in place.
func (h *holderIndex) others(id string, usage object.Ref) []holder {
	if _, holds := h.targets[usage]; !holds {
		return h.holders[id]
	}
	return slices.DeleteFunc(h.holders[id], func(other holder) bool { return other.usage == usage })
}

func (h *holderIndex) drop(usage object.Ref) {
	h.mu.Lock()
	defer h.mu.Unlock()
	id := h.targets[usage].ID()
	h.holders[id] = h.others(id, usage)
	delete(h.targets, usage)
	if len(h.holders[id]) == 0 {
		delete(h.holders, id)
	}
}

// mark returns what an object's mark should say, leaving one Usage out. It is
// empty for an object that is free.
func (h *holderIndex) mark(target, without object.Ref) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	var described []string
	for _, holder := range h.holders[target.ID()] {
		if len(described) > maxCounted {
			break
		}
		if holder.usage != without {
			described = append(described, holder.description)
		}
	}
	if len(described) == 0 {
		return ""
	}
	count := strconv.Itoa(len(described))
	if len(described) > maxCounted {
		count = "more than " + strconv.Itoa(maxCounted)
	}
	return count + " usage(s), including " + strings.Join(described[:min(len(described), maxNamed)], "; ")
}
