package sequencer

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

func TestRulesOrderDeletion(t *testing.T) {
	type needs = map[string][]string
	for rules, want := range map[string]needs{
		`{"sequence": ["a-.*", "b", "c"]}`:                     {"b": {"a-1", "a-2"}, "c": {"b"}},
		`{"sequence": ["b", "absent", "c"]}`:                   {"c": {"b"}},
		`{"sequence": ["b", "later", "c"]}`:                    {"c": {"b", "later"}},
		`{"sequence": ["a-1", "a-.*"]}`:                        {"a-2": {"a-1"}},
		`{"sequence": ["b", "c"]}, {"sequence": ["a-1", "c"]}`: {"c": {"a-1", "b"}},
		`{"sequence": ["b", "c"], "deleteOnly": true}`:         {"c": {"b"}},
		`{"sequence": ["b", "c"], "condition": "false"}`:       {"c": {"b"}},
		`{"sequence": ["b", "c"], "createOnly": true}`:         {},
	} {
		report, state := &step.Report{}, step.NewState()
		s, ok := Compile([]byte(`{"rules": [`+rules+`]}`), field.NewPath("input"), report).(step.Finisher)
		if !ok || len(report.Errors) > 0 {
			t.Fatalf("%s: %v", rules, report.Errors)
		}
		for _, name := range []string{"a-1", "a-2", "b", "c"} {
			state.Resources[name] = &step.Resource{}
		}
		state.Withheld["later"] = "waiting"
		s.Finish(state)
		got := needs{}
		for name, r := range state.Resources {
			if len(r.DependsOn) > 0 {
				got[name] = r.DependsOn
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", rules, diff)
		}
	}
}
