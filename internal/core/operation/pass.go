// Package operation holds the passes over Operations, ActionRuns, CronOperations and WatchOperations. The engine and
// tenon render share them.
package operation

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"

	ops "github.com/tenon-dev/tenon/apis/ops/v1alpha1"
	tenon "github.com/tenon-dev/tenon/apis/tenon/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/platform"
	"github.com/tenon-dev/tenon/internal/core/redact"
	"github.com/tenon-dev/tenon/internal/core/requeue"
	"github.com/tenon-dev/tenon/internal/pipeline"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

const (
	defaultRetryLimit = 5
	defaultDeadline   = time.Hour
	// The wait after a failed try doubles, from firstBackoff to maxBackoff.
	firstBackoff = time.Second
	maxBackoff   = time.Minute
	// functionPoll is how often a function that is starting is looked at, which takes no request.
	functionPoll = time.Second
)

// A Runner runs the passes over Operations and ActionRuns. It is safe for concurrent use.
type Runner struct {
	Clock     clock.PassiveClock
	Functions *pipeline.Functions
	Platform  *platform.Platform
	// Holder tells this process from every other, earlier ones included.
	Holder string
	// CheckFunction, if set, says why a remote function cannot be called. See Waitingf and ErrNoCapability.
	CheckFunction func(ctx context.Context, name string) error
	// Seed and Context are given to the steps of a preview.
	Seed    uint64
	Context map[string]any

	// unsaved holds an unsavedStatus for each object whose last write failed, by key.
	unsaved sync.Map
	// turns is held while an ActionRun takes its claim's turn.
	turns sync.Mutex
}

// A Result is what a pass did.
type Result struct {
	cluster.Result
	// State is that of the last render, if there was one and it succeeded.
	State *step.State
}

// A pass is one reconciliation of an Operation or an ActionRun.
type pass struct {
	*Runner
	*record
	cluster cluster.Cluster
	out     Result
	secrets redact.Secrets
	// holdingSecrets has the IDs of the objects read so far that a parent may have filled from a Secret.
	holdingSecrets []string

	// status has an Operation's status too, which only lacks ClaimUID.
	status tenon.ActionRunStatus
	// held says that this pass has stored its Holder, and so may have had an effect.
	held bool
	// called says that a function's server has answered in this pass.
	called bool

	spec    ops.OperationSpec
	program *pipeline.Program
	// target is nil for an Operation.
	target *target
}

// Run takes an Operation or an ActionRun of the store as far as it can go now.
func (r *Runner) Run(
	ctx context.Context, c cluster.Cluster, store cluster.Store, stored *cluster.Object,
) (Result, error) {
	p := &pass{Runner: r, record: newRecord(store, stored), cluster: c}
	var err error
	switch {
	case stored.Deleting:
		r.Forget(stored.Key)
		return p.out, nil
	case Finished(p.Object):
		r.Forget(stored.Key)
		err = p.saveIdentity(ctx) // Crossplane may have run it.
	default:
		err = p.run(redact.NewContext(ctx, &p.secrets))
	}
	if err == nil {
		err = p.pruneHistory(ctx)
	}
	p.out.Wrote = p.wrote
	return p.out, err
}

// Finished reports whether an Operation or an ActionRun has succeeded, or failed for good.
func Finished(obj map[string]any) bool { return isFinal(object.ConditionOf(obj, ops.TypeSucceeded)) }

func isFinal(succeeded object.Condition) bool {
	return succeeded.Status == object.True || succeeded.Status == object.False
}

func (p *pass) run(ctx context.Context) error {
	if err := decode(object.Map(p.Object, "status"), &p.status); err != nil {
		return err
	}
	switch first := p.firstUID(); {
	case p.status.Holder == p.Holder && p.recall():
	case p.status.Holder != "":
		p.fail(ops.ReasonInterrupted, "Tenon stopped while it ran the pipeline, which may have done all of its work, "+
			"some, or none. It is not run again: check its resources, and create another "+p.GetKind()+" if need be")
	case first != "" && first != p.GetUID():
		p.fail(ops.ReasonRestored, "This is a restored copy of an "+p.GetKind()+" that had already started, "+
			"so it is not run again")
	case meta.IsPaused(p):
		p.set(object.Paused())
	case p.status.LastFailureTime != nil && requeue.At(&p.out.After, p.nextTry(), p.Clock.Now()):
		return nil
	default:
		err := p.try(ctx)
		if errors.Is(ctx.Err(), context.Canceled) {
			return errors.WithStack(ctx.Err()) // The engine is stopping. If the Holder is stored, it stays.
		}
		if p.isPostponed(err) {
			return p.postpone(ctx, err)
		}
		p.conclude(err)
	}
	return p.release(ctx)
}

