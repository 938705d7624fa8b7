package cache

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	crcache "sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/serving"
	"github.com/tenon-dev/tenon/internal/core/shard"
	"github.com/tenon-dev/tenon/internal/runtime/idle"
	"github.com/tenon-dev/tenon/internal/runtime/replica"
	"github.com/tenon-dev/tenon/internal/runtime/telemetry"
)

// schemaSettleTime is how long the server may go on reading objects through a
// CRD's previous schema, which drops the fields that the edit added.
const schemaSettleTime = 2 * time.Second

// catchUpTime is how long the readers that waited for a list are given to act on it.
const catchUpTime = time.Second

// A Manager runs one watch for each Query, for as long as it has subscribers.
type Manager struct {
	// Telemetry, if set before the first subscriber, records the loops that use the Manager.
	Telemetry *telemetry.Recorder
	// Share, if set before the first subscriber, narrows the queries that are divided.
	Share shard.Share
	// Elected, if set before the first subscriber, is closed once no other replica leads.
	Elected <-chan struct{}
	// Clock is the engine's, for every decision about an object that depends on time.
	// Waits for the API server and races with it, such as a watch's backoff, take real time.
	Clock clock.WithTickerAndDelayedExecution
	// Idle, if set before the first subscriber, is told of the engine's work.
	Idle *idle.Tracker
	// Precedence is shared by the loops that use the Manager.
	Precedence Precedence

	api    rest.Interface
	sender *sender
	client dynamic.Interface
	kinds  *kinds
	named  *namedWatches
	log    logr.Logger

	loading atomic.Int32 // Counts the stores that make Loading true.

	mu     sync.Mutex
	stores map[cluster.Query]*Store
	// observer, unless it is nil, is told of the changes in every store.
	observer func(*Store) *Handler
}

// NewManager returns a Manager with no watches.
func NewManager(cfg *rest.Config, httpClient *http.Client, log logr.Logger) (*Manager, error) {
	api, err := rest.UnversionedRESTClientForConfigAndClient(jsonConfig(cfg), httpClient)
	if err != nil {
		return nil, errors.Wrap(err, "cannot create a dynamic client")
	}
	sender, err := newSender(cfg, httpClient)
	if err != nil {
		return nil, err
	}
	disco, err := discovery.NewDiscoveryClientForConfigAndClient(cfg, httpClient)
	if err != nil {
		return nil, errors.Wrap(err, "cannot create a discovery client")
	}
	server, err := metadata.NewForConfigAndClient(cfg, httpClient)
	if err != nil {
		return nil, errors.Wrap(err, "cannot create a metadata client")
	}
	return &Manager{
		Clock:  clock.RealClock{},
		api:    api,
		sender: sender,
		client: dynamic.New(api),
		log:    log,
		stores: map[cluster.Query]*Store{},
		named: &namedWatches{
			server: server,
			own:    map[schema.GroupVersionResource]int{},
			shared: map[schema.GroupVersionResource]*sharedWatch{},
		},
		kinds: &kinds{
			discovery:  disco.RESTClient(),
			custom:     map[schema.GroupKind][]cluster.Kind{},
			discovered: map[schema.GroupVersionKind]cluster.Kind{},
		},
	}, nil
}

// Subscribe returns the query's Store at once, loaded or not. The watch stops
// when its last subscriber has called release.
func (m *Manager) Subscribe(q cluster.Query, handler *Handler) (s *Store, release func()) {
	q = q.Within(m.Share)
	m.mu.Lock()
	defer m.mu.Unlock()
	s = m.stores[q]
	if s == nil {
		ctx, stop := context.WithCancel(logr.NewContext(context.Background(), m.log))
		s = &Store{
			query:    q,
			matches:  q.Matcher(),
			api:      m.api,
			sender:   m.sender,
			client:   m.client,
			named:    m.named,
			restart:  make(chan struct{}, 1),
			outdated: make(chan struct{}, 1),
			stop:     stop,
			err:      cluster.ErrLoading,
			objects:  map[types.NamespacedName]*cluster.Object{},
			links:    map[string][]*cluster.Object{},
		}
		s.tracked = m.Idle.Watch(q.GVK.GroupKind(), s.selects)
		m.loading.Add(1)
		s.loaded = sync.OnceFunc(func() { time.AfterFunc(catchUpTime, func() { m.loading.Add(-1) }) })
		if !replica.Leading(m.Elected) {
			s.confirmed = map[types.NamespacedName]string{}
		}
		m.stores[q] = s
		m.attachObserver(s)
		go s.run(ctx, m.kinds)
	}
	s.mu.Lock()
	s.handlers = append(slices.Clone(s.handlers), handler)
	s.mu.Unlock()
	return s, sync.OnceFunc(func() { m.unsubscribe(s, handler) })
}

