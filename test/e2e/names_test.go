package e2e

import (
	"strings"
	"testing"

	"github.com/tenon-dev/tenon/internal/core/object"
)

func TestGeneratedNamesFitTheirKinds(t *testing.T) {
	f := isolate(t)
	f.define()
	f.put(strings.Replace(partCRD, "x-kubernetes-preserve-unknown-fields: true", `properties: {metadata: {type: object,
        properties: {name: {type: string, maxLength: 30, pattern: "^[a-z][a-z0-9-]*$"}}}}`, 1))
	const pod = `template: {metadata: {labels: {app: x}}, spec: {containers: [{name: app, image: one}]}}`
	const job = `template: {spec: {restartPolicy: Never, containers: [{name: app, image: one}]}}`
	const inNS = ", metadata: {namespace: NS}, spec: "
	f.compose("", "", inPipeline(
		existing("service", `apiVersion: v1, kind: Service`+inNS+`{clusterIP: None}`)+
			existing("namespace", `apiVersion: v1, kind: Namespace`)+
			existing("set", `apiVersion: apps/v1, kind: StatefulSet`+inNS+`{selector: {matchLabels: {app: x}}, `+pod+`}`)+
			existing("cron", `apiVersion: batch/v1, kind: CronJob`+inNS+`{schedule: "@daily", jobTemplate: {spec: {`+job+`}}}`)+
			existing("job", `apiVersion: batch/v1, kind: Job`+inNS+`{completionMode: Indexed, completions: 11, `+job+`}`)+
			existing("part", `apiVersion: GROUP/v1, kind: Part`)+configMap("map", "")))

	_, xr := f.readyClaim("7.fruit."+strings.Repeat("m", 55), "")
	unchanged := object.ComposedName(xr.Name+"-", f.expect(t, xr).GetUID(), "map")
	f.expect(t, f.child(xr, "map"), field("metadata.name", unchanged))
	f.expectRest(xr)
}

func TestCompositesNameFitsItsSchema(t *testing.T) {
	f := isolate(t)
	f.put(widgetXRD + "          metadata: {type: object, properties: {name: {type: string, maxLength: 12}}}\n")
	f.compose("", "", inPipeline(configMap("map", "")))
	if _, xr := f.readyClaim("twelve-chars", ""); !strings.HasPrefix(xr.Name, "twelve-") {
		t.Errorf("the composite is named %s", xr.Name)
	}
}

func TestClaimSaysThatAnObjectKeepsItsName(t *testing.T) {
	bothDialects(t, func(t *testing.T, f *fixture, in dialect) {
		f.define()
		f.compose("", "", in(configMap("map", "", `{fromFieldPath: spec.title, toFieldPath: metadata.name}`)))
		claim, xr := f.readyClaim("a", "title: first")
		first := f.expect(t, f.core("ConfigMap", "first"))

		plan := f.planOf(1, `{apiVersion: GROUP/v1, kind: Widget, metadata: {name: a, namespace: NS}, spec: {title: second}}`)
		if text := plan.Text(false); !strings.Contains(text, f.ns+"/second") {
			t.Errorf("the plan does not warn:\n%s", text)
		}

		f.patch(t, claim, `spec: {title: second}`)
		f.await(t, claim, ready, condition("CompositeSynced", "True", `"map"`, f.ns+"/first", f.ns+"/second", "delete"))
		f.expectRest(xr)
		f.expect(t, refTo(first), untouched(first))

		f.delete(t, refTo(first))
		f.await(t, f.core("ConfigMap", "second"))
		f.await(t, claim, ready, condition("CompositeSynced", ""))
	})
}
