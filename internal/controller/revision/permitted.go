package revision

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/rbac/rule"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/notice"
)

const (
	// Missing permissions are asked about after recheckInterval, and ever less
	// often, since some are never meant to come. Nothing is asked while none is missing.
	recheckInterval        = 2 * time.Second
	longestRecheckInterval = time.Minute

	eventPermissions = "CheckPermissions"
)

// A checker keeps the Permitted condition of Compositions. It is a controller of
// its own, so that its polling compiles nothing and delays no revision.
type checker struct {
	client   client.Client
	statuses *notice.StatusWriter
	events   events.EventRecorder
	reviewer *reviewer

	mu sync.Mutex
	// inputs holds the API groups and Functions that each Composition's needs depend on.
	inputs map[string]sets.Set[string]
}

func setupChecker(mgr ctrl.Manager, watches *cache.Manager, statuses *notice.StatusWriter) error {
	c := &checker{client: mgr.GetClient(), statuses: statuses, events: mgr.GetEventRecorder("tenon"), inputs: map[string]sets.Set[string]{}}
	c.reviewer = &reviewer{client: c.client, denied: map[rule.Permission]time.Time{}}
	// It does not block, as the cache has not started.
	if err := mgr.GetCache().IndexField(context.Background(), &extv1.CustomResourceDefinition{}, byDefinedKind, definedKind); err != nil {
		return errors.Wrap(err, "cannot index CRDs")
	}
	byGroup := c.dependents(func(name string) string { return schema.ParseGroupResource(name).Group })
	return errors.Wrap(ctrl.NewControllerManagedBy(mgr).
		Named("permissions").
		For(&v1.Composition{}).
		Watches(&extv1.CustomResourceDefinition{}, byGroup).
		Watches(&v1.CompositeResourceDefinition{}, byGroup).
		Watches(&pkgv1.Function{}, c.dependents(functionInput)).
		WithOptions(loop.ControllerOptions(watches, controller.Options{RateLimiter: loop.Backoff[ctrl.Request](100 * time.Millisecond)})).
		Complete(c), "cannot set up the permissions controller")
}

func functionInput(name string) string { return "function/" + name }

// dependents enqueues the Compositions that have the input for an object's name.
func (c *checker) dependents(input func(name string) string) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, o client.Object) []ctrl.Request {
		c.mu.Lock()
		defer c.mu.Unlock()
		var requests []ctrl.Request
		changed := input(o.GetName())
		for name, inputs := range c.inputs {
			if inputs.Has(changed) {
				requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKey{Name: name}})
			}
		}
		return requests
	})
}

// dependOn is called before the input is read, so that no change is missed.
func (c *checker) dependOn(composition, input string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.inputs[composition] == nil {
		c.inputs[composition] = sets.New[string]()
	}
	c.inputs[composition].Insert(input)
}

func (c *checker) forget(composition string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.inputs, composition)
}

func (c *checker) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	comp := &v1.Composition{}
	err := c.client.Get(ctx, req.NamespacedName, comp)
	if apierrors.IsNotFound(err) {
		c.forget(req.Name)
	}
	// The revision controller writes first, so that the two do not conflict.
	if err != nil || comp.DeletionTimestamp != nil || comp.Status.GetCondition(v1.TypeValid).ObservedGeneration != comp.Generation {
		return ctrl.Result{}, errors.Wrap(client.IgnoreNotFound(err), "cannot get the Composition")
	}
	n, err := c.needsOf(ctx, comp)
	if err != nil {
		return ctrl.Result{}, err
	}

	verdict := granted(n.permissions)
	if news := notice.Set(comp.Status.ConditionedStatus.DeepCopy(), verdict); !news && !n.inDoubt {
		return ctrl.Result{}, c.report(ctx, comp, verdict)
	}
	was := comp.Status.GetCondition(rule.TypePermitted)
	alarmed := was.Status == corev1.ConditionFalse && was.ObservedGeneration == comp.Generation
	if alarmed {
		// Composites add what they were denied.
		maps.Copy(n.permissions, rule.Advised(was.Message))
	}
	missing, err := c.reviewer.missing(ctx, n.permissions, alarmed)
	if err != nil {
		return ctrl.Result{}, err
	}
	if len(missing) == 0 {
		return ctrl.Result{}, c.report(ctx, comp, verdict)
	}
	if maps.DeleteFunc(missing, n.isAwaited); len(missing) > 0 {
		err = c.report(ctx, comp, xpv2.Condition{Type: rule.TypePermitted, Status: corev1.ConditionFalse, Reason: rule.ReasonMissing, Message: rule.Missing(missing)})
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	after := recheckInterval
	if alarmed {
		after = min(max(time.Since(was.LastTransitionTime.Time)/20, after), longestRecheckInterval)
	}
	return ctrl.Result{RequeueAfter: after}, nil
}

// granted names what was checked, so that its message tells whether a later
// pass, after an edit or a restart, has anything new to ask.
func granted(needs rule.Set) xpv2.Condition {
	byVerbs := map[string][]string{}
	for _, r := range needs.Rules() {
		verbs := strings.Join(r.Verbs, "/")
		for _, resource := range r.Resources {
			if !strings.Contains(resource, "/") {
				byVerbs[verbs] = append(byVerbs[verbs], schema.GroupResource{Group: r.APIGroups[0], Resource: resource}.String())
			}
		}
	}
	var clauses []string
	for _, verbs := range slices.Sorted(maps.Keys(byVerbs)) {
		clauses = append(clauses, verbs+" "+strings.Join(byVerbs[verbs], ", "))
	}
	c := xpv2.Condition{Type: rule.TypePermitted, Status: corev1.ConditionTrue, Reason: rule.ReasonGranted}
	if len(clauses) > 0 {
		c.Message = "The engine may " + strings.Join(clauses, "; ")
	}
	return c
}

func (c *checker) report(ctx context.Context, comp *v1.Composition, verdict xpv2.Condition) error {
	next := comp.DeepCopy()
	news := notice.Set(&next.Status.ConditionedStatus, verdict.WithObservedGeneration(comp.Generation))
	if equality.Semantic.DeepEqual(next.Status, comp.Status) {
		return nil
	}
	if err := c.statuses.Update(ctx, next); err != nil {
		return errors.Wrap(notice.IgnoreStale(err), "cannot update the Composition's status")
	}
	if news && verdict.Status == corev1.ConditionFalse {
		c.events.Eventf(comp, nil, corev1.EventTypeWarning, eventPermissions, "Check", "%s", notice.Note(verdict.Message))
	}
	return nil
}
