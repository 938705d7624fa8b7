package autoready

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenon-dev/tenon/internal/core/health"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

type kind struct{ apiVersion, name string }

// checks say what an object of a core kind waits for, or "" if it is ready.
// They leave out counts so far, each change of which would cost a write.
var checks = map[kind]func(live step.Object) string{
	{"v1", "ConfigMap"}:                           exists,
	{"v1", "Namespace"}:                           exists,
	{"v1", "Secret"}:                              exists,
	{"v1", "ServiceAccount"}:                      exists,
	{"v1", "Service"}:                             service,
	{"v1", "PersistentVolumeClaim"}:               volumeClaim,
	{"v1", "Pod"}:                                 pod,
	{"apps/v1", "Deployment"}:                     workload,
	{"apps/v1", "StatefulSet"}:                    workload,
	{"apps/v1", "DaemonSet"}:                      workload,
	{"apps/v1", "ReplicaSet"}:                     replicaSet,
	{"batch/v1", "Job"}:                           job,
	{"batch/v1", "CronJob"}:                       cronJob,
	{"autoscaling/v2", "HorizontalPodAutoscaler"}: autoscaler,
	{"networking.k8s.io/v1", "Ingress"}:           loadBalancer,
}

func exists(step.Object) string { return "" }

func service(o step.Object) string {
	if object.String(o, "spec", "type") != "LoadBalancer" {
		return ""
	}
	return loadBalancer(o)
}

func loadBalancer(o step.Object) string {
	return unless(len(object.Slice(o, "status", "loadBalancer", "ingress")) > 0, "waiting for an address in status.loadBalancer.ingress")
}

func volumeClaim(o step.Object) string {
	return unless(object.String(o, "status", "phase") == "Bound", "waiting for a volume to be bound")
}

func pod(o step.Object) string {
	switch phase := object.String(o, "status", "phase"); {
	case phase == "Succeeded":
		return ""
	case phase == "Failed":
		return "the pod has failed"
	case cmp.Or(object.String(o, "spec", "restartPolicy"), "Always") != "Always":
		return "waiting for the pod to succeed"
	default:
		return unless(phase == "Running" && isTrue(o, "Ready"), "waiting for the pod to be running and ready")
	}
}

func workload(o step.Object) string {
	rollout, _ := health.RolloutOf(o)
	return rollout.Waiting()
}

func replicaSet(o step.Object) string {
	return cmp.Or(
		unless(number(o, "status", "observedGeneration") >= number(o, "metadata", "generation"), "waiting for its controller to see the latest spec"),
		failure(o, "ReplicaFailure", object.True),
		unless(number(o, "status", "availableReplicas") >= replicas(o), fmt.Sprintf("waiting for status.availableReplicas to be %d", replicas(o))))
}

func job(o step.Object) string {
	return cmp.Or(
		failure(o, "Failed", object.True),
		failure(o, "Suspended", object.True),
		unless(isTrue(o, "Complete"), "waiting for the job to complete"))
}

// cronJob is ready before its first run, which may be weeks away.
func cronJob(o step.Object) string {
	if suspended, _, _ := unstructured.NestedBool(o, "spec", "suspend"); suspended {
		return ""
	}
	scheduled, _ := time.Parse(time.RFC3339, object.String(o, "status", "lastScheduleTime"))
	succeeded, _ := time.Parse(time.RFC3339, object.String(o, "status", "lastSuccessfulTime"))
	active := len(object.Slice(o, "status", "active")) > 0
	return unless(active || !succeeded.Before(scheduled), "waiting for its last job to succeed")
}

func autoscaler(o step.Object) string {
	if isTrue(o, "ScalingActive") || isTrue(o, "ScalingLimited") {
		return ""
	}
	return cmp.Or(failure(o, "AbleToScale", object.False), failure(o, "ScalingActive", object.False), "waiting for condition ScalingActive=True")
}

// failure describes a condition if it has the status that means trouble.
func failure(o step.Object, conditionType, bad string) string {
	c := object.ConditionsOf(o).Get(conditionType)
	return unless(c.Status != bad, fmt.Sprintf("%s is %s (%s)", conditionType, bad, cmp.Or(c.Reason, "no reason given")))
}

func replicas(o step.Object) int64 {
	if n, found, _ := unstructured.NestedInt64(o, "spec", "replicas"); found {
		return n
	}
	return 1
}

func number(o step.Object, path ...string) int64 {
	n, _, _ := unstructured.NestedInt64(o, path...)
	return n
}

func isTrue(o step.Object, conditionType string) bool {
	return object.ConditionsOf(o).Get(conditionType).Status == object.True
}

func unless(ok bool, waiting string) string {
	if ok {
		return ""
	}
	return waiting
}
