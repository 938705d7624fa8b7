package xrd

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	kjson "k8s.io/apimachinery/pkg/util/json"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"
)

// refusesUpdate reports whether a schema refuses an object's new state. Each state
// gives the fields of spec and, after a bar, those of status beside a condition.
func refusesUpdate(t *testing.T, root *extv1.JSONSchemaProps, before, after string) bool {
	t.Helper()
	object := func(state string) (obj map[string]any) {
		spec, status, hasStatus := strings.Cut(state, "|")
		text := "metadata: {name: a}\nspec: {" + spec + "}\n"
		if hasStatus {
			text += `status: {conditions: [{type: Synced, status: "False", reason: R, lastTransitionTime: "2020-01-01T00:00:00Z"}], ` + status + "}"
		}
		if err := kjson.Unmarshal(must(yaml.YAMLToJSON([]byte(text))), &obj); err != nil {
			t.Fatal(err)
		}
		return obj
	}
	s, obj := must(NewValidators(root, true)).Structural, object(after)
	errs, _ := cel.NewValidator(s, true, celconfig.PerCallLimit).Validate(t.Context(), nil, s, obj, object(before),
		celconfig.RuntimeCELCostBudget)
	return len(errs) > 0 || !statusProbe{statuses: []map[string]any{obj}}.accepts(root)
}

func TestStatusKeywordsLetConditionsThrough(t *testing.T) {
	rule := func(text string) string { return `x-kubernetes-validations: [{rule: "` + text + `"}],` }
	for name, tc := range map[string]struct {
		root, status string
		leftOut      string
		// refused is an update that the author's keyword must still refuse.
		refused [2]string
	}{
		"required":      {status: "required: [conditions, code],", leftOut: "properties[status].required[1]"},
		"minProperties": {status: "minProperties: 3,", leftOut: "properties[status].minProperties"},
		"oneOf": {
			status: "oneOf: [{required: [code]}, {required: [used]}],", leftOut: "properties[status].oneOf",
		},
		"anyOf":                {status: "anyOf: [{required: [code]}],", leftOut: "properties[status].anyOf"},
		"allOf":                {status: "allOf: [{required: [code]}],", leftOut: "properties[status].allOf"},
		"not, for conditions":  {status: "not: {required: [conditions]},", leftOut: "properties[status].not"},
		"not, for others":      {status: "not: {required: [code, used]},", refused: [2]string{"|", "|code: a, used: 1"}},
		"a rule on a value":    {status: rule("self.code != 'bad'"), refused: [2]string{"|", "|code: bad"}},
		"a rule on a change":   {status: rule("self.code == oldSelf.code"), refused: [2]string{"|code: a", "|code: b"}},
		"a rule that requires": {status: rule("has(self.code)"), leftOut: "properties[status].x-kubernetes-validations[0]"},
		"a frozen status":      {status: rule("self == oldSelf"), leftOut: "properties[status].x-kubernetes-validations[0]"},
		"a root rule on a value": {
			root:    rule("!has(self.status) || self.status.used <= self.spec.size"),
			refused: [2]string{"size: 5|used: 4", "size: 3|used: 4"},
		},
		"a root rule without a test": {
			root: rule("self.status.used <= self.spec.size"), refused: [2]string{"size: 5|", "size: 5|used: 6"},
		},
		"a root rule on the old status": {
			root:    rule("!has(oldSelf.status) || oldSelf.status.code != 'locked' || self.spec.size == oldSelf.spec.size"),
			refused: [2]string{"size: 5|code: locked", "size: 6|code: locked"},
		},
		"a root rule that also limits spec": {
			root:    rule("self.spec.size < 9 && (!has(self.status) || self.status.code != '')"),
			refused: [2]string{"size: 5|", "size: 9|"},
		},
		"a root rule that lifts a limit": {
			root:    rule("self.spec.size < 9 || has(self.status) && has(self.status.code)"),
			refused: [2]string{"size: 5|", "size: 9|"},
		},
		"a root rule that requires": {
			root: rule("!has(self.status) || has(self.status.code)"), leftOut: "x-kubernetes-validations[0]",
		},
		"a root rule that requires for some specs": {
			root: rule("self.spec.size != 5 || !has(self.status) || has(self.status.code)"),
		},
		"a root rule that freezes spec": {
			root:    rule("!has(oldSelf.status) || self.spec.size == oldSelf.spec.size"),
			refused: [2]string{"size: 5|", "size: 6|"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := definition(t, "{"+tc.root+" properties: {spec: {properties: {size: {type: integer}}}, status: {"+tc.status+
				" properties: {code: {type: string, maxLength: 9}, used: {type: integer}}}}}")
			for _, generate := range generators {
				crd, warnings, err := generate(d)
				if err != nil {
					t.Fatal(err)
				}
				got, _, _ := strings.Cut(strings.TrimPrefix(strings.Join(warnings, ""), schemaPath(0).String()+"."),
					" is left out: ")
				if diff := cmp.Diff(tc.leftOut, got); diff != "" {
					t.Errorf("left out:\n%s", diff)
				}
				root := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
				if refusesUpdate(t, root, "size: 5", "size: 5|") || refusesUpdate(t, root, "size: 5|", "size: 5|") {
					t.Error("a condition is refused")
				}
				if tc.refused[1] != "" && !refusesUpdate(t, root, tc.refused[0], tc.refused[1]) {
					t.Errorf("the update %q is accepted", tc.refused)
				}
			}
		})
	}
}
