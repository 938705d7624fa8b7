package health

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/kubectl/pkg/polymorphichelpers"
)

func TestWorkloadsAreJudgedAsKubectlDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	count := func() string { return pick("0", "1", "2", "2", "2", "2", "3") }
	outcomes := map[string]int{}
	for range 3000 {
		var spec, status string
		kind := pick("Deployment", "StatefulSet", "DaemonSet")
		switch kind {
		case "Deployment":
			status = fmt.Sprintf("replicas: %s, updatedReplicas: %s, availableReplicas: %s, conditions: [{type: "+
				"Progressing, reason: %s}]",
				count(), count(), count(), pick("NewReplicaSetAvailable", "ReplicaSetUpdated", "ProgressDeadlineExceeded"))
		case "StatefulSet":
			spec = pick("", "rollingUpdate: {partition: 0}", "rollingUpdate: {partition: 1}")
			status = fmt.Sprintf("readyReplicas: %s, updatedReplicas: %s, currentRevision: a, updateRevision: %s",
				count(), count(), pick("a", "b"))
		case "DaemonSet":
			status = fmt.Sprintf("desiredNumberScheduled: %s, updatedNumberScheduled: %s, numberAvailable: %s",
				count(), count(), count())
		}
		text := fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {generation: 2}, spec: {replicas: %s, updateStrategy: {type: RollingUpdate, %s}},
			status: {observedGeneration: %s, %s}}`, kind, count(), spec, pick("1", "2", "2", "2"), status)
		obj := &unstructured.Unstructured{Object: decode(t, text)}

		viewer, err := polymorphichelpers.StatusViewerFor(obj.GroupVersionKind().GroupKind())
		if err != nil {
			t.Fatal(err)
		}
		said, done, failure := viewer.Status(obj, 0)
		got, _ := RolloutOf(obj.Object)
		if (got.Waiting() == "") != done || (got.Failure != "") != (failure != nil) {
			t.Fatalf("%s\nis %+v, and kubectl says: %s %v", text, got, said, failure)
		}
		outcomes[fmt.Sprint(kind, done)]++
	}
	if len(outcomes) != 6 {
		t.Errorf("some kind was never done, or always: %v", outcomes)
	}
}

func TestWorkloadsThatKubectlCannotJudge(t *testing.T) {
	for text, want := range map[string]string{
		`kind: StatefulSet, spec: {updateStrategy: {type: OnDelete}}, status: {observedGeneration: 1, readyReplicas: 1, updateRevision: b}`: "",
		`kind: StatefulSet, spec: {updateStrategy: {type: OnDelete}}, status: {observedGeneration: 1}`:                                      "waiting for status.readyReplicas to be 1",
		`kind: Deployment, status: {replicas: 1, updatedReplicas: 1, availableReplicas: 1}`:                                                 "",
		`kind: DaemonSet, status: {desiredNumberScheduled: 0}`:                                                                              "waiting for its controller to see it",
	} {
		if got, _ := RolloutOf(decode(t, `{apiVersion: apps/v1, metadata: {generation: 1}, `+text+`}`)); got.Waiting() != want {
			t.Errorf("%s: %+v, want %q", text, got, want)
		}
	}
}
