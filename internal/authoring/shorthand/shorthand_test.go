package shorthand

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/authoring/authored"
	"github.com/tenon-dev/tenon/internal/core/object"
)

var reserved = authored.Reserved{"spec": {"compositionRef"}, "status": {"conditions"}}

func TestSchemas(t *testing.T) {
	// Arguments are separated by " ; ". want is the schema of spec, or of status.
	for arguments, want := range map[string]string{
		"name:string ; fav_number:int":                               `properties: {name: {type: string}, fav_number: {type: integer}}`,
		"spec.status:bool:default=true":                              `properties: {status: {type: boolean, default: true}}`,
		"s:enum=y,no,1e3:default=no":                                 `properties: {s: {type: string, enum: ["y", "no", "1e3"], default: "no"}}`,
		`s:enum=a\,b,c`:                                              `properties: {s: {type: string, enum: ["a,b", c]}}`,
		"i:integer:enum=1,2:example=2":                               `properties: {i: {type: integer, enum: [1, 2], example: 2}}`,
		"f:number:min=0.5:max=2:required":                            `{required: [f], properties: {f: {type: number, minimum: 0.5, maximum: 2}}}`,
		"s:string:min=1:max=3:pattern=^a+$":                          `properties: {s: {type: string, minLength: 1, maxLength: 3, pattern: "^a+$"}}`,
		"s:string:default=postgres:16:desc=See: https://example.org": `properties: {s: {type: string, default: "postgres:16", description: "See: https://example.org"}}`,
		`s:string:default=nginx\:latest`:                             `properties: {s: {type: string, default: "nginx:latest"}}`,
		"s:string:default=":                                          `properties: {s: {type: string, default: ""}}`,
		"p:int-or-string:default=80":                                 `properties: {p: {x-kubernetes-int-or-string: true, default: 80}}`,
		"o:object":                                                   `properties: {o: {type: object, x-kubernetes-preserve-unknown-fields: true}}`,

		"l:list:default=a,b":               `properties: {l: {type: array, items: {type: string}, default: [a, b]}}`,
		"l:[]int:max=9:maxItems=2":         `properties: {l: {type: array, maxItems: 2, items: {type: integer, maximum: 9}}}`,
		"l[]:string:format=cidr":           `properties: {l: {type: array, items: {type: string, format: cidr}}}`,
		"m:map:int:default=a=1:minItems=1": `properties: {m: {type: object, minProperties: 1, additionalProperties: {type: integer}, default: {a: 1}}}`,
		"m:map[string][]bool":              `properties: {m: {type: object, additionalProperties: {type: array, items: {type: boolean}}}}`,
		"u[].a:string:required":            `properties: {u: {type: array, items: {type: object, required: [a], properties: {a: {type: string}}}}}`,
		"u.a:int:default=1 ; u:list:min=1": `properties: {u: {type: array, minItems: 1, items: {type: object, properties: {a: {type: integer, default: 1}}}}}`,
		"m:map ; m.a:string":               `properties: {m: {type: object, additionalProperties: {type: object, properties: {a: {type: string}}}}}`,

		"a.b.c:int:default=1":                  `properties: {a: {type: object, default: {}, properties: {b: {type: object, default: {}, properties: {c: {type: integer, default: 1}}}}}}`,
		"a.b.c:int:required":                   `{required: [a], properties: {a: {type: object, required: [b], properties: {b: {type: object, required: [c], properties: {c: {type: integer}}}}}}}`,
		"a.b:int:required:default=1":           `properties: {a: {type: object, default: {b: 1}, required: [b], properties: {b: {type: integer, default: 1}}}}`,
		"a.c:int:default=1 ; a.b:int:required": `{required: [a], properties: {a: {type: object, required: [b], properties: {b: {type: integer}, c: {type: integer, default: 1}}}}}`,
		"a:object:optional ; a.b:int:required": `properties: {a: {type: object, required: [b], properties: {b: {type: integer}}}}`,
		"status.a.b:int:required":              `properties: {a: {type: object, required: [b], properties: {b: {type: integer}}}}`,
	} {
		t.Run(arguments, func(t *testing.T) {
			s, _, err := Parse(strings.Split(arguments, " ; "), reserved)
			if err != nil {
				t.Fatal(err)
			}
			parent := "spec"
			if strings.HasPrefix(arguments, "status.") {
				parent = "status"
			}
			raw, err := json.Marshal(s)
			if err != nil {
				t.Fatal(err)
			}
			wanted := decode(t, want)
			wanted["type"] = "object"
			if diff := cmp.Diff(wanted, object.Map(decode(t, string(raw)), "properties", parent)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func decode(t *testing.T, text string) (m map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &m); err != nil {
		t.Fatal(err)
	}
	return m
}

func TestMistakes(t *testing.T) {
	// The last argument is the one to blame.
	for arguments, want := range map[string]string{
		"name":                                "write name:string",
		"name:strng":                          `did you mean "string"?`,
		"name:timestamp":                      "use one of string, integer",
		"name:list:intger":                    `did you mean "integer"?`,
		"name:required":                       "the type comes before required",
		"name:string:requird":                 `did you mean "required"?`,
		"name:string:default=nginx:latest":    `write \:`,
		"name:string:required=false":          "takes no value",
		"name:string:default":                 "write default=VALUE",
		"name:string:min=1:minLength=2":       "given twice",
		"a..b:string":                         "not a field name",
		"status:string":                       "write status.NAME",
		"compositionRef.name:string":          "Tenon defines spec.compositionRef",
		"status.conditions:list":              "Tenon defines status.conditions",
		"status.url:string:required":          "remove required",
		"a:string ; spec.a:int":               `"a:string" has declared spec.a`,
		"a.b:string ; a:int":                  `"a.b:string" puts a field in spec.a`,
		"a[].b:string ; a:map":                "makes spec.a a list",
		"n:int:min=5:default=1":               "greater than or equal to 5",
		"n:int:min=5:max=1":                   "above the maximum",
		"n:int:min=0.5":                       "not a whole number",
		"n:int:max=9007199254740993":          "exactly",
		"n:int:default=1.5":                   "not a 64-bit integer",
		"n:int:multipleOf=0":                  "more than 0",
		"n:int:enum=1,9:max=5":                "enum's value 9",
		"n:number:default=NaN":                "not a number",
		"n:int:pattern=a":                     "does not apply to the type integer",
		"b:bool:default=yes":                  "true or false",
		"b:bool:max=1":                        "does not apply",
		"s:enum=small,large:default=smal":     `did you mean "small"?`,
		"s:enum=a,a":                          "listed twice",
		"s:enum=":                             "no values",
		"s:string:pattern=(":                  "missing closing )",
		"s:string:pattern=^a$:default=b":      "should match",
		"s:string:format=emial":               `did you mean "email"?`,
		"s:string:format=uuid:example=x":      "the example",
		"s:string:min=-1":                     "not a count",
		"s:string:required:optional":          "keep one",
		"l:list:max=3":                        "maxItems",
		"m:map:default=a":                     "KEY=VALUE",
		`o.a:int ; o:object:default={"b":1}`:  "unknown field",
		"o:object:default=x":                  "write it as JSON",
		"s:string:desc=\xff":                  "UTF-8",
		strings.Repeat("a.", 30) + "a:string": "levels deep",
		strings.Repeat("a", 300) + ":string":  "longer than",
	} {
		t.Run(arguments, func(t *testing.T) {
			all := strings.Split(arguments, " ; ")
			_, _, err := Parse(all, reserved)
			blamed := "argument " + strconv.Quote(all[len(all)-1])
			if err == nil || !strings.HasPrefix(err.Error(), blamed) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s and %s", err, blamed, want)
			}
		})
	}
}

func TestEveryMistakeIsReportedAtOnce(t *testing.T) {
	_, _, err := Parse([]string{"a:strng", "ok:string", "b.c:int:default=x", "b.d:bool:min=1"}, reserved)
	if err == nil || strings.Count(err.Error(), "\n") != 2 {
		t.Errorf("want three lines, got %v", err)
	}
}
