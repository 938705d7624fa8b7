package trace

import (
	"strings"
	"testing"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// FuzzSummary checks that a cause, which may hold any text, comes back whole
// for its resource, and that no message yields text that it does not hold.
func FuzzSummary(f *testing.F) {
	for _, text := range []string{"it failed", "Unready resources: x, y. x (A n/x): a; y: b", "a, b" + ellipsis, "a. a (", ""} {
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
