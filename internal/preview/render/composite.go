package render

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/ledger"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/redact"
	"github.com/tenon-dev/tenon/internal/pipeline"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
)

const (
	// A composite gets spareRounds, and roundsPerResource more for each resource,
	// since each may wait for a status that the one before it causes.
	spareRounds       = 10
	roundsPerResource = 3
)

// A pass takes one composite to where the engine would leave it.
type pass struct {
	*tree
	out    *Composite
	prefix string

	// xrd is empty, and kind nil, if no document defines the composite.
	xrd  *v1.CompositeResourceDefinitionSpec
	kind *kinds.Kind
	xr   object.Composite
	// above is what the composite's claim or parent applies to it.
	above Object
	// claim is nil unless the render came to the composite by way of its claim.
	claim Object
	// warnings are those that no render changes.
	warnings []string

	recipe  *recipe
	program *pipeline.Program
	ledger  *ledger.Ledger[*application]
	// secrets is this composite's alone, as in the engine.
	secrets redact.Secrets
	// foreign holds the Secrets that the last render asked for and are not its own.
	foreign ledger.RefusedSources
}

func (t *tree) renderComposite(ctx context.Context, obj, above, claim Object, prefix string) *Composite {
	p := &pass{tree: t, out: &Composite{}, prefix: prefix, above: above, claim: claim}
	p.secrets.Placeholder, p.out.secrets = Random, &p.secrets
	p.secrets.Begin(nil, obj, nil)
	defer t.allSecrets.Include(&p.secrets)
	if p.out.Err = p.define(obj); p.out.Err != nil {
		return p.out
	}
	owner, claimed := p.xr.ClaimRef()
	if !claimed {
		owner = object.RefTo(obj)
	}
	t.owners = append(t.owners, owner)
	if p.out.Err = p.compose(ctx); p.out.Err != nil {
		p.setStatus(object.AuthorStatus(p.xr.Object), nil, nil, p.out.Err)
	}
	t.owners = t.owners[:len(t.owners)-1]
	for _, warning := range p.warnings {
		p.out.warn("%s", warning)
	}
	p.out.Object = p.xr.Object
	t.written[object.RefTo(obj).ID()] = p.xr.Object
	return p.out
}

// define takes a copy of the composite, at the version that Compositions use.
func (p *pass) define(obj Object) (err error) {
	p.xr.Unstructured = &unstructured.Unstructured{Object: runtime.DeepCopyJSON(obj)}
	if p.above == nil {
		p.above = lastApplied(obj, func(m string) bool {
			return strings.HasPrefix(m, object.ManagerPrefix) && m != object.ManagerComposite
		})
	}
	xrd := p.cluster.Definition(p.xr.GroupVersionKind().GroupKind())
	if xrd == nil {
		p.xrd = &v1.CompositeResourceDefinitionSpec{}
		p.xr.Modern = p.xr.GetNamespace() != "" || object.Map(obj, "spec", "crossplane") != nil
		return nil
	}
	p.xrd, p.xr.Modern = &xrd.Value.Spec, xrd.Value.EffectiveScope() != v1.ScopeLegacyCluster
	p.xr.SetGroupVersionKind(xrd.Value.CompositeGVK())
	if p.kind, err = p.cluster.Kind(p.xr.GroupVersionKind()); err == nil {
		p.kind.Default(p.xr.Object)
	}
	return err
}

func (p *pass) compose(ctx context.Context) (err error) {
	if p.out.Existing, err = p.original(ctx, object.RefTo(p.xr.Object)); err != nil {
		return err
	}
	if err := p.judgeComposite(ctx); err != nil {
		return err
	}
	if err := p.selectProgram(ctx); err != nil {
		return err
	}
	if err := ledger.CheckNesting(p.xr); err != nil {
		return err
	}
	if err := p.observe(ctx); err != nil {
		return err
	}
	return p.settle(ctx)
}

// selectProgram picks the revision, and fills in the composite's own machinery.
func (p *pass) selectProgram(ctx context.Context) error {
	if finalizers := p.xr.GetFinalizers(); !slices.Contains(finalizers, object.FinalizerComposite) {
		p.xr.SetFinalizers(append(finalizers, object.FinalizerComposite))
	}
	if object.Label(p.xr.Object, object.LabelComposite) == "" {
		object.Set(p.xr.Object, p.xr.GetName(), "metadata", "labels", object.LabelComposite)
	}
	choice := p.xr.Choice()
	comp, err := p.composition(p.xrd, v1.TypeReferenceTo(p.xr.GroupVersionKind()), choice, anyComposition)
	if err != nil {
		return err
	}
	p.out.Composition = comp.Name
	object.Set(p.xr.Object, comp.Name, p.xr.Path(object.FieldComposition, "name")...)
	if p.recipe, p.out.Pinned, err = p.revision(ctx, p.xrd, comp, choice); err != nil {
		return err
	}
	p.out.Revision = p.recipe.name()
	object.Set(p.xr.Object, p.out.Revision, p.xr.Path(object.FieldRevision, "name")...)

	namespace := p.recipe.spec.WriteConnectionSecretsToNamespace
	if _, named := object.SecretRef(p.xr.Object); !named && namespace != "" && !p.xr.Modern {
		object.Set(p.xr.Object, map[string]any{"name": string(p.xr.GetUID()), "namespace": namespace}, "spec", object.FieldSecretRef)
	}
	p.program, err = p.recipe.program()
	return errors.Wrapf(err, "Composition %q is not valid", comp.Name)
}

