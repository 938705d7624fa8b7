package render

import (
	"strings"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	"github.com/google/go-cmp/cmp"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parseObject(t *testing.T, text string) Object {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	must(t, err)
	var obj Object
	must(t, utiljson.Unmarshal(data, &obj))
	return obj
}

func parse(t *testing.T, texts ...string) []manifest.Document {
	t.Helper()
	docs, err := manifest.Reader{}.Parse("f.yaml", strings.NewReader("---\n"+strings.Join(texts, "\n---\n")))
	must(t, err)
	return docs
}

func rendererOf(t *testing.T, o Options, docs []manifest.Document) *Renderer {
	t.Helper()
	cluster, err := kinds.New(docs)
	must(t, err)
	r := New(cluster, o)
	t.Cleanup(r.Close)
	return r
}

func newRenderer(t *testing.T, o Options, texts ...string) *Renderer {
	t.Helper()
	return rendererOf(t, o, parse(t, texts...))
}

func mustRender(t *testing.T, r *Renderer, in Input) *Composite {
	t.Helper()
	c, err := r.Render(t.Context(), in)
	must(t, err)
	return c
}

// xrdYAML defines KIND and XKIND, with more fields of the XRD's spec.
func xrdYAML(kind, more string) string {
	plural := strings.ToLower(kind) + "s"
	return `{apiVersion: apiextensions.crossplane.io/v1, kind: CompositeResourceDefinition, metadata: {name: x` + plural + `.example.org}, spec: {
  group: example.org, names: {kind: X` + kind + `, plural: x` + plural + `}, claimNames: {kind: ` + kind + `, plural: ` + plural + `},
  versions: [{name: v1, served: true, referenceable: true, schema: {openAPIV3Schema: {type: object, properties: {
    spec: {type: object, properties: {size: {type: string, default: small, enum: [small, large]}, zone: {type: string}}},
    status: {type: object, properties: {id: {type: string}}}}}}}], ` + more + `}}`
}

// composition is for XKIND. Its metadata starts with its name.
func composition(kind, metadata, spec string) string {
	return `{apiVersion: apiextensions.crossplane.io/v1, kind: Composition, metadata: {name: ` + metadata + `},
  spec: {compositeTypeRef: {apiVersion: example.org/v1, kind: X` + kind + `}, ` + spec + `}}`
}

// part is the template of a provider's kind that takes the composite's size.
func part(name string, patches ...string) string {
	return `{name: ` + name + `, base: {apiVersion: cloud.example.org/v1, kind: Part},
  patches: [` + strings.Join(append([]string{`{fromFieldPath: spec.size}`}, patches...), ", ") + `]}`
}

func resources(templates ...string) string {
	return "resources: [" + strings.Join(templates, ", ") + "]"
}

func template(text string) string {
	quoted, _ := utiljson.Marshal(text)
	return `mode: Pipeline, pipeline: [{step: s, functionRef: {name: function-go-templating}, input: {source: Inline, inline: {template: ` + string(quoted) + `}}}]`
}

func widget(t *testing.T, spec string) Input {
	t.Helper()
	return Input{Object: parseObject(t, `{apiVersion: example.org/v1, kind: Widget, metadata: {name: w, namespace: team}, spec: {`+spec+`}}`)}
}

func byPath(c *Composite) map[string]*Resource {
	out := map[string]*Resource{}
	for path, r := range c.AllResources() {
		out[path] = r
	}
	return out
}

// expectField takes nil for an absent field.
func expectField(t *testing.T, obj Object, path string, want any) {
	t.Helper()
	got, _ := fieldpath.Pave(obj).GetValue(path)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", path, diff)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if want == "" && err != nil || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
		t.Errorf("the error is %v, want %q", err, want)
	}
}

func asYAML(t *testing.T, c *Composite) string {
	t.Helper()
	var out strings.Builder
	must(t, WriteYAML(&out, c.Documents(View{})))
	return out.String()
}
