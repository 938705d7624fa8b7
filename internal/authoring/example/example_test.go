package example

import (
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"sigs.k8s.io/yaml"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/authoring/authored"
	"github.com/tenon-dev/tenon/internal/authoring/layout"
)

func apiOf(t *testing.T, root string) *authored.API {
	t.Helper()
	xrd := &v1.CompositeResourceDefinition{}
	if err := yaml.UnmarshalStrict([]byte(`{metadata: {name: xas.example.org}, spec: {group: example.org,
  names: {kind: XA, plural: xas}, claimNames: {kind: A, plural: as},
  versions: [{name: v1, served: true, referenceable: true, schema: {openAPIV3Schema: `+root+`}}]}}`), xrd); err != nil {
		t.Fatal(err)
	}
	api, err := authored.Definition{XRD: xrd}.API(false, "")
	if err != nil {
		t.Fatal(err)
	}
	return api
}

// withField returns a schema whose spec requires the field f.
func withField(schema string) string {
	return `{properties: {spec: {required: [f], properties: {f: {` + schema + `}}}}}`
}

func mustMake(t *testing.T, root string, o Options) *Example {
	t.Helper()
	e, err := For(apiOf(t, root), o)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

const (
	text    = `{type: string, maxLength: 50}`
	integer = `{type: integer}`
	abc     = `type: object, properties: {a: ` + text + `, b: ` + text + `, c: ` + text + `}`
)

func rule(expression string) string {
	return `, x-kubernetes-validations: [{rule: "` + expression + `"}]`
}

func TestValues(t *testing.T) {
	for schema, want := range map[string]string{
		`type: string, example: e, default: d, enum: [c, d, e]`:                         `"e"`,
		`type: string, default: d, enum: [c, d]`:                                        `"d"`,
		`type: string, example: 5, enum: [c, d]`:                                        `"c"`,
		`type: string, enum: [c, dd], minLength: 2`:                                     `"dd"`,
		`type: string, maxLength: 3`:                                                    `"exa"`,
		`type: string, maxLength: 0`:                                                    `""`,
		`type: string, pattern: '^\d+(Mi|Gi)$'`:                                         `"1Mi"`,
		`type: string, format: cidr`:                                                    `"10.1.0.0/16"`,
		`type: integer, minimum: 20, exclusiveMinimum: true`:                            `21`,
		`type: integer, maximum: -3, multipleOf: 5`:                                     `-5`,
		`type: number, minimum: 0.2, maximum: 0.4`:                                      `0.3`,
		`type: object, example: {zzz: 1}, properties: {a: {type: string}}`:              `{}`,
		`type: array, items: {type: integer}, minItems: 3, x-kubernetes-list-type: set`: `[1,2,3]`,
		`type: object, additionalProperties: {type: boolean}`:                           `{"key":false}`,
		abc + `, oneOf: [{required: [b]}, {required: [c]}]`:                             `{"b":"example"}`,
	} {
		t.Run(schema, func(t *testing.T) {
			e := mustMake(t, withField(schema), Options{})
			if got := layout.JSON(e.Object["spec"]); got != `{"f":`+want+`}` || len(e.Problems) > 0 {
				t.Errorf("got %s with %q, want %s", got, e.Problems, want)
			}
		})
	}
}

func TestHardSchemasGetValidExamples(t *testing.T) {
	for _, schema := range []string{
		`type: string, pattern: '^arn:aws:iam::\d{12}:role/.+$', minLength: 40, maxLength: 40`,
		`type: string, pattern: '^(ab)+$', minLength: 5`,
		`type: string, pattern: '(?i)^\p{Greek}{2}[^\x00-\x7f]\b?$'`,
		`type: string, pattern: '\.git$', format: uri`,
		`type: string, format: email, minLength: 30`,
		`type: string, format: byte, minLength: 30`,
		`type: string, allOf: [{pattern: '[A-Z]'}, {pattern: '[0-9]'}, {pattern: '[!?]'}], minLength: 12`,
		`type: string, not: {enum: [example]}`,
		`type: number, multipleOf: 0.25, minimum: 3.1`,
		`type: number, minimum: 0, maximum: 1, exclusiveMinimum: true, exclusiveMaximum: true`,
		`type: integer, oneOf: [{minimum: 1000}, {maximum: -1000}]`,
		`x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}], pattern: '^\d+%$'`,
		`x-kubernetes-preserve-unknown-fields: true`,
		`type: object, x-kubernetes-preserve-unknown-fields: true, x-kubernetes-embedded-resource: true`,
		`type: object, x-kubernetes-preserve-unknown-fields: true, minProperties: 2, required: [key]`,
		`type: object, additionalProperties: {type: string}, required: [team], minProperties: 3`,
		`type: array, minItems: 300, x-kubernetes-list-type: set, items: {type: string, pattern: '^[a-f]+$'}`,
		`type: array, minItems: 2, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a], items: {type: object, properties: {a: {type: string, default: x}}}`,
		abc + `, minProperties: 2, maxProperties: 2`,
		abc + `, oneOf: [{required: [a]}, {required: [b]}, {required: [c]}]`,
		abc + `, anyOf: [{required: [a, b]}], not: {required: [c]}`,
		abc + `, required: [a], oneOf: [{properties: {a: {enum: [one]}}, required: [b]}, {properties: {a: {enum: [two]}}, required: [c]}]`,

		`type: string` + rule(`self.startsWith('db-') && self.endsWith('-eu') && size(self) > 20`),
		`type: string, maxLength: 30` + rule(`self.matches('^v[0-9]+$')`),
		`type: string, maxLength: 30` + rule(`isCIDR(self)`),
		`type: string, enum: [a, b, c]` + rule(`self == 'c'`),
		`type: string` + rule(`self == oldSelf`),
		`type: integer` + rule(`self >= 100 && self % 2 == 1`),
		`type: array, maxItems: 9, items: ` + text + rule(`size(self) == 3 && self.all(x, x.startsWith('s'))`),
		`type: object, maxProperties: 9, additionalProperties: ` + text + rule(`'team' in self`),
		abc + rule(`has(self.a) != has(self.b)`),
		abc + rule(`[has(self.a), has(self.b), has(self.c)].filter(x, x).size() == 1`),
		abc + rule(`self.?a.orValue('') == 'x' && has(self.b) && self.b != self.c`),
		`type: object, properties: {min: ` + integer + `, max: ` + integer + `}` + rule(`self.min < self.max`),
		`type: object, properties: {ha: {type: boolean, default: true}, db: {type: object, properties: {count: ` + integer + `}}}` + rule(`!self.ha || self.db.count >= 3`),
	} {
		t.Run(schema, func(t *testing.T) {
			for _, full := range []bool{false, true} {
				e := mustMake(t, withField(schema), Options{Full: full})
				if len(e.Problems)+len(e.Omissions) > 0 {
					t.Errorf("full is %t: %q %q\n%s", full, e.Problems, e.Omissions, e.YAML)
				}
			}
		})
	}
}

func TestNameMeetsTheSchema(t *testing.T) {
	for _, root := range []string{
		`{properties: {metadata: {properties: {name: {type: string, pattern: '^db-', maxLength: 5}}}}}`,
		`{type: object` + rule(`self.metadata.name.startsWith('db-')`) + `}`,
	} {
		if e := mustMake(t, root, Options{}); len(e.Problems) > 0 || !strings.Contains(string(e.YAML), "name: db-") {
			t.Errorf("%q\n%s", e.Problems, e.YAML)
		}
		if e := mustMake(t, root, Options{Name: "mine"}); len(e.Problems) == 0 ||
			!strings.Contains(string(e.YAML), "name: mine") {
			t.Errorf("a given name must be kept, and its fault reported: %q\n%s", e.Problems, e.YAML)
		}
	}
}

func TestWhatCannotBeMetIsNamed(t *testing.T) {
	for schema, want := range map[string]string{
		`type: integer` + rule(`self * self == 2`):      "self * self == 2",
		`type: integer, minimum: 5, maximum: 1`:         "spec.f",
		`type: string, pattern: '^a{5}$', maxLength: 2`: "spec.f",
		`type: string, minLength: 1000000000`:           "spec.f",
		abc + rule(`has(self.a) && !has(self.a)`):       "has(self.a) && !has(self.a)",
	} {
		t.Run(schema, func(t *testing.T) {
			if e := mustMake(t, withField(schema), Options{}); !strings.Contains(strings.Join(e.Problems, "\n"), want) {
				t.Errorf("the problems are %q", e.Problems)
			}
			e := mustMake(t, strings.Replace(withField(schema), "required: [f],", "", 1), Options{Full: true})
			if len(e.Problems) > 0 || len(e.Omissions) != 1 || !strings.Contains(e.Omissions[0], want) {
				t.Errorf("an optional field must be left out and named: %q %q", e.Problems, e.Omissions)
			}
		})
	}
}

func TestHugeMinimumIsRefused(t *testing.T) {
	_, err := For(apiOf(t, withField(`type: array, minItems: 100000, items: {type: array, minItems: 100000, items: {type: string}}`)), Options{})
	if err == nil || !strings.Contains(err.Error(), "1 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestText(t *testing.T) {
	e := mustMake(t, `{description: An A., properties: {
  status: {properties: {url: {type: string}}},
  spec: {properties: {
   compositionRef: {type: string},
   db: {type: object, default: {}, properties: {"no": {type: string, description: "Two\nlines.", enum: ["y", "n"]}}},
   users: {type: array, default: [], maxItems: 3, items: {type: object, properties: {age: {type: integer, minimum: 18}}}}}}}}`,
		Options{Full: true, Namespace: "shop"})
	const want = `# An A.
apiVersion: example.org/v1
kind: A
metadata:
  name: example
  namespace: shop
spec:
  db:
    # Two
    # lines.
    # One of "y", "n".
    "no": "y"
  # At most 3 items.
  users:
  - # At least 18.
    age: 18
`
	if diff := cmp.Diff(want, string(e.YAML)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestFormatSamplesAreValid(t *testing.T) {
	for _, format := range Formats() {
		for n := 1; n <= 3; n++ {
			if sample := sampler(format)(n); !strfmt.Default.Validates(format, sample) {
				t.Errorf("%q is not a %s", sample, format)
			}
		}
	}
}

func TestMatchesMatch(t *testing.T) {
	for _, pattern := range []string{`^a|b$`, `^(1[7-9]|[2-9][0-9])\.[0-9]{1,2}$`, `(?i)k[^a-z]\s`, `^(a*)*$`, `^[[:upper:]]{3}-\w+`, `^.{3}$`, `(?m)^x$`} {
		found := 0
		for match := range limit(matches(pattern, 1, 8), 100) {
			if found++; !regexp.MustCompile(pattern).MatchString(match) {
				t.Errorf("%q does not match %s", match, pattern)
			}
		}
		if found == 0 {
			t.Errorf("nothing was found for %s", pattern)
		}
	}
}
