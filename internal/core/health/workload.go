package health

import (
	"cmp"
	"fmt"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// A Rollout is how far a workload's controller has come with its latest spec, by the
// rules of kubectl rollout status. Each field is empty if it has nothing to report.
// The texts leave out the counts so far, each change of which would cost a write.
type Rollout struct {
	// Unreported says that no controller has written the status.
	Unreported bool
	// Failure says why the controller has given up.
	Failure string
	// Updating says why the latest spec has yet to replace the one before it.
	Updating string
	// Unavailable says which count of pods falls short.
	Unavailable string
}

// Waiting says why the rollout is not done, or returns "".
func (r Rollout) Waiting() string {
	return cmp.Or(r.Failure, r.Updating, r.Unavailable, when(r.Unreported, "waiting for its controller to see it"))
}

// RolloutOf judges a Deployment, StatefulSet or DaemonSet.
func RolloutOf(obj map[string]any) (r Rollout, isWorkload bool) {
	if object.String(obj, "apiVersion") != "apps/v1" {
		return r, false
	}
	switch object.String(obj, "kind") {
	case "Deployment":
		r = deployment(obj)
	case "StatefulSet":
		r = statefulSet(obj)
	case "DaemonSet":
		r = daemonSet(obj)
	default:
		return r, false
	}
	// A status that a person wrote for a test may leave the generation out.
	if observed := object.Int(obj, "status", "observedGeneration"); observed != 0 && observed < generation(obj) {
		return Rollout{Updating: outdated}, true
	}
	r.Unreported = isZero(object.Value(obj, "status"))
	return r, true
}

func deployment(obj map[string]any) (r Rollout) {
	wanted, updated := replicas(obj), object.Int(obj, "status", "updatedReplicas")
	if c := object.ConditionOf(obj, "Progressing"); c.Reason == "ProgressDeadlineExceeded" {
		r.Failure = describe(c)
	}
	r.Updating = cmp.Or(atLeast(obj, "updatedReplicas", wanted),
		when(object.Int(obj, "status", "replicas") > updated, oldPods))
	if object.Int(obj, "status", "availableReplicas") < updated {
		r.Unavailable = waitingFor("availableReplicas", wanted)
	}
	// A quota or an admission policy refuses the pods, long before the deadline.
	if c := object.ConditionOf(obj, "ReplicaFailure"); c.Status == object.True && r.Updating != "" {
		r.Failure = cmp.Or(r.Failure, describe(c))
	}
	return r
}

func statefulSet(obj map[string]any) (r Rollout) {
	wanted := replicas(obj)
	r.Unavailable = atLeast(obj, "readyReplicas", wanted)
	strategy := object.Map(obj, "spec", "updateStrategy")
	if strategy["type"] == onDelete {
		return r
	}
	partition := object.Int(strategy, "rollingUpdate", "partition")
	mixed := object.String(obj, "status", "updateRevision") != object.String(obj, "status", "currentRevision")
	if strategy["rollingUpdate"] == nil {
		r.Updating = when(mixed, oldPods)
		return r
	}
	// The last pod counts as updated before it has started, and the revisions differ until it has.
	r.Updating = cmp.Or(atLeast(obj, "updatedReplicas", wanted-partition), when(mixed && partition == 0, r.Unavailable))
	return r
}

func daemonSet(obj map[string]any) (r Rollout) {
	wanted := object.Int(obj, "status", "desiredNumberScheduled")
	r.Unavailable = atLeast(obj, "numberAvailable", wanted)
	if object.String(obj, "spec", "updateStrategy", "type") != onDelete {
		r.Updating = atLeast(obj, "updatedNumberScheduled", wanted)
	}
	return r
}

const (
	// onDelete is the strategy under which a person replaces the pods, so no update is waited for.
	onDelete = "OnDelete"
	oldPods  = "waiting for its old pods to be replaced"
)

func replicas(obj map[string]any) int64 {
	if n, set := object.Value(obj, "spec", "replicas").(int64); set {
		return n
	}
	return 1
}

func atLeast(obj map[string]any, count string, wanted int64) string {
	if object.Int(obj, "status", count) < wanted {
		return waitingFor(count, wanted)
	}
	return ""
}

func waitingFor(count string, wanted int64) string {
	return fmt.Sprintf("waiting for status.%s to be %d", count, wanted)
}

func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}
