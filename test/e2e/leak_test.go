package e2e

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
)

var leakXRDs = flag.Int("xrds", 6, "how many XRDs TestLeaks creates and deletes")

const (
	// leakBatch is how many XRDs exist at a time.
	leakBatch = 20
	// leakWarmUp is how many XRDs it takes to have one of each sort.
	leakWarmUp = 3
)

// TestLeaks checks that the engine keeps nothing of an XRD that is gone. The
// watches must be those from before the first XRD. The rest is held to its level
// after a warm-up, since libraries set themselves up at their first use.
func TestLeaks(t *testing.T) {
	t.Parallel()
	c := newClusterWithoutEngine(t)
	read := startLeakProbe(t, c)
	report := func(when string, r leakReading) {
		t.Logf("%-18s %5d goroutines, %3d watches, %5d series, %.1f MiB",
			when, r.Goroutines, len(r.Watches), len(r.Series), float64(r.Heap)/(1<<20))
	}
	fresh := awaitSteadyReading(t, read, nil)
	report("at the start:", fresh)
	leakCycle(t, c, read, leakWarmUp)
	warm := awaitSteadyReading(t, read, func(r leakReading) error { return leftovers(fresh, r) })
	report("after the warm-up:", warm)

	var peak uint64
	for left := *leakXRDs; left > 0; left -= leakBatch {
		n := min(left, leakBatch)
		busy := leakCycle(t, c, read, n)
		report(fmt.Sprintf("with %d XRDs:", n), busy)
		peak = max(peak, busy.Heap)
		if busy.Heap <= warm.Heap || busy.Goroutines < warm.Goroutines+n || len(busy.Watches) < len(warm.Watches)+2*n ||
			!slices.ContainsFunc(busy.Series, leakNamesKind) {
			t.Fatal("the readings do not show the XRDs, so they could not show a leak")
		}
	}

	last := awaitSteadyReading(t, read, func(r leakReading) error {
		if r.Goroutines > warm.Goroutines {
			return errors.Errorf("there are %d goroutines, want %d:\n%s\nbefore:\n%s",
				r.Goroutines, warm.Goroutines, r.Stacks, warm.Stacks)
		}
		// Half of what one batch took leaves room for bounded caches, such as that of recent Events.
		if r.Heap > (warm.Heap+peak)/2 {
			return errors.Errorf("the heap went from %d bytes to %d, and back only to %d", warm.Heap, peak, r.Heap)
		}
		return leftovers(fresh, r)
	})
	report(fmt.Sprintf("after %d XRDs:", *leakXRDs), last)
	// A rare outcome, such as a conflict, can add a few series at any time.
	if len(last.Series) > len(warm.Series)*5/4 {
		t.Errorf("there were %d series, and now are %d:\n%s",
			len(warm.Series), len(last.Series), strings.Join(last.Series, "\n"))
	}
}

// leftovers looks for watches and series that the XRDs have left.
func leftovers(fresh, now leakReading) error {
	if diff := cmp.Diff(fresh.Watches, now.Watches); diff != "" {
		return errors.Errorf("watches (-at the start +now):\n%s", diff)
	}
	if at := slices.IndexFunc(now.Series, leakNamesKind); at >= 0 {
		return errors.Errorf("a series is left: %s", now.Series[at])
	}
	return nil
}

func leakNamesKind(series string) bool { return strings.Contains(series, ".example.org") }

// awaitSteadyReading returns a reading that passes the check, which may be nil, once the
// counts have stopped changing.
func awaitSteadyReading(t *testing.T, read func() leakReading, check func(leakReading) error) leakReading {
	t.Helper()
	var last leakReading
	var since time.Time
	eventually(t, func() error {
		before := last
		if last = read(); last.Goroutines != before.Goroutines || !slices.Equal(last.Watches, before.Watches) {
			since = time.Now()
		}
		if time.Since(since) < 2*quietPeriod {
			return errors.Errorf("the engine is not at rest:\n%s", last.Stacks)
		}
		if check == nil {
			return nil
		}
		return check(last)
	})
	return last
}

// leakCycle creates n XRDs, each with a Composition and a claim, and deletes them
// again. It returns a reading from when all were in use.
func leakCycle(t *testing.T, c *cluster, read func() leakReading, n int) leakReading {
	t.Helper()
	var fixtures []*fixture
	var definitions, claims []ref
	for i := range n {
		f := c.fixture(t)
		fixtures, definitions = append(fixtures, f), append(definitions, f.leakDefine(i)...)
	}
	for i, f := range fixtures {
		if i%leakWarmUp == 0 {
			f.compositeClass("a", "a", "")
			f.claimClass("a", asDefault, "a", "")
		}
		claims = append(claims, f.claim("a", "size: s, "+wantsSecret))
	}
	for _, claim := range claims {
		c.await(t, claim, ready)
	}
	busy := read()

	for _, claim := range claims {
		c.delete(t, claim)
	}
	for _, f := range fixtures {
		f.awaitCount(f.own("Widget", ""), 0)
		f.awaitCount(f.own("XWidget", ""), 0)
	}
	for _, r := range definitions {
		// The policy that guards an XRD learns of the last instance's end a moment later.
		eventually(t, func() error { return c.tryDelete(t, r, "Background") })
	}
	c.awaitGone(t, definitions...)
	return busy
}

// leakDefine applies an XRD and a Composition of the sort that i chooses.
func (f *fixture) leakDefine(i int) []ref {
	f.t.Helper()
	switch i % leakWarmUp {
	case 0:
		return []ref{f.put(classXRD), f.compose("-a", "", inPipeline(configMap("map", "", sizePatch)+twoValues))}
	case 1:
		return []ref{f.define(), f.compose("", "", graphPipeline(graphStep(
			`resources: [{id: settings, template: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS}, data: {size: "${composite.spec.size}"}}}]`)))}
	}
	return []ref{f.define(), f.compose("", "", "mode: Pipeline\npipeline:"+templateStep(`
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: NS
  annotations:
    {{ setResourceNameAnnotation "map" }}
    gotemplating.fn.crossplane.io/ready: "True"
data: {size: {{ quote .observed.composite.resource.spec.size }}}`))}
}
