package controlplane

import (
	"context"
	"slices"
	"sync"

	"github.com/pkg/errors"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	extclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	extinformers "k8s.io/apiextensions-apiserver/pkg/client/informers/externalversions/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/quota/v1/install"
)

// wholeKinds are those whose evaluators read more than metadata.
var wholeKinds = []schema.GroupResource{
	{Resource: "pods"}, {Resource: "services"}, {Resource: "persistentvolumeclaims"},
}

// quotaKinds watches each kind for as long as a quota counts it. Only the quota
// controller's one worker calls it.
type quotaKinds struct {
	ctx      context.Context
	client   kubernetes.Interface
	metadata metadata.Interface
	changed  func(namespace string, urgent bool)
	// crds starts their watch, when the first quota counts a custom kind.
	crds     func() cache.Store
	builtins map[schema.GroupVersionResource]struct{}

	watches map[schema.GroupVersionResource]*quotaWatch
	// counting is the quota that lister is called for, and loading says that it
	// has asked for a kind that is not there yet.
	counting string
	loading  bool
}

type quotaWatch struct {
	informers.GenericInformer
	stop   func()
	quotas map[string]bool
}

func newQuotaKinds(
	ctx context.Context, cfg *rest.Config, client kubernetes.Interface, changed func(namespace string, urgent bool),
) (*quotaKinds, error) {
	objects, err := metadata.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	extensions, err := extclient.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	crds := extinformers.NewCustomResourceDefinitionInformer(extensions, 0, nil)
	if err := crds.SetTransform(dropSchemas); err != nil {
		return nil, err
	}
	// Not urgent: the counts of other kinds may be in the middle of a charge.
	recountAll := func(any) { changed(metav1.NamespaceAll, false) }
	_, err = crds.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: recountAll, UpdateFunc: func(_, obj any) { recountAll(obj) }, DeleteFunc: recountAll,
	})
	return &quotaKinds{
		ctx: ctx, client: client, metadata: objects, changed: changed, watches: map[schema.GroupVersionResource]*quotaWatch{},
		crds: sync.OnceValue(func() cache.Store {
			go crds.RunWithContext(ctx)
			cache.WaitForCacheSync(ctx.Done(), crds.HasSynced)
			return crds.GetStore()
		}),
	}, err
}

func dropSchemas(obj any) (any, error) {
	if crd, ok := obj.(*extv1.CustomResourceDefinition); ok {
		crd.ManagedFields, crd.Annotations = nil, nil
		for i := range crd.Spec.Versions {
			crd.Spec.Versions[i].Schema = nil
		}
	}
	return obj, nil
}

// resolve finds a version at which a namespaced kind is served.
func (k *quotaKinds) resolve(kind schema.GroupResource) (resource schema.GroupVersionResource, served bool, err error) {
	if scheme.Scheme.IsGroupRegistered(kind.Group) {
		return k.resolveBuiltin(kind)
	}
	obj, _, err := k.crds().GetByKey(kind.String())
	crd, ok := obj.(*extv1.CustomResourceDefinition)
	if !ok || crd.Spec.Scope != extv1.NamespaceScoped || !apihelpers.IsCRDConditionTrue(crd, extv1.Established) {
		return resource, false, err
	}
	for _, v := range crd.Spec.Versions {
		if v.Served && (v.Storage || !served) {
			resource, served = kind.WithVersion(v.Name), true
		}
	}
	return resource, served, nil
}

func (k *quotaKinds) resolveBuiltin(
	kind schema.GroupResource,
) (resource schema.GroupVersionResource, served bool, err error) {
	if k.builtins == nil {
		// One broken aggregated API is an error, yet the other groups are listed.
		lists, err := k.client.Discovery().ServerPreferredNamespacedResources()
		if len(lists) == 0 {
			return resource, false, errors.Wrap(err, "cannot discover kinds")
		}
		if k.builtins, err = discovery.GroupVersionResources(
			discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "watch"}}, lists)); err != nil {
			return resource, false, err
		}
	}
	for r := range k.builtins {
		if r.GroupResource() == kind {
			return r, true, nil
		}
	}
	return resource, false, nil
}

// countFor runs a quota's count, and stops the watches that no quota needs any
// more. It reports whether a kind was still loading; a recount follows then.
func (k *quotaKinds) countFor(quota string, count func()) (loading bool) {
	for _, w := range k.watches {
		delete(w.quotas, quota)
	}
	k.counting, k.loading = quota, false
	count()
	for resource, w := range k.watches {
		if len(w.quotas) == 0 {
			w.stop()
			delete(k.watches, resource)
		}
	}
	return k.loading
}

func (k *quotaKinds) lister(resource schema.GroupVersionResource) (cache.GenericLister, error) {
	w := k.watches[resource]
	if w == nil {
		var err error
		if w, err = k.watch(resource); err != nil {
			return nil, err
		}
		k.watches[resource] = w
	}
	w.quotas[k.counting] = true
	if !w.Informer().HasSynced() {
		k.loading = true
		return nil, errors.Errorf("%s are still loading", resource.Resource)
	}
	return w.Lister(), nil
}

func (k *quotaKinds) watch(resource schema.GroupVersionResource) (*quotaWatch, error) {
	w := &quotaWatch{quotas: map[string]bool{}}
	w.GenericInformer = metadatainformer.NewFilteredMetadataInformer(k.metadata, resource, metav1.NamespaceAll,
		0, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}, nil)
	if slices.Contains(wholeKinds, resource.GroupResource()) {
		var err error
		if w.GenericInformer, err = informers.NewSharedInformerFactory(k.client, 0).ForResource(resource); err != nil {
			return nil, err
		}
	}
	if err := w.Informer().SetTransform(dropManagedFields); err != nil {
		return nil, err
	}
	changed := func(obj any, urgent bool) {
		if name, err := cache.DeletionHandlingObjectToName(obj); err == nil {
			k.changed(name.Namespace, urgent)
		}
	}
	changesUsage := install.DefaultUpdateFilter()
	_, err := w.Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { changed(obj, false) },
		DeleteFunc: func(obj any) { changed(obj, true) },
		UpdateFunc: func(before, after any) {
			if changesUsage(resource, before, after) {
				changed(after, true)
			}
		},
	})
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(k.ctx)
	w.stop = stop
	go w.Informer().RunWithContext(ctx)
	go func() {
		if cache.WaitForCacheSync(ctx.Done(), w.Informer().HasSynced) {
			k.changed(metav1.NamespaceAll, true)
		}
	}()
	return w, nil
}
