package function

import (
	"context"
	"encoding/json"
	"reflect"

	"github.com/pkg/errors"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/quantity"
	"github.com/tenon-dev/tenon/internal/core/serving"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
)

const fieldManager = object.ManagerPrefix + "function"

var (
	deploymentGVK = appsv1.SchemeGroupVersion.WithKind("Deployment")
	serviceGVK    = corev1.SchemeGroupVersion.WithKind("Service")
	secretGVK     = corev1.SchemeGroupVersion.WithKind("Secret")
	accountGVK    = corev1.SchemeGroupVersion.WithKind("ServiceAccount")
)

// An optionalKind is one that is there only if Crossplane has been.
type optionalKind struct {
	crd string
	gvk schema.GroupVersionKind
}

var (
	revisions = optionalKind{
		"functionrevisions.pkg.crossplane.io", schema.FromAPIVersionAndKind("pkg.crossplane.io/v1", "FunctionRevision"),
	}
	runtimeConfigs = optionalKind{
		"deploymentruntimeconfigs.pkg.crossplane.io",
		schema.FromAPIVersionAndKind("pkg.crossplane.io/v1beta1", "DeploymentRuntimeConfig"),
	}
	locks = optionalKind{
		"locks.pkg.crossplane.io", schema.FromAPIVersionAndKind("pkg.crossplane.io/v1beta1", "Lock"),
	}
)

// optional returns nil if the kind is not installed. It asks the cache, as a
// watch on an absent kind would poll discovery.
func (p *pass) optional(ctx context.Context, kind optionalKind) (*cache.Store, error) {
	crd := &extv1.CustomResourceDefinition{}
	err := p.client.Get(ctx, client.ObjectKey{Name: kind.crd}, crd)
	if err != nil || !serving.Established(crd) {
		return nil, client.IgnoreNotFound(err)
	}
	return p.watches.store(cluster.Query{GVK: kind.gvk})
}

// ours selects the objects of a kind that Tenon made.
func (p *pass) ours(gvk schema.GroupVersionKind) cluster.Query {
	return cluster.Query{GVK: gvk, Namespace: p.namespace, Labels: object.LabelFunctionRuntime}
}

// A place is where one object is, or would be.
type place struct {
	store *cache.Store
	ref   object.Ref
}

func (p *pass) place(q cluster.Query, name string) (place, error) {
	store, err := p.watches.store(q)
	ref := object.Ref{APIVersion: q.GVK.GroupVersion().String(), Kind: q.GVK.Kind, Namespace: q.Namespace, Name: name}
	return place{store, ref}, err
}

func (at place) get() *cluster.Object { return at.store.Get(at.ref.Key()) }

// read fills in out, and reports whether the object exists.
func (at place) read(out any) (bool, error) {
	stored := at.get()
	if stored == nil {
		return false, nil
	}
	object := stored.Decode().Object
	if errs := quantity.CheckAs(object, reflect.TypeOf(out)); len(errs) > 0 {
		return true, mistakef("%s: %s: %s", at.ref, errs[0].Field, errs[0].Detail)
	}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(object, out)
	return true, errors.Wrapf(err, "cannot read %s", at.ref)
}

// put applies an object, unless that would change nothing.
func (p *pass) put(ctx context.Context, at place, obj runtime.Object) error {
	obj.GetObjectKind().SetGroupVersionKind(at.ref.GVK())
	intent, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil {
		return errors.Wrapf(err, "cannot encode %s", at.ref)
	}
	delete(intent, "status")
	data, err := json.Marshal(intent)
	if err != nil {
		return errors.Wrapf(err, "cannot encode %s", at.ref)
	}
	sum, stored := digest(data), at.get()
	apply := func(precondition cluster.Precondition) error {
		_, err := at.store.Apply(ctx, object.WithAnnotation(intent, object.AnnotationApplied, sum),
			fieldManager, precondition)
		return err
	}
	switch {
	case stored == nil:
		return p.create(ctx, at, func() error { return apply(cluster.IfAbsent()) })
	case stored.Deleting, stored.Applied == sum &&
		stored.Ownership(at.store.Kind(), fieldManager, "").Intact(intent, stored.Decode().Object):
		return nil
	}
	return at.explain("update", cluster.StaleIfGone(apply(cluster.IfSame(stored))))
}

// create runs a request that creates an object, making its namespace if need be.
func (p *pass) create(ctx context.Context, at place, send func() error) error {
	err := send()
	if apierrors.IsNotFound(err) {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: at.ref.Namespace}}
		if err := client.IgnoreAlreadyExists(p.client.Create(ctx, namespace)); err != nil {
			return errors.Wrapf(err, "cannot create namespace %s", namespace.Name)
		}
		err = send()
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return errors.Errorf("%s exists and lacks the label %s, so it is not Tenon's: "+
			"delete it, or give Tenon another --namespace", at.ref, object.LabelFunctionRuntime)
	}
	return at.explain("create", err)
}

func (at place) explain(verb string, err error) error {
	return errors.Wrapf(cluster.Explain(err, at.ref), "cannot %s %s", verb, at.ref)
}

func digest(data []byte) string { return text.Digest(data, 12) }
