package gotemplate

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

const (
	withX = `{{ $x := .observed.composite.resource.spec.x }}`
	// addedDocument is what a claim's text would have to say to add a resource.
	addedDocument = "\n---\napiVersion: v1\nkind: Secret\nmetadata:\n  annotations: {" + annotationName + ": added}\n"
)

// renderWith runs a template in which $x is a field of the composite. It returns
// the resources without the fields of namedMap.
func renderWith(t *testing.T, text string, x any) (map[string]any, error) {
	t.Helper()
	s, err := compile(withX + text)
	if err != nil {
		t.Fatal(err)
	}
	return runWith(t, s, x)
}

func runWith(t *testing.T, s step.Step, x any) (map[string]any, error) {
	t.Helper()
	req, state := newRequest(), step.NewState()
	req.Composite["spec"] = step.Object{"x": x, "password": secret}
	if err := s.Run(t.Context(), req, state); err != nil {
		return nil, err
	}
	resources := map[string]any{}
	for name, r := range state.Resources {
		for _, key := range []string{"apiVersion", "kind", "metadata"} {
			delete(r.Object, key)
		}
		resources[name] = r.Object
	}
	return resources, nil
}

func yamlValue(t *testing.T, text string) (value any) {
	t.Helper()
	raw, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = kjson.Unmarshal(raw, &value)
	}
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// textPlaces are templates that print $x as a string, by what they should give
// for it.
func textPlaces(x string) map[string]any {
	field := func(value any) any { return step.Object{"data": step.Object{"v": value, "last": "kept"}} }
	places := map[string]any{
		"data: {v: {{ $x }}, last: kept}":                       field(x),
		"data:\n  {{ $x }}: a\n  last: kept":                    step.Object{"data": step.Object{x: "a", "last": "kept"}},
		"data: { {{ $x }}: a, last: kept}":                      step.Object{"data": step.Object{x: "a", "last": "kept"}},
		`data: {{ replace "X" $x "{v: X, last: kept}" }}`:       field(x),
		`data: {{ printf "{v: %s, last: kept}" $x }}`:           field(x),
		`data: {{- printf "v: %s\nlast: kept" $x | nindent 2}}`: field(x),

		`{{ define "d" }}v: {{ . }}` + "\n" + `last: kept{{ end }}data: {{ include "d" $x | trim | nindent 2 }}`:    field(x),
		`{{ define "d" }}v: {{ . }}` + "\n" + `last: kept{{ end }}data: {{ include "d" $x | fromYaml | toJson }}`:   field(x),
		`{{ define "d" }}{v: {{ . }}, last: kept}{{ end }}data: {{ template "d" $x }}`:                              field(x),
		`data: {{ printf "{\"v\": \"%s\", \"last\": \"kept\"}" $x | fromJson | toJson }}`:                           field(x),
		`{{ range $k, $v := dict $x "a" }}data:` + "\n  {{ $k }}: {{ $v }}\n  last: kept{{ end }}":                  step.Object{"data": step.Object{x: "a", "last": "kept"}},
		`{{ $d := dict "line" (print "v: " $x) }}data:` + "\n  {{ $d.line | default \"v: none\" }}\n  last: kept\n": field(x),
	}
	for printed, value := range map[string]any{
		`{{ $x }}`: x, `"{{ $x }}"`: x, `'{{ $x }}'`: x, `a-{{ $x }}-z`: "a-" + x + "-z", `{{ $x }}{{ $x }}`: x + x,
		`{{ $x | quote }}`: x, `{{ $x | squote }}`: x, `{{ $x | toJson }}`: x, `{{ printf "%q" $x }}`: x,
		`{{ printf "%s-z" $x }}`: x + "-z", `{{ cat "a" $x }}`: "a " + x, `{{ $x | upper }}`: strings.ToUpper(x),
		`{{ $x | default "none" }}`: x, `{{ $y := $x }}{{ $y }}`: x, `{{ range list $x }}{{ . }}{{ end }}`: x,
		`{{ $x | b64enc | b64dec }}`: x, `{{ (dict "k" $x | toYaml | fromYaml).k }}`: x, `{{ regexReplaceAll "@" $x ": " }}`: x,
		`[a, {{ $x }}]`: []any{"a", x}, `[{{ join ", " (list "a" $x) }}]`: []any{"a", x}, `a # {{ $x }}`: "a",
	} {
		places["data:\n  v: "+printed+"\n  last: kept"] = field(value)
	}
	return places
}

