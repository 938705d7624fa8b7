// Package composite renders each composite's Composition, and makes the
// resources in the cluster match.
package composite

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/inventory"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/platform"
	"github.com/tenon-dev/tenon/internal/core/redact"
	"github.com/tenon-dev/tenon/internal/core/requeue"
	"github.com/tenon-dev/tenon/internal/core/selection"
	"github.com/tenon-dev/tenon/internal/pipeline"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// An Env is what a pass over a composite works with.
type Env struct {
	Cluster  cluster.Cluster
	Platform *platform.Platform
	Clock    clock.PassiveClock
	Def      *cluster.Definition
	// Composites is the store of the composite's own kind.
	Composites cluster.Store
	// Memory is what the last pass over this composite has left, or is zero.
	Memory *Memory
	// Preview is zero in the engine.
	Preview Preview
}

func (e *Env) xrd() *v1.CompositeResourceDefinition { return e.Def.CompositeResourceDefinition }

// Preview holds all that a preview may change about a pass.
type Preview struct {
	// Run, if set, is called in place of the program's Run.
	Run func(context.Context, *pipeline.Program, *step.Request, *redact.Secrets) (*step.State, error)
	// Placeholder is text that stands for a random value, and is no secret.
	Placeholder string
	// Unnamed holds the IDs of the objects that were given without a name.
	Unnamed map[string]bool
	// SingleRound renders once, so that steps see only what existed before the pass.
	SingleRound bool
	// Offline says that the objects come from files. A paused or restored composite is then served like any other,
	// and no deletion is held.
	Offline bool
	// UnknownScope says that no XRD tells whether the composite has a namespace.
	UnknownScope bool
}

// A pass is one reconciliation of one composite.
type pass struct {
	*Env
	draft *cluster.Draft
	xr    object.Composite
	out   Result

	// composition and protection are nil until they are known.
	composition *v1.Composition
	protection  *deletion.Protection
	// lostKinds are those of the resources that the composite had when it was replaced.
	lostKinds []schema.GroupVersionKind

	inv      *inventory.Inventory
	reader   *reader
	searched map[cluster.Query]bool
	digests  map[string]digested // By resource name.
	// observed holds the resources as they were before this pass wrote any, by ID.
	observed map[string]*inventory.Observed
	// applied holds the names of the resources that this pass has created or edited. A repair is neither.
	applied sets.Set[string]
	// healthChangesIn is when time alone could change the composite's health.
	healthChangesIn time.Duration
}

func newPass(env *Env, stored *cluster.Object) *pass {
	p := &pass{Env: env, draft: cluster.Edit(env.Composites, stored)}
	p.digests, p.applied = map[string]digested{}, sets.New[string]()
	p.xr = object.Composite{Unstructured: p.draft.Unstructured, Modern: p.Def.EffectiveScope() != v1.ScopeLegacyCluster}
	p.reader, p.out.Secrets = &reader{pass: p}, &redact.Secrets{Placeholder: env.Preview.Placeholder}
	p.out.Secrets.Begin(nil, p.xr.Object, nil)
	p.Memory.begin(p.xr, p.Clock.Now())
	return p
}

// Reconcile runs one pass over a composite. The error is one that the composite's
// status could not take, and asks for another pass. Other failures are in the Result.
func Reconcile(ctx context.Context, env *Env, stored *cluster.Object) (*Result, error) {
	p := newPass(env, stored)
	ctx = redact.NewContext(ctx, p.out.Secrets)
	labelled, err := p.ensureShardLabel(ctx)
	switch {
	case !labelled:
	case meta.IsPaused(p.xr) && !p.Preview.Offline:
		err = p.suspend(ctx, object.Paused())
	case stored.Deleting:
		p.out.After, err = p.finalize(ctx)
	default:
		err = p.serve(ctx)
	}
	if p.out.Hold = p.Memory.hold(); isPending(err) {
		p.out.Incomplete, err = true, nil
	}
	return &p.out, p.out.Secrets.Refused(err)
}

