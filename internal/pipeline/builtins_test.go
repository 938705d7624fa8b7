package pipeline

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

const (
	stepComposite = `{apiVersion: example.org/v1, kind: XR, metadata: {name: xr, annotations: {}}, spec: {tier: gold, count: 3, on_: true}}`
	stepObjects   = `
{apiVersion: apiextensions.crossplane.io/v1beta1, kind: EnvironmentConfig, metadata: {name: a, labels: {tier: gold}}, data: {from: a, rank: 10, deep: {a: 1}}}
---
{apiVersion: apiextensions.crossplane.io/v1beta1, kind: EnvironmentConfig, metadata: {name: b, labels: {tier: gold, one: b}}, data: {from: b, rank: 9, deep: {b: 2}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: first, namespace: ns1, labels: {app: x}}, data: {next: second}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: second, namespace: ns2, labels: {app: x}}, data: {value: found}}
---
{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: ns1}, data: {user: YWRtaW4=}}`

	metaKind = "\n---\napiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1\nkind: "
	xrStatus = "\n---\napiVersion: example.org/v1\nkind: XR\nstatus: "
	envPath  = "context[" + step.EnvironmentKey + "]"
	extraKey = "context[apiextensions.crossplane.io/extra-resources]"
)

// A stepCase renders a pipeline once.
type stepCase struct {
	steps    []string
	observed string
	// want holds values by their path in the result of viewOf.
	want string
	// fails is a part of the error, from compiling or from running.
	fails string
}

func calling(function, input string) string {
	return "functionRef: {name: function-" + function + "}, input: " + input
}

func templating(text string, more ...string) string {
	quoted, _ := json.Marshal(text)
	return calling("go-templating", "{source: Inline, inline: {template: "+string(quoted)+"}, "+
		strings.Join(more, ", ")+"}")
}

// named is a template's document for a resource, with more annotations.
func named(name string, annotations ...string) string {
	return "\n---\napiVersion: v1\nkind: Thing\nmetadata:\n  annotations:\n    {{ setResourceNameAnnotation \"" +
		name + "\" }}\n    " + strings.Join(annotations, "\n    ") + "\n"
}

const markedReady = `gotemplating.fn.crossplane.io/ready: "True"`

func viewOf(t *testing.T, state *step.State) step.Object {
	t.Helper()
	words := map[step.Readiness]any{step.Ready: "ready", step.Unready: "unready"}
	resources, details := step.Object{}, step.Object{}
	for name, r := range state.Resources {
		resources[name] = step.Object{"object": r.Object, "readiness": words[r.Readiness], "reason": r.Reason}
	}
	for key, value := range state.Composite.ConnectionDetails {
		details[key] = string(value)
	}
	raw, err := json.Marshal(step.Object{
		"resources": resources, "status": state.Composite.Object["status"], "readiness": words[state.Composite.Readiness],
		"details": details,
		"context": state.Context, "withheld": state.Withheld, "conditions": state.Conditions, "results": state.Results,
		"ttl": state.TTL.String(),
	})
	if err != nil {
		t.Fatal(err)
	}
	return decode[step.Object](t, string(raw))
}

func compileSteps(t *testing.T, steps []string) (*Program, error) {
	t.Helper()
	text := "mode: Pipeline\npipeline:"
	for i, s := range steps {
		text += "\n- {step: s" + string(rune('0'+i)) + ", " + s + "}"
	}
	spec := decode[v1.CompositionSpec](t, text)
	return Compile(&spec, nil)
}

func runStepCases(t *testing.T, cases map[string]stepCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			request := func() *step.Request {
				return &step.Request{
					Composite: decode[step.Object](t, stepComposite), Resources: decode[map[string]step.Object](t, c.observed),
				}
			}
			req := request()
			req.Reader = parseShelf(t, stepObjects)
			var state *step.State
			program, err := compileSteps(t, c.steps)
			if err == nil {
				state, err = program.Run(t.Context(), req)
			}
			if (err != nil) != (c.fails != "") || err != nil && !strings.Contains(err.Error(), c.fails) {
				t.Fatalf("got the error %v, want %q", err, c.fails)
			}
			if req.Reader = nil; !cmp.Equal(request(), req) {
				t.Error("the request was changed")
			}
			for path, want := range decode[step.Object](t, c.want) {
				if diff := cmp.Diff(want, get(t, viewOf(t, state), path)); diff != "" {
					t.Errorf("%s (-want +got):\n%s", path, diff)
				}
			}
		})
	}
}

