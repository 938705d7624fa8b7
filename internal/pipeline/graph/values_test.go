package graph_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

func TestValues(t *testing.T) {
	const spec = `text: x, size: 3, ratio: 2, in: here, max-age: 9, zones: [a, b], tags: {e: "5", d: "4", c: "3", b: "2", a: "1"}, free: {big: 9007199254740993, none: null}`
	for template, want := range map[string]string{
		`size: "${composite.spec.size}", list: "${composite.spec.zones}"`:                          `size: 3, list: [a, b]`,
		`text: "${composite.spec.text}-${composite.spec.size}-${composite.spec.ratio}-${0.25}"`:    `text: x-3-2-0.25`,
		`ratio: "${composite.spec.ratio * 1.25}"`:                                                  `ratio: 2.5`,
		`any: "${composite.spec.free}"`:                                                            `any: {big: 9007199254740993}`,
		"text: \"${composite.spec.`in`}\", size: \"${composite.spec.`max-age`}\"":                  `text: here, size: 9`,
		`text: "${composite.spec['in']}", size: "${composite.spec[?'max-age']}"`:                   `text: here, size: 9`,
		`text: "${composite.metadata.?namespace}", list: [a, "${composite.spec.tags.?z}"]`:         `list: [a]`,
		`text: "${composite.spec.tags.?z.orValue('none')}"`:                                        `text: none`,
		`text: "$${HOME} $ {} $${a}${1}", tags: {"$${k}": "$${v}"}`:                                `text: "${HOME} $ {} ${a}1", tags: {"${k}": "${v}"}`,
		`text: "${'}' + \"{\" + r'\\' + '''}'}''' + '\\'}'}!"`:                                     `text: "}{\\}'}'}!"`,
		`size: "${1 // }\n + 1}\n", text: "${composite.spec.text}\n"`:                              `size: 2, text: "x\n"`,
		`any: "${{'a': 1, 'b': [true, 'c'], ?'d': composite.spec.tags.?z}}"`:                       `any: {a: 1, b: [true, c]}`,
		`list: "${composite.spec.tags.map(k, k)}"`:                                                 `list: [a, b, c, d, e]`,
		`list: "${composite.spec.tags.transformList(k, v, k + v)}"`:                                `list: [a1, b2, c3, d4, e5]`,
		`text: "${json.encode(composite.spec.tags)}"`:                                              `text: '{"a":"1","b":"2","c":"3","d":"4","e":"5"}'`,
		`tags: "${{'team': 'x', 'z': 'z'}.merge(composite.metadata.labels)}"`:                      `tags: {team: shop, z: z}`,
		`list: ["${quantity('1Gi').add(quantity('512Mi'))}", "${cidr('10.0.0.1/8').masked()}"]`:    `list: [1536Mi, 10.0.0.0/8]`,
		`list: ["${url('https://a.b/c')}", "${semver('1.2.3')}", "${ip('::1')}"]`:                  `list: ["https://a.b/c", 1.2.3, "::1"]`,
		`list: ["${duration('90s')}", "${timestamp('2020-01-01T01:00:00+01:00')}"]`:                `list: [1m30s, "2020-01-01T00:00:00Z"]`,
		`text: "${'%s-%d'.format(['a.b'.replace('.', '-'), ['p', 'q'].distinct().indexOf('q')])}"`: `text: a-b-1`,
		`text: "${environment.region} ${context.extra[0]}"`:                                        `text: eu 7`,
		`tags: {}, list: [], text: "", any: null`:                                                  `tags: {}, list: [], text: ""`,
	} {
		t.Run(template, func(t *testing.T) {
			w := newWorld(t, part(template), spec)
			w.Context = step.Object{step.EnvironmentKey: step.Object{"region": "eu"}, "extra": []any{7.0}}
			w.settle()
			w.expect(`a: unready`)
			w.expectSpec("a", want)
		})
	}
}

func TestTextStaysText(t *testing.T) {
	w := newWorld(t, part(`text: "${composite.spec.text}", any: "<${composite.spec.text + ''}>", tags: "${{composite.spec.text: 'v'}}"`), "")
	pieces := []string{"${", "}", "$${", "composite.spec.size", "\n", "---", ": ", "- ", "'", `"`, "true", "1", "{{", "\\", "\x00", "é"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var text string
		for range random.IntN(8) {
			text += pieces[random.IntN(len(pieces))]
		}
		object.Set(w.Composite, text, "spec", "text")
		w.settle()
		if got := object.Map(w.Resources["a"], "spec"); len(got) != 3 || got["text"] != text || got["any"] != "<"+text+">" ||
			object.String(got, "tags", text) != "v" {
			t.Fatalf("%q gives %v", text, got)
		}
	}
}

