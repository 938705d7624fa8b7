package policy

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/apis/tenon/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

// Suffixes of the names of admission policies and their bindings.
const (
	suffixComplete = ".claimpolicy.tenon.dev"
	suffixPartial  = ".claimpolicy-classes.tenon.dev"
)

var (
	admissionGVK = admissionv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicy")
	bindingGVK   = admissionv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicyBinding")
	quotaGVK     = corev1.SchemeGroupVersion.WithKind("ResourceQuota")
)

var errForeign = errors.New("it already exists, and is not this policy's: delete it, or give the policy another name")

// A desiredObject is an object to generate.
type desiredObject struct {
	key  types.NamespacedName
	spec map[string]any
}

// generate makes the admission policies, bindings and quotas match the policy.
func (p *pass) generate(ctx context.Context) error {
	wants := map[schema.GroupVersionKind][]desiredObject{}
	if err := p.planAdmission(wants); err != nil {
		return err
	}
	if err := p.planQuotas(wants); err != nil {
		return err
	}
	// Admission comes first: it takes a few requests, and quotas one a namespace.
	for _, gvk := range []schema.GroupVersionKind{admissionGVK, bindingGVK, quotaGVK} {
		kept, err := p.converge(ctx, gvk, wants[gvk])
		if err != nil {
			return err
		}
		if gvk == admissionGVK {
			// A binding would switch on an admission policy that is not ours.
			wants[bindingGVK] = slices.DeleteFunc(wants[bindingGVK],
				func(w desiredObject) bool { return kept.Get(w.key) == nil })
		}
	}
	return nil
}

func (p *pass) planAdmission(wants map[schema.GroupVersionKind][]desiredObject) error {
	// A rule may read a field that a class is yet to fill in. The engine judges
	// such a claim once it has.
	for suffix, spec := range map[string]*admissionv1.ValidatingAdmissionPolicySpec{
		suffixComplete: p.policy.Admission(p.complete, admissionv1.Fail),
		suffixPartial:  p.policy.Admission(p.partial, admissionv1.Ignore),
	} {
		if spec == nil {
			continue
		}
		key := types.NamespacedName{Name: p.policy.Name + suffix}
		encoded, err := runtime.DefaultUnstructuredConverter.ToUnstructured(spec)
		if err != nil {
			return errors.Wrap(err, "cannot encode the admission policy")
		}
		wants[admissionGVK] = append(wants[admissionGVK], desiredObject{key, encoded})
		wants[bindingGVK] = append(wants[bindingGVK],
			desiredObject{key, map[string]any{"policyName": key.Name, "validationActions": []any{string(admissionv1.Deny)}}})
	}
	return nil
}

func (p *pass) planQuotas(wants map[schema.GroupVersionKind][]desiredObject) error {
	resources := slices.Concat(p.complete, p.partial)
	if p.policy.Spec.MaxClaims == nil || len(resources) == 0 {
		return nil
	}
	hard, limit := map[string]any{}, apiresource.NewQuantity(*p.policy.Spec.MaxClaims, apiresource.DecimalSI).String()
	for _, r := range resources {
		hard["count/"+r.GroupResource().String()] = limit
	}
	all, err := p.reads.List(namespaces)
	if err != nil {
		return errors.Wrap(err, "cannot list namespaces")
	}
	exists := map[string]bool{}
	for _, ns := range all {
		exists[ns.Key.Name] = true
		if !ns.Deleting && (p.policy.SelectsAll() || p.policy.Selects(ns.Decode().GetLabels())) {
			wants[quotaGVK] = append(wants[quotaGVK],
				desiredObject{types.NamespacedName{Namespace: ns.Key.Name, Name: p.policy.Name}, map[string]any{"hard": hard}})
		}
	}
	p.quotas = len(wants[quotaGVK])
	p.registry.Platform.ForgetNamespaces(func(namespace string) bool { return exists[namespace] })
	return nil
}

