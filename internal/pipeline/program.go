package pipeline

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/quantity"
	"github.com/tenon-dev/tenon/internal/pipeline/patch"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// A Program is a compiled Composition. It is safe for concurrent use.
type Program struct {
	// composite is the type that the Composition names.
	composite schema.GroupVersionKind
	stages    []stage
	// legacy is the last stage's step in mode Resources, and otherwise nil.
	legacy   *patch.Step
	warnings []step.Problem
	// lenient says that an unknown key of Tenon's is only a warning.
	lenient bool
	// operation and waits are set by CompileOperation.
	operation, waits bool
}

type stage struct {
	name, function string
	requirements   requirements
	step           step.Step
}

// Warnings returns the problems that did not stop compilation, sorted by path.
func (p *Program) Warnings() []string { return lines(p.warnings) }

// WarningsByField is Warnings with each path apart from its message.
func (p *Program) WarningsByField() []step.Problem { return slices.Clone(p.warnings) }

// Legacy reports whether the Composition is in mode Resources.
func (p *Program) Legacy() bool { return p.legacy != nil }

// Order returns the resource names of mode Resources in the order of their
// templates, and nil for a pipeline.
func (p *Program) Order() []string {
	if p.legacy == nil {
		return nil
	}
	return p.legacy.Names()
}

// Positional reports whether resources are named by position: #0, #1 and so on.
func (p *Program) Positional() bool { return p.legacy != nil && p.legacy.Positional() }

// OrdersDeletion reports whether a resource that the Program withholds may turn
// out to depend on the others.
func (p *Program) OrdersDeletion() bool {
	return slices.ContainsFunc(p.stages, func(s stage) bool {
		o, ok := s.step.(interface{ OrdersDeletion() bool })
		return ok && o.OrdersDeletion()
	})
}

// SchemaWarnings returns the patches that read a field that the composite's
// schema lacks, sorted by path. An XRD changes apart from its Compositions, so
// they are not among the Program's Warnings.
func (p *Program) SchemaWarnings(schema *structuralschema.Structural) []string {
	report := &step.Report{}
	for _, s := range p.stages {
		if patches, ok := s.step.(*patch.Step); ok {
			patches.CheckSchema(schema, report)
		}
	}
	report.Sort()
	return lines(report.Warnings)
}

// An Observer hears of each step that a Program runs. The step gets the context
// that it returns, and end gets the step's error.
type Observer func(ctx context.Context, step, function string) (_ context.Context, end func(error))

type observerKey struct{}

// WithObserver has every Program that runs with the context report to o.
func WithObserver(ctx context.Context, o Observer) context.Context {
	return context.WithValue(ctx, observerKey{}, o)
}

// Run renders one composite. It changes nothing of req but its Explanation,
// and the State shares no memory with it. After an error, nothing may be
// applied or deleted.
//
// The State stays counted in the context's budget.Account. Without one, the
// render has a budget to itself, with the same limits.
func (p *Program) Run(ctx context.Context, req *step.Request) (*step.State, error) {
	account := budget.From(ctx)
	if account == nil {
		account = budget.New(budget.ProcessLimit()).Open()
		ctx = budget.WithAccount(ctx, account)
	}
	state, reset := step.NewState(), account.Mark()
	if err := p.runAtOwnVersion(ctx, req, state); err != nil {
		reset()
		return nil, withConditions(err, state.Conditions)
	}
	return state, nil
}

func (p *Program) run(ctx context.Context, req *step.Request, state *step.State) error {
	for key, value := range req.Context {
		state.Context[key] = object.Clone(value)
	}
	dependencies, annotations := map[string][]string{}, map[string]lifecycle{}
	account := budget.From(ctx)
	memory := stateMemory{account: account, reset: account.Mark()}
	for _, s := range p.stages {
		if err := memory.afterStep(state, s.run(ctx, req, state)); err != nil {
			if p.Legacy() {
				return err
			}
			return errors.Wrapf(err, "step %q", s.name)
		}
		if p.operation {
			collectOutput(s.name, state)
		}
		keepDependencies(state, dependencies)
		keepLifecycles(state, annotations)
	}
	for _, s := range p.stages {
		if f, ok := s.step.(step.Finisher); ok {
			f.Finish(state)
		}
	}
	if !p.Legacy() {
		// Later steps may read the rest, but a pipeline writes only status.
		maps.DeleteFunc(state.Composite.Object, func(key string, _ any) bool { return key != "status" })
	}
	if err := checkTypes(state); err != nil {
		return err
	}
	p.checkRenderedKeys(state)
	checkQuantities(state)
	// Make room for the server's responses to the writes of the State.
	return account.Hold(memory.size)
}

// withConditions gives a failure the conditions that were set before it. Its own
// come last, and so win.
func withConditions(err error, earlier []step.Condition) error {
	if len(earlier) == 0 {
		return err
	}
	own := &step.Failure{}
	errors.As(err, &own)
	return &step.Failure{Message: err.Error(), Conditions: slices.Concat(earlier, own.Conditions), Cause: err}
}

// checkQuantities fails the resources that the API server would never finish reading.
func checkQuantities(state *step.State) {
	for name, r := range state.Resources {
		if errs := quantity.CheckObject(r.Object); len(errs) > 0 && r.Err == nil {
			r.Reason, r.Readiness = errs[0].Field+": "+errs[0].Detail, step.Unready
			r.Err = errors.Errorf("resource %q: %s", name, r.Reason)
		}
	}
}

// run recovers from a step's panic, which would otherwise stop every other composite too.
func (s stage) run(ctx context.Context, req *step.Request, state *step.State) (err error) {
	if observe, ok := ctx.Value(observerKey{}).(Observer); ok {
		var end func(error)
		ctx, end = observe(ctx, s.name, s.function)
		defer func() { end(err) }()
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = errors.Errorf("internal error: %v", cause)
		}
	}()
	if req, err = s.requirements.fill(ctx, req); err != nil {
		return err
	}
	if e := req.Explanation; e != nil {
		e.Begin(s.name)
		defer e.End(state)
	}
	if err := s.step.Run(ctx, req, state); err != nil {
		return err
	}
	if n := len(state.Resources); n > step.MaxResources {
		return errors.Errorf("%d resources are above the limit of %d for one composite", n, step.MaxResources)
	}
	return nil
}

func checkTypes(state *step.State) error {
	var untyped []string
	for name, r := range state.Resources {
		if object.String(r.Object, "apiVersion") == "" || object.String(r.Object, "kind") == "" {
			untyped = append(untyped, strconv.Quote(name))
		}
	}
	if len(untyped) == 0 {
		return nil
	}
	slices.Sort(untyped)
	return errors.Errorf("every resource needs an apiVersion and a kind: set them for %s", strings.Join(untyped, ", "))
}
