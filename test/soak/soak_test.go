package soak

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/test/rig"
)

// The faults that are not the proxy's.
const (
	killServer     rig.FaultType = "kill the API server"
	killController rig.FaultType = "kill the controller"
	stopController rig.FaultType = "stop the controller"
	killManager    rig.FaultType = "kill the role manager"
)

var signals = []rig.FaultType{killServer, killController, stopController, killManager}

// A faultKind is a kind of fault, and the most that one of its kind may do.
type faultKind struct {
	weight int
	rig.Fault
}

var faultKinds = []faultKind{
	{1, rig.Fault{Type: killServer}},
	{3, rig.Fault{Type: killController}},
	{1, rig.Fault{Type: stopController}},
	{1, rig.Fault{Type: killManager}},
	{2, rig.Fault{Type: rig.Drop, Count: 20}},
	{2, rig.Fault{Type: rig.Fail, Count: 20}},
	{1, rig.Fault{Type: rig.Delay, Count: 20, Duration: time.Second}},
	{1, rig.Fault{Type: rig.DelayReply, Count: 20, Duration: time.Second}},
	{3, rig.Fault{Type: rig.LoseReply, Count: 30}},
	{2, rig.Fault{Type: rig.CutWatches, Count: 30}},
	{2, rig.Fault{Type: rig.LagWatches, Count: 30, Duration: 3 * time.Second}},
	{1, rig.Fault{Type: rig.Partition, Duration: 3 * time.Second}},
}

var failures = []int{
	http.StatusInternalServerError, http.StatusServiceUnavailable, http.StatusGatewayTimeout, http.StatusTooManyRequests,
}

type fault struct {
	rig.Fault
	shard int
}

// planFaults returns the faults that follow each operation. They have their own
// random numbers, so their number does not change the operations.
func planFaults(seed uint64, count, operations, shards int) map[int][]fault {
	r := rand.New(rand.NewPCG(seed, 1))
	var upcoming []faultKind
	for len(upcoming) < count {
		upcoming = append(upcoming, shuffled(r, faultKinds, func(h faultKind) int { return h.weight })...)
	}
	plan := map[int][]fault{}
	for _, h := range upcoming[:count] {
		f := fault{h.Fault, r.IntN(shards)}
		share := 0.2 + 0.8*r.Float64()
		f.Count, f.Duration, f.Status = int(share*float64(f.Count)), time.Duration(share*float64(f.Duration)),
			pick(r, failures)
		at := r.IntN(operations)
		plan[at] = append(plan[at], f)
	}
	return plan
}

func (tr *trial) inject(t testing.TB, f fault) {
	t.Helper()
	began, leader := time.Now(), tr.fleet.leader(f.shard)
	tr.note("FAULT %+v, with %s leading", f, leader)
	switch f.Type {
	case killServer:
		must(t, tr.server.Restart(t.Context()))
	case killController:
		leader.awaitProcess(t).Kill()
	case stopController:
		must(t, leader.awaitProcess(t).Stop())
	case killManager:
		tr.fleet.manager.awaitProcess(t).Kill()
	case rig.LagWatches:
		// A standby that is behind may be the next to lead.
		for _, m := range tr.fleet.all() {
			m.Inject(f.Fault)
		}
	default:
		leader.Inject(f.Fault)
	}
	tr.count(string(f.Type), began)
}

// awaitProcess returns the replica's process, once the last one has been replaced.
func (m *member) awaitProcess(t testing.TB) (p *rig.Process) {
	t.Helper()
	must(t, eventually(t.Context(), func() error {
		if p = m.Process(); p.Exited() {
			return errors.Errorf("%s has not been started again", m)
		}
		return nil
	}))
	return p
}

// requireHits requires that each kind of fault that the proxies were given has
// hits. One can miss, as when its replica ceases to lead, and is then repeated.
func (tr *trial) requireHits(t *testing.T) {
	t.Helper()
	for _, h := range faultKinds {
		if tr.done[string(h.Type)] == 0 || slices.Contains(signals, h.Type) {
			continue
		}
		must(t, eventually(t.Context(), func() error {
			if tr.fleet.hits(h.Type) > 0 {
				return nil
			}
			tr.inject(t, fault{Fault: rig.Fault{Type: h.Type, Count: 1, Duration: h.Duration, Status: failures[0]}})
			tr.perform(t, tr.next())
			return errors.Errorf("the fault %q hits nothing", h.Type)
		}))
	}
}

func TestSoak(t *testing.T) {
	t.Parallel()
	if *operations < 1 || *faults < 0 || *shards < 1 || *replicas < 1 {
		t.Fatal("-operations, -shards and -replicas must be at least 1, and -faults at least 0")
	}
	began := time.Now()
	tr := newTrial(t, *shards, *replicas)
	defer tr.fleet.supervise(t.Context())()
	tr.addExtensions(t)
	tr.settle(t)
	tr.enabled = allOperationKinds
	defer func() {
		t.Logf("Seed %d, shards %d, after %s:\n%s", *seed, *shards, time.Since(began).Round(time.Second), tr.summary())
	}()

	plan := planFaults(*seed, *faults, *operations, *shards)
	for i := range *operations {
		tr.perform(t, tr.next())
		for _, f := range plan[i] {
			tr.inject(t, f)
		}
		if done := i + 1; done%roundLength == 0 && done < *operations {
			tr.finishRound(t)
			t.Logf("%d operations are audited after %s, with %d objects", done, time.Since(began).Round(time.Second),
				len(tr.objectLog.present()))
		}
	}
	tr.requireHits(t)
	tr.finishRound(t)
	for _, m := range tr.fleet.all() {
		m.awaitProcess(t)
	}
	tr.rest(t, *quiet)
}

func (tr *trial) finishRound(t *testing.T) {
	t.Helper()
	tr.perform(t, operation{Kind: "end of the round", Steps: tr.endRound()})
	tr.settle(t)
}

func (tr *trial) summary() string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	row := func(cells ...any) { _, _ = fmt.Fprintf(table, "%v\t%v\t%v\t%v\n", cells...) } // A Builder cannot fail.
	counted := func(kind string, hits any) int {
		row("  "+kind, tr.done[kind], tr.spent[kind].Round(100*time.Millisecond), hits)
		return tr.done[kind]
	}

	row("", "count", "time", "requests hit")
	total := 0
	for _, c := range allOperationKinds {
		total += counted(c.kind, "")
	}
	row("Operations", total, "", "")
	total = 0
	for _, h := range faultKinds {
		hits := tr.fleet.hits(h.Type)
		total += counted(string(h.Type), when(hits > 0, fmt.Sprint(hits)))
	}
	row("Faults", total, "", "")
	figures := tr.objectLog.currentFigures()
	for _, name := range slices.Sorted(maps.Keys(figures)) {
		row(name, figures[name], "", "")
	}
	row("Audits", tr.done["audit"], tr.spent["audit"].Round(100*time.Millisecond), "")
	row("Restarts of replicas", tr.fleet.restarts.Load(), "", "")
	row("Requests of replicas", len(tr.fleet.requests(time.Time{})), "", "")
	row("Objects at the end", len(tr.objectLog.present()), "", "")
	_ = table.Flush()
	return out.String()
}
