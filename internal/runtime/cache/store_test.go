package cache

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/cluster"
)

func newStore() *Store {
	return &Store{objects: map[types.NamespacedName]*cluster.Object{}, links: map[string][]*cluster.Object{}}
}

func at(name string, version int) *cluster.Object {
	v := strconv.Itoa(version)
	o := parsed(`{"metadata": {"name": "` + name + `", "resourceVersion": "` + v + `"}}`)
	o.Link = "link" + strconv.Itoa(version%2)
	return o
}

func parsed(text string) *cluster.Object {
	outline, _ := cluster.OutlineOf([]byte(text))
	o, _ := outline.Object(cluster.Query{})
	return o
}

func versions(objects []*cluster.Object) map[string]string {
	out := map[string]string{}
	for _, o := range objects {
		out[o.Key.Name] = o.ResourceVersion
	}
	return out
}

func TestStoreOrdersResponsesAndEvents(t *testing.T) {
	key := types.NamespacedName{Name: "a"}
	for name, tc := range map[string]struct {
		steps   func(s *Store)
		want    map[string]string
		changes int
	}{
		"an echo is no change": {func(s *Store) {
			s.remember(at("a", 11))
			s.observe(at("a", 11))
		}, map[string]string{"a": "11"}, 1},
		"a late event is ignored": {func(s *Store) {
			s.remember(at("a", 100))
			s.observe(at("a", 99))
		}, map[string]string{"a": "100"}, 1},
		"a late response stays dead": {func(s *Store) {
			s.observeDeletion(key, "12")
			s.remember(at("a", 11))
		}, map[string]string{}, 0},
		"a late deletion spares a new": {func(s *Store) {
			s.remember(at("a", 13))
			s.observeDeletion(key, "12")
		}, map[string]string{"a": "13"}, 1},
		"a list keeps later writes": {func(s *Store) {
			s.observe(at("gone", 11))
			s.remember(at("a", 20))
			s.observeList([]*cluster.Object{at("b", 12)}, "15")
		}, map[string]string{"a": "20", "b": "12"}, 4},
		"a list brings a new reading": {func(s *Store) {
			s.observe(at("a", 11))
			reread := parsed(`{"metadata": {"name": "a", "resourceVersion": "11"}, "dropped": "by the old schema"}`)
			s.observeList([]*cluster.Object{reread}, "11")
		}, map[string]string{"a": "11"}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			s, changes := newStore(), 0
			s.handlers = []*Handler{{Changed: func(_, _ *cluster.Object) { changes++ }}}
			s.observeList(nil, "10")
			tc.steps(s)
			if diff := cmp.Diff(tc.want, versions(s.List())); diff != "" || changes != tc.changes {
				t.Errorf("%d changes, want %d; objects (-want +got):\n%s", changes, tc.changes, diff)
			}
		})
	}
}

// However responses and events interleave, the store ends as the server is.
func TestStoreConverges(t *testing.T) {
	for seed := range uint64(300) {
		r, s := rand.New(rand.NewPCG(seed, 0)), newStore()
		s.observeList(nil, "1")
		server := map[string]string{}
		var events, responses []func()
		for version := 2; version < 30 || len(events)+len(responses) > 0; version++ {
			o := at(strconv.Itoa(r.IntN(3)), version)
			switch {
			case version >= 30:
			case r.IntN(3) == 0 && server[o.Key.Name] != "":
				delete(server, o.Key.Name)
				events = append(events, func() { s.observeDeletion(o.Key, o.ResourceVersion) })
			default:
				server[o.Key.Name] = o.ResourceVersion
				events = append(events, func() { s.observe(o) })
				responses = append(responses, func() { s.remember(o) })
			}
			if len(events) > 0 && r.IntN(2) == 0 {
				events[0]()
				events = events[1:]
			}
			if len(responses) > 0 && r.IntN(2) == 0 {
				r.Shuffle(len(responses), func(i, j int) { responses[i], responses[j] = responses[j], responses[i] })
				responses[0]()
				responses = responses[1:]
			}
		}
		if diff := cmp.Diff(server, versions(s.List())) +
			cmp.Diff(server, versions(append(s.Linked("link0"), s.Linked("link1")...))); diff != "" {
			t.Fatalf("seed %d (-server +store):\n%s", seed, diff)
		}
	}
}
