package xrd

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
)

type xrd = v1.CompositeResourceDefinition

var generators = []func(*xrd) (*extv1.CustomResourceDefinition, []string, error){CompositeCRD, ClaimCRD}

// definition returns an XRD with this schema, which is YAML in flow style.
func definition(t *testing.T, schema string) *xrd {
	t.Helper()
	return decode[xrd](t, `{metadata: {name: xdbs.example.org}, spec: {
		group: example.org, names: {kind: XDB, plural: xdbs}, claimNames: {kind: DB, plural: dbs},
		versions: [{name: v1, served: true, referenceable: true, schema: {openAPIV3Schema: `+schema+`}}]}}`)
}

func rootOf(t *testing.T, crd *extv1.CustomResourceDefinition) map[string]any {
	t.Helper()
	var root map[string]any
	if err := json.Unmarshal(must(json.Marshal(crd.Spec.Versions[0].Schema.OpenAPIV3Schema)), &root); err != nil {
		t.Fatal(err)
	}
	return root
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// missing lists the values of want that got lacks.
func missing(want, got any, path string) []string {
	object, ok := want.(map[string]any)
	if !ok {
		if cmp.Equal(want, got) {
			return nil
		}
		return []string{path}
	}
	var paths []string
	other, _ := got.(map[string]any)
	for key, value := range object {
		paths = append(paths, missing(value, other[key], path+"."+key)...)
	}
	return paths
}

func TestWholeSchemaReachesBothCRDs(t *testing.T) {
	const schema = `{type: object, description: A database., title: DB, required: [spec],
		x-kubernetes-validations: [{rule: "!has(self.notes) || self.notes != self.metadata.name"}],
		properties: {
			notes: {type: string},
			kind: {type: string, description: The kind.},
			metadata: {type: object, properties: {name: {type: string, maxLength: 20, pattern: "^[a-z]"}}},
			spec: {type: object, default: {a: x}, minProperties: 1,
				anyOf: [{required: [a]}, {required: [b]}], allOf: [{properties: {a: {minLength: 1}}}], not: {required: [a, b]},
				properties: {a: {type: string}, b: {type: integer, default: 9007199254740991}}},
			status: {type: object, x-kubernetes-preserve-unknown-fields: true, default: {}}}}`
	for _, generate := range generators {
		crd, warnings, err := generate(definition(t, schema))
		if err != nil || len(warnings) > 0 {
			t.Fatalf("error %v, warnings %q", err, warnings)
		}
		if lost := missing(*decode[any](t, schema), rootOf(t, crd), ""); len(lost) > 0 {
			t.Errorf("%s lacks %q", crd.Name, lost)
		}
	}
}

func TestWhatCannotBeKeptIsNamed(t *testing.T) {
	for keyword, schema := range map[string]string{
		"anyOf":                                     `{anyOf: [{required: [spec]}]}`,
		"type":                                      `{type: array}`,
		"required[0]":                               `{required: [status, spec], properties: {status: {}}}`,
		"required[1]":                               `{required: [spec, parameters]}`,
		"properties[stray]":                         `{properties: {stray: {description: no type}}}`,
		"properties[kind].enum":                     `{properties: {kind: {enum: [XDB]}}}`,
		"properties[metadata].description":          `{properties: {metadata: {description: text}}}`,
		"properties[metadata].properties[uid]":      `{properties: {metadata: {properties: {uid: {type: string}}}}}`,
		"properties[spec].type":                     `{properties: {spec: {type: string}}}`,
		"properties[spec].additionalProperties":     `{properties: {spec: {additionalProperties: false}}}`,
		"properties[spec].maxProperties":            `{properties: {spec: {maxProperties: 2}}}`,
		"properties[spec].default":                  `{properties: {spec: {default: {}, required: [a], properties: {a: {type: string}}}}}`,
		"properties[spec].anyOf":                    `{properties: {spec: {anyOf: [{type: object}]}}}`,
		"properties[spec].properties[a].const":      `{properties: {spec: {properties: {a: {type: string, const: x, Description: any case}}}}}`,
		"properties[status].properties[conditions]": `{properties: {status: {properties: {conditions: {type: string}}}}}`,
	} {
		t.Run(keyword, func(t *testing.T) {
			for _, generate := range generators {
				_, warnings, err := generate(definition(t, schema))
				want := "spec.versions[0].schema.openAPIV3Schema." + keyword + " is left out: "
				if err != nil || len(warnings) != 1 || !strings.HasPrefix(warnings[0], want) {
					t.Errorf("error %v, warnings %q, want only %q", err, warnings, want)
				}
			}
		})
	}
}

func TestMistakesNameTheirField(t *testing.T) {
	const root = "spec.versions[0].schema.openAPIV3Schema"
	withSchema := func(schema string) func(*xrd) { return func(d *xrd) { *d = *definition(t, schema) } }
	second := func(name string, referenceable bool) func(*xrd) {
		return func(d *xrd) {
			v := d.Spec.Versions[0]
			v.Name, v.Referenceable = name, referenceable
			d.Spec.Versions = append(d.Spec.Versions, v)
		}
	}
	for want, edit := range map[string]func(*xrd){
		"metadata.name: ":                  func(d *xrd) { d.Name = "db" },
		"spec.scope: ":                     func(d *xrd) { d.Spec.Scope = "Global" },
		"spec.versions: Required":          func(d *xrd) { d.Spec.Versions[0].Referenceable = false },
		"spec.versions[0].served: ":        func(d *xrd) { d.Spec.Versions[0].Served = false },
		"spec.versions[0].name: ":          func(d *xrd) { d.Spec.Versions[0].Name = "V_1" },
		"spec.versions[1].referenceable: ": second("v2", true),
		"spec.versions[1].name: Duplicate": second("v1", false),
		"spec.claimNames.kind: ":           func(d *xrd) { d.Spec.ClaimNames.Kind = "XDB" },
		"spec.claimNames.plural: ":         func(d *xrd) { d.Spec.ClaimNames.Plural = "xdbs" },
		"spec.claimNames.shortNames[0]: ":  func(d *xrd) { d.Spec.ClaimNames.ShortNames = []string{"D B"} },
		"spec.claimNames: Forbidden":       func(d *xrd) { d.Spec.Scope = v1.ScopeCluster },
		"spec.versions[0].additionalPrinterColumns[0].jsonPath": func(d *xrd) {
			d.Spec.Versions[0].AdditionalPrinterColumns = []extv1.CustomResourceColumnDefinition{{Name: "A", Type: "string",
				JSONPath: "spec"}}
		},
		root + ": Required":                             func(d *xrd) { d.Spec.Versions[0].Schema = nil },
		root + ".properties[spec].properties[a].type: ": withSchema(`{properties: {spec: {properties: {a: {type: text}}}}}`),
		root + ": properties[spec].properties[a]: ":     withSchema(`{properties: {spec: {properties: {a: {required: true}}}}}`),
		root + ".x-kubernetes-validations[0].rule: ":    withSchema(`{x-kubernetes-validations: [{rule: self.nope}]}`),
		root + fmt.Sprintf(": is nested more than %d", maxDepth): withSchema(strings.Repeat("{items: ", 2000) +
			"{}" + strings.Repeat("}", 2000)),
	} {
		t.Run(want, func(t *testing.T) {
			d := definition(t, `{type: object}`)
			edit(d)
			if _, _, err := ClaimCRD(d); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("error = %v", err)
			}
		})
	}
}

