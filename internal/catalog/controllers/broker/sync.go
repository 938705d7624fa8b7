package broker

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/base"
	"github.com/tenon-dev/tenon/internal/catalog/entries"
	"github.com/tenon-dev/tenon/internal/catalog/osb"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

const fieldRemoved = "removedFromBrokerCatalog"

// An entry is one of the Broker's stored classes or plans.
type entry struct {
	*cluster.Object
	store            cluster.Store
	isClass, removed bool
}

func (p *pass) storedEntries() ([]entry, error) {
	var out []entry
	for _, gvk := range []schema.GroupVersionKind{v1alpha1.ServiceClassGVK, v1alpha1.ServicePlanGVK} {
		store, err := p.Reads.Store(cluster.Query{GVK: gvk})
		if err != nil {
			return nil, err
		}
		for _, stored := range store.List() {
			if !strings.HasPrefix(stored.Key.Name, entries.Prefix(p.broker.Name)) {
				continue
			}
			// Reading each by name, and not as a list, wakes this Broker only when its own entries change.
			if stored, _, err = p.Reads.Get(cluster.Query{GVK: gvk}, stored.Key); err != nil {
				return nil, err
			}
			if stored == nil || stored.Deleting {
				continue
			}
			if obj := stored.Decode().Object; object.String(obj, "spec", "brokerName") == p.broker.Name {
				removed := object.Value(obj, "status", fieldRemoved) == true
				out = append(out, entry{stored, store, gvk == v1alpha1.ServiceClassGVK, removed})
			}
		}
	}
	return out, nil
}

func count(stored []entry) (classes, plans int32) {
	for _, e := range stored {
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

// sync stores a catalog's entries, and marks those that it no longer has as removed. An entry that
// cannot be stored does not stop the others.
func (p *pass) sync(ctx context.Context, catalog osb.Catalog, r entries.Restrictions) error {
	want, err := entries.FromCatalog(p.broker.Name, catalog, r)
	if err != nil {
		return err
	}
	// Plans come first, so that a class is never seen with only some of them.
	var first error
	for _, name := range slices.Sorted(maps.Keys(want.Plans)) {
		first = cmp.Or(first, p.put(ctx, v1alpha1.ServicePlanGVK, name, want.Plans[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(want.Classes)) {
		first = cmp.Or(first, p.put(ctx, v1alpha1.ServiceClassGVK, name, want.Classes[name]))
	}
	stored, err := p.storedEntries()
	if err != nil {
		return err
	}
	for _, e := range stored {
		if removed := want.Classes[e.Key.Name] == nil && want.Plans[e.Key.Name] == nil; removed != e.removed {
			u := e.Decode()
			object.Set(u.Object, removed, "status", fieldRemoved)
			_, err := e.store.Update(ctx, u, "status")
			first = cmp.Or(first, errors.Wrapf(cluster.StaleIfGone(err), "cannot mark %s %s", u.GetKind(), e.Key.Name))
		}
	}
	if first == nil {
		//nolint:gosec // FromCatalog bounds them.
		p.broker.Status.Classes, p.broker.Status.Plans = int32(len(want.Classes)), int32(len(want.Plans))
	}
	return first
}

func (p *pass) put(ctx context.Context, gvk schema.GroupVersionKind, name string, typed any) error {
	spec, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return errors.Wrapf(err, "cannot encode %s %s", gvk.Kind, name)
	}
	stored, store, err := p.Reads.Get(cluster.Query{GVK: gvk}, types.NamespacedName{Name: name})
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
	_, err = base.CreateOrUpdate(ctx, store, stored, u)
	return errors.Wrapf(cluster.Explain(cluster.StaleIfGone(err), object.RefTo(u.Object)), "cannot store %s %s",
		gvk.Kind, name)
}

// pruneRemoved deletes the removed entries that no Instance uses.
func (p *pass) pruneRemoved(ctx context.Context, stored []entry) error {
	if !slices.ContainsFunc(stored, func(e entry) bool { return e.removed }) {
		return nil
	}
	instances, err := p.instances()
	if err != nil {
		return err
	}
	used := map[string]bool{}
	for _, i := range instances {
		class := entries.ClassName(p.broker.Name, i.Status.ServiceID)
		used[class], used[entries.PlanName(class, i.Status.PlanID)] = true, true
		if op := i.Status.Operation; op != nil {
			used[entries.PlanName(class, op.Properties.PlanID)] = true
		}
	}
	return remove(ctx, slices.DeleteFunc(slices.Clone(stored), func(e entry) bool {
		return !e.removed || used[e.Key.Name]
	}))
}

func remove(ctx context.Context, stored []entry) error {
	for _, e := range stored {
		if err := e.store.Delete(ctx, e.Object, metav1.DeletePropagationBackground); err != nil {
			return errors.Wrapf(err, "cannot delete %s", e.Key.Name)
		}
	}
	return nil
}

// instances returns the Instances that the Broker has been asked for.
func (p *pass) instances() ([]*v1alpha1.Instance, error) {
	// After this list, a change to any Instance wakes the Broker. Holding merges those passes.
	p.Hold(time.Second)
	all, err := base.List[v1alpha1.Instance](p.Reads, v1alpha1.InstanceGVK, "")
	return slices.DeleteFunc(all, func(i *v1alpha1.Instance) bool { return i.Status.BrokerName != p.broker.Name }), err
}

// finalize waits until the Broker has no Instances, and then deletes its entries.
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
		for _, key := range p.UncachedChildren() {
			names = append(names, key.String())
		}
	}
	if len(names) > 0 {
		return status.Waitingf(v1alpha1.ReasonDeletionBlockedByInstances, "waiting for these Instances to be deleted: %s",
			base.Enumerate(names))
	}
	stored, err := p.storedEntries()
	if err != nil {
		return err
	}
	if err := remove(ctx, stored); err != nil {
		return err
	}
	return p.RemoveFinalizer(ctx)
}
