package offering

import (
	"encoding/json"
	"fmt"
	"math/rand"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/core/object"
)

func decode[T any](t *testing.T, text string) T {
	t.Helper()
	var out T
	raw, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = utiljson.Unmarshal(raw, &out)
	}
	if err != nil {
		t.Fatal(err)
	}
	return out
}

type document = map[string]any

func TestFieldSchemas(t *testing.T) {
	for name, c := range map[string]struct{ field, create, update string }{
		"Enum": {
			`{type: string, description: d, enum: [a, b, a], default: a, example: b}`,
			`{type: string, description: d, enum: [a, b], default: a}`,
			`{type: [string, "null"], description: d, enum: [a, b, null]}`,
		},
		"Nullable": {`{type: string, nullable: true, enum: [a, null]}`, `{type: [string, "null"], enum: [a, null]}`, ""},
		"IntOrString": {
			`{x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}`,
			`{type: [integer, string]}`, `{type: [integer, string, "null"]}`,
		},
		"Limits": {
			`{type: integer, format: int32, minimum: 0, exclusiveMinimum: true, exclusiveMaximum: true, x-kubernetes-validations: [{rule: self > 1}]}`,
			`{type: integer, minimum: 0, exclusiveMinimum: true}`, `{type: [integer, "null"], minimum: 0, exclusiveMinimum: true}`,
		},
		"Pattern":   {`{type: string, nullable: true, pattern: "^(?:a|b)+$", maxLength: 0}`, `{type: [string, "null"], pattern: "^(?:a|b)+$", maxLength: 0}`, ""},
		"GoPattern": {`{type: string, nullable: true, pattern: "(?i)^[[:alpha:]]+$"}`, `{type: [string, "null"]}`, ""},
		"Required": {
			`{type: object, required: [a, b], properties: {a: {type: string}, b: {type: string, default: x}}}`,
			`{type: object, additionalProperties: false, required: [a], properties: {a: {type: string}, b: {type: string, default: x}}}`,
			`{type: [object, "null"], additionalProperties: false, properties: {a: {type: [string, "null"]}, b: {type: [string, "null"]}}}`,
		},
		"Map": {
			`{type: object, additionalProperties: {type: string}}`, `{type: object, additionalProperties: {type: string}}`,
			`{type: [object, "null"], additionalProperties: {type: [string, "null"]}}`,
		},
		"Anything": {`{x-kubernetes-preserve-unknown-fields: true}`, `{}`, ""},
		"Open":     {`{type: object, x-kubernetes-preserve-unknown-fields: true}`, `{type: object}`, `{type: [object, "null"]}`},
		"ListsAreReplacedWhole": {
			`{type: array, nullable: true, items: {type: object, required: [a], properties: {a: {type: string}}}}`,
			`{type: [array, "null"], items: {type: object, additionalProperties: false, required: [a], properties: {a: {type: string}}}}`, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			spec := decode[extv1.JSONSchemaProps](t, `{type: object, required: [compositionRef], properties: {compositionRef: {type: object}, f: `+c.field+`}}`)
			if c.update == "" {
				c.update = c.create
			}
			for i, got := range []document{CreateSchema(&spec), UpdateSchema(&spec)} {
				want := `{$schema: "http://json-schema.org/draft-04/schema#", type: object, additionalProperties: false, properties: {f: ` + []string{c.create, c.update}[i] + `}}`
				if diff := cmp.Diff(decode[document](t, want), got); diff != "" {
					t.Errorf("-want +got:\n%s", diff)
				}
			}
		})
	}
}

