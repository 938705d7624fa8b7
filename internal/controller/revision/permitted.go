package revision

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/rbac/rule"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

const (
	// Missing permissions are asked about after recheckInterval, and ever less
	// often, since some are never meant to come. Nothing is asked while none is missing.
	recheckInterval        = 2 * time.Second
	longestRecheckInterval = time.Minute
)

// A checker keeps the Permitted condition of Compositions. It is a controller of
// its own, so that its polling compiles nothing and delays no revision.
type checker struct {
	status.Reporter
	client   client.Client
	statuses *status.Writer
	reviewer *reviewer

	mu sync.Mutex
	// inputs holds the API groups and Functions that each Composition's needs depend on.
	inputs map[string]sets.Set[string]
}

func setupChecker(mgr ctrl.Manager, watches *cache.Manager, r *reconciler) error {
	c := &checker{Reporter: r.Reporter, client: r.client, statuses: r.statuses, inputs: map[string]sets.Set[string]{}}
	c.reviewer = &reviewer{client: c.client, clock: c.Clock, denied: map[rule.Permission]time.Time{}}
	backoff := loop.Backoff[ctrl.Request](100 * time.Millisecond)
	byGroup := c.dependents(func(name string) string { return schema.ParseGroupResource(name).Group })
	return errors.Wrap(ctrl.NewControllerManagedBy(mgr).
		Named("permissions").
		For(&v1.Composition{}).
		Watches(&extv1.CustomResourceDefinition{}, byGroup).
		Watches(&v1.CompositeResourceDefinition{}, byGroup).
		Watches(&pkgv1.Function{}, c.dependents(functionInput)).
		WithOptions(loop.ControllerOptions(watches, controller.Options{RateLimiter: backoff})).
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
	if err != nil || comp.DeletionTimestamp != nil ||
		comp.Status.GetCondition(v1.TypeValid).ObservedGeneration != comp.Generation {
		return ctrl.Result{}, errors.Wrap(client.IgnoreNotFound(err), "cannot get the Composition")
	}
	n, err := c.needsOf(ctx, comp)
	if err != nil {
		return ctrl.Result{}, err
	}

	permitted, stored := granted(n.permissions), status.ConditionsOf(&comp.Status.ConditionedStatus)
	was := stored.Get(rule.TypePermitted)
	// With shortens a long message, as it was when it was stored.
	if is := stored.With(c.Clock.Now(), permitted.Condition(was.Type)).Get(was.Type); is.Equivalent(was) && !n.inDoubt {
		return c.report(ctx, comp, permitted)
	}
	reported := was.Status == object.False && was.ObservedGeneration == comp.Generation
	if reported {
		// Composites add what they were denied.
		maps.Copy(n.permissions, rule.Advised(was.Message))
	}
	missing, err := c.reviewer.missing(ctx, n.permissions, reported)
	if err != nil {
		return ctrl.Result{}, err
	}
	if len(missing) == 0 {
		return c.report(ctx, comp, permitted)
	}
	o := status.Unchanged()
	if maps.DeleteFunc(missing, n.isAwaited); len(missing) > 0 {
		o = status.Terminalf(rule.ReasonMissing, "%s", rule.Missing(missing))
	}
	if o.After = recheckInterval; reported {
		o.After = min(max(c.Clock.Since(was.Since())/20, recheckInterval), longestRecheckInterval)
	}
	return c.report(ctx, comp, o)
}

// granted names what was checked, so that its message tells whether a later
// pass, after an edit or a restart, has anything new to ask.
func granted(needs rule.Set) status.Outcome {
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
	o := status.Outcome{Reason: rule.ReasonGranted}
	if len(clauses) > 0 {
		o.Message = "The engine may " + strings.Join(clauses, "; ")
	}
	return o
}

func (c *checker) report(ctx context.Context, comp *v1.Composition, o status.Outcome) (ctrl.Result, error) {
	update := status.Update{Condition: o.Condition(rule.TypePermitted)}
	if o.Failed() {
		update.Event = warning("CheckPermissions", "Check")
	}
	return status.Requeue(c.Report(ctx, c.statuses.Typed(comp, &comp.Status.ConditionedStatus, false), o, update))
}
