package trace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenon-dev/tenon/internal/core/health"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/policy"
	"github.com/tenon-dev/tenon/internal/core/redact"
)

const (
	reasonRefused = "Refused"
	reasonRemoved = "RemovedFromCatalog"
)

func absent(err error) bool {
	return apierrors.IsNotFound(err) || errors.Is(err, errAbsent) || errors.Is(err, errNotServed)
}

// judge sets a loaded node's state, from the object and from what its parent says.
func (n *Node) judge() {
	switch {
	case absent(n.err):
		n.judgeAbsent()
	case n.err != nil:
		n.judgeUnread()
	default:
		n.describe()
		n.judgeObject()
	}
	n.heedHealth()
	n.Stale = n.staleReady || n.staleSynced
}

func (n *Node) set(state State, reason, message string) {
	n.State, n.Reason, n.Message = state, reason, message
}

func (n *Node) judgeAbsent() {
	switch v := n.verdict; {
	case v.failed:
		n.Synced = object.False
		n.set(StateFailed, reasonRefused, v.failure())
	case errors.Is(n.err, errNotServed):
		n.set(StateMissing, "", errNotServed.Error())
	case n.part && (v.cause != "" || errors.Is(n.err, errAbsent)):
		n.Ready, n.staleReady = object.False, v.stale
		n.set(StatePending, "", cmp.Or(v.cause, "it has not been created"))
	default:
		n.set(StateMissing, "", errAbsent.Error())
	}
}

func (n *Node) judgeUnread() {
	n.State, n.Unread = StateUnknown, n.err.Error()
	if apierrors.IsForbidden(n.err) {
		n.Unread = "forbidden"
	}
	if claim := n.parent; n.part && claim.Role == RoleClaim && !claim.ownFailure && !claim.deleting() && claim.State != StatePaused {
		// A claim that is synced mirrors its composite.
		n.Synced, n.Ready, n.staleSynced, n.staleReady = claim.Synced, claim.Ready, claim.staleSynced, claim.staleReady
		return
	}
	v := n.verdict
	n.Ready, n.staleReady = v.ready, v.stale && v.ready != ""
	switch {
	case v.failed:
		n.Synced = object.False
		n.set(StateFailed, reasonRefused, v.failure())
	case v.ready == object.False:
		n.set(StateNotReady, "", v.cause)
	case v.ready == object.True:
		n.State = StateReady
	}
}

// describe copies the facts that may be printed.
func (n *Node) describe() {
	obj := n.object.Object
	n.Generation, n.Finalizers = n.object.GetGeneration(), n.object.GetFinalizers()
	n.Created = object.String(obj, "metadata", "creationTimestamp")
	n.DeletionPolicy = object.Annotation(obj, object.AnnotationDeletionPolicy)
	n.ExternalName = meta.GetExternalName(n.object)
	if n.part && n.parent.Role == RoleComposite {
		n.ResourceName = cmp.Or(n.ResourceName, object.Annotation(obj, object.AnnotationResourceName))
	}
	switch n.Role {
	case RoleClaim, RoleComposite:
		choice := n.composite().Choice()
		n.Composition, n.Revision = choice.Composition, choice.Revision
	case RoleServicePlan, RoleServiceClass:
		n.ExternalName = object.String(obj, "spec", "externalName")
	case RoleInstance:
		n.ExternalName = object.String(obj, "status", "externalID")
	}
	// Some kinds give one generation for their whole status.
	whole, _ := object.Value(obj, "status", "observedGeneration").(int64)
	for _, c := range object.ConditionsOf(obj) {
		observed := cmp.Or(c.ObservedGeneration, whole)
		// The reader can see the object's values, but often pastes the output elsewhere.
		message := redact.Credentials(c.Message)
		n.Conditions = append(n.Conditions, Condition{c.Type, c.Status, c.Reason, message, observed, older(observed, n.Generation)})
	}
}

