package serving

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/breaking"
	"github.com/tenon-dev/tenon/internal/core/xrd"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/notice"
)

// watchRetry is how soon a watch that did not start is looked at again.
const watchRetry = 2 * time.Second

// A Server serves one role of every XRD.
type Server struct {
	role     *Role
	client   client.Client
	statuses *notice.StatusWriter
	objects  dynamic.Interface
	runner   *loop.Runner
	events   events.EventRecorder

	// following guards leads, and keeps a follower's calls of the runner apart
	// from the leader's.
	following sync.Mutex
	leads     bool
}

// NewServer returns a Server that starts and stops the role's controllers in runner.
func NewServer(mgr ctrl.Manager, role *Role, runner *loop.Runner) (*Server, error) {
	objects, err := dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, errors.Wrap(err, "cannot create a dynamic client")
	}
	return &Server{
		role: role, client: mgr.GetClient(), statuses: notice.NewStatusWriter(mgr.GetClient()),
		objects: objects, runner: runner, events: mgr.GetEventRecorder("tenon"),
	}, nil
}

// Serve makes the role's CRD current and runs its controller. When the CRD
// cannot follow the XRD, the controller runs for what the CRD still serves.
func (s *Server) Serve(ctx context.Context, def *v1.CompositeResourceDefinition) Outcome {
	if controllerutil.AddFinalizer(def, s.role.finalizer) {
		if err := s.client.Update(ctx, def); err != nil {
			return Failed("cannot add a finalizer", err)
		}
	}
	crds, warnings, problem := s.establish(ctx, def, fingerprintOf(def))
	if problem != nil {
		return s.ServeLastValid(ctx, def, *problem)
	}
	if err := s.runner.Ensure(ctx, def); err != nil {
		o := Pending(fmt.Sprintf("cannot watch %s yet: %s", s.role.Plural, err))
		o.RequeueAfter = watchRetry
		return o
	}
	if err := s.retire(ctx, def, crds); err != nil {
		return s.ServeLastValid(ctx, def, Failed("cannot move the "+s.role.Plural+" off a removed version", err))
	}
	return Outcome{Reason: s.role.watching, Message: xrd.Summary(warnings), Warn: len(warnings) > 0, running: v1.TypeReferenceTo(s.role.gvk(def))}
}

// establish puts the companions first: a claim must not be able to name a class
// that cannot exist.
func (s *Server) establish(ctx context.Context, xrd *v1.CompositeResourceDefinition, fingerprint string) (crds []*extv1.CustomResourceDefinition, warnings []string, problem *Outcome) {
	for _, role := range append(slices.Clone(s.role.companions), s.role) {
		if role != s.role && role.crdName(xrd) == "" {
			continue
		}
		var crd *extv1.CustomResourceDefinition
		if crd, warnings, problem = s.sync(ctx, role, xrd, fingerprint); problem == nil {
			problem = unready(crd)
		}
		if problem != nil {
			return nil, nil, problem
		}
		crds = append(crds, crd)
	}
	return crds, warnings, nil
}

// sync creates, adopts or updates a CRD, or says what prevents that.
func (s *Server) sync(ctx context.Context, role *Role, xrd *v1.CompositeResourceDefinition, fingerprint string) (*extv1.CustomResourceDefinition, []string, *Outcome) {
	live, err := role.Find(ctx, s.client, xrd)
	if err != nil {
		return nil, nil, new(Failed("cannot read the CRD", err))
	}
	if live != nil && role.Adoptable(xrd, live) {
		adopted := live.DeepCopy()
		own(xrd, adopted)
		if live, err = s.patch(ctx, live, adopted); err != nil {
			return nil, nil, new(Failed("cannot adopt CRD "+adopted.Name, err))
		}
	}
	want, warnings, current, err := role.want(xrd, live)
	switch {
	case err != nil:
		return nil, nil, new(Refused(v1.ReasonInvalidDefinition, err.Error()))
	case live == nil:
	case live.DeletionTimestamp != nil:
		return nil, nil, new(Pending(fmt.Sprintf("CRD %s is being deleted; it is created again once it is gone", live.Name)))
	case !metav1.IsControlledBy(live, xrd):
		return nil, nil, new(collision(live))
	}
	if role == Composite && (live == nil || live.Annotations[annotationSchema] != fingerprint) {
		if problem := s.admit(ctx, xrd, change{role: role, live: live, want: want}); problem != nil {
			return nil, nil, problem
		}
	}
	switch {
	case live == nil:
		// A controller that is still running watches a CRD that was deleted.
		s.runner.Stop(xrd.Name)
		live = record(role, xrd, fingerprint, converge(xrd, want, blank(want)))
		err = s.client.Create(ctx, live)
	case current:
		live, err = s.patch(ctx, live, record(role, xrd, fingerprint, withMetadata(xrd, want, live)))
	default:
		live, err = s.patch(ctx, live, record(role, xrd, fingerprint, converge(xrd, want, live)))
	}
	if err != nil {
		return nil, nil, new(writeProblem(want.Name, err))
	}
	return live, warnings, nil
}