func TestGoTemplating(t *testing.T) {
	const chain = metaKind + `ExtraResources
requirements:
  first: {apiVersion: v1, kind: ConfigMap, namespace: ns1, matchLabels: {app: x}}
  none: {apiVersion: v1, kind: ConfigMap, namespace: ns1, matchName: absent}
{{- range getExtraResources . "first" }}
  second: {apiVersion: v1, kind: ConfigMap, namespace: ns2, matchName: {{ .resource.data.next }}}
{{- end }}`
	one := func(text string, more ...string) []string { return []string{templating(text, more...)} }
	runStepCases(t, map[string]stepCase{
		"data is protobuf JSON": {
			steps: one(xrStatus + `{a: {{ typeOf .observed.composite.resource.spec.count }}, b: {{ typeOf (getCompositeResource .).spec.count }}, c: {{ eq .observed.resources nil }}, d: {{ .input.source }}, e: "{{ .extraResources }}"}`),
			want:  `{status: {a: int64, b: int64, c: true, d: Inline, e: <no value>}, ttl: 0s, results: null}`,
		},
		"whole numbers are integers": {
			steps: one(`{{ $n := .observed.composite.resource.spec.count }}{{ $id := .observed.resources.a.resource.id }}` + xrStatus +
				`{eq: {{ eq $n 3 }}, gt: {{ gt $n 1 }}, printed: "{{ printf "%d" $n }}", loop: {{ range $n }}x{{ end }}, id: "{{ $id }}", half: {{ .observed.resources.a.resource.half }}}`),
			observed: `a: {id: 123456789012, half: 0.5}`,
			want:     `status: {eq: true, gt: true, printed: "3", loop: xxx, id: "123456789012", half: 0.5}`,
		},
		"numbers in the context are integers": {
			steps: []string{calling("environment-configs", `{spec: {defaultData: {account: 123456789012}}}`), templating(xrStatus + `{a: "{{ index .context "` + step.EnvironmentKey + `" "account" }}"}`)},
			want:  `status: {a: "123456789012"}`,
		},
		"patch-and-transform leaves the composite's type": {
			steps: []string{calling("patch-and-transform", `{resources: [{name: a, base: {apiVersion: v1, kind: Thing}}]}`), templating(`{{ with .desired.composite.resource }}{apiVersion: {{ .apiVersion }}, kind: {{ .kind }}, status: {a: 1}}{{ end }}`)},
			want:  `status: {a: 1}`,
		},
		"a bad ttl and one delimiter are ignored": {
			steps: one(xrStatus+`{a: {{ add 1 2 }}}`, `ttl: "60"`, `delims: {left: "[["}`),
			want:  `{status: {a: 3}, ttl: 0s}`,
		},
		"a later requirement replaces a namespaced one": {
			steps: one(`{{ range list "absent" "first" }}` + metaKind + "ExtraResources\nrequirements: {k: {apiVersion: v1, kind: ConfigMap, namespace: ns1, matchName: {{ . }}}}\n{{ end }}"),
			want:  extraKey + ".k.items[0].resource.metadata.name: first",
		},
		"output is YAML 1.1": {
			steps: one(xrStatus + `{a: yes, b: 010, c: 1e3, d: 2026-01-01, 5: &x [1.5], f: *x, g: 1, g: 2}`),
			want:  `status: {a: true, b: 8, c: 1000, d: "2026-01-01", "5": [1.5], f: [1.5], g: 2}`,
		},
		"output is JSON": {
			steps: one(`{{ range list "a" "b" }}{{ dict "apiVersion" "example.org/v1" "kind" "XR" "status" (dict . 1) | toJson }}{{ end }}`),
			want:  `status: {a: 1, b: 1}`,
		},
		"a template changes only its own data": {
			steps:    []string{templating(`{{ $_ := set .observed.composite.resource.spec "tier" "x" }}{{ $_ := merge .observed.resources.a.resource (dict "z" 1) }}{{ $_ := set .context "k" 1 }}`), templating(xrStatus + `{tier: {{ .observed.composite.resource.spec.tier }}}`)},
			observed: `a: {kind: Thing}`,
			want:     `{status: {tier: gold}, context: {}}`,
		},
		"resources and readiness": {
			steps: one(named("a") + "spec: 1" + named("a", markedReady, "keep: me") + named("b", `gotemplating.fn.crossplane.io/ready: "False"`) + "---\n# nothing\n"),
			want:  `{resources.a: {readiness: ready, reason: "", object: {apiVersion: v1, kind: Thing, metadata: {annotations: {keep: me}}}}, resources.b.readiness: unready}`,
		},
		"status merges, and later steps see it": {
			steps: []string{templating(xrStatus + `{a: {x: 1}, list: [1, 2]}` + named("r", markedReady)), templating(xrStatus + `{a: {z: {{ .desired.composite.resource.status.a.x }}}, list: [{{ .desired.resources.r.ready }}]}` + "\nmetadata: {annotations: {" + markedReady + "}}")},
			want:  `{status: {a: {x: 1, z: 1}, list: [READY_TRUE]}, readiness: ready}`,
		},
		"a named document of the composite's kind is a resource": {
			steps: one(xrStatus + "{a: 1}\nmetadata: {annotations: { {{ setResourceNameAnnotation \"inner\" }} }}"),
			want:  `{status: null, resources.inner.object.kind: XR}`,
		},
		"connection details": {
			steps: one(metaKind +
				"CompositeConnectionDetails\ndata:\n  a: {{ .observed.resources.db.connectionDetails.password }}\n  b: " +
				"{{ (getComposedConnectionDetails . \"db\").password }}\n  later: {{ .observed.nothing }}"),
			observed: `db: {spec: {writeConnectionSecretToRef: {name: hunter2}}}`,
			want:     `{details: {a: hunter2, b: hunter2, later: ""}, results: null}`,
		},
		"conditions": {
			steps:    one(metaKind + `ClaimConditions` + "\n" + `{{ $c := getResourceCondition "Ready" .observed.resources.db }}conditions: [{type: Up, status: "{{ $c.Status }}", reason: {{ $c.Reason }}, target: CompositeAndClaim}]` + xrStatus + `{{ getResourceCondition "Ready" .observed.nothing | toYaml | nindent 2 }}`),
			observed: `db: {status: {conditions: [{type: Ready, status: "False", reason: Creating}]}}`,
			want:     `{conditions: [{Type: Up, Status: "False", Reason: Creating, Message: "", ToClaim: true}], status.status: Unknown, status.lasttransitiontime: "0001-01-01T00:00:00Z"}`,
		},
		"context merges deeply": {
			steps: []string{
				templating(metaKind + "Context\ndata: {k: {a: 1, b: 1}}"), templating(metaKind + "Context\ndata: {k: {b: 2}}"),
			},
			want: `context: {k: {a: 1, b: 2}}`,
		},
		"requirements that depend on each other": {
			steps: []string{templating(chain + xrStatus + `{none: {{ toJson .extraResources.none }}, firsts: {{ getExtraResources . "first" | len }}}`), templating(xrStatus + `{value: {{ (getExtraResourcesFromContext . "second" | first).resource.data.value }}}`)},
			want:  `status: {none: {}, firsts: 1, value: found}`,
		},
		"requirements that never settle": {
			steps: one(metaKind + `ExtraResources` + "\n" + `requirements: {k{{ .extraResources | default dict | keys | join "" }}: {apiVersion: v1, kind: ConfigMap}}`),
			fails: "still change after 6 runs",
		},
		"the step's credentials and requirements": {
			steps: []string{templating(xrStatus+`{a: {{ (getCredentialData . "c").user | toString }}, b: {{ .credentials.c.credentialData.data.user }}, c: {{ len .requiredResources.r.items }}}`) +
				`, credentials: [{name: c, source: Secret, secretRef: {namespace: ns1, name: login}}], requirements: {requiredResources: [{requirementName: r, apiVersion: v1, kind: ConfigMap, matchLabels: {app: x}}]}`},
			want: `status: {a: admin, b: YWRtaW4=, c: 2}`,
		},
		"a template from the environment": {
			steps: []string{calling("environment-configs", `{spec: {defaultData: {t: "{apiVersion: example.org/v1, kind: XR, status: {a: [[ add 1 2 ]]}}"}}}`), calling("go-templating", `{source: Environment, environment: {key: t}, delims: {left: "[[", right: "]]"}, ttl: 5m}`)},
			want:  `{status: {a: 3}, ttl: 5m0s}`,
		},
		"no template in the environment": {steps: []string{calling("go-templating", `{source: Environment, environment: {key: t}}`)}, fails: `no text at key "t"`},
		"missingkey=error":               {steps: one("\n{{ .observed.nope }}", "options: [missingkey=error]"), fails: `line 2: at <.observed.nope>: map has no entry for key "nope"`},
		"an unknown option":              {steps: one("x", "options: [nope]"), fails: "input.options[0]"},
		"files":                          {steps: []string{calling("go-templating", `{source: FileSystem, fileSystem: {dirPath: /t}}`)}, fails: "tenon.dev/runtime: image"},
		"a parse error":                  {steps: []string{calling("go-templating", `{source: Inline, inline: {templates: ["a\nb", "c\n{{ env 1 }}"]}}`)}, fails: `input.inline.templates[1]: line 2: function "env" not defined`},
		"no resource name": {
			steps: one("{apiVersion: v1, kind: Thing}"),
			fails: "document 1 of the template's output: the Thing has no resource name",
		},
		"an unquoted annotation": {
			steps: one(named("a", "gotemplating.fn.crossplane.io/ready: True")), fails: "ready is not a string",
		},
		"a reserved condition": {
			steps: one(metaKind + "ClaimConditions\nconditions: [{type: Ready}]"), fails: "reserved type Ready",
		},
		"an unknown special kind": {steps: one(metaKind + "Nope"), fails: "kind Nope is unknown"},
	})
}

