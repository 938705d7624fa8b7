package graph_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

func container(fields string) string {
	return `resources: [{id: a, template: {apiVersion: v1, kind: Pod, spec: {containers: [{` + fields + `}]}}}]`
}

func resources(entries ...string) string {
	return "resources: [{" + strings.Join(entries, "}, {") + "}]"
}

func TestMistakes(t *testing.T) {
	const inSpec, inContainer = "resources[0].template.spec.", "resources[0].template.spec.containers[0]."
	for _, tc := range []struct{ input, path, says string }{
		// Expressions.
		{part(`text: "${composite.spec.txet}"`), inSpec + "text", `${composite.spec.txet}: XApp.spec has no field "txet": did you mean "text"?`},
		{part(`text: "${composite.spec.?txt}"`), inSpec + "text", `did you mean "text"?`},
		{part(`size: "${composite.spec['maxage']}"`), inSpec + "size", `did you mean "max-age"?`},
		{part(`text: "${composite.metadata.lables.a}"`), inSpec + "text", `did you mean "labels"?`},
		{part(`text: "${composit.spec.text}"`), inSpec + "text", `did you mean "composite"?`},
		{part(`text: "${composite.spec.text.lowerascii()}"`), inSpec + "text", `did you mean "lowerAscii"?`},
		{part(`text: "echo ${HOME}"`), inSpec + "text", `write $${ for a literal ${`},
		{part(`text: "${1 +}"`), inSpec + "text", `is not valid CEL at line 1`},
		{part(`text: "${'}'"`), inSpec + "text", `never closed`},
		{part(`text: "${composite.spec.text + 1}"`), inSpec + "text", `no matching overload`},
		{part(`text: "${composite.spec.users.map(u, u.namee).join()}"`), inSpec + "text", `XApp.spec.users[] has no field "namee"`},
		// What they fill.
		{part(`size: "${composite.spec.text}"`), inSpec + "size", `is a string, but must be an integer: convert it with int()`},
		{part(`size: "${composite.spec.ratio}"`), inSpec + "size", `is a number, but must be an integer`},
		{part(`text: "${composite.spec.?size}"`), inSpec + "text", `convert it with string()`},
		{part(`size: "1${composite.spec.size}"`), inSpec + "size", `with no text around it`},
		{part(`text: "a${composite.spec.zones}"`), inSpec + "text", `cannot be part of a string`},
		{part(`text: "a${composite.spec.?text}"`), inSpec + "text", `.orValue(...)`},
		{part(`list: "${[1]}"`), inSpec + "list", `an item: is an integer, but must be a string`},
		{part(`tags: "${{'a': 'b', 'c': 1}}"`), inSpec + "tags", `c: is an integer`},
		{part(`tags: "${composite.spec.zones}"`), inSpec + "tags", `is a list, but must be a map`},
		{part(`users: "${composite.spec.disks}"`), inSpec + "users", `Part.spec.users[] has no field "device"`},
		{part(`users: "${composite.spec.zones.map(z, {'nme': z})}"`), inSpec + "users", `did you mean "name"?`},
		{part(`tier: "${composite.spec.cache ? 'small' : 'lage'}"`), inSpec + "tier", `did you mean "large"?`},
		{part(`any: "${type(1)}"`), inSpec + "any", `no field can hold`},
		{container(`resources: {limits: {cpu: "${true}"}}`), inContainer + "resources.limits.cpu", `must be a quantity`},
		{container(`livenessProbe: {httpGet: {port: "${1.5}"}}`), inContainer + "livenessProbe.httpGet.port", `must be an integer or a string`},
		// The template's own fields.
		{part(`szie: 1`), inSpec + "szie", `Part.spec has no field "szie": did you mean "size"?`},
		{part(`text: 1`), inSpec + "text", `put it in quotes`},
		{part(`size: "1"`), inSpec + "size", `is a string, but must be an integer`},
		{part(`tier: smal`), inSpec + "tier", `did you mean "small"?`},
		{part(`half: {known: x, other: x}`), inSpec + "half.known", `must be an integer`},
		{part(`list: {a: b}`), inSpec + "list", `is a map, but must be a list`},
		{part(`tags: {"${composite.spec.text}": b}`), "resources[0].template.spec.tags[${composite.spec.text}]", `a key cannot hold an expression`},
		{container(`imge: x`), inContainer + "imge", `did you mean "image"?`},
		{resources(`id: a, template: {PART, metadata: {label: {}}}`), "resources[0].template.metadata.label", `did you mean "labels"?`},
		{resources(`id: a, template: {apiVersion: v1, kind: "${composite.kind}"}`), "resources[0].template", `cannot hold expressions`},
		{resources(`id: a, template: {}`), "resources[0].template", `needs an apiVersion and a kind`},
		// Resources.
		{resources(`id: a`), "resources[0]", `either a template or an externalRef`},
		{resources(`id: my-db, template: {PART}`), "resources[0].id", `not a name that expressions can use`},
		{resources(`id: namespace, template: {PART}`), "resources[0].id", `such as "myNamespace"`},
		{resources(`id: composite, template: {PART}`), "resources[0].id", `reserved`},
		{resources(`id: a, template: {PART}`, `id: a, template: {PART}`), "resources[1].id", `already the id of input.resources[0]`},
		{resources(`id: a, template: {PART}, includewhen: []`), "resources[0].includewhen", `is unknown: did you mean "includeWhen"?`},
		{resources(`id: a, template: {PART}, includeWhen: ["${composite.spec.size}"]`), "resources[0].includeWhen[0]", `must be a boolean`},
		{resources(`id: a, template: {PART}, includeWhen: ["${composite.spec.?cache}"]`), "resources[0].includeWhen[0]", `.orValue(...)`},
		{resources(`id: a, template: {PART}, readyWhen: ["a.status.id != ''"]`), "resources[0].readyWhen[0]", `write it as ${...}`},
		{resources(`id: a, template: {PART}, readyWhen: ["${has(b.status)}"]`, `id: b, template: {PART}`), "resources[0].readyWhen[0]", `list it in dependsOn`},
		{resources(`id: vpc, template: {PART}`, `id: b, template: {PART}, dependsOn: [vcp]`), "resources[1].dependsOn[0]", `did you mean "vpc"?`},
		{resources(`id: a, externalRef: {PART, metadata: {}}`), "resources[0].externalRef.metadata", `either a name or a selector`},
		{part(`text: "${a.status.id}"`), inSpec + "text", `makes a cycle, a -> a`},
		{
			resources(`id: a, template: {PART}, dependsOn: [b]`, `id: b, template: {PART}, includeWhen: ["${has(c.status)}"]`, `id: c, template: {PART, spec: {text: "${a.status.id}"}}`),
			"resources[2].template.spec.text", `makes a cycle, a -> b -> c -> a`,
		},
		// Collections.
		{resources(`id: a, template: {PART}, forEach: [{t: "${composite.spec.tags}"}]`), "resources[0].forEach[0].t", `must be a list`},
		{resources(`id: a, template: {PART}, forEach: [{a: "${[1]}"}]`), "resources[0].forEach[0].a", `already the id`},
		{resources(`id: a, template: {PART}, forEach: [{d: "${composite.spec.disks}"}]`), "resources[0].forEach[0].d", `set the resource's key`},
		{resources(`id: a, template: {PART, metadata: {name: x}}, forEach: [{z: "${[1]}"}]`), "resources[0].template.metadata.name", `same for every item`},
		{resources(`id: a, template: {PART, spec: {size: "${z}"}}, forEach: [{z: "${composite.spec.zones}"}]`), inSpec + "size", `must be an integer`},
		{resources(`id: a, template: {PART}, forEach: [{z: "${[1]}"}], readyWhen: ["${each.status.di == ''}"]`), "resources[0].readyWhen[0]", `Part.status has no field "di"`},
		{resources(`id: a, template: {PART}, key: x`), "resources[0].key", `only for a resource with forEach`},
		// The composite.
		{`status: {idd: x}`, "status.idd", `XApp.status has no field "idd": did you mean "id"?`},
		{`status: {count: "${composite.spec.text}"}`, "status.count", `must be an integer`},
		{part(``) + "\nstatus: {id: '${a.connectionDetails.password}'}", "status.id", `connection details are secret`},
		{`connectionDetails: {"a b": x}`, "connectionDetails[a b]", `cannot be a key of a Secret`},
		{`kind: Grahp`, "kind", `use Graph`},
	} {
		_, report := compileWith(t, schemas(t), tc.input)
		if len(report.Errors) != 1 || report.Errors[0].Path != "input."+tc.path ||
			!strings.Contains(report.Errors[0].Message, tc.says) {
			t.Errorf("%s\n got %v\nwant %s: %s", tc.input, report.Errors, tc.path, tc.says)
		}
	}
}

