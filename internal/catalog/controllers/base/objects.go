package base

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/entries"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// cleanupRecheck is how often a deleted object checks whether its children have been cleaned up.
const cleanupRecheck = 200 * time.Millisecond

func decode(stored *cluster.Object, into any) error {
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Decode().Object, into)
	return errors.Wrapf(err, "cannot decode %s", stored.Key)
}

// Get returns an object of one of the catalog's kinds, or nil.
func Get[T any](reads *loop.Reads, gvk schema.GroupVersionKind, namespace, name string) (*T, error) {
	stored, _, err := reads.Get(cluster.Query{GVK: gvk}, types.NamespacedName{Namespace: namespace, Name: name})
	if stored == nil || err != nil {
		return nil, err
	}
	out := new(T)
	return out, decode(stored, out)
}

// List returns the objects of one of the catalog's kinds, sorted by namespace/name. It decodes only
// those whose namespace/name starts with the prefix.
func List[T any](reads *loop.Reads, gvk schema.GroupVersionKind, prefix string) ([]*T, error) {
	all, err := reads.List(cluster.Query{GVK: gvk})
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(o *cluster.Object) bool { return !strings.HasPrefix(o.Key.String(), prefix) })
	slices.SortFunc(all, func(a, b *cluster.Object) int { return strings.Compare(a.Key.String(), b.Key.String()) })
	out := make([]*T, len(all))
	for i, stored := range all {
		out[i] = new(T)
		if err := decode(stored, out[i]); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// GetBroker returns a Broker, or nil.
func (p *Pass) GetBroker(name string) (*v1alpha1.Broker, error) {
	return Get[v1alpha1.Broker](p.Reads, v1alpha1.BrokerGVK, "", name)
}

// GetClass returns an instance's class, or nil.
func (p *Pass) GetClass(r v1alpha1.InstanceRecord) (*v1alpha1.ServiceClass, error) {
	name := entries.ClassName(r.BrokerName, r.ServiceID)
	return Get[v1alpha1.ServiceClass](p.Reads, v1alpha1.ServiceClassGVK, "", name)
}

// GetPlan returns an instance's plan, or nil.
func (p *Pass) GetPlan(r v1alpha1.InstanceRecord) (*v1alpha1.ServicePlan, error) {
	name := entries.PlanName(entries.ClassName(r.BrokerName, r.ServiceID), r.PlanID)
	return Get[v1alpha1.ServicePlan](p.Reads, v1alpha1.ServicePlanGVK, "", name)
}

// NoteParent keeps the object's Parent from going until the object is forgotten.
func (p *Pass) NoteParent() {
	if p.subject.Parent != nil {
		p.parents.Store(p.Ref(), p.subject.Parent())
	}
}

// UncachedChildren returns the objects whose Parent is the pass's object. It is for a caller that
// has found none in the cache. No watch tells when these go, so it asks for another pass if there are any.
func (p *Pass) UncachedChildren() (keys []types.NamespacedName) {
	for child, parent := range p.parents.Range {
		if ref, ok := child.(Ref); ok && parent == p.Ref() {
			keys = append(keys, ref.Key)
			p.WakeAt(p.Now().Add(cleanupRecheck))
		}
	}
	slices.SortFunc(keys, func(a, b types.NamespacedName) int { return strings.Compare(a.String(), b.String()) })
	return keys
}

// CreateOrUpdate creates u if stored is nil, and otherwise updates it. It returns ErrStale if the
// cache was wrong about whether the object exists.
func CreateOrUpdate(
	ctx context.Context, store cluster.Store, stored *cluster.Object, u *unstructured.Unstructured,
) (*cluster.Object, error) {
	if stored != nil {
		saved, err := store.Update(ctx, u)
		return saved, cluster.StaleIfGone(err)
	}
	saved, err := store.Create(ctx, u)
	if apierrors.IsAlreadyExists(err) {
		return nil, cluster.ErrStale
	}
	return saved, err
}