func TestTemplateReadsSecretsOnlyIfItNamesThem(t *testing.T) {
	for text, want := range map[string]int{
		metaKind + "CompositeConnectionDetails\n# connectionDetails: in plain text": 0,
		`{{ $x := index .observed.composite "connectionDetails" }}`:                 1,
	} {
		program, err := compileSteps(t, []string{templating(text)})
		if err != nil {
			t.Fatal(err)
		}
		reader := &shelf{}
		if _, err := program.Run(t.Context(), &step.Request{Reader: reader}); err != nil || reader.SecretReads != want {
			t.Errorf("%q made %d reads (%v), want %d", text, reader.SecretReads, err, want)
		}
	}
}

func TestAutoReadyKinds(t *testing.T) {
	is := func(conditionType, status string) string {
		return `conditions: [{type: ` + conditionType + `, status: "` + status + `", reason: R}]`
	}
	cases := map[string]stepCase{}
	for live, reason := range map[string]string{
		`v1, kind: ConfigMap`:                           "",
		`v1, kind: Service`:                             "",
		`v1, kind: Service, spec: {type: LoadBalancer}`: "waiting for an address in status.loadBalancer.ingress",
		`networking.k8s.io/v1, kind: Ingress, status: {loadBalancer: {ingress: [{ip: a}]}}`:                                 "",
		`v1, kind: PersistentVolumeClaim, status: {phase: Pending}`:                                                         "waiting for a volume to be bound",
		`v1, kind: Pod, status: {phase: Running, ` + is("Ready", "True") + `}`:                                              "",
		`v1, kind: Pod, status: {phase: Failed}`:                                                                            "the pod has failed",
		`apps/v1, kind: Deployment, spec: {replicas: 2}, status: {updatedReplicas: 2}`:                                      "waiting for status.availableReplicas to be 2",
		`apps/v1, kind: Deployment, spec: {replicas: 0}, status: {` + is("Available", "True") + `}`:                         "",
		`apps/v1, kind: StatefulSet, status: {readyReplicas: 1, currentReplicas: 1, currentRevision: a, updateRevision: a}`: "",
		`apps/v1, kind: StatefulSet, spec: {replicas: 0}, status: {updateRevision: b}`:                                      "waiting for its old pods to be replaced",
		`apps/v1, kind: StatefulSet, spec: {replicas: 0}`:                                                                   "waiting for its controller to see it",
		`apps/v1, kind: DaemonSet, status: {desiredNumberScheduled: 0, numberReady: 0}`:                                     "waiting for its controller to see it",
		`apps/v1, kind: DaemonSet, status: {desiredNumberScheduled: 2}`:                                                     "waiting for status.updatedNumberScheduled to be 2",
		`apps/v1, kind: ReplicaSet, status: {availableReplicas: 1}`:                                                         "",
		`apps/v1, kind: ReplicaSet, status: {` + is("ReplicaFailure", "True") + `}`:                                         "ReplicaFailure is True (R)",
		`batch/v1, kind: Job, status: {` + is("Complete", "True") + `}`:                                                     "",
		`batch/v1, kind: Job, status: {` + is("Failed", "True") + `}`:                                                       "Failed is True (R)",
		`batch/v1, kind: CronJob`: "",
		`batch/v1, kind: CronJob, status: {active: [{}], lastScheduleTime: "2026-01-02T00:00:00Z"}`:                                                           "",
		`autoscaling/v2, kind: HorizontalPodAutoscaler, status: {` + is("AbleToScale", "False") + `}`:                                                         "AbleToScale is False (R)",
		`autoscaling/v2, kind: HorizontalPodAutoscaler, status: {conditions: [{type: AbleToScale, status: "False"}, {type: ScalingLimited, status: "True"}]}`: "",
		`batch/v1, kind: CronJob, spec: {suspend: true}`:                                                                                                      "",
		`batch/v1, kind: CronJob, status: {lastScheduleTime: "2026-01-02T00:00:00Z", lastSuccessfulTime: "2026-01-01T00:00:00Z"}`:                             "waiting for its last job to succeed",
		`autoscaling/v2, kind: HorizontalPodAutoscaler, status: {` + is("ScalingActive", "True") + `}`:                                                        "",
		`rbac.authorization.k8s.io/v1, kind: Role`:                                                                                                            "waiting for condition Ready=True",
		`example.org/v1, kind: ConfigMap, status: {` + is("Ready", "True") + `}`:                                                                              "",
	} {
		readiness := "null"
		if reason == "" {
			readiness = "ready"
		}
		cases[live] = stepCase{
			steps:    []string{templating(named("r") + named("absent")), calling("auto-ready", "null")},
			observed: "r: {apiVersion: " + live + "}",
			want:     `{resources.r.reason: "` + reason + `", resources.r.readiness: ` + readiness + `, resources.absent.readiness: null, ttl: 0s}`,
		}
	}
	runStepCases(t, cases)
}

