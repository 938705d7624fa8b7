package broker

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/lifecycle"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/offer"
	"github.com/tenon-dev/tenon/internal/catalog/osb"
	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

const fieldRemoved = "removedFromBrokerCatalog"

// An entry is one of the Broker's stored classes or plans.
type entry struct {
	*cache.Object
	store            *cache.Store
	isClass, removed bool
}

func (p *pass) entries() ([]entry, error) {
	var out []entry
	for _, gvk := range []schema.GroupVersionKind{v1alpha1.ServiceClassGVK, v1alpha1.ServicePlanGVK} {
		store, err := p.Reads.Store(cache.Query{GVK: gvk})
		if err != nil {
			return nil, err
		}
		for _, stored := range store.List() {
			if !strings.HasPrefix(stored.Key.Name, offer.Prefix(p.broker.Name)) {
				continue
			}
			// Reading it by name wakes this Broker for its own entries alone.
			if stored, _, err = p.Reads.Get(cache.Query{GVK: gvk}, stored.Key); err != nil {
				return nil, err
			}
			if stored == nil || stored.Deleting {
				continue
			}
			if obj := stored.Decode().Object; object.String(obj, "spec", "brokerName") == p.broker.Name {
				out = append(out, entry{stored, store, gvk == v1alpha1.ServiceClassGVK, object.Value(obj, "status", fieldRemoved) == true})
			}
		}
	}
	return out, nil
}

func count(entries []entry) (classes, plans int32) {
	for _, e := range entries {
		switch {
		case e.removed:
		case e.isClass:
			classes++
		default:
			plans++
		}
	}
	return classes, plans
}

// sync stores a catalog. An entry that cannot be stored holds up no other.
func (p *pass) sync(ctx context.Context, catalog osb.Catalog, r restrictions) error {
	want, err := convert(p.broker.Name, catalog, r)
	if err != nil {
		return err
	}
	// Plans come first, so that a class is never seen with only some of them.
	var first error
	for _, name := range slices.Sorted(maps.Keys(want.plans)) {
		first = cmp.Or(first, p.put(ctx, v1alpha1.ServicePlanGVK, name, want.plans[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(want.classes)) {
		first = cmp.Or(first, p.put(ctx, v1alpha1.ServiceClassGVK, name, want.classes[name]))
	}
	stored, err := p.entries()
	if err != nil {
		return err
	}
	for _, e := range stored {
		if removed := want.classes[e.Key.Name] == nil && want.plans[e.Key.Name] == nil; removed != e.removed {
			u := e.Decode()
			object.Set(u.Object, removed, "status", fieldRemoved)
			_, err := e.store.Update(ctx, u, "status")
			first = cmp.Or(first, errors.Wrapf(loop.StaleIfGone(err), "cannot mark %s %s", u.GetKind(), e.Key.Name))
		}
	}
	if first == nil {
		p.broker.Status.Classes, p.broker.Status.Plans = int32(len(want.classes)), int32(len(want.plans)) //nolint:gosec // At most maxEntries.
	}
	return first
}

func (p *pass) put(ctx context.Context, gvk schema.GroupVersionKind, name string, typed any) error {
	spec, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return errors.Wrapf(err, "cannot encode %s %s", gvk.Kind, name)
	}
	stored, store, err := p.Reads.Get(cache.Query{GVK: gvk}, types.NamespacedName{Name: name})
	if err != nil {
		return err
	}
	u := &unstructured.Unstructured{}
	if stored != nil {
		if u = stored.Decode(); stored.Controller == p.broker.UID && fieldset.Equal(u.Object["spec"], spec) {
			return nil
		}
	}
	u.SetGroupVersionKind(gvk)
	u.SetName(name)
	u.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(&p.broker, v1alpha1.BrokerGVK)})
	u.Object["spec"] = spec
	if stored == nil {
		_, err = store.Create(ctx, u)
	} else {
		_, err = store.Update(ctx, u)
	}
	if apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) {
		return loop.ErrStale
	}
	return errors.Wrapf(cache.Explain(err, object.RefTo(u.Object)), "cannot store %s %s", gvk.Kind, name)
}

// sweep deletes the removed entries that no Instance uses.
func (p *pass) sweep(ctx context.Context, stored []entry) error {
	if !slices.ContainsFunc(stored, func(e entry) bool { return e.removed }) {
		return nil
	}
	instances, err := p.instances()
	if err != nil {
		return err
	}
	used := map[string]bool{}
	for _, i := range instances {
		class := offer.ClassName(p.broker.Name, i.Status.ServiceID)
		used[class], used[offer.PlanName(class, i.Status.PlanID)] = true, true
		if op := i.Status.Operation; op != nil {
			used[offer.PlanName(class, op.Properties.PlanID)] = true
		}
	}
	return remove(ctx, slices.DeleteFunc(slices.Clone(stored), func(e entry) bool { return !e.removed || used[e.Key.Name] }))
}

func remove(ctx context.Context, entries []entry) error {
	for _, e := range entries {
		if err := e.store.Delete(ctx, e.Object, metav1.DeletePropagationBackground); err != nil {
			return errors.Wrapf(err, "cannot delete %s", e.Key.Name)
		}
	}
	return nil
}

// instances returns the Instances that the Broker has been asked for.
func (p *pass) instances() ([]*v1alpha1.Instance, error) {
	// Any Instance's change now wakes the Broker, so their changes are merged.
	p.Hold(time.Second)
	all, err := offer.List[v1alpha1.Instance](p.Reads, v1alpha1.InstanceGVK, offer.Everything)
	return slices.DeleteFunc(all, func(i *v1alpha1.Instance) bool { return i.Status.BrokerName != p.broker.Name }), err
}

// finalize holds the Broker for as long as Instances need it.
func (p *pass) finalize(ctx context.Context) error {
	instances, err := p.instances()
	if err != nil {
		return err
	}
	var names []string
	for _, i := range instances {
		names = append(names, i.Namespace+"/"+i.Name)
	}
	if len(names) == 0 {
		for _, key := range p.Departed() {
			names = append(names, key.String())
		}
	}
	if len(names) > 0 {
		return lifecycle.Problemf(v1alpha1.ReasonDeletionBlockedByInstances, "waiting for these Instances to be deleted: %s", lifecycle.Enumerate(names))
	}
	stored, err := p.entries()
	if err != nil {
		return err
	}
	if err := remove(ctx, stored); err != nil {
		return err
	}
	return p.Release(ctx)
}
