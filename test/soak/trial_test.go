package soak

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/pkg/errors"
	"k8s.io/client-go/dynamic"

	"github.com/tenon-dev/tenon/test/rig"
)

// A trial is a cluster, and the model that it must come to agree with.
type trial struct {
	*planner
	server    *rig.Server
	client    dynamic.Interface
	fleet     *fleet
	broker    *broker
	objectLog *objectLog

	// journal has a line for each operation and fault, to read beside the logs.
	journal *os.File
	// done and spent count operations by kind, and the time that they took.
	done  map[string]int
	spent map[string]time.Duration
}

// newTrial returns once a first model is in the cluster. If the test fails, its
// files are kept.
func newTrial(t testing.TB, shards, replicas int) *trial {
	t.Helper()
	tenon, controller := program(t, "tenon"), program(t, "tenon-controller")
	dir, err := os.MkdirTemp("", "tenon-soak-")
	must(t, err)
	// A timeout runs no cleanup.
	t.Logf("The seed is %d. The journal, the logs and the cluster's data are in %s", *seed, dir)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("The journal ends:\n%s", rig.Tail(filepath.Join(dir, "journal")))
			t.Logf("The flags were -seed %d -operations %d -faults %d -shards %d. The files are kept in %s",
				*seed, *operations, *faults, shards, dir)
		} else {
			must(t, os.RemoveAll(dir))
		}
	})
	tr := &trial{objectLog: newObjectLog(), done: map[string]int{}, spent: map[string]time.Duration{}}
	tr.journal, err = os.Create(filepath.Join(dir, "journal"))
	must(t, err)
	t.Cleanup(func() { must(t, tr.journal.Close()) })
	tr.server, err = rig.StartServer(t.Context(), tenon, filepath.Join(dir, "server"))
	must(t, err)
	t.Cleanup(func() { must(t, tr.server.Close()) })
	tr.client, err = dynamic.NewForConfig(tr.server.Config())
	must(t, err)
	tr.broker = newBroker(tr.objectLog)
	t.Cleanup(tr.broker.Close)
	tr.fleet = newFleet(t, tr, controller, dir)
	_, err = tr.fleet.start(shards, replicas)
	must(t, err)

	var first []step
	tr.planner, first = newPlanner(*seed)
	tr.follow(t, tr.kinds())
	tr.objectLog.expect(tr.wants())
	tr.take(t, append(fixtures(tr.broker.URL), first...)...)
	tr.settle(t)
	return tr
}

func (tr *trial) follow(t testing.TB, kinds []kind) {
	var following sync.WaitGroup
	t.Cleanup(following.Wait)
	for _, k := range kinds {
		following.Go(func() { tr.objectLog.follow(t.Context(), tr.client, k) })
	}
}

func (tr *trial) note(format string, args ...any) {
	// It is only an aid.
	_, _ = fmt.Fprintf(tr.journal, "%s %s\n", time.Now().Format("15:04:05.000"), fmt.Sprintf(format, args...))
}

func (tr *trial) take(t testing.TB, steps ...step) {
	t.Helper()
	for _, s := range steps {
		if err := tr.complete(t, s); err != nil {
			t.Fatalf("in operation %d, cannot %s: %v\nThe cluster differs from the model by %v",
				tr.planned, s, err, audit(tr.wants(), tr.objectLog.present()))
		}
		tr.note("  %s %s", s, when(s.Body != nil && s.Kind != xrds && s.Kind != compositions, fmt.Sprint(s.Body["spec"])))
	}
}

func (tr *trial) complete(t testing.TB, s step) error {
	ctx := t.Context()
	switch s.Verb {
	case verbAwaitClaims:
		return tr.awaitClaims(ctx, s.Wants)
	case verbConsent:
		return tr.consent(ctx, s)
	case verbRestore:
		return tr.restore(t, s)
	case verbReportDown, verbAwaitUnready, verbReportUp:
		return tr.await(ctx, func() error { return tr.tryAsProvider(ctx, s) })
	default:
		return tr.send(ctx, s)
	}
}