func TestAutoReadyRules(t *testing.T) {
	const observed = `r: {apiVersion: a.b/v1, kind: K, count: 2, list: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}`
	with := func(input string) []string {
		return []string{
			templating(named("r") + metaKind + "Context\ndata: {rules: {a_b_v1_K: object.count == 2}}"),
			calling("auto-ready", input),
		}
	}
	costly := strings.Repeat("object.list.all(x, ", 7) + "true" + strings.Repeat(")", 7)
	runStepCases(t, map[string]stepCase{
		"from the context":                {steps: with(`{celHealthCheckCustomizationFrom: rules}`), observed: observed, want: `resources.r.readiness: ready`},
		"inline wins":                     {steps: with(`{celHealthCheckCustomizationFrom: rules, celHealthCheckCustomization: {a.b_v1_K: object.count > 2}}`), observed: observed, want: `{resources.r.readiness: unready, results: null}`},
		"an error warns":                  {steps: with(`{celHealthCheckCustomization: {a.b_v1_K: object.nope}}`), observed: observed, want: `{resources.r.readiness: null, "results[0].Message": 'resource "r": the CEL health check cannot be evaluated: no such key: nope'}`},
		"too costly":                      {steps: with(`{celHealthCheckCustomization: {a.b_v1_K: "` + costly + `"}}`), observed: observed, want: `{resources.r.readiness: null, "results[0].Warning": true}`},
		"after an error, the usual check": {steps: with(`{celHealthCheckCustomization: {_v1_Secret: object.nope}}`), observed: `r: {apiVersion: v1, kind: Secret}`, want: `{resources.r.readiness: ready, "results[0].Warning": true}`},
		"a verdict stands":                {steps: []string{templating(named("r", `gotemplating.fn.crossplane.io/ready: "False"`)), calling("auto-ready", "{ttl: 1ms}")}, observed: `r: {apiVersion: v1, kind: Secret}`, want: `{resources.r.readiness: unready, ttl: 1s}`},
	})
}