// converge writes the wanted objects of a kind, and deletes the policy's others.
// It tries them all, and returns the store of the generated objects.
func (p *pass) converge(ctx context.Context, gvk schema.GroupVersionKind, want []desiredObject) (cluster.Store, error) {
	query := cluster.Query{GVK: gvk, Labels: v1alpha1.LabelClaimPolicy, Index: cluster.ByController}
	store, err := p.reads.Store(query)
	if err == nil {
		// This has a change to any of them wake the policy.
		_, err = p.reads.List(query)
	}
	if errors.Is(err, cluster.ErrLoading) {
		return nil, err
	}
	if err != nil {
		p.failed = append(p.failed, err.Error())
		return store, nil
	}
	var transient error
	note := func(key types.NamespacedName, err error) {
		ref := object.Ref{Kind: gvk.Kind, Namespace: key.Namespace, Name: key.Name}
		switch {
		case err == nil:
		case cluster.IsTransient(cluster.StaleIfGone(err)):
			transient = cluster.StaleIfGone(err)
		case errors.Is(err, errForeign):
			p.failed = append(p.failed, ref.String()+": "+err.Error())
		default:
			p.failed = append(p.failed, ref.String()+": "+status.Describe(err))
		}
	}
	wanted := map[types.NamespacedName]bool{}
	for _, w := range want {
		wanted[w.key] = true
		note(w.key, p.put(ctx, store, gvk, w))
	}
	for _, o := range store.Linked(string(p.object.GetUID())) {
		if !wanted[o.Key] && !o.Deleting {
			p.wrote = true
			note(o.Key, store.Delete(ctx, o, metav1.DeletePropagationBackground))
		}
	}
	return store, transient
}

func (p *pass) put(ctx context.Context, store cluster.Store, gvk schema.GroupVersionKind, w desiredObject) error {
	stored := store.Get(w.key)
	if stored == nil {
		fresh := &unstructured.Unstructured{}
		fresh.SetGroupVersionKind(gvk)
		fresh.SetNamespace(w.key.Namespace)
		fresh.SetName(w.key.Name)
		_, err := store.Create(ctx, p.decorate(fresh, w))
		if !apierrors.IsAlreadyExists(err) {
			p.wrote = p.wrote || err == nil
			return err
		}
		if stored, err = store.Fetch(ctx, w.key); err != nil {
			return err
		}
		if stored == nil {
			return cluster.ErrStale
		}
	}
	current := stored.Decode()
	if !p.owns(current) {
		return errForeign
	}
	desired := p.decorate(current.DeepCopy(), w)
	if fieldset.Equal(current.Object, desired.Object) {
		return nil
	}
	p.wrote = true
	_, err := store.Update(ctx, desired)
	return err
}

// owns goes by name as well as by UID, which changes when a policy is restored
// or made again.
func (p *pass) owns(o *unstructured.Unstructured) bool {
	owner := metav1.GetControllerOfNoCopy(o)
	if owner == nil {
		return o.GetLabels()[v1alpha1.LabelClaimPolicy] == p.policy.Name
	}
	return owner.Name == p.policy.Name &&
		schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind() == v1alpha1.ClaimPolicyGVK.GroupKind()
}

// decorate gives an object the spec, label and owner that the policy decides.
func (p *pass) decorate(o *unstructured.Unstructured, w desiredObject) *unstructured.Unstructured {
	o.Object["spec"] = w.spec
	o.SetLabels(labels.Merge(o.GetLabels(),
		labels.Set{"app.kubernetes.io/part-of": "tenon", v1alpha1.LabelClaimPolicy: p.policy.Name}))
	if !object.ControlledBy(o.Object, p.object) {
		o.SetOwnerReferences(slices.DeleteFunc(o.GetOwnerReferences(), func(r metav1.OwnerReference) bool {
			return r.Controller != nil && *r.Controller
		}))
		object.Set(o.Object, object.WithController(o.Object, p.object), "metadata", "ownerReferences")
	}
	return o
}
