package cache

import (
	"maps"
	"slices"
	"sync"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/runtime/idle"
)

// A Handler is told of changes to a Store. Its functions must not block.
type Handler struct {
	// Changed gets a nil before or after for an object that came or went.
	Changed func(before, after *cluster.Object)
	// StateChanged is called when the result of Err or Arriving changes. The objects
	// of the first list are announced by it alone.
	StateChanged func()
}

// OnAny returns a Handler that calls f for a change of either sort.
func OnAny(f func()) *Handler {
	return &Handler{Changed: func(_, _ *cluster.Object) { f() }, StateChanged: f}
}

// A Store holds the objects that match a Query, and writes to their kind.
type Store struct {
	query   cluster.Query
	matches cluster.Matcher
	api     rest.Interface
	sender  *sender
	client  dynamic.Interface
	named   *namedWatches
	// restart has the watch start over, and outdated tells a store without one of a change.
	restart, outdated chan struct{}

	stop    func()
	loaded  func()   // Tells the Manager that the store is no longer loading.
	denials sync.Map // A *grantWait for each rule.Permission that is denied.
	tracked *idle.Watch

	mu       sync.RWMutex
	kind     cluster.Kind
	err      error
	arriving bool
	objects  map[types.NamespacedName]*cluster.Object
	links    map[string][]*cluster.Object
	tenants  tenantIndex
	seen     string // The resource version that the watch has reached.
	handlers []*Handler
	observer *Handler // The one of the handlers, if any, that is no subscriber.
	// confirmed is nil unless the watch may be behind the last leader. It holds
	// the versions that the server has given since the election.
	confirmed map[types.NamespacedName]string
}

// selects reports whether the store's watch delivers a write.
func (s *Store) selects(w *idle.Written) bool {
	secretType, _ := w.Type.(string)
	key := types.NamespacedName{Namespace: w.Namespace, Name: w.Name}
	return s.matches(key, secretType, func() labels.Set { return w.Labels })
}

// Query returns what the store watches.
func (s *Store) Query() cluster.Query { return s.query }

// Err is nil while the store follows the server, and otherwise says why not.
func (s *Store) Err() error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.err
}

// Arriving reports whether a long first list is on its way. The store can then be written
// to, and holds what was written, but lacks the objects that were there before.
func (s *Store) Arriving() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.arriving && errors.Is(s.err, cluster.ErrLoading)
}

// Kind says how the server serves the kind. It is known once Err is nil.
func (s *Store) Kind() cluster.Kind {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.kind
}

// Get returns the object, or nil.
func (s *Store) Get(key types.NamespacedName) *cluster.Object {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.objects[key]
}

// Len returns the number of objects.
func (s *Store) Len() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.objects)
}

// List returns every object, in no order.
func (s *Store) List() []*cluster.Object {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.AppendSeq(make([]*cluster.Object, 0, len(s.objects)), maps.Values(s.objects))
}

// Any reports whether any object matches. The function must not call the store.
func (s *Store) Any(matches func(*cluster.Object) bool) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, o := range s.objects {
		if matches(o) {
			return true
		}
	}
	return false
}

// Linked returns the objects that have link among their Links, in no order.
func (s *Store) Linked(link string) []*cluster.Object {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Clone(s.links[link])
}

type change struct{ before, after *cluster.Object }

// edit runs f under the lock, and tells the handlers of its changes outside it.
func (s *Store) edit(f func() []change) {
	s.mu.Lock()
	changes := f()
	handlers := s.handlers
	s.mu.Unlock()
	for _, c := range changes {
		for _, h := range handlers {
			h.Changed(c.before, c.after)
		}
	}
}

// remember takes a response from the server. One that the watch has already
// passed is dropped, since the object may have been deleted meanwhile.
func (s *Store) remember(o *cluster.Object) {
	s.edit(func() []change {
		if !newer(o.ResourceVersion, s.seen) {
			return nil
		}
		return s.advance(o)
	})
}