// patch sends only what differs, since the cache has no schemas for a CRD
// without an owner.
func (s *Server) patch(ctx context.Context, live, next *extv1.CustomResourceDefinition) (*extv1.CustomResourceDefinition, error) {
	if equality.Semantic.DeepEqual(live, next) {
		return live, nil
	}
	return next, s.client.Patch(ctx, next, client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{}))
}

func writeProblem(name string, err error) Outcome {
	if apierrors.IsNotFound(err) {
		return Unchanged()
	}
	if apierrors.IsInvalid(err) {
		return Refused(v1.ReasonInvalidDefinition, fmt.Sprintf("the API server refuses CRD %s: %s", name, notice.Cause(err)))
	}
	return Failed("cannot write CRD "+name, err)
}

func collision(crd *extv1.CustomResourceDefinition) Outcome {
	whose := "was not generated from this XRD"
	if owner := metav1.GetControllerOf(crd); owner != nil {
		whose = fmt.Sprintf("belongs to another owner, %s %s", owner.Kind, owner.Name)
	}
	return Refused(v1.ReasonNameConflict, fmt.Sprintf("CRD %s already exists and %s; delete it, or create the XRD with another plural or group", crd.Name, whose))
}

func unready(crd *extv1.CustomResourceDefinition) *Outcome {
	if c := apihelpers.FindCRDCondition(crd, extv1.NamesAccepted); c != nil && c.Status == extv1.ConditionFalse {
		return new(Refused(v1.ReasonNameConflict, fmt.Sprintf("CRD %s collides with another CRD in its group: %s; delete that CRD, or create the XRD with other names", crd.Name, c.Message)))
	}
	if !Established(crd) {
		return new(Pending(fmt.Sprintf("waiting for the API server to establish CRD %s", crd.Name)))
	}
	return nil
}

// ServeLastValid runs the controller for what the XRD's CRDs serve now, or
// stops it if they serve nothing, and adds that to the outcome.
func (s *Server) ServeLastValid(ctx context.Context, xrd *v1.CompositeResourceDefinition, o Outcome) Outcome {
	if o.silent {
		return o
	}
	served, err := s.lastValid(ctx, xrd)
	if err == nil && served == nil {
		s.runner.Stop(xrd.Name)
		return o
	}
	if err == nil {
		err = s.runner.Ensure(ctx, served)
	}
	if err != nil {
		o.Message += fmt.Sprintf("; cannot watch %s: %s", s.role.Plural, err)
		o.RequeueAfter = watchRetry
		return o
	}
	if o.Reason == v1.ReasonInvalidDefinition || o.Reason == v1.ReasonBreakingChange || o.Reason == v1.ReasonNameConflict {
		o.Message += "; the last valid definition is still served"
	}
	o.running = v1.TypeReferenceTo(s.role.gvk(served))
	return o
}

func (s *Server) lastValid(ctx context.Context, xrd *v1.CompositeResourceDefinition) (*v1.CompositeResourceDefinition, error) {
	crd, err := s.role.Owned(ctx, s.client, xrd)
	if err != nil || !Established(crd) {
		return nil, err
	}
	composite, err := Composite.Owned(ctx, s.client, xrd)
	switch {
	case err != nil:
		return nil, err
	case Established(composite):
		served, err := lastAccepted(xrd, composite)
		if err == nil && s.role == Claim {
			limitToClaim(served, crd)
		}
		return served, err
	case xrd.DeletionTimestamp != nil:
		// The garbage collector deletes both CRDs at once. Claims that outlast
		// the composite's still have finalizers to be removed.
		return xrd, nil
	default:
		return nil, nil
	}
}

// limitToClaim keeps a definition to what the claim's CRD serves, as that may have
// yet to follow the composite's.
func limitToClaim(served *v1.CompositeResourceDefinition, claim *extv1.CustomResourceDefinition) {
	served.Generation -= claim.Generation
	served.Spec.OfferClasses = served.Spec.OfferClasses && xrd.HasClasses(claim)
	versions, stored := served.Spec.Versions, breaking.StorageVersion(claim)
	if slices.ContainsFunc(versions, func(v v1.CompositeResourceDefinitionVersion) bool { return v.Name == stored && v.Served }) {
		for i := range versions {
			versions[i].Referenceable = versions[i].Name == stored
		}
	}
}

// Release stops the controller and lets a deleted XRD go.
func (s *Server) Release(ctx context.Context, xrd *v1.CompositeResourceDefinition) error {
	s.runner.Stop(xrd.Name)
	if !controllerutil.RemoveFinalizer(xrd, s.role.finalizer) {
		return nil
	}
	return errors.Wrap(notice.IgnoreStale(s.client.Update(ctx, xrd)), "cannot remove the finalizer")
}

// Load returns the XRD from the cache. When that is gone it stops the
// controller and returns nil.
func (s *Server) Load(ctx context.Context, req ctrl.Request) (*v1.CompositeResourceDefinition, error) {
	s.lead()
	xrd := &v1.CompositeResourceDefinition{}
	err := s.client.Get(ctx, req.NamespacedName, xrd)
	if apierrors.IsNotFound(err) {
		s.runner.Stop(req.Name)
		return nil, nil
	}
	if err != nil {
		return nil, errors.Wrap(err, "cannot get the XRD")
	}
	return xrd, nil
}
