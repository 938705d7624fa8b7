package gotemplate

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

func TestOneResourceNameCannotStandForTwoObjects(t *testing.T) {
	document := func(apiVersion, kind, metadata string) string {
		return "\n---\n{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {annotations: {" + annotationName +
			": db}, " + metadata + "}}"
	}
	first := document("a.org/v1", "Server", "name: one, namespace: ns")
	for second, want := range map[string]string{
		document("a.org/v1", "User", "name: one, namespace: ns"):      "User.a.org ns/one",
		document("b.org/v1", "Server", "name: one, namespace: ns"):    "Server.b.org ns/one",
		document("a.org/v1", "Server", "name: two, namespace: ns"):    "Server.a.org ns/two",
		document("a.org/v1", "Server", "name: one, namespace: other"): "Server.a.org other/one",
		document("a.org/v2", "Server", "name: one, namespace: ns"):    "",
	} {
		err := render(t.Context(), first+second)
		if (err != nil) != (want != "") {
			t.Errorf("%s: got %v", second, err)
			continue
		}
		for _, part := range []string{want, "Server.a.org ns/one", `"db"`, "document 1", "document 2", annotationName} {
			if err != nil && !strings.Contains(err.Error(), part) {
				t.Errorf("%q lacks %q", err, part)
			}
		}
	}
}

func TestWholeNumbersPrintAsDigits(t *testing.T) {
	const digits = "123456789012"
	sources := []string{`$x`, `(float64 $x)`, `(addf $x 0)`, `(fromJson "` + digits + `")`, `(fromYaml "` + digits + `.0")`, `(round $x 0)`}
	for printed, want := range map[string]string{
		`$n`: digits, `print $n`: digits, `toString $n`: digits, `toJson $n`: digits, `toYaml $n | trim`: digits, `urlquery $n`: digits,
		`quote $n`: `"` + digits + `"`, `cat "a" $n`: "a " + digits, `list $n 1 | join ","`: digits + ",1", `list $n`: "[" + digits + "]",
		`list $n | toStrings | first`: digits, `dict $n 1 | keys | first`: digits, `dict "a" $n | toYaml | trim`: "a: " + digits,
		`printf "%v" $n`: digits, `printf "%s" $n`: digits, `printf "%d" $n`: digits, `printf "%.0f" $n`: digits, `printf "%.1f" $n`: digits + ".0",
		`printf "%q" $n`: `"` + digits + `"`, `printf "%*d" 2 1`: " 1", `printf "%v" (list $n)`: "[" + digits + "]",
		`divf $n 1e12`: "0." + digits, `gt (fromJson "2") 1.5`: "true", `fromJson "9007199254740993"`: "9007199254740993",
	} {
		for _, source := range sources {
			got, err := renderWith(t, namedMap+`{{ $n := `+source+` }}v: '{{ `+printed+` }}'`, int64(123456789012))
			if diff := cmp.Diff(map[string]any{"a": step.Object{"v": want}}, got); diff != "" {
				t.Errorf("%s of %s: %v (-want +got):\n%s", printed, source, err, diff)
			}
		}
	}
}