func TestAClaimsTextStaysText(t *testing.T) {
	texts := []string{
		"a\n  added: b", "a\nadded: b", "a\r  added: b", "a\r\n  added: b", "a\u0085  added: b", "a\u2028  added: b",
		"a\u2029  added: b",
		"a" + addedDocument + "z: z", "a\n...\nz", `a", "added": "b`, "a\"\n  added: \"b", "a'\n  added: 'b", "a', added: 'b", `a" #`,
		"a, added: b", "a}, added: {b: c", "a], added: [b", "a # b", "#a", "a: b", "*a", "&a b", "!!null a", "- a", "? a", "---", "<<", `a\`, "it's",
	}
	for _, x := range texts {
		for text, want := range textPlaces(x) {
			got, err := renderWith(t, namedMap+text, x)
			if diff := cmp.Diff(map[string]any{"a": want}, got); diff != "" {
				t.Errorf("%q in %q: %v (-want +got):\n%s", x, text, err, diff)
			}
		}
	}
}

func TestAClaimsTextStaysInABlockScalar(t *testing.T) {
	for _, lineBreak := range []string{"\n", "\r", "\u0085", "\u2028", "\u2029"} {
		x := "a" + lineBreak + "  added: b" + lineBreak + "c"
		for printed, want := range map[string]string{
			"|\n    {{ $x }}":                         x + "\n",
			">-\n    say {{ $x }}":                    "say " + x,
			"|-\n    one\n      two {{ $x }}":         "one\n  two " + x,
			"|- {{- print $x \"\\nd\" | nindent 4 }}": x + "\nd",
		} {
			got, err := renderWith(t, namedMap+"data:\n  v: "+printed+"\n  last: kept", x)
			if diff := cmp.Diff(map[string]any{"a": step.Object{"data": step.Object{"v": want, "last": "kept"}}},
				got); diff != "" {
				t.Errorf("%q in %q: %v (-want +got):\n%s", x, printed, err, diff)
			}
		}
	}
}

func TestAClaimsTextNamesOneResource(t *testing.T) {
	x := "a" + addedDocument
	got, err := renderWith(t,
		"kind: A\nmetadata:\n  annotations:\n    {{ setResourceNameAnnotation (print $x \"-z\") }}\n", x)
	if diff := cmp.Diff(map[string]any{x + "-z": step.Object{}}, got); diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestAClaimsYAMLThatLeavesItsPlaceIsRefused(t *testing.T) {
	const indented = namedMap +
		"pw: &pw {{ .observed.composite.resource.spec.password }}\ndata:\n  {{- $x | nindent 2 }}\n  last: kept\n"
	for _, c := range []struct {
		text string
		x    any
	}{
		{indented, "a: b\radded: c"},
		{indented, "a: b\u2028added: c"},
		{indented, `a: "`},
		{indented, "a: *pw"},
		{namedMap + "{{ $x | nindent 0 }}", "a: b" + addedDocument},
		{namedMap + "{{ $x }}", addedDocument},
		{"{{ $x }}", namedMap + addedDocument},
		{"{{ $x }}", `{"kind": "A"} {"kind": "B"}`},
		{namedMap + "data:\n  {{ toYaml $x }}", step.Object{"a": "b", "added": "c"}},
		{`{{ define "d" }}v: {{ . }}{{ end }}` + namedMap + `data: {{ regexReplaceAll "@" (include "d" $x) "" | nindent 2 }}`, "a\nadded: b"},
		{namedMap + `data: {{ regexReplaceAll "X" "v: X" $x | nindent 2 }}`, "a\nadded: b"},
		{namedMap + `data: {{ regexReplaceAll "X" "{v: X}" $x }}`, "a, added: b"},
	} {
		got, err := renderWith(t, c.text, c.x)
		if err == nil || !strings.Contains(err.Error(), "does not stay in its place") ||
			!strings.Contains(err.Error(), "quote") {
			t.Errorf("%q in %q: got %v, %v", c.x, c.text, got, err)
		}
	}
}

