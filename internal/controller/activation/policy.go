package activation

import (
	"cmp"
	"context"
	"path"
	"slices"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/apis/apiextensions/v1alpha1"
	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/rbac"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/programs"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

// A Policy is a ManagedResourceActivationPolicy.
type Policy = v1alpha1.ManagedResourceActivationPolicy

// everything is the controller's only key, since policies add up.
var everything = ctrl.Request{NamespacedName: types.NamespacedName{Name: "policies"}}

type policies struct {
	status.Reporter
	client   client.Client
	statuses *status.Writer
	watches  *cache.Manager
	// activated has the MRDs that the cache may not show as active yet.
	activated sets.Set[types.UID]
}

func setupPolicies(mgr ctrl.Manager, watches *cache.Manager) error {
	r := &policies{
		Reporter: status.NewReporter(mgr, watches), client: mgr.GetClient(), statuses: status.NewWriter(mgr.GetClient()),
		watches: watches, activated: sets.New[types.UID](),
	}
	all := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request {
		return []ctrl.Request{everything}
	})
	unserved := source.Func(func(_ context.Context, q workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
		watches.OnUnserved(func() { q.Add(everything) })
		return nil
	})
	options := controller.Options{RateLimiter: loop.Backoff[ctrl.Request](100 * time.Millisecond)}
	return ctrl.NewControllerManagedBy(mgr).Named("activation-policy").
		Watches(&Policy{}, all).Watches(&MRD{}, all).Watches(&v1.Composition{}, all).WatchesRawSource(unserved).
		WithOptions(loop.ControllerOptions(watches, options)).Complete(r)
}

func (r *policies) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	var all v1alpha1.ManagedResourceActivationPolicyList
	var mrds v1alpha1.ManagedResourceDefinitionList
	err := cmp.Or(r.client.List(ctx, &all), r.client.List(ctx, &mrds, client.UnsafeDisableDeepCopy))
	var used sets.Set[schema.GroupKind]
	if err == nil && slices.ContainsFunc(all.Items, func(p Policy) bool { return p.Spec.ActivateUsed }) {
		used, err = r.usedKinds(ctx)
	}
	if err != nil {
		return ctrl.Result{}, errors.Wrap(err, "cannot list activation policies and what they select")
	}
	slices.SortFunc(mrds.Items, func(a, b MRD) int { return cmp.Compare(a.Name, b.Name) })
	unserved := r.unservedKinds()
	for i := range all.Items {
		policy := &all.Items[i]
		if policy.DeletionTimestamp != nil {
			continue
		}
		var names []string
		problem := checkPatterns(policy.Spec.Activate)
		for j := range mrds.Items {
			mrd := &mrds.Items[j]
			selected := selects(policy.Spec, mrd, used)
			if selected {
				names = append(names, mrd.Name)
			}
			if selected || selects(policy.Spec, mrd, unserved) {
				problem = cmp.Or(problem, r.activate(ctx, mrd))
			}
		}
		err = cmp.Or(err, r.report(ctx, policy, names, status.Of(problem)))
	}
	return ctrl.Result{}, err
}

func checkPatterns(patterns []string) error {
	for i, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil {
			return status.Terminalf("",
				"spec.activate[%d] is %q, which is not a valid pattern: use a name, with * for any text", i, pattern)
		}
	}
	return nil
}

func selects(spec v1alpha1.ActivationPolicySpec, mrd *MRD, used sets.Set[schema.GroupKind]) bool {
	return spec.ActivateUsed && used.Has(schema.GroupKind{Group: mrd.Spec.Group, Kind: mrd.Spec.Names.Kind}) ||
		slices.ContainsFunc(spec.Activate, func(pattern string) bool {
			matches, _ := path.Match(pattern, mrd.Name) // checkPatterns reports the error.
			return matches
		})
}

// usedKinds returns those that can be told from Compositions without running them.
func (r *policies) usedKinds(ctx context.Context) (sets.Set[schema.GroupKind], error) {
	function := func(name string) *pkgv1.Function {
		return programs.Function(ctx, r.client, name)
	}
	var compositions v1.CompositionList
	err := r.client.List(ctx, &compositions, client.UnsafeDisableDeepCopy)
	used := sets.New[schema.GroupKind]()
	for i := range compositions.Items {
		for _, use := range rbac.UsesOf(&compositions.Items[i].Spec, function).Kinds {
			used.Insert(use.GVK.GroupKind())
		}
	}
	return used, err
}

// unservedKinds returns those that composites wait for. That is the only way to know what a remote function uses.
func (r *policies) unservedKinds() sets.Set[schema.GroupKind] {
	kinds := sets.New[schema.GroupKind]()
	for _, store := range r.watches.Stores() {
		if errors.As(store.Err(), new(*cluster.NotServedError)) {
			kinds.Insert(store.Query().GVK.GroupKind())
		}
	}
	return kinds
}

func (r *policies) activate(ctx context.Context, mrd *MRD) error {
	if mrd.Spec.State == v1alpha1.Active {
		r.activated.Delete(mrd.UID)
		return nil
	}
	if r.activated.Has(mrd.UID) || mrd.DeletionTimestamp != nil {
		return nil
	}
	target := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: mrd.Name}}
	target.SetGroupVersionKind(v1alpha1.ManagedResourceDefinitionGVK)
	err := r.client.Patch(ctx, target, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"state":"Active"}}`)))
	if client.IgnoreNotFound(err) != nil {
		return status.RequestFailed("cannot activate "+mrd.Name, err)
	}
	r.activated.Insert(mrd.UID)
	return nil
}

func (r *policies) report(ctx context.Context, policy *Policy, names []string, o status.Outcome) error {
	if !r.watches.Share.First() {
		return o.Err()
	}
	healthy := o.Condition(string(v1alpha1.TypeHealthy))
	if healthy.Reason = string(v1alpha1.ReasonRunning); o.Failed() {
		healthy.Reason = string(v1alpha1.ReasonErrors)
	}
	changed := !slices.Equal(policy.Status.Activated, names)
	policy.Status.Activated = names
	subject := r.statuses.Typed(policy, &policy.Status.ConditionedStatus, changed)
	subject.LacksSynced = true
	_, err := status.Requeue(r.Report(ctx, subject, o, status.Update{Condition: healthy}))
	return err
}
