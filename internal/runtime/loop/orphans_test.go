package loop

import (
	"fmt"
	"testing"
	"time"

	"github.com/tenon-dev/tenon/internal/core/cluster"
)

func TestWhichRemovalsAreCleanedUp(t *testing.T) {
	outline, err := cluster.OutlineOf(fmt.Appendf(nil,
		`{"kind": "Widget", "metadata": {"name": "a", "finalizers": ["f"], "creationTimestamp": %q}}`,
		time.Now().UTC().Format(time.RFC3339)))
	if err != nil {
		t.Fatal(err)
	}
	last, err := outline.Object(cluster.Query{})
	if err != nil {
		t.Fatal(err)
	}
	unwatched, deleting := *last, *last
	unwatched.Unwatched, deleting.Deleting = true, true
	type change struct{ before, after *cluster.Object }
	for name, tc := range map[string]struct {
		changes         []change
		leader, standby bool
	}{
		"removed with its finalizer": {[]change{{last, nil}}, true, true},
		"deleted as usual":           {[]change{{&deleting, nil}}, false, false},
		"missing from a later list":  {[]change{{&unwatched, nil}}, true, false},
		"followed by a namesake":     {[]change{{last, nil}, {nil, last}}, true, false},
	} {
		for l, want := range map[*Loop]bool{{}: tc.leader, {elected: make(chan struct{})}: tc.standby} {
			for _, c := range tc.changes {
				l.noteRemoval(c.before, c.after)
			}
			if got := len(l.removed.trim(last.Key, time.Now())) > 0; got != want {
				t.Errorf("%s, leading %t: kept is %t", name, l.leading(), got)
			}
			if rest := l.removed.trim(last.Key, time.Now().Add(2*cleanupDeadline)); len(rest) > 0 {
				t.Errorf("%s, leading %t: it is kept past the deadline", name, l.leading())
			}
		}
	}
}