func (tr *trial) send(ctx context.Context, s step) error {
	return eventually(ctx, func() error { return s.try(ctx, tr.client) })
}

// await is like eventually, but gives up once harm is done: what it waits for may then never come.
func (tr *trial) await(ctx context.Context, try func() error) error {
	return eventually(ctx, func() error {
		if harm := tr.objectLog.history(); len(harm) > 0 {
			return errors.Wrap(errHarm, harm.Error())
		}
		return try()
	})
}

// awaitClaims waits for a part of the model, and ignores all other objects.
func (tr *trial) awaitClaims(ctx context.Context, w wants) error {
	return tr.await(ctx, func() error { return auditWanted(w, tr.objectLog.present()).orNil() })
}

// perform waits for an operation's effect only if its steps do.
func (tr *trial) perform(t testing.TB, o operation) {
	t.Helper()
	began := time.Now()
	tr.note("%s (operation %d)", o.Kind, tr.planned)
	tr.objectLog.expect(tr.wants())
	tr.take(t, o.Steps...)
	time.Sleep(*pace - time.Since(began))
	tr.count(o.Kind, began)
}

func (tr *trial) count(kind string, began time.Time) {
	tr.done[kind]++
	tr.spent[kind] += time.Since(began)
}

// audit compares the model with what the API server and the broker hold now.
func (tr *trial) audit(ctx context.Context) (findings, error) {
	if err := tr.refresh(ctx, tr.kinds()...); err != nil {
		return nil, err
	}
	return audit(tr.wants(), tr.objectLog.present()), nil
}

// refresh brings the object log up to date, since its watches may be behind.
func (tr *trial) refresh(ctx context.Context, kinds ...kind) error {
	for _, k := range kinds {
		if _, err := tr.objectLog.list(ctx, tr.client, k); err != nil {
			return errors.Wrapf(err, "cannot list %s", k.Plural)
		}
	}
	return nil
}

// settle ends a round: the cluster must come to agree with the model, and must
// have done no harm on the way.
func (tr *trial) settle(t testing.TB) {
	t.Helper()
	began, w := time.Now(), tr.wants()
	var last findings
	err := tr.await(t.Context(), func() (err error) {
		// The watches tell when a real audit is worth its cost.
		found := audit(w, tr.objectLog.present())
		if len(found) == 0 {
			if found, err = tr.audit(t.Context()); err != nil {
				return err
			}
		}
		if len(found) > 0 {
			last = found
		}
		return found.orNil()
	})
	tr.note("audit of round %d, after %s; the last to settle: %v", tr.round, time.Since(began), last[:min(len(last), 3)])
	if harm := tr.harm(); len(harm) > 0 {
		t.Errorf("Harm was done in round %d: %v", tr.round, harm)
	}
	if err != nil && !errors.Is(err, errHarm) {
		t.Errorf("Round %d has not settled after %s: %v", tr.round, *patience, err)
	}
	if t.Failed() {
		t.FailNow()
	}
	tr.round++
	tr.objectLog.newRound()
	tr.objectLog.expect(tr.wants())
	tr.count("audit", began)
}

// harm returns what has gone wrong in this round, whether or not it was mended.
func (tr *trial) harm() findings {
	// The Leases come last, so that they are known for all the time of these.
	interrupted := tr.objectLog.interruptedRuns()
	h := tr.fleet.leaseHistory()
	return slices.Concat(tr.objectLog.history(), h.findings, needlessInterruptions(interrupted, h.takeovers))
}

// quietPeriod is long enough to take it that the engine has finished a change.
const quietPeriod = 3 * time.Second

// rest requires that the requests stop for a while, and that all is still well
// once they have. Whatever recurs within that while fails it. A retry that a
// fault has left in its backoff only starts the while again.
func (tr *trial) rest(t testing.TB, while time.Duration) {
	t.Helper()
	must(t, eventually(t.Context(), func() error { return tr.fleet.recentActivity(t.Context(), while).orNil() }))
	found, err := tr.audit(t.Context())
	must(t, err)
	must(t, slices.Concat(found, tr.harm()).orNil())
}