func (p *pass) serve(ctx context.Context) error {
	if err := p.deleteWithNamespace(ctx); err != nil {
		return err
	}
	if deleted, err := p.releaseIfAbandoned(ctx); deleted || err != nil {
		return err
	}
	p.out.Stage, p.out.Err = p.compose(ctx)
	p.noteWrites()
	if interrupts(p.out.Err) {
		return p.out.Err
	}
	// A pass that failed early still keeps the Composition that it selected.
	if err := p.save(ctx); cluster.IsTransient(err) {
		return err
	} else if err != nil {
		p.out.Err = err
	}
	if p.out.State == nil {
		if err := p.repairOwners(ctx); err != nil {
			return err
		}
	}
	if err := p.moveResourcesToBucket(ctx); err != nil {
		return err
	}
	if err := p.report(ctx); err != nil {
		return err
	}
	p.out.After = p.nextPass()
	return nil
}

// compose takes the stages in order, and returns the one that failed.
func (p *pass) compose(ctx context.Context) (Stage, error) {
	if err := p.takeOverFields(ctx); err != nil {
		return StageRender, err
	}
	if err := p.selectProgram(ctx); err != nil {
		return StageSelect, err
	}
	if err := p.observe(ctx); err != nil {
		return StageRender, err
	}
	if err := cmp.Or(p.checkFirstUID(), p.inv.AwaitRestore(p.Clock.Now())); err != nil {
		return StageRender, err
	}
	p.observed = maps.Clone(p.inv.ByID)
	state, targets, err := p.converge(ctx)
	if err != nil {
		return StageRender, err
	}
	p.out.State, p.out.Resources, p.out.Holds = state, targets, p.inv.Holds
	if err := p.ensureMarks(ctx, state, targets); err != nil {
		return StageRender, err
	}
	p.warnOfDrift(state, targets)
	p.warnOfTwins(state, targets)
	p.inv.NotePolicies(state, targets)
	if err := p.reader.foreign.Err(); err != nil {
		return StageReadSecrets, err
	}
	pruneErr := p.prune(ctx, state, targets)
	if interrupts(pruneErr) {
		return StagePrune, pruneErr
	}
	// A resource that cannot be pruned may stay for long, and must not freeze the Secret.
	if err := p.publish(ctx, state, targets); err != nil {
		return StagePublish, err
	}
	if err := p.rollWorkload(ctx, state); err != nil {
		return StagePublish, err
	}
	return StagePrune, pruneErr
}

func (p *pass) nextPass() time.Duration {
	var after time.Duration
	sooner := func(d time.Duration) {
		if d > 0 && (after == 0 || d < after) {
			after = d
		}
	}
	if p.out.Err != nil || inventory.AnyFailed(p.out.Resources) {
		sooner(p.Memory.failed(p.Clock.Now()))
	} else {
		p.Memory.succeeded()
	}
	sooner(p.Memory.repairIn)
	sooner(p.healthChangesIn)
	if p.out.State != nil {
		sooner(p.out.State.TTL)
		requeue.At(&after, p.inv.GraceEnds, p.Clock.Now())
	}
	if interval, ok := meta.GetPollInterval(p.xr); ok {
		sooner(max(interval, time.Second))
	}
	return after
}

// isPending reports whether the pass waits for something that will wake it.
func isPending(err error) bool {
	return errors.Is(err, cluster.ErrLoading) || errors.Is(err, step.ErrPending) || errors.Is(err, selection.ErrPending)
}

// interrupts reports whether an error ends the pass with nothing to report.
func interrupts(err error) bool { return isPending(err) || cluster.IsTransient(err) }

func (p *pass) save(ctx context.Context) error {
	wrote, err := p.draft.Save(ctx)
	p.out.NoteWrite(wrote)
	if err != nil {
		return errors.Wrap(cluster.Explain(cluster.StaleIfGone(err), object.RefTo(p.xr.Object)),
			"cannot update the composite")
	}
	return nil
}

// ifPending and ifTransient drop the failures that must not hold up a deletion,
// or hide the cause of a failed render.
func ifPending(err error) error {
	if isPending(err) {
		return err
	}
	return nil
}

func ifTransient(err error) error {
	if cluster.IsTransient(err) {
		return err
	}
	return nil
}
