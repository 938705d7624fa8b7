package policy

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/discovery"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/apis/tenon/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/policy"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

// Setup adds the controller to the manager, and has each edit of a policy wake
// the composites and claims that it concerns. Only the first shard has the controller.
func (r *Registry) Setup(ctx context.Context, composites, claims *loop.Runner) error {
	err := r.onEdit(ctx, &v1alpha1.ClaimPolicy{}, func(versions []client.Object, gone bool) {
		if gone {
			r.forget(versions[0].GetUID())
		}
		r.wake(ctx, versions, composites, claims)
	})
	if err != nil || !r.watches.Share.First() {
		return err
	}

	var running atomic.Pointer[loop.Loop]
	for _, kind := range []client.Object{&v1.CompositeResourceDefinition{}, &extv1.CustomResourceDefinition{}} {
		err = r.onEdit(ctx, kind, func([]client.Object, bool) {
			if l := running.Load(); l != nil {
				for _, o := range l.Objects.List() {
					l.Enqueue(o.Key)
				}
			}
		})
		if err != nil {
			return err
		}
	}
	server, err := discovery.NewDiscoveryClientForConfigAndClient(r.mgr.GetConfig(), r.mgr.GetHTTPClient())
	if err != nil {
		return errors.Wrap(err, "cannot create a discovery client")
	}
	return r.mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		loop.Run(ctx, r.watches, cluster.Query{GVK: v1alpha1.ClaimPolicyGVK}, r.mgr.GetLogger().WithName("policy"),
			func(l *loop.Loop) loop.Reconciler {
				running.Store(l)
				return &reconciler{
					registry: r, loop: l, reporter: status.NewReporter(r.mgr, r.watches), discovery: server.RESTClient(),
				}
			})
		return nil
	}))
}

// tookEffect reports whether an XRD has news of its kinds, as it does when an edit
// reaches them. That can be long after the edit, if it was held back.
func tookEffect(before, after client.Object) bool {
	was, ok := before.(*v1.CompositeResourceDefinition)
	is, _ := after.(*v1.CompositeResourceDefinition)
	return ok && !equality.Semantic.DeepEqual(was.Status, is.Status)
}

// onEdit calls edited with the versions of an object that came, went, or got a
// new spec. A policy's last valid spec counts as one too.
func (r *Registry) onEdit(
	ctx context.Context, kind client.Object, edited func(versions []client.Object, gone bool),
) error {
	informer, err := r.cache.GetInformer(ctx, kind)
	if err != nil {
		return errors.Wrapf(err, "cannot watch %T", kind)
	}
	one := func(obj any, gone bool) {
		if tombstone, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
			obj = tombstone.Obj
		}
		if o, ok := obj.(client.Object); ok {
			edited([]client.Object{o}, gone)
		}
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { one(obj, false) },
		DeleteFunc: func(obj any) { one(obj, true) },
		UpdateFunc: func(oldObj, newObj any) {
			before, _ := oldObj.(client.Object)
			after, _ := newObj.(client.Object)
			replaced := before.GetUID() != after.GetUID()
			if replaced || before.GetGeneration() != after.GetGeneration() || tookEffect(before, after) ||
				!sameLastValidSpec(before, after) {
				edited([]client.Object{before, after}, replaced)
			}
		},
	})
	return errors.Wrapf(err, "cannot watch %T", kind)
}

func sameLastValidSpec(before, after client.Object) bool {
	was, ok := before.(*v1alpha1.ClaimPolicy)
	is, _ := after.(*v1alpha1.ClaimPolicy)
	return !ok || equality.Semantic.DeepEqual(was.Status.LastValidSpec, is.Status.LastValidSpec)
}

// wake asks for a pass over the kinds that some versions of a policy name. Any
// kind of composite may be nested under those, so resourceRules wake them all.
func (r *Registry) wake(ctx context.Context, versions []client.Object, composites, claims *loop.Runner) {
	var named []v1alpha1.ClaimType
	nested, everyKind := false, false
	for _, o := range versions {
		p, _ := o.(*v1alpha1.ClaimPolicy)
		for _, spec := range []*v1alpha1.ClaimPolicySpec{&p.Spec, cmp.Or(p.Status.LastValidSpec, &p.Spec)} {
			named, nested = append(named, spec.ClaimTypes...), nested || len(spec.ResourceRules) > 0
		}
		// A policy without claimTypes concerns claims only by having them wait.
		everyKind = everyKind || len(p.Spec.ClaimTypes) == 0 && policy.Compile(p).BlocksNewClaims
	}
	var xrds v1.CompositeResourceDefinitionList
	if err := r.cache.List(ctx, &xrds, client.UnsafeDisableDeepCopy); err != nil {
		r.mgr.GetLogger().Error(err, "Cannot list XRDs", "policy", versions[0].GetName())
		return
	}
	for i := range xrds.Items {
		xrd := &xrds.Items[i]
		names := func(kind string) bool {
			return everyKind || slices.Contains(named, v1alpha1.ClaimType{Group: xrd.Spec.Group, Kind: kind})
		}
		if nested || names(xrd.Spec.Names.Kind) {
			composites.Wake(xrd.CompositeGVK().GroupKind())
		}
		if xrd.OffersClaim() && names(xrd.Spec.ClaimNames.Kind) {
			claims.Wake(xrd.CompositeGVK().GroupKind())
		}
	}
}
