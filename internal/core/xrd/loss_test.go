package xrd

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"
)

// twoVersions returns a CRD that is stored at v1, given the schemas of its spec.
func twoVersions(t *testing.T, stored, other string) *extv1.CustomResourceDefinitionSpec {
	t.Helper()
	root := func(spec string) string {
		return "schema: {openAPIV3Schema: {type: object, properties: {spec: " + spec + "}}}"
	}
	return decode[extv1.CustomResourceDefinitionSpec](t,
		"versions: [{name: v1, served: true, storage: true, "+root(stored)+"}, {name: v2, served: true, "+root(other)+"}]")
}

func withProperties(properties string) string {
	return "{type: object, properties: {" + properties + "}}"
}

func TestFieldsLostBetweenVersionsAreNamed(t *testing.T) {
	const (
		text, free = "{type: string}", "{type: object, x-kubernetes-preserve-unknown-fields: true}"
		textMap    = "{type: object, additionalProperties: {type: string}}"
		erased     = " is in v1 but not in v2, so a write through v2 erases it"
		dropped    = " is in v2 but not in v1, at which objects are stored, so its value is dropped"
	)
	a, b := withProperties("a: "+text), withProperties("b: "+text)
	for name, tc := range map[string]struct {
		stored, other string
		want          []string
	}{
		"other bounds and defaults": {a, withProperties("a: {type: string, maxLength: 3, default: x}"), nil},
		"renamed":                   {a, b, []string{"spec.a" + erased, "spec.b" + dropped}},
		"in a list": {
			withProperties("l: {type: array, items: " + a + "}"), withProperties("l: {type: array, items: {type: object}}"),
			[]string{"spec.l[*].a" + erased},
		},
		"in a map": {
			"{type: object, additionalProperties: {type: object}}",
			"{type: object, additionalProperties: " + a + "}", []string{"spec.*.a" + dropped},
		},
		"a map and its keys": {textMap, a, []string{"spec.*" + erased}},
		"free-form":          {a, free, []string{"spec.* (x-kubernetes-preserve-unknown-fields)" + dropped}},
		"null": {
			withProperties("a: {type: string, nullable: true}"), a,
			[]string{"a null in spec.a is allowed in v1 but not in v2, so a write through v2 erases it"},
		},
		"another type": {a, withProperties("a: {type: integer}"), []string{
			"spec.a is of type string in v1 but integer in v2, so a value that is written through one does not fit the other",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			crd := twoVersions(t, tc.stored, tc.other)
			if diff := cmp.Diff(tc.want, Losses(crd)); diff != "" {
				t.Error(diff)
			}
			converted := crd.DeepCopy()
			converted.Conversion = &extv1.CustomResourceConversion{Strategy: extv1.WebhookConverter}
			crd.Versions[1].Served = false
			if got := append(Losses(crd), Losses(converted)...); len(got) > 0 {
				t.Errorf("with a webhook or without the other version: %q", got)
			}
		})
	}
}

// randomObject returns the schema of an object, and a value that uses all of it.
func randomObject(random *rand.Rand, depth int) (string, map[string]any) {
	if random.IntN(8) == 0 {
		return "{type: object, x-kubernetes-preserve-unknown-fields: true}", map[string]any{"free": "x"}
	}
	var fields []string
	value := map[string]any{}
	if random.IntN(5) > 0 {
		fields, value["text"] = append(fields, "text: {type: string}"), "x"
	}
	if depth > 0 && random.IntN(5) > 0 {
		schema, inner := randomObject(random, depth-1)
		switch depth {
		case 1:
			schema, value["inner"] = "{type: array, items: "+schema+"}", []any{inner}
		default:
			schema, value["inner"] = "{type: object, additionalProperties: "+schema+"}", map[string]any{"key": inner}
		}
		fields = append(fields, "inner: "+schema)
	}
	return withProperties(strings.Join(fields, ", ")), value
}

func TestLossesAgreeWithTheServersPruning(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		stored, first := randomObject(random, 2)
		other, second := randomObject(random, 2)
		crd := twoVersions(t, stored, other)
		pruned := false
		for _, v := range crd.Versions {
			for _, spec := range []map[string]any{first, second} {
				obj := runtime.DeepCopyJSON(map[string]any{"spec": spec})
				pruning.Prune(obj, must(NewValidators(v.Schema.OpenAPIV3Schema, true)).Structural, true)
				pruned = pruned || !cmp.Equal(any(spec), obj["spec"])
			}
		}
		if losses := Losses(crd); pruned != (len(losses) > 0) {
			t.Fatalf("%s and %s: pruned = %v, losses = %q", stored, other, pruned, losses)
		}
	}
}
