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
	"github.com/tenon-dev/tenon/internal/catalog/controllers/base"
	"github.com/tenon-dev/tenon/internal/catalog/params"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
)

var (
	serviceGVK = corev1.SchemeGroupVersion.WithKind("Service")
	sliceGVK   = discoveryv1.SchemeGroupVersion.WithKind("EndpointSlice")
)

// An ownedSlot is the name under which the Binding keeps one of its Secrets, Services or
// EndpointSlices.
type ownedSlot struct {
	gvk   schema.GroupVersionKind
	key   types.NamespacedName
	store cluster.Store
	// stored is nil while there is no object.
	stored *cluster.Object
}

// slotFor returns the slot of a name that is free or has the Binding's own object. If the name is
// taken, the error ends with the given advice.
func (p *pass) slotFor(gvk schema.GroupVersionKind, name, fix string) (*ownedSlot, error) {
	slot := &ownedSlot{gvk: gvk, key: types.NamespacedName{Namespace: p.Key.Namespace, Name: name}}
	var err error
	if slot.stored, slot.store, err = p.Reads.Get(connection.OfBindings(gvk), slot.key); slot.stored == nil && err == nil {
		// Someone else's object is not in that watch. A watch by name also tells when it is deleted.
		slot.stored, _, err = p.Reads.Get(cluster.Named(gvk, slot.key), slot.key)
	}
	if err != nil {
		return nil, err
	}
	if slot.stored != nil && !p.owns(slot.stored) {
		return nil, undeliverable("%s %s exists and is not this Binding's: %s", gvk.Kind, name, fix)
	}
	return slot, nil
}

// owns reports whether an object is the Binding's. After a restore, which changes UIDs and may drop
// owner references, it goes by an annotation.
func (p *pass) owns(stored *cluster.Object) bool {
	if stored.Controller == p.binding.UID {
		return true
	}
	u := stored.Decode()
	owner := metav1.GetControllerOfNoCopy(u)
	return object.Annotation(u.Object, object.AnnotationPublishedFor) == p.id() &&
		(owner == nil || owner.Kind == v1alpha1.BindingGVK.Kind && owner.Name == p.Key.Name)
}

func (p *pass) id() string {
	apiVersion, kind := v1alpha1.BindingGVK.ToAPIVersionAndKind()
	return object.Ref{APIVersion: apiVersion, Kind: kind, Namespace: p.Key.Namespace, Name: p.Key.Name}.ID()
}

// put creates the object in a slot, or updates it if edit changes it.
func (p *pass) put(ctx context.Context, slot *ownedSlot, edit func(obj map[string]any)) error {
	u := &unstructured.Unstructured{}
	if slot.stored != nil {
		u = slot.stored.Decode()
	}
	u.SetGroupVersionKind(slot.gvk)
	u.SetNamespace(slot.key.Namespace)
	u.SetName(slot.key.Name)
	if slot.stored == nil || slot.stored.Controller != p.binding.UID {
		others := slices.DeleteFunc(u.GetOwnerReferences(), func(r metav1.OwnerReference) bool {
			return r.Kind == v1alpha1.BindingGVK.Kind
		})
		u.SetOwnerReferences(append(others, *metav1.NewControllerRef(&p.binding, v1alpha1.BindingGVK)))
	}
	object.Set(u.Object, "true", "metadata", "labels", v1alpha1.LabelBound)
	object.Set(u.Object, p.id(), "metadata", "annotations", object.AnnotationPublishedFor)
	edit(u.Object)

	if slot.stored != nil && fieldset.Equal(u.Object, slot.stored.Decode().Object) {
		return nil
	}
	p.Wrote()
	saved, err := base.CreateOrUpdate(ctx, slot.store, slot.stored, u)
	if err != nil {
		return errors.Wrapf(explain(err, u), "cannot write %s %s", slot.gvk.Kind, slot.key.Name)
	}
	slot.stored = saved
	return nil
}

// explain rewords the API server's refusal of a write. It also removes a Secret's values, which a
// policy or webhook may quote.
func explain(err error, u *unstructured.Unstructured) error {
	err = cluster.Explain(err, object.RefTo(u.Object))
	var refusal *apierrors.StatusError
	if u.GroupVersionKind() != base.SecretGVK || !errors.As(err, &refusal) {
		return err
	}
	var redactor params.Redactor
	for _, value := range connection.DetailsOf(u.Object) {
		redactor.Hide(string(value))
	}
	redacted := *refusal
	redacted.ErrStatus.Message = redactor.Text(refusal.ErrStatus.Message)
	return &redacted
}

// prune deletes the Binding's objects of a kind, except those named in keep.
func (p *pass) prune(ctx context.Context, gvk schema.GroupVersionKind, keep ...string) error {
	store, err := p.Reads.Store(connection.OfBindings(gvk))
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
