package controller

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/shard"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/replica"
	"github.com/tenon-dev/tenon/internal/runtime/telemetry"
)

// cacheWait bounds a scrape's wait for a cache that has not synced.
const cacheWait = time.Second

// metricsOptions serves the engine's own registry, which the manager does not know.
func metricsOptions(o Options) metricsserver.Options {
	if o.MetricsAddress == "" {
		return metricsserver.Options{BindAddress: "0"}
	}
	return metricsserver.Options{BindAddress: o.MetricsAddress,
		FilterProvider: func(*rest.Config, *http.Client) (metricsserver.Filter, error) {
			return func(logr.Logger, http.Handler) (http.Handler, error) {
				return o.recorder.Handler(ctrlmetrics.Registry), nil
			}, nil
		}}
}

// setupMetrics has the loops recorded, and adds the gauges that a scrape reads
// from the caches. It must come before the first loop.
func setupMetrics(ctx context.Context, mgr manager.Manager, watches *cache.Manager, o Options) {
	leading := func() bool { return replica.Leading(mgr.Elected()) }
	watches.Telemetry = o.recorder
	o.recorder.ReportLoops(leading)
	o.recorder.OnScrape(reportReplica(o.Replica.Share, leading))
	o.recorder.OnScrape(reportWatches(watches))
	o.recorder.OnScrape(reportRollouts(ctx, mgr.GetCache(), func() bool { return o.Replica.First() && leading() }))
}

func reportReplica(share shard.Share, leading func() bool) func(telemetry.Scrape) {
	leader := telemetry.NewGauge("tenon_leader", "1 on the replica that leads its shard, and 0 on a standby.", "shard")
	shards := telemetry.NewGauge("tenon_shards", "The number of shards that this replica was started with.")
	return func(s telemetry.Scrape) {
		s.Set(leader, flag(leading()), strconv.Itoa(share.Index))
		s.Set(shards, float64(max(share.Count, 1)))
	}
}

func reportWatches(watches *cache.Manager) func(telemetry.Scrape) {
	all := telemetry.NewGauge("tenon_watches", "Watches of kinds that are known only at run time.")
	failing := telemetry.NewGauge("tenon_failing_watches", "Watches that do not work.", telemetry.LabelKind, "reason")
	return func(s telemetry.Scrape) {
		faults := map[[2]string]int{}
		for _, store := range watches.Stores() {
			if err := store.Err(); err != nil && !errors.Is(err, cluster.ErrLoading) {
				faults[[2]string{store.Query().GVK.GroupKind().String(), watchFault(err)}]++
			}
		}
		s.Set(all, float64(watches.Watches()))
		for labels, n := range faults {
			s.Set(failing, float64(n), labels[:]...)
		}
	}
}

func watchFault(err error) string {
	switch {
	case errors.As(err, new(*cluster.NotServedError)):
		return "unserved"
	case apierrors.IsForbidden(err):
		return "forbidden"
	}
	return "error"
}

func reportRollouts(ctx context.Context, cache client.Reader, rolling func() bool) func(telemetry.Scrape) {
	phase := telemetry.NewGauge("tenon_rollout_phase", "1 for the phase of a Composition's latest rollout.",
		"composition", "phase")
	progress := telemetry.NewGauge("tenon_rollout_composites",
		"Composites that follow, have, and are ready on a rollout's revision.", "composition", "stage")
	return func(s telemetry.Scrape) {
		ctx, cancel := context.WithTimeout(ctx, cacheWait)
		defer cancel()
		var list v1.CompositionList
		if !rolling() || cache.List(ctx, &list, client.UnsafeDisableDeepCopy) != nil {
			return
		}
		for i := range list.Items {
			if name, status := list.Items[i].Name, list.Items[i].Status.Rollout; status != nil {
				s.Set(phase, 1, name, string(status.Phase))
				s.Set(progress, float64(status.Composites), name, "following")
				s.Set(progress, float64(status.Updated), name, "updated")
				s.Set(progress, float64(status.Ready), name, "ready")
			}
		}
	}
}

func flag(on bool) float64 {
	if on {
		return 1
	}
	return 0
}