// settle renders and applies until that changes nothing. Like the engine, it
// prunes and reports only from a render that has seen its own writes.
func (p *pass) settle(ctx context.Context) error {
	for round := 1; ; round++ {
		writes, before := p.writes, runtime.DeepCopyJSON(p.xr.Object)
		state, targets, err := p.round(ctx)
		if err != nil {
			return err
		}
		exhausted := round >= spareRounds+roundsPerResource*len(targets)
		last := exhausted || p.options.FirstPass
		if p.writes != writes && !last {
			continue
		}
		if exhausted {
			state.Warn("the Composition renders differently every time: keep timestamps and random values once they are observed")
		}
		if err := p.finish(ctx, state, targets); err != nil || last || p.writes == writes && fieldset.Equal(before, p.xr.Object) {
			return err
		}
	}
}

func (p *pass) round(ctx context.Context) (*step.State, []*target, error) {
	if err := ctx.Err(); err != nil {
		return nil, nil, errors.WithStack(err)
	}
	state, err := p.run(ctx)
	if err != nil {
		return nil, nil, errors.Wrapf(err, "cannot render Composition %q", p.out.Composition)
	}
	targets, err := p.plan(ctx, state)
	if err == nil {
		ledger.HoldUpdates(targets, p.foreign)
		err = p.judgeResources(ctx, state, targets)
	}
	if err != nil {
		return nil, nil, err
	}
	p.ledger.WriteBack(state)
	if err := p.ledger.Record(state, targets); err != nil {
		return nil, nil, err
	}
	return state, targets, p.apply(ctx, targets)
}

// run renders, and again if that shows more of the Input's resources to be ours.
func (p *pass) run(ctx context.Context) (*step.State, error) {
	p.foreign = nil
	req := p.ledger.Request(reader{p})
	if p.prefix == "" {
		req.Context = p.input.Context
	}
	state, err := p.ledger.Render(ctx, p.runProgram, req)
	if err != nil {
		return nil, err
	}
	if p.observeGiven(state) {
		return p.run(ctx)
	}
	return state, nil
}

// runProgram runs a pipeline twice, to find what it makes up at random.
func (p *pass) runProgram(ctx context.Context, req *step.Request) (*step.State, error) {
	explained, second := *req, *req
	if p.options.Repeatable {
		explained.Seed, second.Seed = 1, 2
	}
	if p.options.Explain || p.input.Probe == ProbeIdentity {
		explained.Explanation = &step.Explanation{}
		p.out.Explanation = explained.Explanation
	}
	state, err := p.program.Run(ctx, &explained)
	if err != nil || p.program.Legacy() {
		return state, err
	}
	again, err := p.program.Run(ctx, &second)
	if err != nil {
		return nil, err
	}
	markRandom(state, again)
	return state, nil
}

// visible returns an object as the engine shows it to steps: without its own
// notes, and without managedFields, which name them.
func visible(obj Object) Object {
	if object.Value(obj, "metadata", "managedFields") != nil {
		obj = object.WithMetadata(obj, nil)
		delete(object.Map(obj, "metadata"), "managedFields")
	}
	return object.WithoutNotes(obj)
}

// asComposite tells by its fields where an object keeps its machinery.
func asComposite(obj Object) object.Composite {
	return object.Composite{Unstructured: &unstructured.Unstructured{Object: obj}, Modern: object.Map(obj, "spec", "crossplane") != nil}
}

// finish prunes, publishes and reports.
func (p *pass) finish(ctx context.Context, state *step.State, targets []*target) (err error) {
	p.ledger.NotePolicies(state, targets)
	if p.foreign == nil {
		if err := p.prune(ctx, state, targets); err != nil {
			return err
		}
	}
	if p.out.Resources, err = p.resources(ctx, targets); err != nil {
		return err
	}
	p.publish(ctx, state, targets)
	err = p.report(state, targets)
	p.out.Withheld, p.out.Context, p.out.Results = state.Withheld, state.Context, state.Results
	for _, warning := range p.program.Warnings() {
		p.out.warn("Composition %q: %s", p.out.Composition, warning)
	}
	return err
}

func (c *Composite) warn(format string, args ...any) {
	c.Results = append(c.Results, step.Result{Warning: true, Message: fmt.Sprintf(format, args...)})
}
