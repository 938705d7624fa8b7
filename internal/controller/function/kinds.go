package function

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/cel/openapi/resolver"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/kube-openapi/pkg/validation/spec"
	ctrl "sigs.k8s.io/controller-runtime"
	crcache "sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/idle"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

const (
	// debounce lets the CRDs of one provider cause one round of checks.
	debounce    = 100 * time.Millisecond
	readTimeout = 20 * time.Second
)

// errUnreadable hides the cause, which may differ from try to try, from conditions.
var errUnreadable = errors.New("the API server did not give it: Tenon logs why, and keeps trying")

// kinds gives Graphs the schemas that they are checked against. It reads each
// when it is first asked for, and again only after its CRD has changed.
type kinds struct {
	cache   crcache.Cache
	server  client.Reader
	openAPI resolver.SchemaResolver
	log     logr.Logger
	// queue holds the kinds to read again after a failure. The empty one stands
	// for telling the listeners.
	queue workqueue.TypedRateLimitingInterface[schema.GroupVersionKind]

	mu        sync.Mutex
	used      map[schema.GroupKind]*requestedKind
	listeners []func()
}

// A requestedKind is one that a Graph has asked for. It is replaced when it changes.
type requestedKind struct {
	versions map[string]*reading
	// custom says that it has had a CRD. The OpenAPI document lags behind those,
	// so it may still show one that is gone.
	custom bool
}

// A reading is shared by all who ask for one schema.
type reading struct {
	once   sync.Once
	schema *spec.Schema
	err    error
}

func newKinds(ctx context.Context, mgr ctrl.Manager, watches *cache.Manager, s *schemas) (*kinds, error) {
	crds, err := mgr.GetCache().GetInformer(ctx, &extv1.CustomResourceDefinition{})
	if err != nil {
		return nil, errors.Wrap(err, "cannot watch CRDs")
	}
	queue := idle.NewQueue(watches.Idle, idle.QueueConfig[schema.GroupVersionKind]{
		Clock: watches.Clock, Order: workqueue.DefaultQueue[schema.GroupVersionKind](),
		Backoff: loop.Backoff[schema.GroupVersionKind](debounce),
		Describe: func(gvk schema.GroupVersionKind) idle.Work {
			return idle.Work{What: "schema check", Kind: gvk.GroupKind()}
		},
	})
	k := &kinds{
		cache: mgr.GetCache(), server: mgr.GetAPIReader(), openAPI: s.openAPI, log: mgr.GetLogger().WithName("schemas"),
		queue: queue, used: map[schema.GroupKind]*requestedKind{},
	}
	_, err = crds.AddEventHandler(toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc: k.added, UpdateFunc: k.updated, DeleteFunc: k.forget,
	})
	return k, errors.Wrap(err, "cannot watch CRDs")
}

// onChange has listener called whenever an earlier answer may no longer hold.
func (k *kinds) onChange(listener func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.listeners = append(k.listeners, listener)
}

// ResolveSchema implements resolver.SchemaResolver. The result is shared.
func (k *kinds) ResolveSchema(gvk schema.GroupVersionKind) (*spec.Schema, error) {
	// The kind is on record before it is read, so that no change can slip between.
	k.mu.Lock()
	used := k.used[gvk.GroupKind()]
	if used == nil {
		used = &requestedKind{versions: map[string]*reading{}}
		k.used[gvk.GroupKind()] = used
	}
	r := used.versions[gvk.Version]
	if r == nil {
		r = &reading{}
		used.versions[gvk.Version] = r
	}
	k.mu.Unlock()

	r.once.Do(func() {
		if r.schema, r.err = k.read(gvk, used.custom); r.err == nil || errors.Is(r.err, resolver.ErrSchemaNotFound) {
			return
		}
		k.log.Error(r.err, "Cannot read a schema", "kind", gvk.String())
		r.err = errUnreadable
		k.mu.Lock()
		delete(used.versions, gvk.Version)
		k.mu.Unlock()
		k.queue.AddRateLimited(gvk)
	})
	return r.schema, r.err
}

func (k *kinds) read(gvk schema.GroupVersionKind, custom bool) (*spec.Schema, error) {
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	crd, err := cache.FindCRD(ctx, k.cache, gvk.GroupKind())
	switch {
	case err != nil:
		return nil, err
	case crd == nil && custom:
		return nil, resolver.ErrSchemaNotFound
	case crd == nil:
		return k.openAPI.ResolveSchema(gvk)
	}
	// The cache holds the schemas only of the CRDs that XRDs generate.
	root := rootSchema(crd, gvk.Version)
	if root == nil {
		whole := &extv1.CustomResourceDefinition{}
		if err := k.server.Get(ctx, client.ObjectKeyFromObject(crd), whole); client.IgnoreNotFound(err) != nil {
			return nil, errors.Wrap(err, "cannot read its CRD")
		}
		root = rootSchema(whole, gvk.Version)
	}
	if root == nil {
		return nil, resolver.ErrSchemaNotFound
	}
	out := &spec.Schema{}
	data, err := json.Marshal(root)
	if err == nil {
		err = json.Unmarshal(data, out)
	}
	return out, errors.Wrap(err, "cannot convert the schema")
}

// rootSchema returns the schema of a served version, or of the one that stands in for it.
func rootSchema(crd *extv1.CustomResourceDefinition, version string) *extv1.JSONSchemaProps {
	served := apihelpers.HasServedCRDVersion(crd, version)
	for _, v := range crd.Spec.Versions {
		if v.Schema != nil && (served && v.Name == version || !served && cache.StandsIn(crd, &v)) {
			return v.Schema.OpenAPIV3Schema
		}
	}
	return nil
}

// Start implements manager.Runnable.
func (k *kinds) Start(ctx context.Context) error {
	defer context.AfterFunc(ctx, k.queue.ShutDown)()
	for {
		gvk, stopped := k.queue.Get()
		if stopped {
			return nil
		}
		k.work(gvk)
		k.queue.Done(gvk)
	}
}

func (k *kinds) work(gvk schema.GroupVersionKind) {
	if gvk.Empty() {
		k.mu.Lock()
		listeners := slices.Clone(k.listeners)
		k.mu.Unlock()
		for _, listener := range listeners {
			listener()
		}
		return
	}
	if _, err := k.ResolveSchema(gvk); !errors.Is(err, errUnreadable) {
		k.queue.Forget(gvk)
		k.announce()
	}
}

func (k *kinds) announce() { k.queue.AddAfter(schema.GroupVersionKind{}, debounce) }

// added passes over the first list, which is cached before anything is read.
func (k *kinds) added(crd any, initial bool) {
	if !initial {
		k.forget(crd)
	}
}

func (k *kinds) updated(before, after any) {
	was, _ := before.(*extv1.CustomResourceDefinition)
	is, _ := after.(*extv1.CustomResourceDefinition)
	if was.UID != is.UID || was.Generation != is.Generation ||
		was.Status.AcceptedNames.Kind != is.Status.AcceptedNames.Kind {
		k.forget(was)
		k.forget(is)
	}
}

func (k *kinds) forget(obj any) {
	if tombstone, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
		obj = tombstone.Obj
	}
	crd, ok := obj.(*extv1.CustomResourceDefinition)
	if !ok {
		return
	}
	kind := cache.AcceptedKind(crd)
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.used[kind] != nil {
		k.used[kind] = &requestedKind{versions: map[string]*reading{}, custom: true}
		k.announce()
	}
}