func TestEnvironmentConfigs(t *testing.T) {
	configs := func(list string, more ...string) []string {
		return []string{
			calling("environment-configs", "{spec: {environmentConfigs: ["+list+"], "+strings.Join(more, ", ")+"}}"),
		}
	}
	gold := func(more string) string {
		return "{type: Selector, selector: {matchLabels: [{key: tier, valueFromFieldPath: spec.tier}], " + more + "}}"
	}
	runStepCases(t, map[string]stepCase{
		"configs win over the environment, which wins over defaults": {
			steps: append([]string{
				templating(metaKind + "Context\ndata: {" + step.EnvironmentKey + ": {from: earlier, kept: earlier}}"),
			}, configs("{ref: {name: b}}, {ref: {name: a}}", "defaultData: {kept: default, deep: {c: 3}}")...),
			want: envPath + `: {apiVersion: internal.crossplane.io/v1alpha1, kind: Environment, from: a, rank: 10, kept: earlier, deep: {a: 1, b: 2, c: 3}}`,
		},
		"sorted by name": {steps: configs(gold("mode: Multiple")), want: envPath + ".from: b"},
		"sorted as numbers": {
			steps: configs(gold("mode: Multiple, sortByFieldPath: data.rank")), want: envPath + ".from: a",
		},
		"maxMatch": {
			steps: configs(gold("mode: Multiple, maxMatch: 1")), want: envPath + ".deep: {a: 1}",
		},
		"minMatch": {
			steps: configs(gold("mode: Multiple, minMatch: 3")),
			fails: "2 objects of kind EnvironmentConfig match tier=<spec.tier>, and minMatch is 3",
		},
		"unsortable": {
			steps: configs(gold("mode: Multiple, sortByFieldPath: data")), fails: "cannot sort by data",
		},
		"Single needs one": {steps: configs(gold("")), fails: "mode Single needs exactly one"},
		"toFieldPath": {
			steps: configs("{ref: {name: a}, toFieldPath: x.z}"), want: envPath + ".x.z.from: a",
		},
		"an absent config": {
			steps: configs("{ref: {name: nope}}"), fails: "environmentConfigs[0]: EnvironmentConfig nope does not exist",
		},
		"an optional config": {
			steps: configs("{ref: {name: nope}}", "policy: {resolution: Optional}"), want: envPath + ".kind: Environment",
		},
		"an absent field": {
			steps: configs("{type: Selector, selector: {matchLabels: [{key: k, valueFromFieldPath: spec.nope}]}}"),
			fails: "label k needs spec.nope of the composite",
		},
		"no label is left": {
			steps: configs("{type: Selector, selector: {matchLabels: [{key: k, valueFromFieldPath: " +
				"spec.nope, fromFieldPathPolicy: Optional}]}}"), want: envPath + ".from: null",
		},
		"a label from the environment": {
			steps: append(configs("", "defaultData: {pick: b}"), configs("{type: Selector, selector: {matchLabels: "+
				"[{key: one, type: FromEnvironmentFieldPath, valueFromFieldPath: pick}]}}")...), want: envPath + ".from: b",
		},
		"no reference": {
			steps: configs("{}"), fails: "input.spec.environmentConfigs[0].ref.name: is required",
		},
	})
}

