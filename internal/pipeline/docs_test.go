package pipeline

import (
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// TestDocumentedExamples renders each Composition of the reference, first with
// nothing composed and then with what it composed.
func TestDocumentedExamples(t *testing.T) {
	const composite = `
metadata: {name: orders, uid: u1}
spec: {size: small, region: eu, version: 16, cidr: 10.0.0.0/8, tags: {team: shop, env: dev}}`
	// By Composition, the spec.forProvider of each resource at rest.
	want := decode[map[string]step.Object](t, `
database-resources:
  server: {engine: postgres, region: eu, instanceClass: db.t4g.small}
database-pipeline:
  server: {engine: postgres, identifier: orders-eu, engineVersion: "16"}
  replica: {source: id-1}
database-policies:
  firewall: {tags: {team: shop, env: prod}, rules: [{port: 5432, cidr: 10.0.0.0/8}, {port: 6432, cidr: 10.0.0.0/8}]}
database-connection:
  server: {engine: postgres}
database-environment:
  server: {region: eu-west-1}`)

	got := map[string]step.Object{}
	for _, m := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(readFile(t, "../../docs/reference/compositions.md"), -1) {
		var c v1.Composition
		if err := yaml.UnmarshalStrict([]byte(m[1]), &c); err != nil || c.Kind != "Composition" ||
			c.Spec.CompositeTypeRef.Kind == "" {
			t.Fatalf("not a complete Composition (%v):\n%s", err, m[1])
		}
		program, err := Compile(&c.Spec, nil)
		if err != nil || len(program.Warnings()) > 0 {
			t.Fatalf("%s: %v %v", c.Name, err, program)
		}
		w := &world{
			Request: step.Request{
				Composite: decode[step.Object](t, composite), Resources: map[string]step.Object{}, Reader: noSecrets{},
			},
			schema:   schemaOf(t, decode[step.Object](t, `spec: {versions: [{schema: {openAPIV3Schema: {properties: {spec: &any {x-kubernetes-preserve-unknown-fields: true}, status: *any}}}}]}`)),
			statuses: decode[step.Object](t, `Server: {atProvider: {id: id-1, state: available}}`),
		}
		got[c.Name] = step.Object{}
		for name, r := range w.settle(t, program).Resources {
			got[c.Name][name] = get(t, r.Object, "spec.forProvider")
			if r.Readiness != step.Ready {
				t.Errorf("%s: %s is not ready: %s", c.Name, name, r.Reason)
			}
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// TestDocumentedGraph renders the Graph that opens its page.
func TestDocumentedGraph(t *testing.T) {
	m := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(readFile(t, "../../docs/reference/graphs.md"))
	c := decode[v1.Composition](t, m[1])
	program, err := Compile(&c.Spec, nil)
	if err != nil || len(program.Warnings()) > 0 {
		t.Fatalf("%v %v", err, program)
	}
	state := mustRun(t, program, &step.Request{
		Composite: decode[step.Object](t, `spec: {region: eu, subnets: [{name: a, cidr: 10.0.0.0/20}]}`),
		Resources: decode[map[string]step.Object](t, `
vpc: {apiVersion: cloud.example.org/v1, kind: VPC, status: {id: v1, conditions: [{type: Ready, status: "True"}]}}
subnets/a: {apiVersion: cloud.example.org/v1, kind: Subnet, status: {id: s1}}`),
		Reader: noSecrets{},
	})
	got := step.Object{
		"status": state.Composite.Object["status"], "details": string(state.Composite.ConnectionDetails["subnets"]),
	}
	for name, r := range state.Resources {
		got[name] = r.Object["spec"]
	}
	want := decode[step.Object](t, `{vpc: {region: eu}, subnets/a: {vpcId: v1, cidr: 10.0.0.0/20}, status: {vpcId: v1}, details: s1}`)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
