package soak

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
)

// An objectLog follows every object by UID, and so catches what an audit cannot: an
// object that was deleted and made again, or deleted before its turn.
type objectLog struct {
	mu    sync.Mutex
	wants wants
	live  map[types.UID]*observed
	// reached is the resource version of each kind up to which events are old news.
	reached   map[string]uint64
	deletions map[string]int
	findings  findings
	// provisioned holds the IDs of the broker's instances that an Instance has reported as provisioned.
	provisioned map[string]bool

	// after holds the round's ordered pairs, and versions says when their events
	// took place. One etcd serves every kind, so its versions are comparable.
	after    map[string]string
	versions map[keyedEvent]uint64

	// consented holds what may go while the operator is consenting, and restore is nil except during one.
	consented wants
	restore   *restoreRecord
	// figures counts what has happened to data, for the summary. holds has each hold that was seen.
	figures map[string]int
	holds   sets.Set[string]

	bucketIndex bucketIndex
	// runs holds what is known of each Operation and ActionRun, by what it is for.
	runs map[string]*runRecord
	// interrupted holds those that were interrupted in this round.
	interrupted []*observed
}

type keyedEvent struct {
	key   string
	event watch.EventType
}

func newObjectLog() *objectLog {
	return &objectLog{
		live: map[types.UID]*observed{}, reached: map[string]uint64{}, deletions: map[string]int{},
		provisioned: map[string]bool{}, figures: map[string]int{}, holds: sets.Set[string]{},
		runs:  map[string]*runRecord{},
		after: map[string]string{}, versions: map[keyedEvent]uint64{}, bucketIndex: newBucketIndex(),
	}
}

// expect is called before the cluster hears of a change.
func (l *objectLog) expect(w wants) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.wants = w
	for k, wanted := range w {
		if wanted.after == "" {
			delete(l.after, k)
		} else {
			l.after[k] = wanted.after
		}
	}
}

func (l *objectLog) follow(ctx context.Context, client dynamic.Interface, k kind) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		version, err := l.list(ctx, client, k)
		if err != nil || version == "" {
			return
		}
		events, err := client.Resource(k.resource()).Watch(ctx, metav1.ListOptions{ResourceVersion: version})
		if err != nil {
			return
		}
		defer events.Stop()
		for e := range events.ResultChan() {
			u, ok := e.Object.(*unstructured.Unstructured)
			if !ok || e.Type == watch.Error {
				return
			}
			l.observe(e.Type, *u)
		}
	}, 300*time.Millisecond)
}

// list brings a kind up to date. It returns no version if the kind is not served.
func (l *objectLog) list(ctx context.Context, client dynamic.Interface, k kind) (version string, err error) {
	list, err := client.Resource(k.resource()).List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		list, err = &unstructured.UnstructuredList{}, nil
	}
	if err != nil {
		return "", err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	version = list.GetResourceVersion()
	if version != "" && !l.advance(k.view(), version) {
		return version, nil
	}
	listed := map[types.UID]bool{}
	for _, u := range list.Items {
		if t := identify(u); t != nil {
			listed[t.identity()] = true
			l.put(t)
		}
	}
	for uid, t := range l.live {
		if t.view == k.view() && !listed[uid] {
			l.remove(t)
		}
	}
	return version, nil
}

func (l *objectLog) advance(kindName, version string) (news bool) {
	n, _ := strconv.ParseUint(version, 10, 64) // etcd's versions are numbers.
	news = n > l.reached[kindName]
	l.reached[kindName] = max(n, l.reached[kindName])
	return news
}

// observe takes an event from a watch, or one without a version from the broker.
func (l *objectLog) observe(event watch.EventType, u unstructured.Unstructured) {
	t := identify(u)
	l.mu.Lock()
	defer l.mu.Unlock()
	if t == nil || t.GetResourceVersion() != "" && !l.advance(t.view, t.GetResourceVersion()) {
		return
	}
	l.versions[keyedEvent{t.key, event}] = l.reached[t.view]
	if event == watch.Deleted {
		l.remove(t)
	} else {
		l.put(t)
	}
}

func (l *objectLog) put(t *observed) {
	l.checkUpdate(l.live[t.identity()], t)
	l.countHolds(t)
	l.checkRun(t)
	l.live[t.identity()] = t
	l.bucketIndex.add(t)
	if done, _, _ := unstructured.NestedBool(t.Object, "status", "provisioned"); done {
		l.provisioned[str(t.Object, "status", "externalID")] = true
	}
}

// bucketsAt returns the bucket of each object that has had a kind and name.
func (l *objectLog) bucketsAt(place string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.bucketIndex.bucketsAt(place)
}

func (l *objectLog) remove(t *observed) {
	delete(l.live, t.identity())
	l.checkDeletion(t)
}

func (l *objectLog) note(f finding) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.findings = append(l.findings, f)
}

func (l *objectLog) present() []*observed {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Values(l.live))
}

// history returns what has gone wrong in this round, whether or not it was mended.
func (l *objectLog) history() findings {
	l.mu.Lock()
	defer l.mu.Unlock()
	out := slices.Clone(l.findings)
	before := func(event watch.EventType, a, b string) bool {
		first, second := l.versions[keyedEvent{a, event}], l.versions[keyedEvent{b, event}]
		return first != 0 && first < second
	}
	for dependent, dependency := range l.after {
		if before(watch.Added, dependent, dependency) {
			out = append(out, finding{checkOrder, dependent, "It was made before " + dependency})
		}
		if before(watch.Deleted, dependency, dependent) {
			out = append(out, finding{checkOrder, dependency, "It was deleted before " + dependent})
		}
	}
	return out
}

func (l *objectLog) newRound() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.deletions)
	clear(l.after)
	clear(l.versions)
	l.interrupted = nil
}