func TestExtraResources(t *testing.T) {
	extras := func(source string, more ...string) []string {
		return []string{
			calling("extra-resources", "{spec: {extraResources: [{apiVersion: v1, kind: ConfigMap, into: out, "+source+
				"}], "+strings.Join(more, ", ")+"}}"),
		}
	}
	const byLabel = "type: Selector, selector: {matchLabels: [{key: app, type: Value, value: x}]}"
	runStepCases(t, map[string]stepCase{
		"by name": {
			steps: extras("namespace: ns2, ref: {name: second}", "context: {key: k}"),
			want:  "context.k.out[0].data.value: found",
		},
		"by labels":        {steps: extras(byLabel), want: extraKey + ".out[1].metadata.name: second"},
		"no labels":        {steps: extras("type: Selector, selector: {}"), want: extraKey + ": {out: []}"},
		"in a namespace":   {steps: extras("namespace: ns3, " + byLabel), want: extraKey + ": {out: []}"},
		"absent":           {steps: extras("namespace: ns1, ref: {name: nope}"), fails: "ConfigMap ns1/nope does not exist"},
		"absent, optional": {steps: extras("ref: {name: nope}", "policy: {resolution: Optional}"), want: extraKey + ": {}"},
		"no kind": {
			steps: []string{calling("extra-resources", "{spec: {extraResources: [{ref: {name: a}}]}}")},
			fails: "extraResources[0].kind: is required",
		},
	})
}

