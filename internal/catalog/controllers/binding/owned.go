package binding

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/lifecycle"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/params"
	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/secretcache"
)

var (
	secretGVK  = corev1.SchemeGroupVersion.WithKind("Secret")
	serviceGVK = corev1.SchemeGroupVersion.WithKind("Service")
	sliceGVK   = discoveryv1.SchemeGroupVersion.WithKind("EndpointSlice")
)

// A place is where the Binding keeps one of its objects.
type place struct {
	gvk   schema.GroupVersionKind
	key   types.NamespacedName
	store *cache.Store
	// stored is nil while there is no object.
	stored *cache.Object
}

// claim returns a place that is free or the Binding's. If it is another's, the
// problem ends with the given fix.
func (p *pass) claim(gvk schema.GroupVersionKind, name, fix string) (*place, error) {
	at := &place{gvk: gvk, key: types.NamespacedName{Namespace: p.Key.Namespace, Name: name}}
	var err error
	if at.stored, at.store, err = p.Reads.Get(secretcache.OfBindings(gvk), at.key); at.stored == nil && err == nil {
		// A watch by name tells when a stranger's object goes.
		at.stored, _, err = p.Reads.Get(cache.Named(gvk, at.key), at.key)
	}
	if err != nil {
		return nil, err
	}
	if at.stored != nil && !p.owns(at.stored) {
		return nil, lifecycle.Problemf(v1alpha1.ReasonErrorInjectingBindResult, "%s %s exists and is not this Binding's: %s", gvk.Kind, name, fix)
	}
	return at, nil
}

// owns also knows the Binding's objects after a restore, which changes UIDs and
// may drop owner references.
func (p *pass) owns(stored *cache.Object) bool {
	if stored.Controller == p.binding.UID {
		return true
	}
	u := stored.Decode()
	owner := metav1.GetControllerOfNoCopy(u)
	return object.Annotation(u.Object, object.AnnotationPublishedFor) == p.id() &&
		(owner == nil || owner.Kind == v1alpha1.BindingGVK.Kind && owner.Name == p.Key.Name)
}

func (p *pass) id() string {
	return object.Ref{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.BindingGVK.Kind, Namespace: p.Key.Namespace, Name: p.Key.Name}.ID()
}

// put creates or edits the object at a place, and writes only a change.
func (p *pass) put(ctx context.Context, at *place, edit func(obj map[string]any)) error {
	u := &unstructured.Unstructured{}
	if at.stored != nil {
		u = at.stored.Decode()
	}
	u.SetGroupVersionKind(at.gvk)
	u.SetNamespace(at.key.Namespace)
	u.SetName(at.key.Name)
	if at.stored == nil || at.stored.Controller != p.binding.UID {
		others := slices.DeleteFunc(u.GetOwnerReferences(), func(r metav1.OwnerReference) bool { return r.Kind == v1alpha1.BindingGVK.Kind })
		u.SetOwnerReferences(append(others, *metav1.NewControllerRef(&p.binding, v1alpha1.BindingGVK)))
	}
	object.Set(u.Object, "true", "metadata", "labels", v1alpha1.LabelBound)
	object.Set(u.Object, p.id(), "metadata", "annotations", object.AnnotationPublishedFor)
	edit(u.Object)

	var saved *cache.Object
	var err error
	switch {
	case at.stored == nil:
		saved, err = at.store.Create(ctx, u)
	case fieldset.Equal(u.Object, at.stored.Decode().Object):
		return nil
	default:
		saved, err = at.store.Update(ctx, u)
	}
	p.Wrote()
	if apierrors.IsAlreadyExists(err) || at.stored != nil && apierrors.IsNotFound(err) {
		return loop.ErrStale
	}
	if err != nil {
		return errors.Wrapf(explain(err, u), "cannot write %s %s", at.gvk.Kind, at.key.Name)
	}
	at.stored = saved
	return nil
}

// explain rewords a refusal. That of a policy or webhook may quote a Secret.
func explain(err error, u *unstructured.Unstructured) error {
	err = cache.Explain(err, object.RefTo(u.Object))
	var refusal *apierrors.StatusError
	if u.GroupVersionKind() != secretGVK || !errors.As(err, &refusal) {
		return err
	}
	var redactor params.Redactor
	for _, value := range connection.DetailsOf(u.Object) {
		redactor.Hide(string(value))
	}
	status := refusal.Status()
	status.Message = redactor.Text(status.Message)
	return &apierrors.StatusError{ErrStatus: status}
}

// prune deletes the objects of a kind that the Binding made, but for those named.
func (p *pass) prune(ctx context.Context, gvk schema.GroupVersionKind, keep ...string) error {
	store, err := p.Reads.Store(secretcache.OfBindings(gvk))
	if err != nil {
		return err
	}
	for _, old := range store.Linked(string(p.binding.UID)) {
		if old.Deleting || old.Key.Namespace != p.Key.Namespace || slices.Contains(keep, old.Key.Name) {
			continue
		}
		p.Wrote()
		if err := store.Delete(ctx, old, metav1.DeletePropagationBackground); err != nil {
			return errors.Wrapf(err, "cannot delete %s %s", gvk.Kind, old.Key.Name)
		}
	}
	return nil
}
