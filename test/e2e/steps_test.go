package e2e

import (
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/test/bench/workload"
)

const autoReadyStep = `
- {step: ready, functionRef: {name: function-auto-ready}}`

func templateStep(text string) string {
	return `
- step: render
  functionRef: {name: function-go-templating}
  input:
    apiVersion: gotemplating.fn.crossplane.io/v1beta1
    kind: GoTemplate
    source: Inline
    inline:
      template: |
` + indent(strings.TrimSpace(text), 8)
}

func pipelineOf(steps ...string) string {
	return "mode: Pipeline\npipeline:" + strings.Join(steps, "")
}

// templatedMap is a template's ConfigMap, which has the claim's name.
func templatedMap(value string) string {
	return `
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .observed.composite.resource.spec.claimRef.name }}
  namespace: NS
  annotations: {gotemplating.fn.crossplane.io/composition-resource-name: out}
data: {value: "` + value + `"}`
}

func TestAChangeReachesOnlyItsReaders(t *testing.T) {
	t.Parallel()
	const (
		environmentConfig = `apiVersion: apiextensions.crossplane.io/v1beta1, kind: EnvironmentConfig, metadata: {`
		extra             = `apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS, `
		selector          = `type: Selector, selector: {minMatch: 1, matchLabels: [{key: source, valueFromFieldPath: spec.source}]}`
	)
	for name, c := range map[string]struct{ source, spec string }{
		"environment-configs": {environmentConfig, pipelineOf(`
- {step: read, functionRef: {name: function-environment-configs}, input: {apiVersion: environmentconfigs.fn.crossplane.io/v1beta1, kind: Input, spec: {environmentConfigs: [{`+selector+`}]}}}`,
			templateStep(templatedMap(`{{ index .context "apiextensions.crossplane.io/environment" "value" }}`)), autoReadyStep)},
		"mode Resources": {environmentConfig, `environment: {environmentConfigs: [{` + selector + `}]}` + "\n" + inResources(configMap("out", "",
			`{type: FromEnvironmentFieldPath, fromFieldPath: value, toFieldPath: data.value}`, `{fromFieldPath: spec.claimRef.name, toFieldPath: metadata.name}`))},
		"extra-resources": {extra, pipelineOf(`
- {step: read, functionRef: {name: function-extra-resources}, input: {apiVersion: extra-resources.fn.crossplane.io/v1beta1, kind: Input, spec: {extraResources: [{apiVersion: v1, kind: ConfigMap, namespace: NS, into: in, `+selector+`}]}}}`,
			templateStep(templatedMap(`{{ index .context "apiextensions.crossplane.io/extra-resources" "in" 0 "data" "value" }}`)), autoReadyStep)},
		"ExtraResources": {extra, pipelineOf(templateStep(`
apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1
kind: ExtraResources
requirements:
  in: {apiVersion: v1, kind: ConfigMap, namespace: NS, matchName: {{ .observed.composite.resource.spec.source }}}
{{- if and .extraResources (not .extraResources.in) }}{{ fail "nothing matches" }}{{ end }}`+
			templatedMap(`{{ range getExtraResources . "in" }}{{ .resource.data.value }}{{ end }}`)), autoReadyStep)},
	} {
		t.Run(name, func(t *testing.T) {
			f := isolate(t)
			source := func(name, value string) {
				f.put(`{` + c.source + `name: NS-` + name + `, labels: {source: NS-` + name + `}}, data: {value: ` + value + `}}`)
			}
			f.define()
			f.compose("", "", c.spec)
			source("b", "old")
			reader, other := f.claim("reader", "source: NS-a"), f.claim("other", "source: NS-b")
			f.await(t, reader, condition("CompositeSynced", "False", "match"))
			source("a", "old")
			f.await(t, reader, ready)
			f.await(t, other, ready)
			f.expectRest(f.compositeOf(reader))

			requests := f.recordOwn()
			source("a", "new")
			f.await(t, f.core("ConfigMap", "reader"), field("data.value", "new"))
			f.awaitOwnIdle()
			if got := requests(); len(got) != 1 || got[0].Name != "reader" || !got[0].isWrite() {
				t.Errorf("want one write, of the reader's ConfigMap: %v", got)
			}
		})
	}
}