func TestSequencer(t *testing.T) {
	sequence := func(input string) []string {
		return []string{
			templating(named("a-1", markedReady) + named("a-2") + named("b") + named("c")), calling("sequencer", input),
		}
	}
	const observed = `
a-1: {apiVersion: v1, kind: A, metadata: {name: one}}
a-2: {apiVersion: v1, kind: A, metadata: {name: two, namespace: other}}
b: {apiVersion: v1, kind: B, metadata: {name: three}}
c: {apiVersion: v1, kind: C, metadata: {name: four, namespace: ns}}
gone: {apiVersion: v1, kind: A, metadata: {name: five}}`
	runStepCases(t, map[string]stepCase{
		"a chain":                 {steps: sequence("{rules: [{sequence: [a-1, b, c]}]}"), want: `{withheld: {c: waiting for b to be ready}, resources.c: null, resources.b.object.kind: Thing, readiness: null, results: null, ttl: 0s}`},
		"a group":                 {steps: sequence("{resetCompositeReadiness: true, rules: [{sequence: [a-.*, b]}, {sequence: [b, c]}]}"), want: `{withheld: {b: waiting for a-.* to be ready, c: waiting for b to be ready}, readiness: unready}`},
		"names match whole":       {steps: sequence("{rules: [{sequence: [a, b]}, {sequence: [-1$, c]}]}"), want: `withheld: {b: "waiting for a, which no earlier step composes"}`},
		"what exists is kept":     {steps: sequence("{resetCompositeReadiness: true, rules: [{sequence: [a-2, b]}]}"), observed: observed, want: `{withheld: {}, readiness: null, resources.b-a-2-usage: null}`},
		"conditions":              {steps: sequence(`{rules: [{sequence: [a-2, b], condition: "size(observed.resources) > 0"}, {sequence: [a-2, c], condition: observed.composite.resource.spec.on_}]}`), want: `withheld: {c: waiting for a-2 to be ready}`},
		"has() of an empty field": {steps: sequence(`{rules: [{sequence: [a-2, b], condition: has(observed.resources)}, {sequence: [a-2, c], condition: "desired.resources['a-1'].ready == 1 && !has(context.k)"}]}`), want: `withheld: {c: waiting for a-2 to be ready}`},
		"a missing field":         {steps: sequence(`{rules: [{sequence: [a-2, b], condition: observed.composite.resource.spec.nope}]}`), fails: "no such key: nope"},
		"connection details": {
			steps:    sequence(`{rules: [{sequence: [a-2, c], condition: "'password' in observed.resources.b.connection_details"}]}`),
			observed: `b: {spec: {writeConnectionSecretToRef: {name: s}}}`, want: `withheld: {c: waiting for a-2 to be ready}`,
		},
		"names of Usages": {
			steps:    sequence("{enableDeletionSequencing: true, rules: [{sequence: [a-1, b, c]}]}"),
			observed: `{a-1: {kind: A, metadata: {name: ` + strings.Repeat("a", 60) + `}}, b: {kind: B, metadata: {name: b}}, c: {kind: Role, metadata: {name: "a:b"}}}`,
			want:     `{resources.b-a-1-usage.object.metadata.name: b-b-a-` + strings.Repeat("a", 39) + `-cbb393-dependency, resources.c-b-usage.object.metadata: null}`,
		},
		"deleteOnly": {steps: sequence("{rules: [{sequence: [a-2, b], deleteOnly: true}]}"), want: `withheld: {}`},
		"Usages": {
			steps: sequence("{enableDeletionSequencing: true, rules: [{sequence: [a-1, b, c]}, {sequence: [a-2, c], " +
				"condition: 'false'}, {sequence: [a-2, b], createOnly: true}, {sequence: [gone, b]}]}"), observed: observed,
			want: `
resources.b-a-1-usage.object:
  apiVersion: protection.crossplane.io/v1beta1
  kind: ClusterUsage
  metadata: {name: b-three-a-one-99aed4-dependency}
  spec: {reason: dependency, replayDeletion: false, of: {apiVersion: v1, kind: A, resourceRef: {name: one}}, by: {apiVersion: v1, kind: B, resourceRef: {name: three}}}
resources.c-b-usage.readiness: ready
resources.c-b-usage.object.kind: ClusterUsage
resources.c-b-usage.object.metadata.annotations: {tenon.dev/by-namespace: ns}
resources.c-a-2-usage.object.metadata.namespace: other
resources.c-a-2-usage.object.metadata.annotations: {tenon.dev/by-namespace: ns}
resources.c-a-2-usage.object.spec.of.resourceRef: {name: two}
resources.c-a-1-usage: null
resources.b-a-2-usage: null
resources.b-gone-usage: null`,
		},
		"old Usages": {steps: sequence("{enableDeletionSequencing: true, usageVersion: v1, replayDeletion: true, rules: [{sequence: [a-1, b]}]}"), observed: observed, want: `{resources.b-a-1-usage.object.apiVersion: apiextensions.crossplane.io/v1beta1, resources.b-a-1-usage.object.spec.replayDeletion: true}`},
		"a bad pattern": {
			steps: sequence("{rules: [{sequence: [a, '(']}]}"), fails: "rules[0].sequence[1]: is not a resource name",
		},
		"a bad condition": {
			steps: sequence("{rules: [{sequence: [a], condition: '1 + 1'}]}"), fails: "rules[0].condition: yields int",
		},
	})
}

