package deletion

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// objectsOf reads words of the form NAME:FORMER:KIND:ANNOTATED.
func objectsOf(words string) map[string]step.Object {
	out := map[string]step.Object{}
	for word := range strings.FieldsSeq(words) {
		f := strings.Split(word+":::", ":")
		obj := object.WithAnnotation(step.Object{"apiVersion": "v1", "kind": "Part" + f[2]},
			object.AnnotationFormerName, f[1])
		out[f[0]] = object.WithAnnotation(obj, object.AnnotationResourceName, f[3])
	}
	return out
}

func TestRenames(t *testing.T) {
	for name, c := range map[string]struct{ desired, withheld, observed, want string }{
		"forward":                  {desired: "new:old", observed: "old other", want: "map[old:new]"},
		"the first that exists":    {desired: "d:c,b,a", observed: "a b", want: "map[b:d]"},
		"done already":             {desired: "new:old", observed: "new:old old", want: "map[]"},
		"nothing to take":          {desired: "new:old", want: "map[]"},
		"back":                     {desired: "old", observed: "new:old", want: "map[new:old]"},
		"back before the apply":    {desired: "old", observed: "new:::old", want: "map[new:old]"},
		"back to a withheld one":   {withheld: "old", observed: "new:old", want: "map[new:old]"},
		"not back to another kind": {desired: "old::X", observed: "new:old", want: "map[]"},
		"not while it is desired":  {desired: "old new", observed: "new:old", want: "map[]"},
		"forward wins":             {desired: "old newer:new", observed: "new:old", want: "map[new:newer]"},
		"claimed twice":            {desired: "a:old b:old", want: `"a" and "b" both have`},
		"in use":                   {desired: "a:b b:a", want: `"b" has the former name "a", which is still in use`},
		"in use, though withheld":  {desired: "a:old", withheld: "old", want: "still in use"},
		"in use, with its object":  {desired: "a:old", withheld: "old", observed: "old", want: "still in use"},
		"not back from one in use": {desired: "old", withheld: "new", observed: "new:old", want: "both ask for one object"},
		"its own name":             {desired: "a:a", want: "still in use"},
		"another kind":             {desired: "new:old:X", observed: "old", want: "cannot take over"},
	} {
		state := step.NewState()
		for name, obj := range objectsOf(c.desired) {
			state.Resources[name] = &step.Resource{Object: obj}
		}
		if c.withheld != "" {
			state.Withheld[c.withheld] = "waiting"
		}
		run := func(context.Context, *step.Request) (*step.State, error) { return state, nil }
		_, renames, err := Render(t.Context(), run, &step.Request{Resources: objectsOf(c.observed)})
		got := fmt.Sprint(renames)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