func TestYAMLThatATemplatePrintsOnPurposeIsRead(t *testing.T) {
	nested := step.Object{"a": "b: c", "list": []any{int64(1), "two\nlines\n"}}
	const (
		nestedYAML = `{a: "b: c", list: [1, "two\nlines\n"]}`
		document   = `{{ define "doc" }}` + "---\nkind: A\nmetadata:\n  annotations:\n    {{ setResourceNameAnnotation .name }}\nv: {{ .x }}\n{{ end }}"
	)
	for name, c := range map[string]struct {
		text string
		x    any
		want string
	}{
		"toYaml":            {"v: {{ toYaml $x | nindent 2 }}\nz: 1", nested, "{v: " + nestedYAML + ", z: 1}"},
		"toYaml and indent": {"v:\n{{ toYaml $x | indent 2 }}", nested, "v: " + nestedYAML},
		"toYaml as an item": {
			"v:\n- {{ toYaml $x | indent 2 | trim }}\n  z: 1", step.Object{"a": "b", "c": "d"}, "v: [{a: b, c: d, z: 1}]",
		},
		"toYaml among fields": {
			"v:\n  a: 0\n  b: 0\n  {{- toYaml $x | nindent 2 }}\n  c: 0",
			step.Object{"b": "x", "c": "x"}, "v: {a: 0, b: x, c: 0}",
		},
		"toYaml among items": {"v:\n- a\n{{ toYaml $x }}- z", []any{"b", step.Object{"c": "d"}}, "v: [a, b, {c: d}, z]"},
		"toYaml of nothing":  {"v: {{ toYaml $x | nindent 2 }}", step.Object{}, "v: {}"},
		"toYaml of lines":    {"v: {{ toYaml $x }}", "a\nb\n", `v: "a\nb\n"`},
		"toYaml in a string": {"v: |\n  {{- toYaml $x | nindent 2 }}\nz: 1", step.Object{"a": "b", "c": "d"}, `{v: "a: b\nc: d\n", z: 1}`},
		"toYaml and replace": {`v: {{ toYaml $x | replace "b" "x, z" | nindent 2 }}`, step.Object{"a": "b"}, `v: {a: "x, z"}`},
		"toJson":             {"v: {{ toJson $x }}", nested, "v: " + nestedYAML},
		"toPrettyJson":       {"v: {{ toPrettyJson $x | nindent 2 }}", nested, "v: " + nestedYAML},
		"toJson in quotes":   {"v: '{{ toJson $x }}'", []any{"it's"}, `v: '["it''s"]'`},
		"indented text": {
			"v: {{ $x | nindent 2 }}", "# note\na: yes\nb: &b [1]\nc: *b\n", "v: {a: true, b: [1], c: [1]}",
		},
		"indented comments": {"v:\n  a: 1\n  {{- $x | nindent 2 }}", "# note", "v: {a: 1}"},
		"indented line by line": {
			"v:\n{{- range splitList \"\\n\" $x }}\n  {{ . }}\n{{- end }}", "a:\n  b: c\nd: e", "v: {a: {b: c}, d: e}",
		},
		"indented further": {"v:\n  a:\n    b: 1\n  {{- $x | nindent 2 }}", "  c: 2", "v: {a: {b: 1}, c: 2}"},
		"a script":         {"v: |\n{{ $x | indent 2 }}\nz: 1", "if a; then\n  b # c\nfi\n", `{v: "if a; then\n  b # c\nfi\n", z: 1}`},
		"fromYaml":         {"v: {{ fromYaml $x | toJson }}", "a: [b]", "v: {a: [b]}"},
		"a list as text":   {"v: {{ $x }}", `["a", "b"]`, "v: [a, b]"},
		"numbers and booleans": {
			"v: [{{ range $x }}{{ . }}, {{ end }}]",
			[]any{int64(-1), 0.5, true, "-2", "no", "~"}, "v: [-1, 0.5, true, -2, false, null]",
		},
		"a final line break":      {"v: {{ $x }}\nz: a-{{ $x }}\n", "b\n", "{v: b, z: a-b}"},
		"the template's escapes":  {`v: "{{ $x | replace "\"" "\\\"" }}"`, `say "a"`, `v: 'say "a"'`},
		"the template's literals": {`{{ $l := "v: 1\nz: [2]" }}{{ $l }}`, nil, "{v: 1, z: [2]}"},
		"the template's anchors":  {"v: &v {k: {{ $x }} }\nz: {<<: *v}", "a, b", `{v: {k: "a, b"}, z: {k: "a, b"}}`},
	} {
		got, err := renderWith(t, namedMap+c.text, c.x)
		if diff := cmp.Diff(map[string]any{"a": yamlValue(t, c.want)}, got); diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, diff)
		}
	}

	const (
		both   = `(print (include "doc" (dict "name" "a" "x" $x)) (include "doc" (dict "name" "b" "x" $x)))`
		object = `(dict "kind" "A" "v" $x "metadata" (dict "annotations" (dict "` + annotationName + `" .)))`
	)
	x := "a" + addedDocument + "z"
	for _, text := range []string{
		document + `{{ ` + both + ` }}`,
		document + `{{ $all := ` + both + ` | trim | replace "kind: A" "kind: B" }}{{ $all | nindent 0 }}`,
		document + `{{ range splitList "---\nkind: A" ` + both + ` | rest }}` + "---\nkind: A{{ . }}{{ end }}",
		document + `{{ range $k, $v := split "---\nkind: A" ` + both + ` }}{{ if $v }}` + "---\nkind: A{{ $v }}{{ end }}{{ end }}",
		`{{ range list "a" "b" }}` + "---\n{{ toYaml " + object + " }}{{ end }}",
		`{{ range list "a" "b" }}{{ toJson ` + object + ` }}` + "\n{{ end }}",
		`{{ range list "a" "b" }}{"kind": "A", "v": {{ quote $x }}, "metadata": {"annotations": {"` + annotationName + `": "{{ . }}"}}}{{ end }}`,
	} {
		got, err := renderWith(t, text, x)
		if diff := cmp.Diff(map[string]any{"a": step.Object{"v": x}, "b": step.Object{"v": x}}, got); diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", text, err, diff)
		}
	}
}

