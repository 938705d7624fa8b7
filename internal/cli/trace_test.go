package cli

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/trace"
)

func TestTraceRefusesBadArguments(t *testing.T) {
	for line, want := range map[string]string{
		"": "KIND/NAME", "widget": "KIND/NAME", "widget/": "KIND/NAME", "widget/ns/a": "KIND/NAME",
		"widget/a widget/b": "KIND/NAME",
		"widget/a -o yaml":  "text, wide, json or dot",
	} {
		stdout, stderr, code := runAuthoring(t, "", strings.Fields("trace "+line)...)
		if code != 1 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("trace %s: exit code %d: %s%s", line, code, stdout, stderr)
		}
	}
}

func TestTraceViewPrintsOnlyChanges(t *testing.T) {
	for _, redraw := range []bool{false, true} {
		var out, errs strings.Builder
		v := &traceView{out: Printer{&out}, err: Printer{&errs}, format: "text"}
		separators, clears, warnings := 1, 0, 1
		if redraw {
			v.screen = func() (int, int) { return 80, 24 }
			separators, clears, warnings = 0, 2, 2
		}
		for _, message := range []string{"one", "one", "two"} {
			result, err := trace.Judge(&kube.Node{Object: &unstructured.Unstructured{}})
			must(t, err)
			result.Tree.Message, result.Unread = message, []trace.Unread{{Error: "timed out"}}
			must(t, v.show(result))
		}
		got := out.String()
		if strings.Count(got, "NAME") != 2 || strings.Count(got, "\n---\n") != separators ||
			strings.Count(got, clearScreen) != clears ||
			strings.Count(errs.String(), "timed out") != warnings {
			t.Errorf("redraw %t: %q, %q", redraw, got, errs.String())
		}
	}
}

func TestTraceClipsToTheScreen(t *testing.T) {
	const text = "cause\n0123456789012\na\nb\n"
	for height, want := range map[int]string{
		7: text, 5: "cause\n0123456789012\n... and 2 more lines\n", 1: "cause\n... and 3 more lines\n",
	} {
		if got := clipToScreen(text, 10, height); got != want {
			t.Errorf("height %d: got %q, want %q", height, got, want)
		}
	}
}