func TestATemplateOverItsLimitsFailsAlone(t *testing.T) {
	f := isolate(t)
	f.define()
	f.compose("", "", pipelineOf(templateStep(`
{{- $spec := .observed.composite.resource.spec }}
{{- range int $spec.turns }}{{ end }}
{{- range int $spec.megabytes }}{{ repeat 1000000 " " }}{{ end }}`+templatedMap("fine")), autoReadyStep))
	endless, huge, sound := f.claim("endless", "turns: 1000000000000"), f.claim("huge", "megabytes: 5000"),
		f.claim("sound", "turns: 10")

	f.await(t, sound, ready)
	limit := "limit of 5000000 steps"
	if underRace() {
		limit = "limit of" // The time may be up first.
	}
	f.await(t, endless, condition("CompositeSynced", "False", `step "render"`, "line 2", limit))
	f.await(t, huge, condition("CompositeSynced", "False", "the output is larger than the limit of 8 MiB"))

	f.claim("endless", "turns: 1")
	f.await(t, endless, ready)
	// A failed pass deletes nothing.
	before := f.expect(t, f.core("ConfigMap", "sound"))
	f.claim("sound", "megabytes: 5000")
	f.await(t, sound, condition("CompositeSynced", "False", "limit"))
	f.expect(t, refTo(before), untouched(before))
}

func TestSequencing(t *testing.T) {
	f := isolate(t)
	f.put(partCRD)
	f.define()
	f.compose("", "", pipelineOf(templateStep(`
{{- range list "first" "second" }}
---
{apiVersion: GROUP/v1, kind: Part, metadata: {name: {{ . }}, annotations: { {{ setResourceNameAnnotation . }} }}}
{{- end }}`), autoReadyStep, `
- step: order
  functionRef: {name: function-sequencer}
  input: {apiVersion: sequencer.fn.crossplane.io/v1beta1, kind: Input, resetCompositeReadiness: true, enableDeletionSequencing: true, rules: [{sequence: [first, second]}]}`))
	claim, first, second := f.claim("a", "compositeDeletePolicy: Foreground"), f.own("Part", "first"),
		f.own("Part", "second")
	xr := f.compositeOf(claim)

	f.await(t, claim, condition("Ready", "False", "second: waiting for first to be ready"))
	f.awaitCount(first, 1)
	f.markReady(first)
	created := f.await(t, second)
	f.markReady(second)
	f.await(t, claim, ready)
	usage := f.child(xr, "second-first-usage")
	f.await(t, usage, condition("Ready", "True"))
	f.expectRest(xr)

	f.patch(t, first, `status: {conditions: [{type: Ready, status: "False", reason: Broken}]}`, "status")
	f.await(t, claim, condition("Ready", "False", "Broken"))
	f.expect(t, second, sameAs(created))

	f.patch(t, second, `metadata: {finalizers: [example.org/hold]}`)
	kept := f.expect(t, first)
	f.delete(t, claim)
	f.await(t, second, field("metadata.deletionGracePeriodSeconds", int64(0)))
	if err := f.tryDelete(t, first, metav1.DeletePropagationBackground); err == nil {
		t.Error("the first resource can be deleted before the second is gone")
	}
	f.expect(t, first, sameAs(kept))
	f.patch(t, second, `metadata: {finalizers: null}`)
	f.awaitGone(t, second, usage, first, claim)
}

func templateBudget(t *testing.T) {
	c := newCluster(t)
	c.create(t, workload.XRD())
	composition := workload.Composition()
	object.Set(composition.Object, value(t, templateStep(`
{{- $xr := .observed.composite.resource }}
{{- range $i := until 5 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: default
  annotations:
    {{ setResourceNameAnnotation (printf "part-%d" $i) }}
data:
  region: {{ quote $xr.spec.region }}
  tier: {{ get (dict "small" "t1" "large" "t2") $xr.spec.size }}
  id: {{ printf "%s-%s-%d" $xr.spec.region $xr.spec.size $i | quote }}
{{- end }}
{{- with getComposedResource . "part-0" }}
---
apiVersion: {{ $xr.apiVersion }}
kind: {{ $xr.kind }}
status: {tier: {{ .data.tier }}}
{{- end }}`)+autoReadyStep), "spec", "pipeline")
	c.create(t, composition)
	c.expectClaimBudget(t, 40)
}

func TestPipelineExample(t *testing.T) {
	t.Parallel()
	c := shared.cluster(t)
	var claim ref
	for _, name := range []string{"environment", "definition", "composition", "claim"} {
		text, err := os.ReadFile("../../examples/pipeline/" + name + ".yaml")
		must(t, err)
		claim = c.apply(t, string(text))
	}
	namespace := object.String(c.await(t, claim, ready).Object, "status", "namespace")
	inside := func(kind, name string) ref {
		return ref{APIVersion: "v1", Kind: kind, Namespace: namespace, Name: name}
	}
	c.expect(t, inside("ServiceAccount", "worker"))
	c.expect(t, inside("ResourceQuota", "quota"), field("spec.hard.memory", "8Gi"))

	c.patch(t, claim, `spec: {stage: prod}`)
	c.await(t, inside("ConfigMap", "settings"), field("data.domain", "example.org"))
}