func TestPresetsAreNotRequired(t *testing.T) {
	spec := decode[extv1.JSONSchemaProps](t, `{type: object, required: [a, b, c], properties: {
		a: {type: string}, b: {type: string, default: x}, c: {type: object, required: [d, e], properties: {d: {type: integer}, e: {type: integer}}}}}`)
	before := spec.DeepCopy()
	got := CreateSchema(WithPresets(&spec, decode[document](t, `{b: w, c: {d: 1}}`), decode[document](t, `{b: z, unknown: 1}`)))
	want := `{$schema: "http://json-schema.org/draft-04/schema#", type: object, additionalProperties: false, required: [a], properties: {
		a: {type: string}, b: {type: string, default: z, description: The plan fixes this value.},
		c: {type: object, additionalProperties: false, required: [e], properties: {d: {type: integer, default: 1}, e: {type: integer}}}}}`
	if diff := cmp.Diff(decode[document](t, want), got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	if diff := cmp.Diff(before, &spec); diff != "" {
		t.Errorf("the XRD's schema changed:\n%s", diff)
	}
}

func tree(width, depth int, description string) extv1.JSONSchemaProps {
	if depth == 0 {
		return extv1.JSONSchemaProps{Type: "string", Description: description}
	}
	s := extv1.JSONSchemaProps{Type: "object", Properties: map[string]extv1.JSONSchemaProps{}}
	for i := range width {
		s.Properties[fmt.Sprint("f", i)] = tree(width, depth-1, description)
	}
	return s
}

func TestLargeSchemasGiveUpTheLeast(t *testing.T) {
	for name, c := range map[string]struct {
		spec extv1.JSONSchemaProps
		path []string
		want string
	}{
		"Descriptions": {tree(100, 1, strings.Repeat("d", 1000)), []string{"properties", "f99"}, `{type: string}`},
		"DeepFields":   {tree(20, 3, ""), []string{"properties", "f0", "properties", "f0"}, `{type: object}`},
		"Everything":   {tree(5000, 1, ""), nil, `{$schema: "http://json-schema.org/draft-04/schema#", type: object}`},
	} {
		t.Run(name, func(t *testing.T) {
			if raw, _ := json.Marshal(UpdateSchema(&c.spec)); len(raw) > maxSchemaBytes {
				t.Errorf("the update schema has %d bytes", len(raw))
			}
			got := object.Map(CreateSchema(&c.spec), c.path...)
			if diff := cmp.Diff(decode[document](t, c.want), got); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func TestMerge(t *testing.T) {
	got := Merge(decode[document](t, `{a: 1, b: {c: 2, d: 3}, e: [1, 2], f: 4}`), decode[document](t, `{a: null, b: {c: 5}, e: [3], f: {g: null, h: 6}}`))
	if diff := cmp.Diff(decode[document](t, `{b: {c: 5, d: 3}, e: [3], f: {h: 6}}`), got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func randomDocument(r *rand.Rand, depth int) document {
	out := document{}
	for range r.Intn(4) {
		values := []any{nil, int64(r.Intn(3)), []any{"x"}}
		if depth > 0 {
			values = append(values, randomDocument(r, depth-1))
		}
		out[fmt.Sprint(r.Intn(4))] = values[r.Intn(len(values))]
	}
	return out
}

// A platform may repeat any update.
func TestMergeIsIdempotentAndChangesNoArgument(t *testing.T) {
	r := rand.New(rand.NewSource(1))
	for range 500 {
		base, patch := randomDocument(r, 3), randomDocument(r, 3)
		before := []document{runtime.DeepCopyJSON(base), runtime.DeepCopyJSON(patch)}
		once := Merge(base, patch)
		if !cmp.Equal(once, Merge(once, patch)) || !cmp.Equal(before, []document{base, patch}) {
			raw, _ := json.Marshal(before)
			t.Fatalf("base and patch: %s", raw)
		}
	}
}

func TestProgress(t *testing.T) {
	const waiting = "The engine has not yet acted on its latest spec"
	condition := func(kind, status, message string, generation int) string {
		return fmt.Sprintf(`{type: %s, status: %q, reason: ReconcileError, message: %q, observedGeneration: %d},`, kind, status, message, generation)
	}
	ready, flagged := condition("Ready", "True", "", 2), condition("PolicyCompliant", "False", "too big", 2)
	disk := `{type: Healthy, status: Unknown, reason: Progressing, message: the disk, observedGeneration: 2},`
	for name, c := range map[string]struct {
		conditions string
		want       Progress
	}{
		"New": {"", Progress{Cause: waiting}},
		"Healthy": {
			condition("Healthy", "True", "", 2) + condition("Synced", "True", "a remark", 2), Progress{Ready: true},
		},
		"HealthyBefore": {
			condition("Healthy", "True", "", 1) + condition("Synced", "False", "old", 1), Progress{Cause: waiting},
		},
		"Waiting":        {disk, Progress{Cause: "the disk"}},
		"ReadyButBehind": {ready + disk, Progress{Cause: "the disk"}},
		"EditFails":      {ready + condition("Healthy", "False", "bad size", 2), Progress{Failing: true, Cause: "bad size"}},
		"Refused": {
			condition("Healthy", "False", "cannot", 2) + flagged, Progress{Failing: true, Refused: true, Cause: "too big"},
		},
		"OnlyFlagged":    {disk + flagged, Progress{Cause: "the disk"}},
		"ReadyIfFlagged": {condition("Healthy", "True", "", 2) + flagged, Progress{Ready: true}},
	} {
		claim := decode[document](t, `{metadata: {generation: 2}, status: {conditions: [`+c.conditions+`]}}`)
		if diff := cmp.Diff(c.want, ProgressOf(&unstructured.Unstructured{Object: claim})); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