// observe takes an object from the watch.
func (s *Store) observe(o *cluster.Object) {
	s.edit(func() []change {
		s.seen = o.ResourceVersion
		s.noteProgress(o.Key, o.ResourceVersion)
		return s.advance(o)
	})
}

// observeDeletion takes a deletion from the watch.
func (s *Store) observeDeletion(key types.NamespacedName, version string) {
	s.edit(func() []change {
		s.seen = version
		s.noteProgress(key, version)
		held := s.objects[key]
		if held == nil || newer(held.ResourceVersion, version) {
			return nil
		}
		return []change{s.set(key, nil)}
	})
}

// observeList takes a complete list, and keeps what was written since.
func (s *Store) observeList(list []*cluster.Object, version string) {
	s.edit(func() []change {
		first := s.seen == ""
		s.seen = version
		listed := make(map[types.NamespacedName]bool, len(list))
		var changes []change
		for _, o := range list {
			listed[o.Key] = true
			held := s.objects[o.Key]
			// The same version reads differently after its CRD's schema changes.
			if held == nil || !newer(held.ResourceVersion, version) && !held.ReadsAs(o) {
				changes = append(changes, s.set(o.Key, o))
			}
		}
		for key, held := range s.objects {
			if !listed[key] && !newer(held.ResourceVersion, version) {
				changes = append(changes, s.lose(key))
			}
		}
		if first {
			return nil
		}
		return changes
	})
}

func (s *Store) clear() {
	s.edit(func() []change {
		var changes []change
		for key := range s.objects {
			changes = append(changes, s.lose(key))
		}
		return changes
	})
}

// lose removes an object whose deletion the watch has not delivered.
func (s *Store) lose(key types.NamespacedName) change {
	last := *s.set(key, nil).before
	last.Unwatched = true
	return change{before: &last}
}

func (s *Store) advance(o *cluster.Object) []change {
	if held := s.objects[o.Key]; held != nil && !newer(o.ResourceVersion, held.ResourceVersion) {
		return nil
	}
	return []change{s.set(o.Key, o)}
}

func (s *Store) set(key types.NamespacedName, o *cluster.Object) change {
	held := s.objects[key]
	s.tenants.replace(held, o)
	if held != nil {
		for _, link := range held.Links() {
			s.links[link] = slices.DeleteFunc(s.links[link], func(other *cluster.Object) bool { return other == held })
			if len(s.links[link]) == 0 {
				delete(s.links, link)
			}
		}
	}
	if o == nil {
		delete(s.objects, key)
		return change{before: held}
	}
	s.objects[key] = o
	for _, link := range o.Links() {
		if link != "" {
			s.links[link] = append(s.links[link], o)
		}
	}
	return change{before: held, after: o}
}

// noteArrival takes note that the server is sending a long list.
func (s *Store) noteArrival() {
	s.mu.Lock()
	var handlers []*Handler
	if !s.arriving && errors.Is(s.err, cluster.ErrLoading) {
		handlers = s.handlers
	}
	s.arriving = true
	s.mu.Unlock()
	for _, h := range handlers {
		h.StateChanged()
	}
}

func (s *Store) setErr(err error) {
	s.loaded()
	defer s.tracked.Loaded(err)
	s.mu.Lock()
	same := (s.err == nil) == (err == nil) && (err == nil || s.err.Error() == err.Error())
	s.err = err
	handlers := s.handlers
	s.mu.Unlock()
	if same {
		return
	}
	for _, h := range handlers {
		h.StateChanged()
	}
}

// newer reports whether version a is later than b. Where an extension server's
// versions cannot be ordered, whatever arrives last wins.
func newer(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	if err != nil {
		return a != b
	}
	return order > 0
}

// Recency orders objects by their last change, the latest first.
func Recency(a, b *cluster.Object) int {
	order, _ := resourceversion.CompareResourceVersion(b.ResourceVersion, a.ResourceVersion) // Else they tie.
	return order
}
