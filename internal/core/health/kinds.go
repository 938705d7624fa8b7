package health

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tenon-dev/tenon/internal/core/object"
)

type kind struct{ apiVersion, name string }

// A Check says what an object is waiting for, or "" if it is ready. It leaves out
// counts that change along the way, since each change of the text costs a write.
type Check func(obj map[string]any) string

// CheckFor returns the readiness check for an object of one of Kubernetes' own kinds, or nil.
func CheckFor(obj map[string]any) Check {
	return checks[kind{object.String(obj, "apiVersion"), object.String(obj, "kind")}]
}

var checks = map[kind]Check{
	{"v1", "ConfigMap"}:                           exists,
	{"v1", "Namespace"}:                           exists,
	{"v1", "Secret"}:                              exists,
	{"v1", "ServiceAccount"}:                      exists,
	{"v1", "Service"}:                             service,
	{"v1", "PersistentVolumeClaim"}:               volumeClaim,
	{"v1", "Pod"}:                                 pod,
	{"apps/v1", "Deployment"}:                     rolloutWaiting,
	{"apps/v1", "StatefulSet"}:                    rolloutWaiting,
	{"apps/v1", "DaemonSet"}:                      rolloutWaiting,
	{"apps/v1", "ReplicaSet"}:                     replicaSet,
	{"batch/v1", "Job"}:                           job,
	{"batch/v1", "CronJob"}:                       cronJob,
	{"autoscaling/v2", "HorizontalPodAutoscaler"}: autoscaler,
	{"networking.k8s.io/v1", "Ingress"}:           loadBalancer,
}

func exists(map[string]any) string { return "" }

func service(o map[string]any) string {
	if object.String(o, "spec", "type") != "LoadBalancer" {
		return ""
	}
	return loadBalancer(o)
}

func loadBalancer(o map[string]any) string {
	return when(len(object.Slice(o, "status", "loadBalancer", "ingress")) == 0,
		"waiting for an address in status.loadBalancer.ingress")
}

func volumeClaim(o map[string]any) string {
	return when(object.String(o, "status", "phase") != "Bound", "waiting for a volume to be bound")
}

func pod(o map[string]any) string {
	switch phase := object.String(o, "status", "phase"); {
	case phase == "Succeeded":
		return ""
	case phase == "Failed":
		return "the pod has failed"
	case cmp.Or(object.String(o, "spec", "restartPolicy"), "Always") != "Always":
		return "waiting for the pod to succeed"
	default:
		return when(phase != "Running" || !isTrue(o, "Ready"), "waiting for the pod to be running and ready")
	}
}

func rolloutWaiting(o map[string]any) string {
	rollout, _ := RolloutOf(o)
	return rollout.Waiting()
}

func replicaSet(o map[string]any) string {
	return cmp.Or(
		when(object.Int(o, "status", "observedGeneration") < generation(o),
			"waiting for its controller to see the latest spec"),
		failure(o, "ReplicaFailure", object.True),
		atLeast(o, "availableReplicas", replicas(o)))
}

func job(o map[string]any) string {
	return cmp.Or(
		failure(o, "Failed", object.True),
		failure(o, "Suspended", object.True),
		when(!isTrue(o, "Complete"), "waiting for the job to complete"))
}

// cronJob is ready before its first run, which may be weeks away.
func cronJob(o map[string]any) string {
	if object.Value(o, "spec", "suspend") == true {
		return ""
	}
	scheduled, _ := time.Parse(time.RFC3339, object.String(o, "status", "lastScheduleTime"))
	succeeded, _ := time.Parse(time.RFC3339, object.String(o, "status", "lastSuccessfulTime"))
	active := len(object.Slice(o, "status", "active")) > 0
	return when(!active && succeeded.Before(scheduled), "waiting for its last job to succeed")
}

func autoscaler(o map[string]any) string {
	if isTrue(o, "ScalingActive") || isTrue(o, "ScalingLimited") {
		return ""
	}
	return cmp.Or(failure(o, "AbleToScale", object.False), failure(o, "ScalingActive", object.False),
		"waiting for condition ScalingActive=True")
}

// failure describes a condition if it has the status that means trouble.
func failure(o map[string]any, conditionType, bad string) string {
	c := object.ConditionOf(o, conditionType)
	return when(c.Status == bad, fmt.Sprintf("%s is %s (%s)", conditionType, bad, cmp.Or(c.Reason, "no reason given")))
}

func isTrue(o map[string]any, conditionType string) bool {
	return object.ConditionOf(o, conditionType).Status == object.True
}
