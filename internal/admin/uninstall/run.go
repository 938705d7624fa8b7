package uninstall

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"
)

// A RefusedError says why nothing, or nothing more, was deleted.
type RefusedError struct {
	Reason   string
	Blockers []Note
}

func (e *RefusedError) Error() string { return e.Reason }

// Options configure Run.
type Options struct {
	// DeleteInfrastructure is consent to the stages that destroy data.
	DeleteInfrastructure bool
	// Timeout is how long one stage may take.
	Timeout time.Duration
	// Progress is told of each step.
	Progress func(message string)
}

// Run carries out a plan. It reads the cluster again before each stage, and
// deletes nothing but what the plan has. After a failure it can be repeated.
func (c *Cluster) Run(ctx context.Context, agreed *Plan, o Options) error {
	if err := agreed.refusal(); err != nil {
		return err
	}
	if _, n := agreed.Count(); n > 0 && !o.DeleteInfrastructure {
		return &RefusedError{Reason: fmt.Sprintf(
			"nothing was deleted: %d of these objects stand for infrastructure, whose data would be lost. "+
				"Delete them yourself, or add --delete-infrastructure", n)}
	}
	for stage := range stageCount {
		// The engine may be running without a Deployment.
		if len(agreed.Stages[stage].Objects) == 0 && (stage != stageEngine || agreed.Engine == "") {
			continue
		}
		now, err := c.Survey(ctx)
		if err != nil {
			return err
		}
		if err := cmp.Or(now.refusal(), now.checkUnchanged(agreed, stage)); err != nil {
			return err
		}
		if err := c.runStage(ctx, stage, now.Stages[stage].Objects, o); err != nil {
			return errors.Wrapf(err, "stopped at %q, and the same command goes on from there", titles[stage])
		}
	}
	return nil
}

func (p *Plan) refusal() error {
	if len(p.Blockers) == 0 {
		return nil
	}
	return &RefusedError{Reason: "the uninstall is blocked by what is marked with !", Blockers: p.Blockers}
}

// checkUnchanged fails if anything is left of the stages that are done, or if this
// stage would delete an object that was not in the plan that the user agreed to.
func (p *Plan) checkUnchanged(agreed *Plan, stage int) error {
	seen := map[types.UID]bool{}
	for _, s := range agreed.Stages {
		for _, o := range s.Objects {
			seen[o.uid] = true
		}
	}
	var appeared []Note
	for at, s := range p.Stages[:stage+1] {
		for _, o := range s.Objects {
			switch {
			case at < stage && seen[o.uid]:
				appeared = append(appeared, Note{o.String(), "it is still there"})
			case !seen[o.uid] && (at < stage || !o.Follows && at < stageEngine):
				appeared = append(appeared, Note{o.String(), "it has appeared since the uninstall began: stop whatever creates it"})
			}
		}
	}
	if len(appeared) == 0 {
		return nil
	}
	return &RefusedError{"the cluster has changed: see to what is marked with !, and run the command again", appeared}
}
