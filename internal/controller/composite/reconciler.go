// Package composite renders each composite's Composition, and makes the
// resources in the cluster match.
package composite

import (
	"context"
	"maps"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/controller/policy"
	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/core/ledger"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/redact"
	"github.com/tenon-dev/tenon/internal/core/selection"
	"github.com/tenon-dev/tenon/internal/pipeline"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// maxRounds bounds how often one pass renders. Each round sees the responses to
// the writes of the last; a longer chain goes on in the next pass.
const maxRounds = 4

// Event reasons.
const (
	eventSelect  = "SelectComposition"
	eventCompose = "ComposeResources"
	eventPublish = "PublishConnectionSecret"
)

// Role returns the composite controller of an XRD.
func Role(library *selection.ProgramCache, policies *policy.Registry, events record.EventRecorder) loop.Role {
	return loop.Role{Query: loop.Composites, New: func(l *loop.Loop) loop.Reconciler {
		return &reconciler{loop: l, library: library, policies: policies, events: events}
	}}
}

type reconciler struct {
	loop     *loop.Loop
	library  *selection.ProgramCache
	policies *policy.Registry
	events   record.EventRecorder
	memories memories
}

// A pass is one reconciliation of one composite.
type pass struct {
	*reconciler
	def    *loop.Definition
	reads  *loop.Reads
	memory *memory
	draft  *cache.Draft
	xr     object.Composite
	wrote  bool

	revision *v1.CompositionRevision
	program  *pipeline.Program
	ledger   *ledger.Ledger[handle]
	reader   *reader
	secrets  redact.Secrets
	// outdated says that the revision is not the Composition's latest.
	outdated bool
	// strangers holds, by ID, the objects that turned out not to be ours.
	strangers map[string]*cache.Object
	searched  map[*cache.Store]bool
	digests   map[string]digested // By resource name.
	// observed holds the resources as they were before this pass wrote any, by ID.
	observed map[string]*child
	// judgeAgainIn is when time alone could change the composite's health.
	judgeAgainIn time.Duration
}

// An outcome is what a pass has to report.
type outcome struct {
	// state and targets are those of the last render. Both are nil if the pass
	// failed before it could apply anything.
	state   *step.State
	targets []*target
	// err is a failure of the composite as a whole, and event the reason under
	// which it is announced.
	err   error
	event string
	// published and republished say that the connection Secret is as it should
	// be, and that this pass made it so.
	published, republished bool
}

func (r *reconciler) Forget(key types.NamespacedName) { r.memories.forget(key) }

func (r *reconciler) Reconcile(ctx context.Context, stored *cache.Object, reads *loop.Reads) (loop.Result, error) {
	p := &pass{reconciler: r, def: r.loop.Definition(), reads: reads, draft: r.loop.Objects.Edit(stored), digests: map[string]digested{}}
	p.xr = object.Composite{Unstructured: p.draft.Unstructured, Modern: p.def.EffectiveScope() != v1.ScopeLegacyCluster}
	p.memory = r.memories.recall(stored.Key, p.xr, time.Now())
	p.reader = &reader{pass: p}
	p.secrets.Begin(nil, p.xr.Object, nil)
	ctx = redact.NewContext(ctx, &p.secrets)

	var result loop.Result
	settled, err := p.settle(ctx)
	switch {
	case !settled:
	case meta.IsPaused(p.xr):
		err = p.suspend(ctx, object.Paused())
	case stored.Deleting:
		result.After, err = p.finalize(ctx)
	default:
		result.After, err = p.serve(ctx)
	}
	r.memories.keep(stored.Key, p.memory)
	result.Wrote, result.Hold = p.wrote, p.memory.hold()
	if isPending(err) {
		reads.Incomplete()
		err = nil
	}
	return result, p.secrets.Refused(err)
}

// serve returns how long to wait, at most, for the next pass.
func (p *pass) serve(ctx context.Context) (time.Duration, error) {
	if err := p.evict(ctx); err != nil {
		return 0, err
	}
	out := p.compose(ctx)
	p.noteWrites()
	if isPending(out.err) || loop.IsTransient(out.err) {
		return 0, out.err
	}
	// A pass that failed early still keeps the Composition that it selected.
	if err := p.save(ctx); err != nil {
		if loop.IsTransient(err) {
			return 0, err
		}
		out.err = err
	}
	if out.state == nil {
		if err := p.reclaim(ctx); err != nil {
			return 0, err
		}
	}
	if err := p.gather(ctx); err != nil {
		return 0, err
	}
	if err := p.report(ctx, &out); err != nil {
		return 0, err
	}
	return p.nextPass(out), nil
}

func (p *pass) compose(ctx context.Context) outcome {
	if err := p.inherit(ctx); err != nil {
		return outcome{err: err, event: eventCompose}
	}
	if err := p.selectProgram(ctx); err != nil {
		return outcome{err: err, event: eventSelect}
	}
	out := outcome{event: eventCompose}
	if out.err = ledger.CheckNesting(p.xr); out.err != nil {
		return out
	}
	if out.err = p.observe(ctx); out.err != nil {
		return out
	}
	p.observed = maps.Clone(p.ledger.Children)
	if out.state, out.targets, out.err = p.converge(ctx); out.err != nil {
		return out
	}
	p.noteContests(out.state, out.targets)
	p.ledger.NotePolicies(out.state, out.targets)
	if out.err = p.reader.foreign.Err(); out.err != nil {
		return out
	}
	if out.err = p.prune(ctx, out.state, out.targets); isPending(out.err) || loop.IsTransient(out.err) {
		return out
	}
	// A resource that cannot be pruned may stay for long, and must not freeze the Secret.
	var err error
	if out.published, out.republished, err = p.publish(ctx, out.state, out.targets); err != nil {
		out.err, out.event = err, eventPublish
	}
	return out
}

// converge renders and applies until the render asks for nothing more.
func (p *pass) converge(ctx context.Context) (*step.State, []*target, error) {
	forgetRound := budget.From(ctx).Mark()
	for round := 1; ; round++ {
		forgetRound()
		p.reader.foreign, p.reader.absent = nil, false
		state, err := p.ledger.Render(ctx, p.program.Run, p.ledger.Request(p.reader))
		if err != nil {
			return nil, nil, errors.Wrapf(err, "cannot render Composition %q", p.xr.Choice().Composition)
		}
		p.warnOfSecretStore(state)
		targets, err := p.plan(ctx, state)
		if err == nil {
			ledger.HoldUpdates(targets, p.reader.foreign)
			err = p.checkPolicies(ctx, state, targets)
		}
		changed := false
		if err == nil {
			// Every name is on record before its object is created.
			p.ledger.WriteBack(state)
			err = p.record(ctx, state, targets)
		}
		if err == nil {
			changed, err = p.apply(ctx, targets)
		}
		switch {
		case errors.Is(err, errLookAgain) && round < maxRounds:
		case errors.Is(err, errLookAgain):
			return nil, nil, loop.ErrStale
		case err != nil:
			return nil, nil, err
		case !changed:
			p.memory.restless = 0
			return state, targets, nil
		case round == maxRounds || round > 1 && p.memory.hold() > 0:
			if p.memory.restless++; p.memory.hold() > 0 {
				state.Warn("the Composition renders differently every time, so it is applied at growing intervals: keep timestamps and random values once they are observed")
			}
			return state, targets, nil
		}
	}
}

func (p *pass) nextPass(out outcome) time.Duration {
	var after time.Duration
	sooner := func(d time.Duration) {
		if d > 0 && (after == 0 || d < after) {
			after = d
		}
	}
	if out.err != nil || ledger.AnyFailed(out.targets) {
		sooner(p.memory.failed(time.Now()))
	} else {
		p.memory.succeeded()
	}
	sooner(p.memory.repairIn)
	sooner(p.judgeAgainIn)
	if out.state != nil {
		sooner(out.state.TTL)
	}
	if interval, ok := meta.GetPollInterval(p.xr); ok {
		sooner(max(interval, time.Second))
	}
	return after
}

// isPending reports whether the pass waits for something that will wake it.
func isPending(err error) bool {
	return errors.Is(err, cache.ErrLoading) || errors.Is(err, step.ErrPending) || errors.Is(err, selection.ErrPending)
}

func (p *pass) save(ctx context.Context) error {
	wrote, err := p.draft.Save(ctx)
	p.wrote = p.wrote || wrote
	if err != nil {
		return errors.Wrap(cache.Explain(loop.StaleIfGone(err), object.RefTo(p.xr.Object)), "cannot update the composite")
	}
	return nil
}
