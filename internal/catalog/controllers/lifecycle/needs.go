package lifecycle

import (
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// recheck is how often an object that is still needed looks again.
const recheck = 200 * time.Millisecond

// Needs says which Instance each Binding needs, or which Broker each Instance.
// Unlike the cache, it keeps an object that was removed in spite of its finalizer
// until that has been cleaned up after.
type Needs struct {
	mu sync.Mutex
	of map[types.NamespacedName]types.NamespacedName
}

func (n *Needs) set(dependent, needed types.NamespacedName) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.of == nil {
		n.of = map[types.NamespacedName]types.NamespacedName{}
	}
	n.of[dependent] = needed
}

func (n *Needs) forget(dependent types.NamespacedName) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.of, dependent)
}

// Departed returns those that still need the pass's object, for a caller that has
// found none in the cache. If there are any, it asks for another pass.
func (p *Pass) Departed() []types.NamespacedName {
	n := p.NeededBy
	n.mu.Lock()
	defer n.mu.Unlock()
	var keys []types.NamespacedName
	for dependent, needed := range n.of {
		if needed == p.Key {
			keys = append(keys, dependent)
			p.WakeAt(time.Now().Add(recheck))
		}
	}
	slices.SortFunc(keys, func(a, b types.NamespacedName) int { return strings.Compare(a.String(), b.String()) })
	return keys
}
