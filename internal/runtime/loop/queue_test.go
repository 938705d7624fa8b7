package loop

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/tenon-dev/tenon/internal/runtime/cache"
)

func testQueue(t *testing.T) queue {
	t.Helper()
	namespaceOf := func(key types.NamespacedName) string { return key.Namespace }
	q := newQueue(&cache.Manager{Clock: clock.RealClock{}}, schema.GroupKind{}, namespaceOf)
	t.Cleanup(q.ShutDown)
	return q
}

func drain(q queue) []string {
	var order []string
	for q.Len() > 0 {
		key, _ := q.Get()
		order = append(order, key.Namespace+key.Name)
		q.done(key)
	}
	return order
}

func TestQueueOrder(t *testing.T) {
	// A key is its namespace's letter and a number. One of a resync has a tilde,
	// and one that is advanced a caret.
	for name, tc := range map[string]struct{ added, want string }{
		"namespaces take turns":           {"a1 a2 a3 b1 c1 b2", "a1 b1 c1 a2 b2 a3"},
		"a key waits once":                {"a1 a2 a1", "a1 a2"},
		"changes go first":                {"~a1 ~a2 a3", "a3 a1 a2"},
		"a change leaves the resync":      {"~a1 ~a2 a2", "a2 a1"},
		"a resync does not hold it back":  {"~a1 a2 ~a2", "a2 a1"},
		"changes do not starve a resync":  {"~b1 a1 a2 a3 a4 a5", "a1 a2 a3 b1 a4 a5"},
		"a reader resumes first":          {"~a1 ~a2 ~a3 ^a3 ^a9", "a3 a1 a2"},
		"but not before a change":         {"a1 a2 ~a3 ^a2 ^a3", "a1 a2 a3"},
		"a resync is shared out likewise": {"~a1 ~a2 ~b1", "a1 b1 a2"},
	} {
		q := testQueue(t)
		for word := range strings.FieldsSeq(tc.added) {
			if word[0] == '^' {
				q.order.advance(types.NamespacedName{Namespace: word[1:2], Name: word[2:]})
				continue
			}
			word, resyncOnly := strings.CutPrefix(word, "~")
			q.add(types.NamespacedName{Namespace: word[:1], Name: word[1:]}, !resyncOnly)
		}
		if diff := cmp.Diff(strings.Fields(tc.want), drain(q)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

// However adds and passes interleave, each add is followed by a pass.
func TestQueueLosesNothing(t *testing.T) {
	for seed := range uint64(200) {
		r, q := rand.New(rand.NewPCG(seed, 0)), testQueue(t)
		owed, running := map[string]bool{}, []types.NamespacedName{}
		for range 200 {
			switch n := r.IntN(4); {
			case n == 0 && q.Len() > 0:
				key, _ := q.Get()
				delete(owed, key.Namespace+key.Name)
				running = append(running, key)
			case n == 1 && len(running) > 0:
				q.done(running[0])
				running = running[1:]
			default:
				key := types.NamespacedName{Namespace: string(rune('a' + r.IntN(3))), Name: strconv.Itoa(r.IntN(4))}
				q.add(key, r.IntN(2) == 0)
				owed[key.Namespace+key.Name] = true
			}
		}
		for _, key := range running {
			q.done(key)
		}
		got := map[string]bool{}
		for _, key := range drain(q) {
			got[key] = true
		}
		if diff := cmp.Diff(owed, got); diff != "" || q.order.places != nil || q.order.resyncOnly != nil {
			t.Fatalf("seed %d: the queue holds %v and %v; passes (-want +got):\n%s",
				seed, q.order.places, q.order.resyncOnly, diff)
		}
	}
}

func TestAResyncIsPacedWhileAKindIsListed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, loading := testQueue(t), true
		q.order.loading = func() bool { return loading }
		for i := range 4 {
			q.add(types.NamespacedName{Name: strconv.Itoa(i)}, false)
		}
		for _, step := range []struct {
			name string
			do   func()
			want time.Duration
		}{
			{"the first pass", func() {}, 0},
			{"the second", func() {}, loadingPace},
			{"a change", func() { q.add(types.NamespacedName{Name: "changed"}, true) }, 0},
			{"once the list has ended", func() { loading = false }, 0},
		} {
			step.do()
			start := time.Now()
			q.next()
			if got := time.Since(start); got != step.want {
				t.Errorf("%s waited for %s, want %s", step.name, got, step.want)
			}
		}
	})
}

func TestAResyncThatWritesRunsFewPassesAtOnce(t *testing.T) {
	q, now := testQueue(t), time.Now()
	q.order.now = func() time.Time { return now }
	const keys = 20 * resyncWorkers
	for i := range keys {
		q.add(types.NamespacedName{Name: strconv.Itoa(i)}, false)
	}
	first, _ := q.next()
	q.order.noteWrite(first)
	running := []types.NamespacedName{first}
	started := func() int {
		before := len(running)
		for delay, waiting := q.order.delay(); waiting && delay <= 0; delay, waiting = q.order.delay() {
			key, _ := q.next()
			running = append(running, key)
		}
		return len(running) - before
	}
	changes := func() {
		for i := range 2 * urgentRun {
			q.add(types.NamespacedName{Namespace: "changed", Name: strconv.Itoa(i)}, true)
		}
	}
	for _, step := range []struct {
		name string
		do   func()
		want int
	}{
		{"beside the first", func() {}, resyncWorkers - 1},
		{"after changes, which never wait", changes, 2 * urgentRun},
		{"after a change's pass", func() { q.done(running[len(running)-1]) }, 0},
		{"after a pass of the resync", func() { q.done(running[0]) }, 1},
		{"once the passes prove slow", func() { now = now.Add(resyncPatience) }, resyncWorkers},
		{"after a user's change", func() { now = now.Add(resyncPatience); q.order.precedence.Begin(now) }, 0},
		{"a while later", func() { now = now.Add(resyncPatience) }, resyncWorkers},
		{"once it no longer writes", func() { now = now.Add(writingResync) }, keys - 3*resyncWorkers - 1},
	} {
		step.do()
		if got := started(); got != step.want {
			t.Errorf("%s: %d passes started, want %d", step.name, got, step.want)
		}
	}
}

func TestAResyncThatFindsTheQueueEmptyWaitsToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, start := testQueue(t), time.Now()
		began := make(chan time.Duration)
		go func() {
			q.next()
			began <- time.Since(start)
		}()
		synctest.Wait()
		q.order.precedence.Begin(start)
		q.add(types.NamespacedName{Name: "a"}, false)
		if got, want := <-began, q.order.precedence.Remaining(start); got != want {
			t.Errorf("the pass began after %s, want %s", got, want)
		}
	})
}
