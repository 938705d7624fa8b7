package patch

import (
	"context"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// A Step is a compiled set of templates. It is safe for concurrent use.
type Step struct {
	dialect     Dialect
	environment []patch
	templates   []template
	positional  bool
	secret      *secretRef
	// arrays holds the composite's targets that lead into an array.
	arrays []Path
}

// Names returns the resource names in the order of their templates.
func (s *Step) Names() []string {
	names := make([]string, len(s.templates))
	for i := range s.templates {
		names[i] = s.templates[i].name
	}
	return names
}

// Positional reports whether resources are named by position: #0, #1 and so on.
func (s *Step) Positional() bool { return s.positional }

// Environment returns the state's environment, which it adds if there is none.
func Environment(state *step.State) (step.Object, error) {
	value := state.Context[step.EnvironmentKey]
	env, ok := value.(map[string]any)
	if !ok && value != nil {
		return nil, errors.Errorf("context key %s holds %s, not an object", step.EnvironmentKey, object.TypeName(value))
	}
	if env == nil {
		env = step.Object{}
		state.Context[step.EnvironmentKey] = env
	}
	if env["apiVersion"] == nil && env["kind"] == nil {
		env["apiVersion"], env["kind"] = "internal.crossplane.io/v1alpha1", "Environment"
	}
	return env, nil
}

// A run is one pass of a Step over one composite.
type run struct {
	*Step
	req     *step.Request
	state   *step.State
	env     step.Object
	account *budget.Account
	// writes wait here until every patch has run.
	writes []compositeWrite
}

// Run implements step.Step.
func (s *Step) Run(ctx context.Context, req *step.Request, state *step.State) error {
	env, err := Environment(state)
	if err != nil {
		return err
	}
	// Templates in later steps read the composite's apiVersion and kind from the desired one.
	for _, name := range []string{"apiVersion", "kind"} {
		if value := object.String(req.Composite, name); s.dialect == Function && value != "" {
			state.Composite.Object[name] = value
		}
	}
	r := &run{Step: s, req: req, state: state, env: env, account: budget.From(ctx)}
	for i := range s.environment {
		if err := r.patchEnvironment(&s.environment[i]); err != nil {
			return errors.Wrapf(err, "environment.%s", &s.environment[i])
		}
	}
	for i := range s.templates {
		if err := ctx.Err(); err != nil {
			return errors.WithStack(err)
		}
		if err := r.render(ctx, &s.templates[i]); err != nil {
			return err
		}
	}
	if err := r.writeComposite(); err != nil {
		return err
	}
	return r.composeSecret()
}

// patchEnvironment runs a patch between the composite and the environment.
func (r *run) patchEnvironment(p *patch) error {
	value, missing, err := p.evaluate(r.account, r.source(p))
	r.noteUnset(p, missing)
	switch {
	case err != nil:
		return err
	case missing != nil && p.required:
		return p.absent(missing)
	case missing != nil:
		r.explainMissing(nil, p, missing)
		r.skipped(p)
		return nil
	}
	return r.send(nil, p, value)
}

// source returns the object that a patch from the composite or the environment reads.
func (r *run) source(p *patch) step.Object {
	if p.from == OnEnvironment {
		return r.env
	}
	return r.req.Composite
}