func (p *pass) nextTry() time.Time {
	return p.status.LastFailureTime.Add(min(firstBackoff<<min(max(p.status.Failures-1, 0), 8), maxBackoff))
}

// try returns nil once the work is done.
func (p *pass) try(ctx context.Context) error {
	prepare := p.prepareOperation
	if p.GetKind() == tenon.ActionRunGVK.Kind {
		prepare = p.prepareAction
	}
	if err := prepare(ctx); err != nil {
		return err
	}
	if err := p.checkFunctions(ctx); err != nil {
		return err
	}
	p.set(object.Condition{Type: ops.TypeValidPipeline, Status: object.True, Reason: ops.ReasonValidPipeline})
	return p.converge(ctx)
}

func (p *pass) start() { p.status.StartTime = cmp.Or(p.status.StartTime, p.now()) }

func (p *pass) now() *metav1.Time { return &metav1.Time{Time: p.Clock.Now()} }

// isPostponed reports whether a try ended for a reason that does not count against it.
func (p *pass) isPostponed(err error) bool {
	if p.called {
		return false
	}
	for _, cause := range []error{cluster.ErrLoading, cluster.ErrStale, step.ErrPending, budget.ErrBusy} {
		if errors.Is(err, cause) {
			return true
		}
	}
	return !p.held && cluster.IsTransient(err)
}

func (p *pass) postpone(ctx context.Context, cause error) error {
	if p.held {
		cause = cmp.Or(p.release(ctx), cause)
	}
	return cause
}

// A waitError says what a try waits for.
type waitError struct{ reason, message string }

func (e waitError) Error() string { return e.message }

// Waitingf returns the error of a try that cannot begin yet.
func Waitingf(format string, args ...any) error {
	return waitError{ops.ReasonPending, fmt.Sprintf(format, args...)}
}

// A finalError is a failure that no further try can mend.
type finalError struct{ reason, message string }

func (e finalError) Error() string { return e.message }

func finalf(reason, format string, args ...any) error {
	return finalError{reason, fmt.Sprintf(format, args...)}
}

// conclude puts the end of a try in the status.
func (p *pass) conclude(err error) {
	var wait waitError
	var final finalError
	switch {
	case err == nil:
		p.set(object.Synced(""), object.Condition{Type: ops.TypeSucceeded, Status: object.True, Reason: ops.ReasonSuccess})
		p.announceResults()
	case errors.As(err, &final):
		p.fail(final.reason, err.Error())
	case errors.As(err, &wait) && p.status.StartTime != nil && !requeue.At(&p.out.After, p.deadline(), p.Clock.Now()):
		p.fail(ops.ReasonDeadlineExceeded, "The deadline has passed. "+wait.message)
	case errors.As(err, &wait):
		p.set(object.Synced(""), unfinished(wait.reason, wait.message))
	default:
		p.countFailure(err.Error())
	}
}

func (p *pass) deadline() time.Time {
	if seconds := p.spec.ActiveDeadlineSeconds; seconds != nil {
		return p.status.StartTime.Add(time.Duration(*seconds) * time.Second)
	}
	return p.status.StartTime.Add(defaultDeadline)
}

func (p *pass) countFailure(message string) {
	p.status.Failures, p.status.LastFailureTime = p.status.Failures+1, p.now()
	limit := ptr.Deref(p.spec.RetryLimit, defaultRetryLimit)
	if p.status.Failures >= limit {
		p.fail(ops.ReasonError, message)
		return
	}
	p.set(object.Unsynced(message),
		unfinished(ops.ReasonRunning, fmt.Sprintf("Try %d of %d failed: %s", p.status.Failures, limit, message)))
	p.out.Warn(p.Unstructured, ops.ReasonError, message)
	requeue.At(&p.out.After, p.nextTry(), p.Clock.Now())
}

func (p *pass) fail(reason, message string) {
	p.set(object.Unsynced(message),
		object.Condition{Type: ops.TypeSucceeded, Status: object.False, Reason: reason, Message: message})
	p.out.Warn(p.Unstructured, reason, message)
}

func (p *pass) set(conditions ...object.Condition) { p.setConditions(p.Clock.Now(), conditions...) }

func unfinished(reason, message string) object.Condition {
	return object.Condition{Type: ops.TypeSucceeded, Status: object.Unknown, Reason: reason, Message: message}
}

// announceResults records the steps' messages. A tenant gets only those that are meant for a claim.
func (p *pass) announceResults() {
	for _, r := range p.out.State.Results {
		if p.target == nil || r.ToClaim {
			p.out.Events = append(p.out.Events, cluster.Event{
				About: p.Unstructured, Warning: r.Warning, Reason: cmp.Or(r.Reason, "RunPipelineStep"), Message: r.Message,
			})
		}
	}
}
