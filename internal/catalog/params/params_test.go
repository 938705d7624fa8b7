package params

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

func TestCheck(t *testing.T) {
	const tree = `{"properties": {"size": {"type": "integer"}, "child": {"$ref": "#"}}}`
	for name, c := range map[string]struct{ schema, values, want string }{
		"fits":             {tree, `{"size": 1}`, ""},
		"required":         {`{"required": ["a"]}`, `{}`, "parameters.a is required"},
		"unknown":          {`{"additionalProperties": false}`, `{"a": 1}`, "parameters.a is a forbidden property"},
		"reference":        {`{"definitions": {"a/b": {"maxLength": 1}}, "properties": {"a": {"$ref": "#/definitions/a~1b"}}}`, `{"a": "xx"}`, "at most 1"},
		"recursion":        {tree, `{"child": {"child": {"size": "x"}}}`, "parameters.child.child.size must be of type integer"},
		"endless":          {`{"$ref": "#"}`, `{}`, ""},
		"multiplying":      {`{"allOf": [` + strings.Repeat(`{"$ref": "#"},`, 50) + `{"required": ["a"]}]}`, `{}`, ""},
		"external":         {`{"properties": {"a": {"$ref": "other.json"}}, "required": ["b"]}`, `{"a": 1}`, "parameters.b is required"},
		"keyword as name":  {`{"properties": {"$ref": {"type": "string"}}}`, `{"$ref": 1}`, "must be of type string"},
		"draft 4 bound":    {`{"properties": {"a": {"maximum": 2, "exclusiveMaximum": true}}}`, `{"a": 2}`, "less than 2"},
		"draft 6 bound":    {`{"properties": {"a": {"exclusiveMinimum": 2}}}`, `{"a": 2}`, "greater than 2"},
		"lookahead":        {`{"properties": {"a": {"pattern": "^(?!x)"}}}`, `{"a": "y"}`, ""},
		"one of":           {`{"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}`, `{"a": 1, "b": 1}`, "one and only one"},
		"null":             {`{"properties": {"a": {"type": ["string", "null"]}}}`, `{"a": null}`, ""},
		"whole as number":  {`{"properties": {"a": {"type": "number", "enum": [1, 2]}}}`, `{"a": 1}`, ""},
		"incomprehensible": {`{"required": 1}`, `{}`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var p Parameters
			if err := utiljson.Unmarshal([]byte(c.values), &p.All); err != nil {
				t.Fatal(err)
			}
			err := p.Check(&runtime.RawExtension{Raw: []byte(c.schema)})
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestRedactor(t *testing.T) {
	var r Redactor
	r.HideSent(Parameters{SecretsDigest: "d", Secret: map[string]any{"a": []any{`p&ss "w"`, int64(123456)}, "b": "line\nbreak", "c": "line", "d": int64(1)}}, "d")
	for text, want := range map[string]string{
		`is p&ss "w".`:                  "is [redacted].",
		`{"a":"p\u0026ss \"w\""}`:       `{"a":"[redacted]"}`,
		`p&ss \"w\" p%26ss+%22w%22`:     "[redacted] [redacted]",
		"MTIzNDU2 is 123456, on\ttry 1": "[redacted] is [redacted], on try 1",
		"line\nbreak":                   "[redacted]",
		strings.Repeat("é", MaxText):    strings.Repeat("é", MaxText/2) + "...",
		// A secret is not cut in two by the limit.
		strings.Repeat("x", MaxText-3) + "123456": strings.Repeat("x", MaxText-3) + "[re...",
	} {
		if got := r.Text(text); got != want {
			t.Errorf("%.40q: got %.60q, want %.60q", text, got, want)
		}
	}
	r.HideSent(Parameters{}, "earlier")
	if got := r.Text("anything"); got != withheld {
		t.Errorf("with unknown secrets, got %q", got)
	}
}