func TestScopes(t *testing.T) {
	for scope, want := range map[v1.Scope]string{
		v1.ScopeLegacyCluster: "Cluster [claimRef compositionRef compositionRevisionRef compositionRevisionSelector " +
			"compositionSelector compositionUpdatePolicy resourceRefs writeConnectionSecretToRef] [claimConditionTypes " +
			"conditions connectionDetails]",
		v1.ScopeCluster:    "Cluster [crossplane] [conditions]",
		v1.ScopeNamespaced: "Namespaced [crossplane] [conditions]",
	} {
		d := definition(t, `{type: object}`)
		d.Spec.Scope = scope
		crd, _, err := CompositeCRD(d)
		if err != nil {
			t.Fatal(err)
		}
		fields := func(parent string) []string {
			return slices.Sorted(maps.Keys(object.Map(rootOf(t, crd), "properties", parent, "properties")))
		}
		if got := fmt.Sprintf("%s %s %s", crd.Spec.Scope, fields("spec"), fields("status")); got != want {
			t.Errorf("%s:\n got %s\nwant %s", scope, got, want)
		}
	}
}

func TestStructuralPrunesAndDefaults(t *testing.T) {
	d := definition(t, `{properties: {spec: {properties: {size: {type: string, default: small}}}}}`)
	d.Spec.DefaultCompositionUpdatePolicy = "Manual"
	s, err := Structural(d)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]any{"spec": map[string]any{"unknown": true}}
	pruning.Prune(got, s, true)
	defaulting.Default(got, s)
	if diff := cmp.Diff(map[string]any{"spec": map[string]any{"size": "small", "compositionUpdatePolicy": "Manual"}},
		got); diff != "" {
		t.Error(diff)
	}
}