func (n *Node) judgeObject() {
	synced, ready := n.syncedCondition(), n.readyCondition()
	n.Synced, n.Ready, n.staleSynced, n.staleReady = synced.Status, ready.Status, synced.Stale, ready.Stale
	for _, c := range []Condition{synced, ready} {
		if c.Stale {
			n.behind = cmp.Or(c.ObservedGeneration, n.behind)
		}
	}
	switch {
	case meta.IsPaused(n.object) && (n.composes() || synced.Reason == object.ReasonPaused):
		n.set(StatePaused, object.ReasonPaused, object.Paused().Message)
	case n.deleting():
		n.set(StateDeleting, "", n.obstacles(synced, ready))
	case synced.Status == object.False:
		n.set(StateFailed, synced.Reason, synced.Message)
	case ready.Status == object.True:
		// A Synced condition that is True holds the warnings.
		n.set(StateReady, "", cmp.Or(policy.Reported(n.object.Object), synced.Message))
	case ready.Status != "":
		n.set(StateNotReady, ready.Reason, ready.Message)
	case n.composes() || slices.Contains([]Role{RoleInstance, RoleBinding, RoleBroker}, n.Role):
		n.set(StateNotReady, "", "it has no status yet: check that the engine is running")
	default:
		n.State = StateExists
	}
}

// heedHealth brings in the engine's verdict: a claim's or composite's own, or else what
// its composite's says of a resource.
func (n *Node) heedHealth() {
	verdict := n.verdict.unhealthy
	if own := n.condition(object.TypeHealthy); n.composes() && own.Type != "" {
		n.Healthy, verdict = own.Status, health.Of(n.object.Object)
	}
	switch {
	case verdict.Type == "" || verdict.Status == object.True:
	case n.State == StateNotReady && strings.HasSuffix(verdict.Message, health.NoController) && !n.composes():
		n.set(StateNotReady, health.ReasonNoController, verdict.Message)
	case verdict.Status == object.False && (!n.troubled() || n.State == StateNotReady && verdict.Reason == health.ReasonResourceFailing):
		n.set(StateFailed, verdict.Reason, verdict.Message)
	case !n.troubled():
		n.set(StateNotReady, verdict.Reason, verdict.Message)
	}
}

// syncedCondition returns whatever best says if the object is as it was asked for.
func (n *Node) syncedCondition() Condition {
	synced := n.condition(object.TypeSynced)
	if n.Role == RoleInstance || n.Role == RoleBinding {
		synced = n.catalogFailure()
	}
	if n.verdict.failed {
		n.ownFailure = true
		return Condition{Status: object.False, Reason: reasonRefused, Message: n.verdict.failure()}
	}
	if synced.Status == object.False {
		n.ownFailure = n.Role != RoleComposite || !strings.HasPrefix(synced.Message, headingUnsynced)
	} else if relayed := n.condition(object.TypeCompositeSynced); n.Role == RoleClaim && relayed.Status != "" {
		synced = relayed
	}
	if policy.Reported(n.object.Object) != "" && strings.Contains(synced.Message, `ClaimPolicy "`) {
		synced.Reason = policy.Reason
	}
	return synced
}

// readyCondition prefers the object's own word, except that a composite may ask
// more of a resource, and is the judge of one that has no Ready condition.
func (n *Node) readyCondition() Condition {
	own, v := n.condition(object.TypeReady), n.verdict
	switch {
	case own.Status != "" && own.Status != object.True:
		// A cause that only quotes this condition adds nothing.
		if own.Message == "" && !strings.HasPrefix(v.cause, object.TypeReady) {
			own.Message = v.cause
		}
		return own
	case v.ready == object.False, v.ready == object.True && own.Status == "":
		return Condition{Status: v.ready, Message: v.cause, Stale: v.stale}
	case own.Status != "":
		return own
	case n.Role == RoleServicePlan || n.Role == RoleServiceClass:
		if object.Value(n.object.Object, "status", "removedFromBrokerCatalog") == true {
			return Condition{Status: object.False, Reason: reasonRemoved, Message: "the broker no longer offers it"}
		}
	}
	return cmp.Or(n.condition("Valid"), n.condition("Available"), n.condition("Established"))
}

// obstacles says why a deleted object is still there.
func (n *Node) obstacles(synced, ready Condition) string {
	held := "its grace period has not ended"
	if len(n.Finalizers) > 0 {
		held = "held by the finalizer " + strings.Join(n.Finalizers, " and ")
	}
	if n.composes() && ready.Reason == object.ReasonDeleting && ready.Message != "" {
		return held + ". " + ready.Message
	}
	for _, c := range []Condition{synced, ready} {
		if c.Status == object.False && c.Message != "" && !c.Stale {
			return held + ". " + c.Message
		}
	}
	return held
}