func TestWhatFits(t *testing.T) {
	for _, input := range []string{
		container(`resources: {limits: {cpu: 0.5, memory: 1Gi, a: "${composite.spec.size}", b: "${quantity('1Gi').add(1)}", c: "${composite.spec.size}Mi"}}`),
		container(`livenessProbe: {httpGet: {port: "${composite.spec.port}"}}, readinessProbe: {httpGet: {port: http}}, startupProbe: {httpGet: {port: 80}}`),
		container(`env: "${composite.spec.tags.map(k, {'name': k, 'value': composite.spec.tags[k]})}"`),
		part(`ratio: "${composite.spec.size}", users: "${composite.spec.users}", tags: "${composite.metadata.labels}", half: {other: [1]}`),
		part(`size: "${composite.spec.free.any.depth}", text: "${environment.a.b}", any: "${composite.spec}"`),
		part(`users: "${dyn(composite.spec.users) + [{'name': 'root'}]}"`),
		// Neither a loop's variable nor a function's namespace is a resource.
		resources(`id: a, template: {PART, spec: {list: "${composite.spec.zones.map(a, a)}"}}`),
		resources(`id: ip, template: {PART, spec: {any: "${ip.isCanonical('::1')}"}}`),
	} {
		if _, report := compileWith(t, schemas(t), input); len(report.Errors)+len(report.Warnings) > 0 {
			t.Errorf("%s: %v", input, report)
		}
	}
}

