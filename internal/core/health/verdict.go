// Package health decides whether a claim or composite is healthy: whether every
// resource in its tree is ready, and has accepted its latest spec. It does no I/O.
//
// The engine stores the verdict as the condition Healthy. Rollouts, metrics, the
// broker and the commands read it from there, and never judge a tree themselves.
package health

import (
	"time"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// The reasons of the condition Healthy, beside those that it shares with Ready and Synced.
const (
	// ReasonProgressing goes with Unknown: a resource has yet to be created, updated or ready.
	ReasonProgressing = "Progressing"
	// ReasonPending goes with Unknown: all that is waited for is the engine's own pass over nested composites.
	ReasonPending = "Pending"
	// ReasonNoController goes with Unknown: no controller has reported on a resource's readiness.
	ReasonNoController = "NoController"
	// ReasonDegraded says that a healthy tree has turned unready with no edit. It goes
	// with Unknown at first, and then with False.
	ReasonDegraded = "Degraded"
	// ReasonResourceFailing goes with False: a resource's controller reports a failure.
	ReasonResourceFailing = "ResourceFailing"
)

const (
	// Grace is how long a resource's failure must last before it changes the verdict.
	// Providers report brief ones in normal work, as just after a create.
	Grace = 8 * time.Second
	// Delay is the longest that a lasting failure takes to show in the verdict.
	Delay = Grace + 2*time.Second

	// degradedAfter lets a pod restart, or move to another node.
	degradedAfter = time.Minute
	// responseTime is allowed to a provider that does not say which generation it has seen.
	responseTime = 3 * time.Second
)

const notActedOn = "The engine has not yet acted on its latest spec"

// Of returns the verdict on a claim or composite at its present generation.
func Of(obj map[string]any) object.Condition {
	if verdict, current := storedVerdict(obj); current {
		return verdict
	}
	return unknown(ReasonProgressing, notActedOn)
}

func storedVerdict(obj map[string]any) (verdict object.Condition, current bool) {
	verdict = object.ConditionOf(obj, object.TypeHealthy)
	return verdict, verdict.Type != "" && verdict.ObservedGeneration == generation(obj)
}

// AwaitsEngine is all that a composite says of a nested one while a spec is on its way down. If it quoted the nested
// one, each level that the spec reaches would change the status of every level above.
const AwaitsEngine = "the engine has yet to act on it, or on a composite beneath it"

// OnlyAwaitsEngine reports whether a nested claim or composite has no more to say than AwaitsEngine.
func OnlyAwaitsEngine(obj map[string]any) bool {
	return len(object.Slice(obj, "status", object.FieldConditions)) == 0 || Of(obj).Reason == ReasonPending
}

// Suspended returns the verdict that goes with a condition that says that an
// object is paused, or is being deleted. Its resources are not judged meanwhile.
func Suspended(why object.Condition) object.Condition { return unknown(why.Reason, "") }

// Unsynced returns the verdict on an object for which the engine's own work has failed.
func Unsynced(message string) object.Condition { return unhealthy(object.ReasonError, message) }

// OfClaim returns the verdict on a bound claim, from its own conditions and its composite.
func OfClaim(synced, ready object.Condition, composite map[string]any) object.Condition {
	theirs := Of(composite)
	switch {
	case synced.Status == object.False:
		return Unsynced(synced.Message)
	case object.IsDeleting(composite), theirs.Status == object.True && ready.Status != object.True:
		return unknown(ReasonProgressing, ready.Message)
	}
	return theirs
}

// NeedsEvent reports whether a change of verdict needs an Event. A reconcile error does not, since the condition
// Synced already has one.
func NeedsEvent(before, after object.Condition) bool {
	return after.Status == object.False && after.Reason != object.ReasonError &&
		(before.Status != object.False || before.Reason != after.Reason)
}

func healthy() object.Condition {
	return object.Condition{Type: object.TypeHealthy, Status: object.True, Reason: object.ReasonAvailable}
}

func unknown(reason, message string) object.Condition {
	return object.Condition{Type: object.TypeHealthy, Status: object.Unknown, Reason: reason, Message: message}
}

func unhealthy(reason, message string) object.Condition {
	return object.Condition{Type: object.TypeHealthy, Status: object.False, Reason: reason, Message: message}
}

func generation(obj map[string]any) int64 { return object.Int(obj, "metadata", "generation") }