// TestFunctionsReference renders each Composition of docs/reference/functions.md to a
// steady state, with the page's other objects in the cluster.
func TestFunctionsReference(t *testing.T) {
	want := decode[step.Object](t, `
templated: {replica-0: {region: eu, size: small}, replica-1: {region: eu, size: small}}
with-lookup: {server: {subnet: subnet-1}}
health-checked: {server: {region: eu}}
with-environment: {server: {account: "1234", backups: 7}}
older-environment: {server: {account: "1234"}}
with-extras: {peering-shared: {subnet: subnet-1}}
sequenced: {network: {region: eu}, server: {region: eu}, server-network-usage: null}`)

	var compositions []v1.Composition
	var others []string
	for _, m := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(readFile(t, "../../docs/reference/functions.md"), -1) {
		if object.String(decode[step.Object](t, m[1]), "kind") != "Composition" {
			others = append(others, m[1])
			continue
		}
		var c v1.Composition
		if err := yaml.UnmarshalStrict([]byte(m[1]), &c); err != nil {
			t.Fatalf("%v:\n%s", err, m[1])
		}
		compositions = append(compositions, c)
	}
	got := step.Object{}
	for _, c := range compositions {
		program, err := Compile(&c.Spec, nil)
		if err != nil || len(program.Warnings()) > 0 {
			t.Fatalf("%s: %v %v", c.Name, err, program)
		}
		w := &world{
			Request: step.Request{
				Composite: decode[step.Object](t, `{apiVersion: example.org/v1, kind: XDatabase, metadata: {name: orders}, spec: {region: eu, replicas: 2}}`),
				Resources: map[string]step.Object{},
				Reader:    parseShelf(t, strings.Join(others, "\n---\n")),
			},
			schema:   schemaOf(t, decode[step.Object](t, `spec: {versions: [{schema: {openAPIV3Schema: {properties: {spec: &any {x-kubernetes-preserve-unknown-fields: true}, status: *any}}}}]}`)),
			statuses: decode[step.Object](t, `Server: {atProvider: {state: available}}`),
		}
		resources := step.Object{}
		for name, r := range w.settle(t, program).Resources {
			resources[name] = get(t, r.Object, "spec.forProvider")
			if r.Readiness != step.Ready {
				t.Errorf("%s: %s is not ready: %s", c.Name, name, r.Reason)
			}
		}
		got[c.Name] = resources
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