func TestAllMistakesAtOnce(t *testing.T) {
	_, report := compileWith(t, schemas(t), resources(
		`id: a, template: {PART, spec: {sise: 1, text: "${b.status.di} ${composite.spec.txet}"}}`,
		`id: b, template: {PART, spec: {size: "${a.status.id}"}}`,
	)+"\nstatus: {x: 1}")
	var got []string
	for _, p := range report.Errors {
		got = append(got, strings.TrimPrefix(p.Path, "input."))
	}
	want := []string{
		"resources[0].template.spec.sise", "resources[0].template.spec.text", "resources[0].template.spec.text",
		"resources[1].template.spec.size", "resources[1].template.spec.size", "status.x",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff, report.Errors)
	}
}

type brokenResolver struct{}

func (brokenResolver) ResolveSchema(schema.GroupVersionKind) (*spec.Schema, error) {
	return nil, errors.New("no answer")
}

func TestKindsWithoutSchemas(t *testing.T) {
	input := resources(`id: a, template: {apiVersion: example.org/v1, kind: Later, spec: {x: 1}}`, `id: b, template: {PART, spec: {size: "${a.status.n}"}}`)
	if _, report := compileWith(t, schemas(t), input); len(report.Errors) > 0 || len(report.Warnings) != 1 ||
		report.Warnings[0].Path != "input.resources[0].template.kind" {
		t.Errorf("an unknown kind gives %v", report)
	}
	if _, report := compileWith(t, nil, input); len(report.Errors)+len(report.Warnings) > 0 {
		t.Errorf("no resolver gives %v", report)
	}
	if _, report := compileWith(t, brokenResolver{}, input); len(report.Errors) != 3 {
		t.Errorf("a failed read gives %v", report)
	}
}
