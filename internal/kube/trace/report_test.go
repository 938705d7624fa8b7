package trace

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// FuzzSummary checks that a cause, which may hold any text, comes back whole
// for its resource, and that no message yields text that it does not hold.
func FuzzSummary(f *testing.F) {
	for _, text := range []string{
		"it failed", "Unready resources: x, y. x (A n/x): a; y: b", "a, b" + ellipsis, "a. a (", "",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for name, found := range parseSummary(headingUnready+text, headingUnready, nil).findings {
			if !strings.Contains(text, name) || !strings.Contains(text, found.cause) {
				t.Errorf("%q yields %q with %+v", text, name, found)
			}
		}

		a, b := object.Ref{Kind: "A", Name: "one"}, object.Ref{Kind: "B", Namespace: "ns", Name: "two"}
		label := "; b (" + b.String() + "): "
		if strings.Index(text+label, label) < len(text) {
			return
		}
		message := headingUnready + "a, b. a (" + a.String() + "): " + text + label + text
		got := parseSummary(message, headingUnready, map[string]object.Ref{"a": a, "b": b}).findings
		if len(got) != 2 || got["a"] != (finding{a, text}) || got["b"] != (finding{b, text}) {
			t.Errorf("%q yields %+v", message, got)
		}
	})
}

func TestSummariesAreReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	causes := []string{
		"", "slow", "a: b; c. d, e",
		"Ready is False (Creating): Unready resources: r1, r2. r1 (Part inner1): x; r2 (Part inner2): y",
	}
	for range 300 {
		var names, details []string
		refs, want := map[string]object.Ref{}, map[string]finding{}
		for i := range 1 + random.IntN(6) {
			name, f := fmt.Sprintf("r%d", i), finding{cause: causes[random.IntN(len(causes))]}
			f.ref = object.Ref{Kind: "Part", Namespace: []string{"", "ns"}[random.IntN(2)], Name: name}
			names, refs[name], want[name] = append(names, name), f.ref, f
			if f.cause != "" {
				details = append(details, name+" ("+f.ref.String()+"): "+f.cause)
			}
		}
		message := headingUnready + strings.Join(names, ", ")
		if len(details) > 0 {
			message += ". " + strings.Join(details, "; ")
		}
		if diff := cmp.Diff(want, parseSummary(message, headingUnready, refs).findings,
			cmp.AllowUnexported(finding{})); diff != "" {
			t.Fatalf("%s\n%s", message, diff)
		}
	}
}
