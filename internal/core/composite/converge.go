package composite

import (
	"context"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/inventory"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// maxRounds bounds how often one pass renders. Each round sees the responses to
// the writes of the last; a longer chain goes on in the next pass.
const maxRounds = 4

// render runs the Composition, and gives each resource its object and its intent.
func (p *pass) render(ctx context.Context) (*step.State, []*inventory.Desired, error) {
	run := p.out.Program.Run
	if p.Preview.Run != nil {
		run = func(ctx context.Context, req *step.Request) (*step.State, error) {
			return p.Preview.Run(ctx, p.out.Program, req, p.out.Secrets)
		}
	}
	p.reader.foreign, p.reader.absent, p.reader.lookups, p.reader.found = nil, false, nil, nil
	req := p.inv.Request(p.reader)
	req.Passwords = p.passwordInput()
	state, err := p.inv.Render(ctx, run, req)
	if err != nil {
		return nil, nil, errors.Wrapf(err, "cannot render Composition %q", p.xr.Choice().Composition)
	}
	p.warnOfSecretStore(state)
	targets, err := p.plan(ctx, state)
	inventory.HoldUpdates(targets, p.reader.foreign)
	return state, targets, err
}

// rerender runs the Composition for a request that is only supposed, and leaves no trace in the pass.
func (p *pass) rerender(ctx context.Context, req *step.Request) (*step.State, error) {
	req.Reader = &reader{pass: p}
	state, err := p.out.Program.Run(ctx, req)
	if interrupts(err) {
		return nil, err
	}
	return state, nil
}

// converge renders and applies until the render asks for nothing more.
func (p *pass) converge(ctx context.Context) (*step.State, []*inventory.Desired, error) {
	forgetRound := budget.From(ctx).Mark()
	for round := 1; ; round++ {
		forgetRound()
		state, targets, err := p.render(ctx)
		if err == nil {
			err = p.inv.Judge(ctx, state, targets, p.reader.summary(), p.Clock.Now())
		}
		if err == nil {
			err = p.checkPolicies(ctx, state, targets)
		}
		changed := false
		if err == nil {
			// Every name is on record before its object is created.
			p.inv.WriteBack(state)
			err = p.record(ctx, state, targets)
		}
		if err == nil {
			changed, err = p.apply(ctx, targets)
		}
		switch {
		case errors.Is(err, errLookAgain) && round < maxRounds:
		case errors.Is(err, errLookAgain):
			return nil, nil, cluster.ErrStale
		case err != nil:
			return nil, nil, err
		case !changed || p.Preview.SingleRound:
			p.endRounds(state, targets, true)
			return state, targets, nil
		case round == maxRounds || round > 1 && p.Memory.hold() > 0:
			p.endRounds(state, targets, false)
			return state, targets, nil
		}
	}
}

// endRounds notes whether the rounds have made progress, and warns of a render that never settles.
func (p *pass) endRounds(state *step.State, targets []*inventory.Desired, settled bool) {
	p.out.Progressed = p.Memory.progress.noteApplies(targets, p.applied, p.Clock.Now())
	if settled || p.out.Progressed {
		p.Memory.unstablePasses = 0
		return
	}
	if p.Memory.unstablePasses++; p.Memory.hold() > 0 {
		state.Warn("the Composition renders differently every time, so it is applied at growing intervals: " +
			"keep timestamps and random values once they are observed")
	}
}
