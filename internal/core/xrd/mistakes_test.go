package xrd

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestKeywordsWithoutEffectAreMistakes(t *testing.T) {
	field := func(schema string) string { return "{properties: {spec: {properties: {a: " + schema + "}}}}" }
	const a = "properties[spec].properties[a]."
	for schema, want := range map[string]string{
		field("{type: integer, maximum: 3, Minimum: 1}"):                      "",
		field("{x-kubernetes-int-or-string: true, maximum: 3, maxLength: 3}"): "",
		"{required: [status], properties: {status: {required: [a]}}}":         "",
		"{properties: {status: {properties: {conditions: {type: string}}}}}":  "",
		field("{type: integer, maximun: 3}"):                                  a + `maximun is not a keyword: did you mean "maximum"?`,
		field("{type: array, items: {type: string, patern: x}}"):              a + `items.patern is not a keyword: did you mean "pattern"?`,
		field("{type: integer, anyOf: [{maximun: 3}]}"):                       a + `anyOf[0].maximun is not a keyword: did you mean "maximum"?`,
		field("{type: string, x-kubernetes-validation: [{rule: 'true'}]}"):    a + `x-kubernetes-validation is not a keyword: did you mean "x-kubernetes-validations"?`,
		field("{type: object, zone: {type: string}}"): a +
			"zone is not a keyword: remove it or, if it is a field, put it under properties",
		field("{type: string, format: textarea}"): "",
		field("{type: string, format: hostnam}"):  a + `format names no format that is checked: did you mean "hostname"?`,
		field("{type: string, maximum: 3}"):       a + `maximum has no effect on type string: did you mean "maxLength"?`,
		field("{type: array, items: {type: string}, pattern: x}"): a +
			"pattern has no effect on type array: move it to the string that it is for, or remove it",
		field("{type: array, items: {type: object}, required: [b]}"): a +
			"required has no effect on type array: move it to the object that it is for, or remove it",
		"{properties: {spec: {maximum: 3, properties: {a: {type: integer}}}}}": "properties[spec].maximum has no " +
			"effect on type object: move it to the number that it is for, or remove it",
		"{required: [a], properties: {spec: {}}}": "required[0] names a, " +
			"which is not a top-level field: move the list beside the properties that it names",
		"{properties: {spec: {anyOf: [{type: object}]}}}": "properties[spec].anyOf has no effect, " +
			"as the API server refuses it",
	} {
		var got []string
		for _, m := range Mistakes(definition(t, schema)) {
			line, _, _ := strings.Cut(strings.TrimPrefix(m.String(), schemaPath(0).String()+"."), " (")
			got = append(got, line)
		}
		if diff := cmp.Diff(want, strings.Join(got, "\n")); diff != "" {
			t.Errorf("%s:\n%s", schema, diff)
		}
	}
}
