package composite

import (
	"context"
	"time"

	"github.com/tenon-dev/tenon/internal/core/inventory"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/password"
	"github.com/tenon-dev/tenon/internal/core/podtemplate"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// passwordInput has no time in a preview, which must give the same result whenever it runs.
func (p *pass) passwordInput() password.Input {
	if p.Preview.Run != nil {
		return password.InputOf(p.xr.Object, time.Time{})
	}
	return password.InputOf(p.xr.Object, p.Clock.Now())
}

// passwordsCondition stays as it was if the pass has not rendered.
func (p *pass) passwordsCondition() object.Condition {
	out := &p.out
	if out.State == nil {
		return object.ConditionOf(p.xr.Object, object.TypePasswordsReady)
	}
	failed := out.Err != nil && out.Stage != StagePrune || inventory.AnyFailed(out.Resources)
	return p.inv.PasswordsCondition(out.State, failed)
}

// rollWorkload restarts the workload that a namespaced composite names, if its connection Secret has changed.
func (p *pass) rollWorkload(ctx context.Context, state *step.State) error {
	if p.Preview.Run != nil || p.xr.GetNamespace() == "" || object.Label(p.xr.Object, object.LabelRoll) == "" {
		return nil
	}
	secret := p.inv.ByName[step.ConnectionResourceName(p.xr.Object)]
	if secret == nil {
		state.Warn("the label %s has no effect until the Composition gives connection details", object.LabelRoll)
		return nil
	}
	rolled, err := podtemplate.Roll(ctx, p.Cluster, p.xr.Object, secret.Stored)
	if p.out.NoteWrite(rolled.Wrote); rolled.Remark != "" {
		state.Warn("%s", rolled.Remark)
	}
	return err
}
