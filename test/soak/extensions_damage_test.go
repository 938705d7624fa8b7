package soak

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// damageConversion needs the engine for its webhook, so it makes an edit that the model has not heard of.
func (v *damager) damageConversion(c *cache) {
	v.patch(caches.at(v2), key(caches.at(v2).view(), c.namespace, c.name), `{"spec":{"storage":"0Gi"}}`)
	v.expect(checkWrong, key(caches.Kind, c.namespace, c.name))
	v.expect(checkWrong, key(configMaps.Kind, c.namespace, c.name))
	for _, version := range versions {
		v.expect(checkWrong, compositeKey(xCaches.at(version), c.name))
	}
	v.referenceable = without(versions, v.referenceable)[0]
	v.expect(checkWrong, key(crds.Kind, caches.crdName()))

	other := v.caches[1]
	v.delete(configMaps, key(configMaps.Kind, other.namespace, other.name)) // The engine makes it again.
	v.delete(caches, key(caches.Kind, other.namespace, other.name))
	v.expect(checkDeleted, compositeKey(xCaches.at(v2), other.name))
}

func (v *damager) damagePackages() {
	v.patch(configurationRevisions, key(configurationRevisions.Kind, active), `{"spec":{"image":"stale.invalid/c:v0"}}`)
	revision := key(providerRevisions.Kind, active)
	v.expect(checkDuplicated, v.copy(providerRevisions, revision, "-twin", nil))
	for n := range historyLimit + 1 {
		v.copy(providerRevisions, revision, fmt.Sprint("-old", n), v.set(inactive, "spec", "desiredState"))
	}
	v.expect(checkDuplicated, key(providerRevisions.Kind, inactive))
	v.expect(checkDuplicated, v.copy(deployments, deployments.Kind, "-old", nil))
	v.patch(crds, key(crds.Kind, parts.crdName()), `{"metadata":{"labels":{"`+labelEdition+`":"stale"}}}`)

	// Only their UIDs tell these from those that there were.
	for k, name := range map[kind]string{parts: bystander, compositions: bundleComposition} {
		at := key(k.Kind, name)
		must(v.t, v.send(v.t.Context(), patchOf(k, v.present[at], object{"metadata": object{"finalizers": nil}})))
		v.delete(k, at)
		v.copy(k, at, "", nil)
	}
}

func (v *damager) damageRuns() {
	operation, action := v.runs[0], v.runs[1]
	v.patch(operationRuns, operation.key(), `{"status":{"conditions":[]}}`, "status")
	v.expect(checkRepeated, operation.key())
	v.objectLog.called(action.name, v.present[action.key()].GetUID())
	v.expect(checkRepeated, action.name)
	v.delete(configMaps, key(configMaps.Kind, platform, action.name))
	v.expect(checkMissing, key(configMaps.Kind, platform, action.name))

	// Nothing handles this change, nor runs the schedule, nor finishes this copy.
	v.patch(configMaps, key(configMaps.Kind, platform, watched), `{"metadata":{"annotations":{"changed":"true"}}}`)
	v.schedules++
	v.expect(checkWrong, key(cronOperations.Kind, cronName))
	handled := childKey(watchName, "True")
	v.expect(checkLeaked, v.copy(operationRuns, handled, "-again", nil))
	v.expect(checkRepeated, key(watched, v.present[handled].GetAnnotations()[annotationVersion]))
}

func TestObjectLogFindsWrongRuns(t *testing.T) {
	created := time.Unix(1000, 0)
	for name, tc := range map[string]struct {
		result          string
		failures, calls int64
		takeover        time.Duration
		want            check
	}{
		"a success":                      {result: reasonSuccess, calls: 1},
		"a success after a failure":      {result: reasonSuccess, failures: 1, calls: 2},
		"a success with no call":         {result: reasonSuccess, want: checkWrong},
		"a try that was repeated":        {result: reasonSuccess, calls: 2, want: checkRepeated},
		"a failure at the limit":         {result: reasonError, failures: fewTries, calls: fewTries},
		"a failure before the limit":     {result: reasonError, failures: 1, calls: 1, want: checkWrong},
		"a call beyond the limit":        {result: reasonError, failures: fewTries, calls: 3, want: checkRepeated},
		"an interruption":                {result: reasonInterrupted, calls: 1, takeover: time.Second},
		"a call after an interruption":   {result: reasonInterrupted, calls: 2, takeover: time.Second, want: checkRepeated},
		"an interruption after a change": {result: reasonInterrupted, takeover: -time.Second, want: checkInterrupted},
		"an interruption before one":     {result: reasonInterrupted, takeover: time.Hour, want: checkInterrupted},
	} {
		t.Run(name, func(t *testing.T) {
			l := newObjectLog()
			u := unstructured.Unstructured{Object: apply(operationRuns, "", "o", object{
				"spec": callSpec(fewTries), "status": object{"failures": tc.failures, "conditions": []any{object{
					"type": conditionSucceeded, "status": map[bool]string{true: "True", false: "False"}[tc.result == reasonSuccess],
					"reason": tc.result, "lastTransitionTime": created.Add(time.Minute).Format(time.RFC3339),
				}}},
			}).Body}
			u.SetUID("1")
			u.SetCreationTimestamp(metav1.NewTime(created))
			for range tc.calls {
				l.called(u.GetName(), u.GetUID())
			}
			l.put(identify(u))
			var got check
			takeovers := []time.Time{created.Add(tc.takeover)}
			for _, f := range append(l.history(), needlessInterruptions(l.interruptedRuns(), takeovers)...) {
				got += f.check
			}
			if got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}
