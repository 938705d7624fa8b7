package packages

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/serving"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/status"
	"github.com/tenon-dev/tenon/internal/runtime/workload"
	"github.com/tenon-dev/tenon/internal/xpkg"
)

// A guard marks a package while deleting it would delete or strand resources, which makes an admission policy refuse
// that. A finalizer would come too late, as a delete cannot be taken back. It is a controller of its own, so that a
// mark never waits for an installation.
type guard struct {
	client    client.Client
	watches   *workload.Watches
	instances *instances
}

func setupGuard(mgr ctrl.Manager, watches *cache.Manager) error {
	server, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	api, err := discovery.NewDiscoveryClientForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	g := &guard{client: mgr.GetClient(), watches: workload.NewWatches(watches)}
	g.instances = newInstances(server, api.RESTClient(), g.watches.Wake)
	always := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request {
		return []ctrl.Request{everything}
	})
	options := controller.Options{RateLimiter: loop.Backoff[ctrl.Request](100 * time.Millisecond)}
	return cmp.Or(onStop(mgr, g.watches.Close, g.instances.close),
		ctrl.NewControllerManagedBy(mgr).Named("package-guard").
			WatchesRawSource(g.watches.Source(everything)).
			Watches(&extv1.CustomResourceDefinition{}, always).
			Watches(&v1.CompositeResourceDefinition{}, handler.EnqueueRequestsFromMapFunc(ifPackaged)).
			WithOptions(loop.ControllerOptions(watches, options)).Complete(g))
}

// Reconcile implements reconcile.Reconciler.
func (g *guard) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	packages, _, err := loadPackages(g.watches)
	if err != nil {
		return ctrl.Result{}, status.Of(err).Err()
	}
	defer g.instances.trim()
	if packages = slices.DeleteFunc(packages, func(pk *pkg) bool { return pk.kind == functions }); len(packages) == 0 {
		return ctrl.Result{}, nil
	}
	all, err := loadDefinitions(ctx, g.client)
	if err != nil {
		return ctrl.Result{}, err
	}
	for _, pk := range packages {
		err = cmp.Or(err, errors.Wrap(status.IgnoreRace(g.mark(ctx, pk, all.crdsOf(pk))), pk.String()))
	}
	return ctrl.Result{}, err
}

// definitions are the cache's own, and must not be changed.
type definitions struct {
	crds []extv1.CustomResourceDefinition
	xrds []v1.CompositeResourceDefinition
}

func loadDefinitions(ctx context.Context, cached client.Reader) (definitions, error) {
	var crds extv1.CustomResourceDefinitionList
	var xrds v1.CompositeResourceDefinitionList
	err := cmp.Or(
		cached.List(ctx, &crds, client.UnsafeDisableDeepCopy), cached.List(ctx, &xrds, client.UnsafeDisableDeepCopy))
	slices.SortFunc(crds.Items, func(a, b extv1.CustomResourceDefinition) int { return cmp.Compare(a.Name, b.Name) })
	return definitions{crds.Items, xrds.Items}, errors.Wrap(err, "cannot list CRDs and XRDs")
}

// crdsOf returns the CRDs that would be deleted with a package: its own, and those of its XRDs.
func (all definitions) crdsOf(pk *pkg) []*extv1.CustomResourceDefinition {
	owners, named := sets.New(pk.UID), sets.New[string]()
	for _, r := range pk.revisions {
		owners.Insert(r.UID)
		// The cache may not show yet that the revision has adopted a CRD.
		for _, ref := range r.Status.ObjectRefs {
			if r.active() && xpkg.DefinesKind(ref.Kind) {
				named.Insert(ref.Name)
			}
		}
	}
	isOwner := func(ref metav1.OwnerReference) bool { return owners.Has(ref.UID) }
	for i := range all.xrds {
		if slices.ContainsFunc(all.xrds[i].OwnerReferences, isOwner) {
			owners.Insert(all.xrds[i].UID)
		}
	}
	var found []*extv1.CustomResourceDefinition
	for i := range all.crds {
		crd := &all.crds[i]
		if (named.Has(crd.Name) || slices.ContainsFunc(crd.OwnerReferences, isOwner)) && serving.Established(crd) {
			found = append(found, crd)
		}
	}
	return found
}

// mark also marks a provider's CRDs, so that neither a person nor the garbage collector deletes one with resources.
// An XRD's are marked already.
func (g *guard) mark(ctx context.Context, pk *pkg, crds []*extv1.CustomResourceDefinition) error {
	var names, reasons []string
	var loading bool
	var unknown error
	for _, crd := range crds {
		found, err := g.instances.of(crd)
		switch {
		case errors.Is(err, cluster.ErrLoading):
			loading = true
		case err != nil:
			unknown = cmp.Or(unknown, errors.Errorf("Tenon cannot list %s: %s", crd.Name, status.Describe(err)))
		case pk.kind == providers:
			if err := g.markCRD(ctx, crd, len(found) > 0); err != nil {
				return err
			}
		}
		names = append(names, found...)
	}
	if len(names) > 2*maxNamed {
		names = append(names[:2*maxNamed], "more")
	}
	if len(names) > 0 {
		reasons = append(reasons, "it defines the kinds of "+text.Series(names, "and", len(names)))
	} else if unknown != nil {
		reasons = append(reasons, unknown.Error())
	}
	if pk.kind == configurations && len(pk.Status.RequiredBy) > 0 {
		reasons = append(reasons, "it is required by "+text.List(pk.Status.RequiredBy, maxNamed))
	}
	return pk.edit(ctx, &pk.Provider, func() {
		switch {
		case loading && pk.Annotations[pkgv1.AnnotationInUse] != "":
		case len(reasons) == 0:
			delete(pk.Annotations, pkgv1.AnnotationInUse)
		default:
			metav1.SetMetaDataAnnotation(&pk.ObjectMeta, pkgv1.AnnotationInUse, strings.Join(reasons, ", and "))
		}
	})
}

// markCRD does not lock on the resource version, because losing a race would leave the CRD unguarded for longer.
func (g *guard) markCRD(ctx context.Context, crd *extv1.CustomResourceDefinition, occupied bool) error {
	if (crd.Annotations[pkgv1.AnnotationInUse] != "") == occupied {
		return nil
	}
	var value *string
	if occupied {
		value = new("there are resources of its kind")
	}
	patch, err := json.Marshal(map[string]any{
		"metadata": map[string]any{"uid": crd.UID, "annotations": map[string]*string{pkgv1.AnnotationInUse: value}},
	})
	if err == nil {
		target := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: crd.Name}}
		target.SetGroupVersionKind(crdGVK)
		err = g.client.Patch(ctx, target, client.RawPatch(types.MergePatchType, patch))
	}
	return errors.Wrapf(status.IgnoreRace(err), "cannot annotate CRD %s", crd.Name)
}