// OnUnserved has f called whenever a watch finds that its kind is not served. A Manager has at most one such function.
func (m *Manager) OnUnserved(f func()) { m.kinds.unserved.Store(&f) }

// Observe adds a handler to each store, now and later, for which handlerFor does not return nil.
// Unlike a subscriber, it keeps no watch running. A Manager has at most one observer.
func (m *Manager) Observe(handlerFor func(*Store) *Handler) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.observer = handlerFor
	for _, s := range m.stores {
		m.attachObserver(s)
	}
}

func (m *Manager) attachObserver(s *Store) {
	if m.observer == nil {
		return
	}
	if handler := m.observer(s); handler != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.observer, s.handlers = handler, append(slices.Clone(s.handlers), handler)
	}
}

// Notify is Subscribe with a channel, which holds one signal after any number of changes
// to the store's objects or state. It need not be read.
func (m *Manager) Notify(q cluster.Query) (s *Store, changed <-chan struct{}, release func()) {
	signals := make(chan struct{}, 1)
	s, release = m.Subscribe(q, OnAny(func() { signal(signals) }))
	return s, signals, release
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (m *Manager) unsubscribe(s *Store, handler *Handler) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers = slices.DeleteFunc(slices.Clone(s.handlers), func(o *Handler) bool { return o == handler })
	if !slices.ContainsFunc(s.handlers, func(o *Handler) bool { return o != s.observer }) {
		s.stop()
		s.tracked.Close()
		s.loaded()
		delete(m.stores, s.query)
	}
}

// Loading reports whether any store is in the state ErrLoading, or left it less
// than catchUpTime ago.
func (m *Manager) Loading() bool { return m.loading.Load() > 0 }

// Stores returns every store that has a subscriber, in no order.
func (m *Manager) Stores() []*Store {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.stores))
}

// Watches returns how many watches the stores have.
func (m *Manager) Watches() int { return len(m.Stores()) - m.named.sparedWatches() }

// FollowCRDs has a watch start over when its kind appears, changes or goes. It also
// prepares controller-runtime's cache for FindCRD.
func (m *Manager) FollowCRDs(ctx context.Context, cached crcache.Informers) error {
	if err := OnChange(ctx, cached, &extv1.CustomResourceDefinition{}, m.crdChanged); err != nil {
		return err
	}
	err := cached.IndexField(ctx, &extv1.CustomResourceDefinition{}, byKind, func(o client.Object) []string {
		crd, _ := o.(*extv1.CustomResourceDefinition)
		return []string{AcceptedKind(crd).String()}
	})
	return errors.Wrap(err, "cannot index CRDs")
}

func (m *Manager) crdChanged(before, after *extv1.CustomResourceDefinition) {
	switch was, is := serving.Established(before), serving.Established(after); {
	case was && after == nil:
		m.redefine(before, nil)
	case !was && is:
		m.redefine(after, servedKinds(after))
	case is && (before.UID != after.UID || before.Generation != after.Generation):
		m.redefine(after, servedKinds(after))
		time.AfterFunc(schemaSettleTime, func() { m.restart(AcceptedKind(after)) })
	}
}

func (m *Manager) redefine(crd *extv1.CustomResourceDefinition, versions []cluster.Kind) {
	m.kinds.define(AcceptedKind(crd), versions)
	m.restart(AcceptedKind(crd))
}

func (m *Manager) restart(gk schema.GroupKind) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for q, s := range m.stores {
		if q.GVK.GroupKind() == gk {
			s.tracked.Loading()
			signal(s.restart)
		}
	}
}

func servedKinds(crd *extv1.CustomResourceDefinition) []cluster.Kind {
	names := nameLimits(crd)
	var out []cluster.Kind
	for _, v := range crd.Spec.Versions {
		if v.Served {
			kind := cluster.CustomKind(crd, v.Name, names[v.Name])
			kind.StandsIn = StandsIn(crd, &v)
			out = append(out, kind)
		}
	}
	return out
}
