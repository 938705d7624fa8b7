package apply

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

func parse(t *testing.T, docs ...string) []manifest.Document {
	t.Helper()
	parsed, err := manifest.Reader{}.Parse("f.yaml", strings.NewReader(strings.Join(docs, "\n---\n")))
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestOrder(t *testing.T) {
	var got []string
	for _, doc := range Order(parse(t,
		`{apiVersion: example.org/v1, kind: Namespace, metadata: {name: rest-1}}`,
		`{apiVersion: apiextensions.crossplane.io/v1, kind: Composition, metadata: {name: composition}}`,
		`{apiVersion: pkg.crossplane.io/v1, kind: Function, metadata: {name: function}}`,
		`{apiVersion: pkg.crossplane.io/v1, kind: Provider, metadata: {name: provider}}`,
		`{apiVersion: pkg.crossplane.io/v1beta1, kind: ImageConfig, metadata: {name: mirror}}`,
		`{apiVersion: v1, kind: Secret, metadata: {name: secret}}`,
		`{apiVersion: apps/v1, kind: Deployment, metadata: {name: rest-2}}`,
		`{apiVersion: apiextensions.crossplane.io/v2, kind: CompositeResourceDefinition, metadata: {name: xrd}}`,
		`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: crd}}`,
		`{apiVersion: v1, kind: Namespace, metadata: {name: namespace}}`,
	)) {
		got = append(got, doc.Object.GetName())
	}
	want := strings.Fields("namespace crd xrd mirror secret function provider composition rest-1 rest-2")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestEachKindOfAnXRDWaitsForItsCondition(t *testing.T) {
	docs := parse(t, `{apiVersion: apiextensions.crossplane.io/v1, kind: CompositeResourceDefinition, metadata: {name: x},
		spec: {group: a.io, names: {kind: XDb}, claimNames: {kind: Db}, offerClasses: true}}`)
	for kind, want := range map[string]string{
		"XDb": "Established", "Db": "Offered", "DbClass": "Offered", "XDbClass": "Offered", "OtherClass": "",
	} {
		got := ""
		if def := findDefinition(schema.GroupKind{Group: "a.io", Kind: kind}, docs); def != nil {
			got = def.condition
		}
		if got != want {
			t.Errorf("%s waits for %q, want %q", kind, got, want)
		}
	}
}
