package patch

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// FuzzPath checks that a path reads what Crossplane's library reads, and finds
// what it wrote.
func FuzzPath(f *testing.F) {
	for _, path := range []string{"a.b[1].c", "a[x.y]", "a.b[*].c", "a.*", "a.b[2000]", "a..b", "a.b.0", "[0]"} {
		f.Add(path, []byte(`{"a":{"b":[null,{"c":1}],"x.y":"z"}}`))
	}
	f.Fuzz(func(t *testing.T, text string, document []byte) {
		var obj step.Object
		p, err := ParsePath(text)
		if err != nil || kjson.Unmarshal(document, &obj) != nil || obj == nil {
			return
		}
		want, wantErr := fieldpath.Pave(obj).GetValue(text)
		if got, found, _ := p.Get(obj); found != (wantErr == nil) {
			t.Errorf("found is %t, and the library's error %v", found, wantErr)
		} else if found {
			equal(t, "the value", want, got)
		}
		for _, match := range p.expand(obj) {
			if _, found, _ := match.Get(obj); p.wild && !found && match.String() != p.String() {
				t.Errorf("%s expands to %s, which is absent", p, match)
			}
		}
		before := object.Clone(obj)
		if p.Set(obj, "written") != nil {
			equal(t, "the object after a refusal", before, any(obj))
			return
		}
		equal(t, "the value", "written", p.lookup(obj))
	})
}

// FuzzInput checks that a step's input is refused with the place of the fault,
// or else runs the same each time, leaves the request alone and renders JSON.
func FuzzInput(f *testing.F) {
	const composite = `{metadata: {name: xr}, spec: {s: "10Gi", num: 3, f: 1.5, list: [{a: b}, {a: c}], json: '{"a": 1}'}}`
	for _, patch := range []string{
		`fromFieldPath: spec.s, transforms: [{type: convert, convert: {toType: float64, format: quantity}}, {type: math, math: {type: Multiply, multiply: 2}}]`,
		`fromFieldPath: spec.num, transforms: [{type: string, string: {type: Format, fmt: "%05.1f %[1]d"}}, {type: string, string: {type: Convert, convert: ToBase64}}]`,
		`fromFieldPath: spec.s, transforms: [{type: string, string: {type: Regexp, regexp: {match: '(\d+)', group: 1}}}, {type: map, map: {"10": [1]}}]`,
		`fromFieldPath: spec.s, transforms: [{type: match, match: {patterns: [{type: regexp, regexp: G, result: {a: 1}}], fallbackTo: Input}}]`,
		`fromFieldPath: spec.json, transforms: [{type: convert, convert: {toType: object, format: json}}], policy: {toFieldPath: MergeObjects}`,
		`type: CombineFromComposite, combine: {strategy: string, variables: [{fromFieldPath: spec.f}, {fromFieldPath: "spec.list[1].a"}], string: {fmt: "%v-%s"}}`,
		`type: ToCompositeFieldPath, fromFieldPath: status.id, policy: {fromFieldPath: Required}`,
	} {
		f.Add(toJSON(f, one(`{all: [{}, {v: {}}]}`, `patches: [{toFieldPath: "spec.all[*].v", `+patch+`}]`)))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		report := &step.Report{}
		s := CompileInput(input, field.NewPath("in"), report)
		for _, problem := range report.Errors {
			if !strings.HasPrefix(problem.Path, "in") || problem.Message == "" {
				t.Errorf("a problem lacks its place or its cause: %v", problem)
			}
		}
		if len(report.Errors) > 0 {
			return
		}
		state, err := render(t, s, request(t, composite, `{apiVersion: example.org/v1, kind: Thing, status: {id: a}}`))
		if err != nil {
			return
		}
		for name, r := range state.Resources {
			if _, err := json.Marshal(r.Object); err != nil {
				t.Errorf("resource %s: %v", name, err)
			}
		}
	})
}

// FuzzFormat checks that the reading of a format's directives bounds what Go's
// own formatting makes of them.
func FuzzFormat(f *testing.F) {
	for _, text := range []string{"%s-%05d", "%[2]*.[1]*f", "%%%-1024.3[1]v", "%9999d", "%[", "%.[1]"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c := &compiler{Report: &step.Report{}}
		format := c.format(text, field.NewPath("fmt"))
		out, err := format.apply(int64(100_000), 1.5, "a")
		// No directive needs more than a width, a precision and a complaint.
		if limit := 10*len(text) + 100 + format.verbs*(2*format.width+100); err == nil && len(out.(string)) > limit {
			t.Errorf("%q gives %d bytes, from %d verbs of width %d", text, len(out.(string)), format.verbs, format.width)
		}
	})
}
