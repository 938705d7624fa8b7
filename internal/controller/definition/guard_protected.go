package definition

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/source"

	protection "github.com/tenon-dev/tenon/apis/protection/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/serving"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

const (
	// annotationHasProtected marks a CRD while a composed resource of its kind is protected.
	// An admission policy in cluster/chart/files/policies reads it.
	annotationHasProtected = "tenon.dev/has-protected-resources"

	pageSize = 500
)

// A protectedGuard marks the CRDs of protected resources, since Kubernetes deletes a CRD's objects
// without asking any admission policy. It reads the watches that composites keep. Every shard runs it.
type protectedGuard struct {
	*clients
	watches *cache.Manager
}

func setupProtectedGuard(mgr ctrl.Manager, watches *cache.Manager, c *clients) error {
	g := &protectedGuard{clients: c, watches: watches}
	reconciler, reads := loop.WithReads(watches, 0, g.reconcile)
	err := ctrl.NewControllerManagedBy(mgr).
		Named("protected-resource-guard").
		For(&CRD{}).
		WatchesRawSource(reads).
		WatchesRawSource(source.Func(g.observe)).
		WithOptions(loop.ControllerOptions(watches, controller.Options{MaxConcurrentReconciles: workers})).
		Complete(reconciler)
	return errors.Wrap(err, "cannot set up the guard of protected resources' CRDs")
}

// observe enqueues a kind's CRD when one of its composed resources begins or ceases to be protected.
func (g *protectedGuard) observe(_ context.Context, q workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	g.watches.Observe(func(s *cache.Store) *cache.Handler {
		if !g.holdsComposed(s) {
			return nil
		}
		enqueue := func() {
			if name := s.Kind().Resource.GroupResource().String(); name != "" {
				q.Add(ctrl.Request{NamespacedName: client.ObjectKey{Name: name}})
			}
		}
		return &cache.Handler{StateChanged: enqueue, Changed: func(before, after *cluster.Object) {
			if storedProtected(before) != storedProtected(after) {
				enqueue()
			}
		}}
	})
	return nil
}

func (g *protectedGuard) holdsComposed(s *cache.Store) bool {
	return s.Query() == cluster.Composed(s.Query().GVK).Within(g.watches.Share)
}

func (g *protectedGuard) reconcile(ctx context.Context, name string, reads *loop.Reads) (ctrl.Result, error) {
	crd := &CRD{}
	if err := g.cached(ctx, name, crd); err != nil {
		return ctrl.Result{}, errors.Wrap(client.IgnoreNotFound(err), "cannot get the CRD")
	}
	// An XRD's CRDs are guarded for as long as they have any object.
	if !serving.Established(crd) || serving.Generated(crd) {
		return ctrl.Result{}, nil
	}
	stores := slices.DeleteFunc(g.watches.Stores(), func(s *cache.Store) bool {
		return s.Query().GVK.GroupKind() != cache.AcceptedKind(crd) || !g.holdsComposed(s)
	})
	occupied := slices.ContainsFunc(stores, func(s *cache.Store) bool { return s.Any(storedProtected) })
	if !occupied && !marked(crd, annotationHasProtected) {
		return ctrl.Result{}, nil
	}

	// A protected resource may outlast its composite, so the guard keeps the watch open itself.
	_, unknown := reads.Store(cluster.Composed(watchedType(crd, stores)))
	if !occupied {
		if unknown != nil {
			return ctrl.Result{}, nil //nolint:nilerr // The mark stays, and the pass is repeated once the watch works.
		}
		// The shard that has the last protected resource takes the mark off.
		if elsewhere, err := g.anyProtected(ctx, crd); elsewhere || err != nil {
			return ctrl.Result{}, errors.Wrapf(err, "cannot list %s", crd.Name)
		}
	}
	err := mark(ctx, g.client, crd, annotationHasProtected, occupied)
	return ctrl.Result{}, errors.Wrapf(status.IgnoreRace(err), "cannot annotate CRD %s", crd.Name)
}

// watchedType returns the CRD's kind at a version that composites watch already, if there is one.
func watchedType(crd *CRD, stores []*cache.Store) schema.GroupVersionKind {
	stored := cache.AcceptedKind(crd).WithVersion(serving.ResourceOf(crd).Version)
	for _, v := range crd.Spec.Versions {
		watched := func(s *cache.Store) bool { return s.Query().GVK.Version == v.Name }
		if v.Served && v.Name != stored.Version && slices.ContainsFunc(stores, watched) {
			return stored.GroupKind().WithVersion(v.Name)
		}
	}
	return stored
}

// anyProtected asks the server whether the CRD has a protected resource, in any shard.
func (g *protectedGuard) anyProtected(ctx context.Context, crd *CRD) (bool, error) {
	options := metav1.ListOptions{LabelSelector: object.LabelComposite, Limit: pageSize}
	for {
		list, err := g.metadata.Resource(serving.ResourceOf(crd)).List(ctx, options)
		if err != nil {
			return false, err
		}
		for i := range list.Items {
			obj, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&list.Items[i])
			if err != nil || protected(obj) {
				return err == nil, err
			}
		}
		if options.Continue = list.Continue; options.Continue == "" {
			return false, nil
		}
	}
}

// storedProtected is protected for a store's object, which may be nil. Most are not decoded.
func storedProtected(o *cluster.Object) bool {
	keys := []string{object.AnnotationDeletionPolicy, object.LabelProtected, protection.LabelInUse}
	return o != nil && slices.ContainsFunc(keys, o.Mentions) && protected(o.Metadata())
}

// protected reports whether an admission policy refuses to delete a composed resource.
func protected(obj map[string]any) bool {
	withItsClaim := object.Label(obj, object.LabelProtected) != "" && !deletion.Lifted(obj)
	return deletion.Protected(obj) ||
		(withItsClaim || object.Label(obj, protection.LabelInUse) == "true") && !object.IsDeleting(obj)
}
