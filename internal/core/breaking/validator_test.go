package breaking

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func validatorOf(t *testing.T, spec string) *validator {
	t.Helper()
	var schema extv1.JSONSchemaProps
	if err := yaml.Unmarshal([]byte(`{type: object, properties: {spec: {type: object, `+spec+`}}}`), &schema); err != nil {
		t.Fatal(err)
	}
	v, err := newValidator(&schema)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestNewProblems(t *testing.T) {
	const (
		open  = `x-kubernetes-preserve-unknown-fields: true, `
		users = `properties: {users: {type: array, items: {type: object, properties: {name: {type: string}}}}}`
	)
	for name, tc := range map[string]struct {
		before, after, spec string
		want                []string
	}{
		"removed":             {open, `properties: {a: {type: string}}`, `{a: x, b: z}`, []string{"spec.b is removed"}},
		"removed, and unused": {open, `properties: {a: {type: string}}`, `{a: x}`, nil},
		"removed from items":  {open, users, `{users: [{name: a, role: x}, {role: z}]}`, []string{"spec.users[*].role is removed"}},
		"retyped":             {open, `properties: {a: {type: integer}}`, `{a: secret}`, []string{"spec.a must be of type integer"}},
		"new format":          {open, `properties: {a: {type: string, format: ipv4}}`, `{a: secret}`, []string{"spec.a must be of type ipv4"}},
		"widened":             {`properties: {a: {type: integer}}`, `properties: {a: {type: number}}`, `{a: 1}`, nil},
		"required":            {open, `required: [a], properties: {a: {type: string}}`, `{}`, []string{"spec.a is required"}},
		"required by default": {open, `required: [a], properties: {a: {type: string, default: x}}`, `{}`, nil},
		"enum":                {open, `properties: {a: {type: string, enum: [s, m]}}`, `{a: l}`, []string{`spec.a is narrowed (supported values: "s", "m")`}},
		"enum that holds":     {open, `properties: {a: {type: string, enum: [s, m]}}`, `{a: m}`, nil},
		"bound":               {open, `properties: {a: {type: integer, maximum: 5}}`, `{a: 6}`, []string{"spec.a is narrowed (should be less than or equal to 5)"}},
		"set":                 {open, `properties: {a: {type: array, x-kubernetes-list-type: set, items: {type: string}}}`, `{a: [x, x]}`, []string{"spec.a[*] is narrowed (Duplicate value)"}},
		"rule":                {open, `properties: {a: {type: integer}}, x-kubernetes-validations: [{rule: self.a > 1, message: too few}]`, `{a: 1}`, []string{"spec is narrowed (too few)"}},
		"transition rule":     {open, `properties: {a: {type: integer, x-kubernetes-validations: [{rule: self > oldSelf}]}}`, `{a: 1}`, nil},
		"invalid before":      {`properties: {a: {type: integer, maximum: 5}}`, `properties: {a: {type: integer, maximum: 5}, b: {type: string}}`, `{a: 6}`, nil},
	} {
		var obj map[string]any
		if err := yaml.Unmarshal([]byte("spec: "+tc.spec), &obj); err != nil {
			t.Fatal(err)
		}
		got := newProblems(t.Context(), validatorOf(t, tc.before), validatorOf(t, tc.after), obj)
		if diff := cmp.Diff(tc.want, append([]string(nil), got...)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
