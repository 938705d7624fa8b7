package graph_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// doubled returns a list that is joined to itself n times.
func doubled(n int, list string) string {
	return strings.Repeat("[", n) + list + strings.Repeat("].map(l, l + l)[0]", n)
}

func TestCallsThatCannotBeCancelledAreRefusedBeforehand(t *testing.T) {
	long, square := `text: `+strings.Repeat("a", 300_000), "Z.map(a, Z)"
	zones := `zones: [` + strings.Repeat("z, ", 5000) + `]`
	for name, tc := range map[string]struct{ expression, spec, want string }{
		"large exponent":    {"quantity(T).sub(1)", `text: "1e999999999"`, "out of range"},
		"small exponent":    {"isQuantity(T)", `text: "1e-999999999"`, "out of range"},
		"dynamic argument":  {"quantity(dyn(T)).add(1)", `text: "1e999999999"`, "out of range"},
		"many digits":       {"quantity(T)", `text: "` + strings.Repeat("7", 100_000) + `"`, "out of range"},
		"repeated pattern":  {"'a'.matches(T)", `text: "` + strings.Repeat("a{1000}", 500) + `"`, "50,000 parts"},
		"long search":       {"T.matches('[ab]{1000}c')", long, "cost limit"},
		"long find":         {"T.find('[ab]{1000}c')", long, "cost limit"},
		"quadratic search":  {"T.findAll('a*b|a').size()", long, "cost limit"},
		"deep comparison":   {square + " == " + square, zones, "cost limit"},
		"deep membership":   {square + " in [" + square + "]", zones, "cost limit"},
		"list that doubles": {doubled(20, "Z") + ".isSorted()", zones, "cost limit"},
	} {
		t.Run(name, func(t *testing.T) {
			expression := strings.NewReplacer("T", "composite.spec.text", "Z", "composite.spec.zones").Replace(tc.expression)
			w := newWorld(t, part(`any: "${`+expression+`}"`), tc.spec)
			if err := w.run(); err != nil {
				t.Fatal(err)
			}
			if got := fmt.Sprint(w.state.Resources["a"].Err); !strings.Contains(got, tc.want) ||
				!strings.HasPrefix(got, "spec.any: ${") {
				t.Errorf("got %s, want %q", got, tc.want)
			}
		})
	}
}

func TestGuardedCallsStillGiveTheirResults(t *testing.T) {
	w := newWorld(t, part(`any: [
	  "${composite.spec.text.findAll('[a-z]+').size()}", "${composite.spec.text.findAll('w', 2)}",
	  "${composite.spec.text.find('o.')}",
	  "${composite.spec.text.matches('^wo')}", "${matches('b', composite.spec.zones[0])}",
	  "${isQuantity(composite.spec.text)}",
	  "${composite.spec.zones == ['a']}", "${composite.spec.zones != ['a']}", "${'a' in composite.spec.zones}",
	  "${lists.range(10000).map(i, i).size()}"]`), `zones: [a], text: `+strings.Repeat("word ", 20_000))
	w.settle()
	w.expectSpec("a", `any: [20000, [w, w], or, true, false, false, true, false, true, 10000]`)
}

func TestWhatAnExpressionBuildsOnItsWayIsCounted(t *testing.T) {
	w := newWorld(t, part(`size: "${lists.range(10000).map(i, {'i': i}).size()}"`), "")
	b := budget.New(budget.DefaultLimit)
	if err := b.Open().Hold(budget.DefaultLimit); err != nil {
		t.Fatal(err)
	}
	if err := w.step.Run(budget.WithAccount(t.Context(), b.Open()), &w.Request, step.NewState()); !errors.Is(err,
		budget.ErrBusy) {
		t.Error(err)
	}
}

func TestACollectionThatCannotFitIsRefusedAtItsFirstItem(t *testing.T) {
	w := newWorld(t, resources(`id: a, forEach: [{i: "${lists.range(1000)}"}], template: {PART, spec: {any: "${composite.spec.users}"}}`),
		`users: [`+strings.Repeat("{name: a}, ", 2000)+`]`)
	account := budget.New(budget.DefaultLimit).Open()
	err := w.step.Run(budget.WithAccount(t.Context(), account), &w.Request, step.NewState())
	if !errors.As(err, new(*budget.TooLargeError)) || account.Held() > 2<<20 {
		t.Errorf("got %v, after building %d bytes", err, account.Held())
	}
}