func TestErrorsQuoteNoValue(t *testing.T) {
	for expression, want := range map[string]string{
		"int(S)":                           "int() refuses the value that it is given",
		"timestamp(S).getHours()":          "refuses the value",
		"quantity(S).asInteger()":          "refuses the value",
		"size(url(S).getHost())":           "refuses the value",
		"ip(S).family()":                   "refuses the value",
		"'a'.matches(S) ? 1 : 0":           "refuses the value",
		"{'a': 1}[S]":                      "waiting for a key that",
		"[1][size(S)]":                     "waiting for an item that",
		"1 / (size(S) - size(S))":          "division by zero",
		"dyn(S) + 1":                       "the operator + is given a value of the wrong type",
		"dyn(S)":                           "is a string, but must be an integer",
		"dyn({S: S})":                      "is a map, but must be an integer",
		"composite.spec.free.a.b + 1":      "waiting for composite.spec.free.a.b",
		"composite.spec.size":              "waiting for composite.spec.size",
		"composite.spec.?size.value() + 1": "waiting for a value for",
	} {
		w := newWorld(t, part(`size: "${`+strings.ReplaceAll(expression, "S", "composite.spec.text")+`}"`), `text: "hunter2(", free: {}`)
		w.settle()
		got := w.state.Withheld["a"]
		if r := w.state.Resources["a"]; r != nil {
			got = fmt.Sprint(r.Err)
		}
		if !strings.HasPrefix(got, "spec.size: ") || !strings.Contains(got, want) || strings.Contains(got, "hunter") {
			t.Errorf("%s: got %q, want %q", expression, got, want)
		}
	}
}

const costly = "lists.range(30).map(a, lists.range(30).map(b, lists.range(%d).size())).size()"

func TestLimitsOfOneResource(t *testing.T) {
	for entry, want := range map[string]string{
		`template: {PART, spec: {size: "${` + fmt.Sprintf(costly, 2000) + `}"}}`:                              "cost limit",
		`template: {PART, spec: {text: "${composite.spec.text.replace('x', composite.spec.text)}"}}`:          "cost limit",
		`template: {PART, spec: {text: "${composite.spec.zones.join(composite.spec.text)}"}}`:                 "cost limit",
		`template: {PART, spec: {list: "${composite.spec.zones.distinct()}"}}`:                                "cost limit",
		`template: {PART, spec: {list: "${composite.spec.zones.map(z, dyn(composite.spec.text) + dyn(z))}"}}`: "cost limit",
		`template: {PART, spec: {text: "${json.encode(composite.spec.zones.map(z, composite.spec.text))}"}}`:  "cost limit",
		`template: {PART, spec: {list: "${composite.spec.zones.map(z, composite.spec.text)}"}}`:               "limit of 1.5 MiB",
		`template: {PART}, forEach: [{z: "${composite.spec.zones}"}]`:                                         "limit of 1,000 items",
		`template: {PART}, forEach: [{i: "${lists.range(40)}"}, {j: "${lists.range(40)}"}]`:                   "limit of 1,000 items",
	} {
		w := newWorld(t, resources(`id: a, `+entry, `id: b, template: {PART}`), `text: `+strings.Repeat("x", 100_000)+`, zones: [`+strings.Repeat("z, ", 4000)+`]`)
		if err := w.run(); err != nil {
			t.Fatalf("%s: %v", entry, err)
		}
		if got := w.state.Resources; !strings.Contains(fmt.Sprint(got["a"].Err), want) || got["b"].Err != nil {
			t.Errorf("%s: got %v and %v, want %q", entry, got["a"].Err, got["b"].Err, want)
		}
	}
}

func TestLimitsOfOneRender(t *testing.T) {
	for spec, want := range map[string]string{
		`size: "${size(composite.spec.text + composite.spec.text)}"`: "cost limit of 10,000,000",
		`text: "${composite.spec.text}"`:                             "limit of 16 MiB",
	} {
		w := newWorld(t, resources(`id: a, forEach: [{i: "${lists.range(100)}"}], template: {PART, spec: {`+spec+`}}`), `text: `+strings.Repeat("x", 1<<20))
		if err := w.run(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", spec, err, want)
		}
	}
}
