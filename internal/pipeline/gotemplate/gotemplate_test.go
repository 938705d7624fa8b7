package gotemplate

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

const secret = "hunter2"

func compile(text string) (step.Step, error) {
	raw, _ := json.Marshal(step.Object{"source": "Inline", "inline": step.Object{"template": text}})
	report := &step.Report{}
	s := Compile(raw, field.NewPath("input"), report)
	if len(report.Errors) > 0 {
		return nil, errors.New(report.Errors[0].String())
	}
	return s, nil
}

func newRequest() *step.Request {
	return &step.Request{Composite: step.Object{
		"apiVersion": "example.org/v1", "kind": "XR", "metadata": step.Object{"name": "xr"},
		"spec": step.Object{"size": "small", "region": "eu", "password": secret},
	}}
}

func render(ctx context.Context, text string) error {
	s, err := compile(text)
	if err != nil {
		return err
	}
	return s.Run(ctx, newRequest(), step.NewState())
}

func TestLimits(t *testing.T) {
	const (
		cycle = `{{ $d := dict }}{{ $_ := set $d "d" $d }}`
		// A list of 2^60 elements, in 60 small ones.
		wide = `{{ $d := list 1 }}{{ range 60 }}{{ $d = list $d $d }}{{ end }}`
		big  = `{{ $s := repeat 1000000 "a" }}`
	)
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 8))
	}
	for want, templates := range map[error][]string{
		errTooManySteps: {
			`{{ range 9000000000000 }}{{ end }}`,
			`{{ range until 9999 }}{{ range until 9999 }}{{ continue }}{{ end }}{{ end }}`,
			`{{ define "a" }}{{ if lt . 50 }}{{ template "a" (add1 .) }}{{ template "a" (add1 .) }}{{ end }}{{ end }}{{ template "a" 0 }}`,
			`{{ randAlphaNum 1000000000 }}`,
			`{{ until 100000 | uniq }}`,
			big + `{{ regexReplaceAll "a*b|^c|a" $s "" }}`,
			big + `{{ regexMatch "(a{100}){10}b" $s }}`,
			big + `{{ range 1000 }}{{ $_ := sha256sum $s }}{{ end }}`,
			`{{ range 600000 }}{{ end }}{{ genPrivateKey "rsa" }}`,
		},
		errTooLarge: {
			`{{ until 1000000000 }}`, `{{ seq 1 1000000000 }}`, `{{ untilStep 0 9223372036854775807 4611686018427387905 }}`,
			`{{ repeat 1000000000 "ab" }}`, `{{ indent 1000000000 "a" }}`,
			`{{ printf (repeat 1000 "%999999d") }}`, `{{ printf "%*d" 999999 (until 1000) }}`,
			big + `{{ printf (repeat 1000 "%[1]s") $s }}`,
			big + `{{ replace "" $s $s }}`, big + `{{ join $s (until 1000) }}`, big + `{{ split "" $s }}`, big + `{{ wrapWith 1 $s $s }}`,
			big + `{{ regexReplaceAll "a" (repeat 1000 "a") $s }}`,
			`{{ $s := "a" }}{{ range 99 }}{{ $s = print $s $s }}{{ end }}`,
			`{{ $l := list 1 }}{{ range 99 }}{{ $l = concat $l $l }}{{ end }}`,
			`{{ $d := dict }}{{ range 99 }}{{ $d = dict "a" $d "b" (deepCopy $d) }}{{ end }}`,
			wide + `{{ $d }}`, wide + `{{ toYaml $d }}`, wide + `{{ dict $d 1 }}`, wide + `{{ int $d }}`,
			bomb, "{{ fromYaml `" + bomb + "` }}",
			big + "a: &a {{ $s }}\nb: [{{ repeat 1000 \"*a, \" }}]",
			`a: [{{ repeat 1000000 "1," }}]`,
		},
		errTooMuchData: {big + `{{ $l := list }}{{ range 1000 }}{{ $l = append $l (repeat 1000000 "b") }}{{ end }}`},
		errLongOutput:  {`{{ range 1000000 }}` + strings.Repeat("x", 1000) + `{{ end }}`},
		errTooDeep: {
			cycle + `{{ $d }}`, cycle + `{{ toJson $d }}`, cycle + `{{ deepCopy $d }}`, cycle + `{{ merge $d $d }}`, cycle + `{{ printf "%v" (list $d) }}`,
			cycle + `{{ slice (list 1) $d }}`, cycle + `{{ html $d }}`, cycle + `{{ has $d (list $d) }}`,
			`{{ $_ := set .observed.composite.resource "self" . }}{{ getCompositeResource . }}`,
			`{{ $a := dict }}{{ merge (dict "a" $a "b" $a) (dict "a" (dict "k" $a) "b" (dict "k" $a)) }}`,
			`a: {{ repeat 5000 "[" }}{{ repeat 5000 "]" }}`, `a: &a [*a]`,
		},
		errTooNested: {
			`{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`,
			`{{ define "a" }}{{ range 1 }}{{ include "a" . }}{{ end }}{{ end }}{{ include "a" . }}`,
			strings.Repeat("{{ if 1 }}", 3000) + strings.Repeat("{{ end }}", 3000),
		},
		errLongArgument: {
			`{{ $s := "5" }}{{ range 99 }}{{ $s = (toDate "05" "55").Format $s }}{{ end }}`,
			`{{ $s := "5" }}{{ range 99 }}{{ $s = $s | (toDate "05" "55").Format }}{{ end }}`,
		},
		errLongKey:     {big + `{{ genCAWithKey "a" 1 $s }}`},
		errLongPattern: {big + `{{ regexMatch $s "" }}`},
	} {
		for _, text := range templates {
			t.Run(text[max(0, len(text)-60):], func(t *testing.T) {
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				err := render(t.Context(), text)
				runtime.ReadMemStats(&after)
				if err == nil || !strings.HasSuffix(err.Error(), want.Error()) {
					t.Errorf("got %v, want %v", err, want)
				}
				if grown := int64(after.HeapSys) - int64(before.HeapSys); grown > 2*maxAllocated {
					t.Errorf("the heap grew by %d MiB", grown>>20)
				}
			})
		}
	}
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := render(ctx, `{{ range 10 }}{{ end }}`); err == nil || !strings.Contains(err.Error(), "canceled") {
		t.Errorf("got %v", err)
	}
}

