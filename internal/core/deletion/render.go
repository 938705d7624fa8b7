package deletion

import (
	"context"
	"maps"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// Render calls run, which is a Program's Run, and again for as long as that shows
// objects to have been renamed: one resource may render only once it sees another.
// It returns the new name of each renamed resource in req, which it leaves as it is.
func Render(ctx context.Context, run func(context.Context, *step.Request) (*step.State, error), req *step.Request) (*step.State, map[string]string, error) {
	current, renamed := *req, map[string]string{}
	forgetRun := budget.From(ctx).Mark()
	for {
		forgetRun()
		state, err := run(ctx, &current)
		if err == nil {
			err = checkAuthor(req.Composite, state)
		}
		if err != nil {
			return nil, nil, err
		}
		renames, err := findRenames(state, current.Resources)
		if err == nil {
			err = checkVacated(state, renamed)
		}
		if err != nil {
			return nil, nil, err
		}
		if len(renames) == 0 {
			return state, renamed, nil
		}
		current.Resources = maps.Clone(current.Resources)
		for _, from := range sortedKeys(renames) {
			// Each object is renamed at most once, which ends the loop.
			if req.Resources[from] == nil || req.Resources[renames[from]] != nil {
				return nil, nil, errors.Errorf("resource %q keeps changing its name: let no annotation %s depend on what is observed", from, object.AnnotationFormerName)
			}
			current.Resources[renames[from]], renamed[from] = current.Resources[from], renames[from]
			delete(current.Resources, from)
		}
	}
}

// checkVacated refuses a render that still asks for a resource under the name
// that its object has just given up.
func checkVacated(state *step.State, renamed map[string]string) error {
	for _, from := range sortedKeys(renamed) {
		if wanted(state, from) {
			return errors.Errorf("resources %q and %q both ask for one object, by its annotation %s: remove one of them, or that annotation", from, renamed[from], object.AnnotationFormerName)
		}
	}
	return nil
}
