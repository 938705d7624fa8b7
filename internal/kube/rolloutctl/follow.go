package rolloutctl

import (
	"context"
	"fmt"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
)

const (
	pollInterval     = 500 * time.Millisecond
	waitingForEngine = "Waiting for the engine to observe the Composition"
)

// Follow reports each change in the rollout, until it ends. Without watch it reports
// once. A rollout that failed is an error. A timeout of zero means no limit.
func (c *Composition) Follow(ctx context.Context, watch bool, timeout time.Duration, report func(line string)) error {
	if timeout > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	last := ""
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		comp, err := c.get(ctx)
		if err != nil {
			return false, err
		}
		line, done, err := progress(comp)
		if err == nil && line != last {
			report(line)
			last = line
		}
		return done || !watch, err
	})
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && err != nil {
		return errors.Errorf("the rollout of Composition %q has not ended after %s", c.Name, timeout)
	}
	return err
}

func progress(comp *v1.Composition) (line string, done bool, err error) {
	s, valid := comp.Status.Rollout, comp.Status.GetCondition(v1.TypeValid)
	idle := comp.Spec.Rollout == nil || s != nil && s.Phase == v1.RolloutComplete
	switch {
	case idle && valid.Status == corev1.ConditionFalse && valid.ObservedGeneration == comp.Generation:
		return "", true, errors.Errorf("Composition %q is not valid. %s", comp.Name, valid.Message)
	case comp.Spec.Rollout == nil && s != nil && s.ObservedGeneration != comp.Generation:
		return waitingForEngine, false, nil
	case comp.Spec.Rollout == nil && failed(comp):
		return "", true, errors.Errorf("revision %s is withheld, as its rollout failed. %s. "+
			"Edit the Composition or, to give that revision to every composite at once, run: tenon rollout resume %s",
			s.Revision, s.Message, comp.Name)
	case comp.Spec.Rollout == nil:
		return fmt.Sprintf("Composition %q has no spec.rollout: its revisions reach every composite at once",
			comp.Name), true, nil
	case s == nil || s.ObservedGeneration != comp.Generation || s.Revision != comp.Status.CurrentRevision:
		return waitingForEngine, false, nil
	case s.Phase == v1.RolloutComplete:
		return fmt.Sprintf("Revision %s is rolled out", s.Revision), true, nil
	case s.Phase == v1.RolloutHalted:
		return "", true, errors.Errorf("revision %s is halted on %d of %d composites. %s",
			s.Revision, s.Updated, s.Composites, s.Message)
	case s.Phase == v1.RolloutRolledBack:
		return "", true, errors.Errorf("revision %s was rolled back to %s. %s", s.Revision, s.StableRevision, s.Message)
	}
	return fmt.Sprintf("%s: %d of %d updated, %d ready. %s",
		s.Phase, s.Updated, s.Composites, s.Ready, s.Message), false, nil
}