func TestNothingOutsideIsReachable(t *testing.T) {
	for _, name := range []string{"env", "expandenv", "getHostByName", hookLeave} {
		if _, err := compile(`{{ ` + name + ` "a" }}`); err == nil || !strings.Contains(err.Error(), "not defined") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestErrorsHoldNoData(t *testing.T) {
	for _, text := range []string{
		`{{ range $p }}{{ end }}`, `{{ eq (list $p) (dict "a" $p) }}`, `{{ mustToDate "2006" $p }}`, `{{ regexFind (print "(" $p) "" }}`,
		`{{ include $p . }}`, `{{ urlParse (print ":" $p) }}`, `{{ fromYaml (print "*" $p) }}`, `{{ semverCompare $p "1" }}`,
		`{{ $p }}`, `a: *{{ $p }}`, `a: !!int {{ $p }}`, `a: {{ $p }}: b`, `--- {{ $p }}`, `{ [{{ $p }}]: 1 }`,
		"kind: A\nmetadata: {annotations: {" + annotationReady + ": {{ $p }}}}",
		"apiVersion: " + metaAPIVersion + "\nkind: ClaimConditions\nconditions: {{ $p }}",
	} {
		err := render(t.Context(), `{{ $p := .observed.composite.resource.spec.password }}`+text)
		if err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

// TestMeteringChangesNothing compares results with those of plain text/template
// and Sprig.
func TestMeteringChangesNothing(t *testing.T) {
	templates := []string{
		`{{ .nope }} {{ .null }} {{ .nope.deeper }} {{ range .nope }}x{{ else }}none{{ end }} {{ range .null }}{{ end }}`,
		`{{ range $i, $e := .list }}{{ if eq $i 1 }}{{ continue }}{{ end }}{{ $e }}{{ end }} {{ range $k, $v := .dict }}{{ $k }}{{ break }}{{ end }}`,
		`{{ $x := 1 }}{{ range $x = 3 }}{{ end }}{{ $x }} {{ with .nope }}a{{ else with .dict }}{{ .a }}{{ end }}`,
		`{{ define "a" }}<{{ . }}>{{ end }}{{ template "a" }}{{ block "b" .list }}{{ len . }}{{ end }}`,
		`{{ ((toDate "2006" "2020").Add 1000000000).Format "2006 05" }} {{ "2006" | (toDate "2006" "2020").Format }} {{ (semver "1.2.3").Minor | eq 2 }} {{ semver "1.2" }}`,
		`{{ printf "%d %5.2f %-4s| %[1]v %%" 1 1.5 "a" }} {{ print 1 2 "a" nil }} {{ quote .nope }} {{ default "d" .nope }} {{ html "<" }}`,
		`{{ regexReplaceAll "\\b(a)|x*" (repeat 200 "a é") "${1}-" }} {{ regexSplit "\\Q," (repeat 200 "a,") -1 | len }} {{ regexMatch "(" "" }}`,
		`{{ seq 3 }} {{ until -2 }} {{ untilStep 0 5 0 }} {{ slice .list 1 }} {{ dict 1 2 "a" }} {{ splitn "," 2 "a,b,c" }} {{ mustMerge .nope .dict }}`,
	}
	values := []string{"nil", ".nope", ".null", ".list", ".dict", ".number", "1", "1.0", "(int64 1)", `"a"`, `""`, "true", `(index "a" 0)`, "97"}
	for _, a := range values {
		for _, b := range values {
			templates = append(templates, "{{ eq "+a+" "+b+" }} {{ ne "+a+" "+b+" }}")
		}
	}
	data := step.Object{"null": nil, "number": 1.0, "list": []any{"a", "b", nil}, "dict": step.Object{"a": 1, "b": 2}}
	for _, text := range templates {
		var want strings.Builder
		wantErr := template.Must(template.New("").Funcs(sprig.TxtFuncMap()).Parse(text)).Execute(&want, data)
		p, fault := newProgram([]string{text}, &input{})
		if fault != nil {
			t.Fatal(fault)
		}
		got, err := p.run(&meter{ctx: t.Context()}, data)
		if (err != nil) != (wantErr != nil) || err == nil && got.text != want.String() ||
			wantErr != nil && !strings.HasPrefix(text, "{{ eq") {
			t.Errorf("%s: got %q (%v), want %q (%v)", text, got.text, err, &want, wantErr)
		}
	}
}

func randomDict(r *rand.Rand, depth int) map[string]any {
	dict := map[string]any{}
	for range r.IntN(4) {
		choices := []any{nil, "", "a", "yes", "1", 0.0, 1.5, 1e6, false, true, []any{}, []any{r.Float64()}}
		value := choices[r.IntN(len(choices))]
		if depth > 0 && r.IntN(2) == 0 {
			value = randomDict(r, depth-1)
		}
		dict[string(rune('a'+r.IntN(3)))] = value
	}
	return dict
}

func TestMergeAgreesWithSprig(t *testing.T) {
	r, theirs := rand.New(rand.NewPCG(1, 2)), sprig.TxtFuncMap()
	for range 3000 {
		dst, src := randomDict(r, 2), randomDict(r, 2)
		for name, overwrite := range map[string]bool{"merge": false, "mergeOverwrite": true} {
			want := theirs[name].(func(map[string]any, ...map[string]any) any)(object.WithFloats(dst).(map[string]any),
				object.WithFloats(src).(map[string]any))
			got, err := (&instance{meter: &meter{ctx: t.Context()}}).merger(overwrite)(object.WithFloats(dst).(map[string]any),
				object.WithFloats(src).(map[string]any))
			if diff := cmp.Diff(want, got); diff != "" || err != nil {
				t.Fatalf("%s %v %v: %v\n%s", name, dst, src, err, diff)
			}
		}
	}
}

func TestDecodeAgreesWithKubernetes(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		text, _ := toYAML(randomDict(r, 2))
		text = strings.ReplaceAll(text, `"`, "")
		var want any
		raw, err := yaml.YAMLToJSON([]byte(text))
		if err != nil || kjson.Unmarshal(raw, &want) != nil {
			t.Fatal(text, err)
		}
		got, err := (&meter{ctx: t.Context()}).decode(traced{text: text})
		if diff := cmp.Diff([]any{want}, got); diff != "" || err != nil {
			t.Fatalf("%s: %v\n%s", text, err, diff)
		}
	}
}

func configMaps(n int) string {
	return `
{{- $spec := .observed.composite.resource.spec }}
{{- range $i := until ` + fmt.Sprint(n) + ` }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: default
  annotations:
    {{ setResourceNameAnnotation (printf "part-%d" $i) }}
data:
  region: {{ $spec.region | quote }}
  tier: {{ get (dict "small" "t1" "large" "t2") $spec.size }}
  id: {{ $spec.region }}-{{ $spec.size }}-{{ $i }}
{{- end }}`
}

func TestTheMostResourcesFitWellInsideTheBudget(t *testing.T) {
	p, fault := newProgram([]string{configMaps(step.MaxResources)}, &input{})
	if fault != nil {
		t.Fatal(fault)
	}
	m, r := &meter{ctx: t.Context()}, &request{Request: newRequest(), state: step.NewState()}
	text, err := p.run(m, r.data(p.own))
	if err != nil {
		t.Fatal(err)
	}
	out, err := readOutput(m, text, r.Composite)
	if err != nil || len(out.resources) != step.MaxResources || m.steps > maxSteps/20 || m.allocated > maxAllocated/20 {
		t.Errorf("it took %.0f steps and %.0f bytes: %v", m.steps, m.allocated, err)
	}
}

// TestNoFunctionChangesTheRequest fails for a function that is missing from mutatingFunctions.
func TestNoFunctionChangesTheRequest(t *testing.T) {
	const variables = `{{ $d := .observed.composite.resource.spec }}{{ $l := $d.list }}{{ $o := dict "size" 1 "new" 2 }}`
	newSpec := func() step.Object {
		return step.Object{"size": "small", "list": []any{"b", "", "a", "b"}}
	}
	functions := (&instance{}).helpers()
	maps.Copy(functions, library())
	for name := range functions {
		for _, args := range []string{`$d`, `$d "size"`, `$d "size" 1`, `$d $o`, `$l`, `$l "b"`, `(slice $l 0 1) "c"`, `1 $l`} {
			r := &request{Request: newRequest(), state: step.NewState()}
			r.Composite["spec"] = newSpec()
			p, fault := newProgram([]string{variables + `{{ $_ := ` + name + ` ` + args + ` }}`}, &input{})
			if fault != nil {
				t.Fatal(fault)
			}
			_, _ = p.run(&meter{ctx: t.Context()}, r.data(p.own)) // Most arguments do not fit the function.
			if diff := cmp.Diff(newSpec(), r.Composite["spec"]); diff != "" {
				t.Errorf("%s %s changed the composite:\n%s", name, args, diff)
			}
		}
	}
}

func TestDataIsTheSameWhetherSharedOrCopied(t *testing.T) {
	for _, c := range []struct {
		x    any
		want string
	}{
		{step.Object{"a": []any{2.0}}, `int64 {"a":[2]}`},
		{step.Object{"a": []any{2.5}}, `float64 {"a":[2.5]}`},
		{step.Object{"a": []any{[]any(nil)}}, `slice {"a":[[]]}`},
		{step.Object{"a": []any{step.Object(nil)}}, `map {"a":[{}]}`},
	} {
		for _, mutation := range []string{"", `{{ $_ := set dict "a" 1 }}`} {
			got, err := renderWith(t, namedMap+mutation+`v: {{ cat (kindOf (first $x.a)) (toJson $x) | quote }}`, c.x)
			if diff := cmp.Diff(map[string]any{"a": step.Object{"v": c.want}}, got); diff != "" {
				t.Errorf("%v with %q: %v (-want +got):\n%s", c.x, mutation, err, diff)
			}
		}
	}
}