// A claim's text is its own even where it equals a literal of the template.
func TestAClaimCannotPassForTheTemplate(t *testing.T) {
	got, err := renderWith(t, namedMap+`{{ $unused := "a\nadded: b" }}v: {{ $x }}`, "a\nadded: b")
	if diff := cmp.Diff(map[string]any{"a": step.Object{"v": "a\nadded: b"}}, got); diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

// outsidePlace returns what a template of textPlaces gave, less its one value.
func outsidePlace(resources map[string]any) any {
	a, _ := resources["a"].(step.Object)
	data, _ := a["data"].(step.Object)
	return []any{len(resources), len(a), len(data), data["last"]}
}

func TestNoTextChangesWhatIsOutsideItsPlace(t *testing.T) {
	pieces := []string{
		"\n", "\r", "\u0085", "\u2028", " ", "  ", "\t", "a", "added: b", ":", ",", "- ", "? ", "#", `"`, "'", `\`, "[", "]", "{", "}",
		"|", ">", "&a", "*a", "!", "%", "---", "...", "<<", "\ufeff", "\x00", "\U00020000", addedDocument,
	}
	r := rand.New(rand.NewPCG(5, 6))
	texts := make([]string, 200)
	for i := range texts {
		var x strings.Builder
		for range 1 + r.IntN(6) {
			x.WriteString(pieces[r.IntN(len(pieces))])
		}
		texts[i] = x.String()
	}
	for text := range textPlaces("") {
		s, err := compile(withX + namedMap + text)
		if err != nil {
			t.Fatal(err)
		}
		for _, x := range texts {
			got, err := runWith(t, s, x)
			if err == nil && !cmp.Equal([]any{1, 1, 2, "kept"}, outsidePlace(got)) {
				t.Errorf("%q in %q gave %v", x, text, got)
			}
		}
	}
}
