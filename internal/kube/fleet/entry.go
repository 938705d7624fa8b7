package fleet

import (
	"cmp"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/health"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/redact"
	"github.com/tenon-dev/tenon/internal/core/removal"
	"github.com/tenon-dev/tenon/internal/kube"
)

// An entry is all that is kept of an object. It depends on no other object and not on the time, and never changes.
type entry struct {
	Object
	uid, controller types.UID
	// bound is the composite that a claim names, or the claim that a composite names.
	bound  object.Ref
	causes []cause

	consents []Consent
	// awaitsConsent says that a consent on its Composition would let a composite go on.
	awaitsConsent bool
	rollout       *Rollout
	// serves has the kinds that the engine reconciles for an XRD.
	serves []schema.GroupKind
}

// Describe returns what a summary tells of a claim, a composite or an Instance, as far as the object itself says.
func Describe(kind kube.Kind, u *unstructured.Unstructured, now time.Time) Object {
	return (&source{kind: kind, role: kind.Role()}).entryOf(u).at(now, DefaultStuckAfter)
}

// at returns the object as it stands at a time, by which its deletion may have become stuck.
func (e *entry) at(now time.Time, stuckAfter time.Duration) Object {
	shown := e.Object
	if e.Health == Deleting && (e.Stuck || now.Sub(e.Deleted) >= cmp.Or(max(stuckAfter, 0), DefaultStuckAfter)) {
		shown.Health, shown.Stuck = Failing, true
	}
	return shown
}

func (s *source) entryOf(u *unstructured.Unstructured) *entry {
	obj := u.Object
	e := &entry{uid: u.GetUID(), Object: Object{
		Ref: kube.Ref(object.RefTo(obj)), Resource: s.kind.Resource.Resource, Role: s.role,
		Created: u.GetCreationTimestamp().UTC(),
	}}
	if owner := metav1.GetControllerOf(u); owner != nil {
		e.controller = owner.UID
	}
	switch s.role {
	case kube.RoleClaim:
		e.bound, _ = object.RefAt(obj, "spec", object.FieldResourceRef)
		e.Composition = object.ChoiceIn(object.Map(obj, "spec")).Composition
	case kube.RoleComposite:
		e.describeComposite(object.AsComposite(obj))
	case RoleDefinition:
		for _, field := range []string{"compositeResourceType", "compositeResourceClaimType"} {
			if ref, _ := object.RefAt(obj, "status", "controllers", field); ref.Kind != "" {
				e.serves = append(e.serves, ref.GVK().GroupKind())
			}
		}
	case kube.RoleComposition:
		e.rollout = rolloutOf(u)
	case RolePackage:
		e.Package = object.String(obj, "spec", "package")
	}
	e.judge(u)
	e.consents = consentsOf(e.Object, obj)
	if e.Health != Healthy {
		_, claim, _ := strings.Cut(e.Claim, "/")
		tenant := cmp.Or(e.Namespace, object.Label(obj, object.LabelClaimNamespace))
		e.causes = causesOf(e.Cause, e.Name, e.bound.Name, claim, tenant)
	}
	return e
}

func (e *entry) describeComposite(xr object.Composite) {
	e.Composition = xr.Choice().Composition
	e.awaitsConsent = object.Label(xr.Object, object.LabelAwaitsConsent) != ""
	if e.Released = object.Label(xr.Object, object.LabelReleased) != ""; e.Released {
		e.Claim = object.Annotation(xr.Object, object.AnnotationReleasedFrom)
	}
	if claim, claimed := xr.ClaimRef(); claimed {
		e.bound, e.Claim = claim, claim.Key().String()
	}
}

func (e *entry) judge(u *unstructured.Unstructured) {
	verdict := verdictOn(e.Role, u.Object)
	paused := e.Role.Composes() && meta.IsPaused(u)
	switch deleted := u.GetDeletionTimestamp(); {
	case deleted != nil:
		e.Health, e.Deleted = Deleting, deleted.UTC()
		verdict.Reason, verdict.Message = object.ReasonDeleting, whyRemaining(u, verdict)
		e.Stuck = paused || removal.NamesObstacles(verdict.Message)
	case paused:
		e.Health, verdict = Paused, object.Paused()
	case verdict.Status == object.True:
		e.Health = Healthy
		return
	case verdict.Status == object.False:
		e.Health = Failing
	case verdict.Reason == object.ReasonPaused, verdict.Reason == string(v1.RolloutPaused):
		e.Health = Paused
	default:
		e.Health = Progressing
	}
	if verdict.Message == "" && e.Role.Composes() {
		verdict.Message = object.ConditionOf(u.Object, object.TypeReady).Message
	}
	// The user may read the message anyway, but often pastes a summary elsewhere.
	e.Reason, e.Cause = verdict.Reason, redact.Credentials(cmp.Or(verdict.Message, verdict.Reason))
}

func verdictOn(role kube.Role, obj map[string]any) object.Condition {
	switch role {
	case kube.RoleClaim, kube.RoleComposite:
		return health.Of(obj)
	case RoleDefinition:
		if object.Map(obj, "spec", "claimNames") != nil {
			return health.OfOwnKind(obj, string(v1.TypeEstablished), string(v1.TypeOffered))
		}
		return health.OfOwnKind(obj, string(v1.TypeEstablished))
	case kube.RoleComposition:
		return health.OfOwnKind(obj, string(v1.TypeValid))
	case RolePackage:
		return health.OfOwnKind(obj, string(pkgv1.TypeInstalled), string(pkgv1.TypeHealthy))
	}
	return health.OfOwnKind(obj, object.TypeReady)
}

// whyRemaining says why a deleted object is still there.
func whyRemaining(u *unstructured.Unstructured, verdict object.Condition) string {
	if verdict.Status == object.False && verdict.Message != "" {
		return verdict.Message
	}
	return cmp.Or(removal.Waiting(u.Object), "Its finalizers remain: "+strings.Join(u.GetFinalizers(), ", "))
}
