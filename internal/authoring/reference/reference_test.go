package reference

import (
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/russross/blackfriday/v2"
	"sigs.k8s.io/yaml"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/authoring/authored"
)

func TestMarkdown(t *testing.T) {
	xrd := &v1.CompositeResourceDefinition{}
	if err := yaml.UnmarshalStrict([]byte(`
metadata: {name: xdbs.example.org}
spec:
  group: example.org
  names: {kind: XDB, plural: xdbs}
  claimNames: {kind: DB, plural: dbs, shortNames: [d]}
  connectionSecretKeys: [password]
  offerClasses: true
  versions:
  - {name: v0, served: false, schema: {openAPIV3Schema: {type: object}}}
  - {name: v1, served: true, deprecated: true, deprecationWarning: Use v2., schema: {openAPIV3Schema: {type: object}}}
  - name: v2
    served: true
    referenceable: true
    schema:
      openAPIV3Schema:
        description: "# A database."
        properties:
          spec:
            required: [size]
            oneOf: [{required: [size]}, {required: [users]}]
            x-kubernetes-validations: [{rule: "self.size != 'x'", message: Not x.}]
            properties:
              size: {type: string, enum: ["no", "a|b"], description: "One\n<b>two</b>"}
              "a\nb": {type: integer, default: 2, minimum: 1}
              users: {type: array, items: {type: object, required: [name], properties: {name: {type: string, pattern: "^(a|b)$"}}}}
          status: {properties: {hosts: {type: object, additionalProperties: {type: object, properties: {up: {type: boolean}}}}}}
`), xrd); err != nil {
		t.Fatal(err)
	}
	got, err := Markdown(authored.Definition{XRD: xrd})
	if err != nil {
		t.Fatal(err)
	}
	rest := got
	for _, want := range []string{
		"# DB\n\n\\# A database.\n",
		"| `DB` | `example.org` | Namespaced | `dbs`, `d` | `XDB` |",
		"## example.org/v2\n\n```yaml\napiVersion: example.org/v2\n",
		"  size: \"no\"\n```",
		"Exactly one of: (`size` set) or (`users` set).<br>Rule: Not x.",
		"| `[\"a\\nb\"]` | integer |  | `2` | At least 1. |",
		"| `size` | string | Yes |  | One<br>&lt;b&gt;two&lt;/b&gt;<br>One of `\"no\"`, `\"a\\|b\"`. |",
		"| `users[].name` | string | Yes |  | Matches `^(a\\|b)$`. |",
		"| `hosts.*.up` | boolean |",
		"## example.org/v1\n\n**Deprecated.** Use v2.",
		"`DBClass`", "`XDBClass`", "`password`",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is not in its place in\n%s", want, got)
		}
	}
	if strings.Contains(got, "/v0") || strings.Contains(got, "resourceRef") {
		t.Errorf("it has a version that is not served, or a field that only Tenon sets:\n%s", got)
	}
}

func TestTextRendersAsItself(t *testing.T) {
	for _, s := range []string{"# a", "- a", "1. a", "*a* _b_ ~~c~~", "[a](b) ![c](d)", "<script>&amp;", "`a`", "a``b", `a\`, "> a", "==="} {
		for markdown, around := range map[string]string{text(s): "<p>(.*)</p>", code(s): "<p><code>(.*)</code></p>"} {
			out := blackfriday.Run([]byte(markdown),
				blackfriday.WithRenderer(blackfriday.NewHTMLRenderer(blackfriday.HTMLRendererParameters{})))
			m := regexp.MustCompile("^" + around + "\n$").FindSubmatch(out)
			if m == nil || strings.Contains(string(m[1]), "<") || html.UnescapeString(string(m[1])) != s {
				t.Errorf("%q, written %s, renders as %s", s, markdown, out)
			}
		}
	}
}
