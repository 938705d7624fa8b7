package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/tenon-dev/tenon/internal/admin/takeover"
	"github.com/tenon-dev/tenon/internal/controller"
)

// lease applies an engine's leader lease, renewed as by a clock that is off by skew.
func (f *fixture) lease(name, holder string, skew time.Duration) ref {
	f.t.Helper()
	return f.put(fmt.Sprintf(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: %s, namespace: NS},
spec: {holderIdentity: %q, leaseDurationSeconds: 60, renewTime: %q}}`, name, holder, time.Now().Add(skew).UTC().Format(metav1.RFC3339Micro)))
}

// renewing renews Crossplane's lease until run returns.
func (f *fixture) renewing(skew time.Duration, run func() error) error {
	f.t.Helper()
	f.lease(takeover.CrossplaneLease, "pod-1", skew)
	done := make(chan error, 1)
	go func() { done <- run() }()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		select {
		case err := <-done:
			return err
		case <-time.After(time.Second):
			f.lease(takeover.CrossplaneLease, "pod-1", skew)
		}
	}
	return nil
}

func expectLeaseRefusal(t *testing.T, err error) {
	t.Helper()
	expectRefusal(t, err, `Crossplane is running: "pod-1" holds the Lease`)
}

func TestTakeoverWaitsForTheLease(t *testing.T) {
	f := crossplaneCluster(t)
	requests := f.record()
	for _, skew := range []time.Duration{0, time.Hour, -time.Hour} {
		expectLeaseRefusal(t, f.renewing(skew, f.startEngine))
	}
	if got := requests(); len(got) > 0 {
		t.Errorf("an engine that refused to start made requests: %v", got)
	}

	// Expired; then expired by the server's record, its holder's clock having
	// been ahead; then released.
	f.lease(takeover.CrossplaneLease, "pod-1", -time.Hour)
	f.restartEngine(t)
	f.stopEngine()
	lease := f.expect(t, f.lease(takeover.CrossplaneLease, "pod-1", time.Hour))
	entries := lease.GetManagedFields()
	entries[0].Manager, entries[0].Time = "crossplane", &metav1.Time{Time: time.Now().Add(-time.Hour)}
	f.patch(t, refTo(lease), "metadata: {managedFields: "+toJSON(t, entries)+"}")
	f.restartEngine(t)
	f.stopEngine()
	f.lease(takeover.CrossplaneLease, "", 0)

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	started, done := make(chan struct{}), make(chan error, 1)
	go func() {
		done <- controller.Run(ctx, f.config, controller.Options{Logger: logr.Discard(), Started: func() { close(started) }})
	}()
	select {
	case err := <-done:
		t.Fatalf("a released lease stopped the engine: %v", err)
	case <-started:
	}
	expectLeaseRefusal(t, f.renewing(0, func() error { return <-done }))

	// Once Tenon has led, a tenant's Lease no longer counts.
	own := f.fixture(t)
	guard := func(crossplane string) error {
		_, err := takeover.NewGuard(t.Context(), f.config, takeover.Namespaces{Crossplane: crossplane, Tenon: own.ns},
			logr.Discard())
		return err
	}
	f.lease(takeover.CrossplaneLease, "pod-1", 0)
	expectLeaseRefusal(t, guard("crossplane-system"))
	own.lease(takeover.TenonLease, "", 0)
	must(t, guard("crossplane-system"))
	expectLeaseRefusal(t, guard(f.ns))
}

func TestTakeoverLogsThatItCannotSeeLeases(t *testing.T) {
	t.Parallel()
	cfg := rest.CopyConfig(shared.cluster(t).config)
	cfg.Impersonate.UserName = "nobody"
	var logged strings.Builder
	_, err := takeover.NewGuard(t.Context(), cfg, takeover.Namespaces{},
		funcr.New(func(_, line string) { logged.WriteString(line) }, funcr.Options{}))
	if err != nil || !strings.Contains(logged.String(), "Cannot tell whether Crossplane is running") {
		t.Errorf("error = %v, log = %q", err, &logged)
	}
}
