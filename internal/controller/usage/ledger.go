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
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
)

const (
	// maxNamed is how many Usages a mark names. It counts them all.
	maxNamed = 3
	// lockStripes is enough that passes over different objects seldom meet.
	lockStripes = 256
)

// A ledger knows which Usages hold which objects. An object's mark is always
// derived from all of its holders, so Usages cannot undo each other's work.
type ledger struct {
	loaded sync.Once
	locks  keymutex.KeyMutex

	mu      sync.Mutex
	targets map[object.Ref]object.Ref        // By Usage.
	holders map[string]map[object.Ref]string // Each Usage's description, by the object's ID.
}

func newLedger() *ledger {
	return &ledger{
		locks:   keymutex.NewHashed(lockStripes),
		targets: map[object.Ref]object.Ref{},
		holders: map[string]map[object.Ref]string{},
	}
}

// load enters, once, what the Usages held before this process started.
func (l *ledger) load(stores []*cache.Store) {
	l.loaded.Do(func() {
		for _, store := range stores {
			for _, stored := range store.List() {
				usage := stored.Decode()
				target, recorded := parseRef(object.Annotation(usage.Object, protection.AnnotationProtects))
				if !recorded && meta.FinalizerExists(usage, protection.Finalizer) {
					target = sideOf(usage.Object, fieldOf).ref // Crossplane marked it.
				}
				if target.Name != "" && cache.ValidKey(target.Key()) {
					l.hold(object.RefTo(usage.Object), target, describe(usage.Object))
				}
			}
		}
	})
}

// lock makes a change of an object's holders and of its mark one step.
func (l *ledger) lock(target object.Ref) (unlock func()) {
	id := target.ID()
	l.locks.LockKey(id)
	return func() { _ = l.locks.UnlockKey(id) }
}

// held returns the object that a Usage holds.
func (l *ledger) held(usage object.Ref) (object.Ref, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	target, ok := l.targets[usage]
	return target, ok
}

// hold enters a Usage that holds no other object.
func (l *ledger) hold(usage, target object.Ref, description string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	id := target.ID()
	if l.holders[id] == nil {
		l.holders[id] = map[object.Ref]string{}
	}
	l.targets[usage], l.holders[id][usage] = target, description
}

func (l *ledger) drop(usage object.Ref) {
	l.mu.Lock()
	defer l.mu.Unlock()
	id := l.targets[usage].ID()
	delete(l.targets, usage)
	delete(l.holders[id], usage)
	if len(l.holders[id]) == 0 {
		delete(l.holders, id)
	}
}

// mark returns what an object's mark should say, leaving one Usage out. It is
// empty for an object that is free.
func (l *ledger) mark(target, without object.Ref) string {
	l.mu.Lock()
	holders := maps.Clone(l.holders[target.ID()])
	l.mu.Unlock()
	delete(holders, without)
	if len(holders) == 0 {
		return ""
	}
	named := slices.Sorted(maps.Values(holders))
	return fmt.Sprintf("%d usage(s), including %s", len(holders), strings.Join(named[:min(len(named), maxNamed)], "; "))
}
