package pipeline

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// smallProcess is a memory limit that leaves a render 8 MiB.
const smallProcess = 64 << 20

// copiers has, for each kind of step, one that copies spec.rules n times.
func copiers(n int) map[string]string {
	var patches, holes []string
	for i := range n {
		patches = append(patches, fmt.Sprintf("{fromFieldPath: spec.rules, toFieldPath: spec.copy%d}", i))
		holes = append(holes, "{rules: []}")
	}
	patching := func(spec string, patches ...string) string {
		return calling("patch-and-transform",
			"{resources: [{name: a, base: {apiVersion: v1, kind: Thing, spec: {"+spec+"}}, "+
				"patches: ["+strings.Join(patches, ", ")+"]}]}")
	}
	return map[string]string{
		"Graph": calling("graph", fmt.Sprintf(`{resources: [{id: a, forEach: [{i: "${lists.range(%d)}"}], `, n)+
			`template: {apiVersion: v1, kind: Thing, spec: "${composite.spec.rules}"}}]}`),
		"template": templating(fmt.Sprintf("{{ range $i := until %d }}\n---\napiVersion: v1\nkind: Thing\n", n) +
			"metadata: {annotations: { {{ setResourceNameAnnotation (print \"r\" $i) }} }}\n" +
			"spec: {{ toJson $.observed.composite.resource.spec.rules }}\n{{ end }}"),
		"patches":  patching("", patches...),
		"wildcard": patching("holes: ["+strings.Join(holes, ", ")+"]", `{fromFieldPath: spec.rules, toFieldPath: "spec.holes[*].rules"}`),
	}
}

// runCopier gives a step rules of about 400 KiB, from a text of 8 KB.
func runCopier(ctx context.Context, t *testing.T, copier string) error {
	t.Helper()
	program, err := compileSteps(t, []string{copier})
	if err != nil {
		t.Fatal(err)
	}
	composite := decode[step.Object](t, "{metadata: {name: x}, spec: {rules: ["+strings.Repeat("{p: 1}, ", 1000)+"]}}")
	_, err = program.Run(ctx, &step.Request{Composite: composite, Reader: noSecrets{}})
	return err
}

func TestARenderIsRefusedByItsDecodedSize(t *testing.T) {
	for copies, refused := range map[int]bool{5: false, 100: true} {
		for name, copier := range copiers(copies) {
			account := budget.New(smallProcess).Open()
			err := runCopier(budget.WithAccount(t.Context(), account), t, copier)
			if refused != strings.Contains(fmt.Sprint(err), "limit of 8 MiB for one render") || !refused && err != nil {
				t.Errorf("%s with %d copies: %v", name, copies, err)
			}
			// Only a step that counts as it builds can say where it stopped.
			if refused && !regexp.MustCompile(`resource "a"|document|line`).MatchString(fmt.Sprint(err)) {
				t.Errorf("%s built all of its result: %v", name, err)
			}
			if held := account.Held(); !refused && held < 2<<20 {
				t.Errorf("%s: only %d bytes stay counted for the result", name, held)
			}
		}
	}
}

func TestARenderThatFindsTheBudgetTakenIsNotRefused(t *testing.T) {
	for name, copier := range copiers(5) {
		b := budget.New(smallProcess)
		if err := b.Open().Hold(smallProcess); err != nil {
			t.Fatal(err)
		}
		if err := runCopier(budget.WithAccount(t.Context(), b.Open()), t, copier); !errors.Is(err, budget.ErrBusy) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestARenderOutsideTheEngineHasTheSameLimit(t *testing.T) {
	if budget.ProcessLimit() > 2*budget.DefaultLimit {
		t.Skip("the limit of a render follows GOMEMLIMIT, which is large here")
	}
	if err := runCopier(t.Context(), t, copiers(1000)["patches"]); !errors.As(err, new(*budget.TooLargeError)) {
		t.Error(err)
	}
}

func TestConditionsOfEarlierStepsOutliveAFailure(t *testing.T) {
	earlier, own := step.Condition{Type: "Earlier", Status: "True", ToClaim: true},
		step.Condition{Type: "Own", Status: "False"}
	first := stepFunc(func(s *step.State) error {
		s.Conditions = append(s.Conditions, earlier)
		return nil
	})
	for name, tc := range map[string]struct {
		second stepFunc
		want   []step.Condition
	}{
		"an error": {func(*step.State) error { return errors.New("no") }, []step.Condition{earlier}},
		"a panic":  {func(*step.State) error { panic("no") }, []step.Condition{earlier}},
		"an untyped thing": {func(s *step.State) error {
			s.Resources["a"] = &step.Resource{}
			return nil
		}, []step.Condition{earlier}},
		"a fatal result": {
			func(*step.State) error { return &step.Failure{Message: "no", Conditions: []step.Condition{own}} },
			[]step.Condition{earlier, own},
		},
	} {
		_, err := (&Program{stages: []stage{{name: "a", step: first}, {name: "b", step: tc.second}}}).Run(t.Context(),
			&step.Request{})
		failure := &step.Failure{}
		errors.As(err, &failure)
		if diff := cmp.Diff(tc.want, failure.Conditions); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}

	waits := stepFunc(func(*step.State) error { return step.ErrPending })
	_, err := (&Program{stages: []stage{{name: "a", step: first}, {name: "b", step: waits}}}).Run(t.Context(),
		&step.Request{})
	if !errors.Is(err, step.ErrPending) || err.Error() != `step "b": still loading` {
		t.Errorf("a wait became %v", err)
	}
}

func TestAResourceWithAHugeQuantityFailsAlone(t *testing.T) {
	program := mustCompile(t, `resources:
- {name: disk, base: {apiVersion: v1, kind: PersistentVolumeClaim, spec: {resources: {requests: {storage: "1e-999999999"}}}}}
- {name: note, base: {apiVersion: v1, kind: ConfigMap, data: {commit: "1e999999999"}}}`)
	got := mustRun(t, program, &step.Request{Composite: step.Object{}, Reader: noSecrets{}}).Resources
	if !strings.Contains(fmt.Sprint(got["disk"].Err), "spec.resources.requests.storage: ") || got["note"].Err != nil {
		t.Errorf("got %v and %v", got["disk"].Err, got["note"].Err)
	}
}