// Whatever is put where Crossplane does not look, the XRD works, each keyword
// is kept or named, and the result is stable and survives AsServed.
func TestArbitraryExtras(t *testing.T) {
	keywords := []string{
		`anyOf: [{required: [a]}]`, `allOf: [{description: x}]`, `not: {required: [a]}`, `default: {}`, `nullable: true`,
		`title: x`, `format: date`, `pattern: "("`, `minProperties: 1`, `maxProperties: 1`, `enum: [{}]`, `items: {}`, `id: x`,
		`$ref: x`, `uniqueItems: true`, `additionalProperties: {type: string}`, `x-kubernetes-map-type: atomic`,
		`x-kubernetes-list-type: set`, `readOnly: true`, `example: {a: "<1>"}`,
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func() (text string) {
		for _, i := range random.Perm(len(keywords))[:random.IntN(4)] {
			text += keywords[i] + ", "
		}
		return text
	}
	for range 60 {
		schema := fmt.Sprintf(`{%s properties: {spec: {%s properties: {a: {type: string}}}, status: {%s type: object}}}`, pick(), pick(), pick())
		d := definition(t, schema)
		before := d.DeepCopy()
		crd, warnings, err := CompositeCRD(d)
		if err != nil {
			t.Fatalf("%s: %v", schema, err)
		}
		named := strings.NewReplacer("[", ".", "]", "", "spec.versions[0].schema.openAPIV3Schema",
			"").Replace(strings.Join(warnings, "\n"))
		for _, path := range missing(*decode[any](t, schema), rootOf(t, crd), "") {
			if !slices.ContainsFunc(strings.Split(named, "\n"), func(w string) bool {
				keyword, _, _ := strings.Cut(w, " ")
				return keyword != "" && strings.HasPrefix(path, keyword)
			}) {
				t.Errorf("%s: %s is lost silently; warnings %q", schema, path, warnings)
			}
		}
		if _, again, _ := CompositeCRD(d); !cmp.Equal(warnings, again) || !cmp.Equal(before, d) {
			t.Errorf("%s: a second call differs, or the XRD was changed", schema)
		}
		served, _, err := CompositeCRD(must(AsServed(d, crd)))
		if err != nil || !cmp.Equal(crd.Spec, served.Spec) {
			t.Errorf("%s: AsServed gives another CRD (error %v)", schema, err)
		}
	}
}
