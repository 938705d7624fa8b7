// Package offer names the ServiceClasses and ServicePlans of a Broker, and reads
// the catalog's objects from watches.
package offer

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// maxBrokerPart leaves a name room for two digests.
const maxBrokerPart = 200

// Prefix starts the name of each of a Broker's classes and plans.
func Prefix(broker string) string {
	return strings.TrimRight(broker[:min(len(broker), maxBrokerPart)], "-.") + "-"
}

// ClassName returns the name of a ServiceClass. It depends on IDs alone, so it
// outlasts a rename, and two Brokers never share one.
func ClassName(broker, serviceID string) string {
	return Prefix(broker) + digest(broker+"/"+serviceID)
}

// PlanName returns the name of a ServicePlan.
func PlanName(class, planID string) string { return class + "-" + digest(planID) }

func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:6])
}

// Decode fills a typed object.
func Decode(stored *cache.Object, into any) error {
	return errors.Wrapf(runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Decode().Object, into), "cannot decode %s", stored.Key)
}

// Get returns an object of one of the catalog's kinds, or nil.
func Get[T any](reads *loop.Reads, gvk schema.GroupVersionKind, key types.NamespacedName) (*T, error) {
	stored, _, err := reads.Get(cache.Query{GVK: gvk}, key)
	if stored == nil || err != nil {
		return nil, err
	}
	out := new(T)
	return out, Decode(stored, out)
}

// List returns the objects of one of the catalog's kinds whose keys pass,
// sorted by key.
func List[T any](reads *loop.Reads, gvk schema.GroupVersionKind, keep func(types.NamespacedName) bool) ([]*T, error) {
	all, err := reads.List(cache.Query{GVK: gvk})
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(o *cache.Object) bool { return !keep(o.Key) })
	slices.SortFunc(all, func(a, b *cache.Object) int { return strings.Compare(a.Key.String(), b.Key.String()) })
	out := make([]*T, len(all))
	for i, stored := range all {
		out[i] = new(T)
		if err := Decode(stored, out[i]); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// Everything keeps every object of a List.
func Everything(types.NamespacedName) bool { return true }

// Broker returns a Broker, or nil.
func Broker(reads *loop.Reads, name string) (*v1alpha1.Broker, error) {
	return Get[v1alpha1.Broker](reads, v1alpha1.BrokerGVK, types.NamespacedName{Name: name})
}

// Class returns an instance's class, or nil.
func Class(reads *loop.Reads, r v1alpha1.InstanceRecord) (*v1alpha1.ServiceClass, error) {
	return Get[v1alpha1.ServiceClass](reads, v1alpha1.ServiceClassGVK, types.NamespacedName{Name: ClassName(r.BrokerName, r.ServiceID)})
}

// Plan returns an instance's plan, or nil.
func Plan(reads *loop.Reads, r v1alpha1.InstanceRecord) (*v1alpha1.ServicePlan, error) {
	name := PlanName(ClassName(r.BrokerName, r.ServiceID), r.PlanID)
	return Get[v1alpha1.ServicePlan](reads, v1alpha1.ServicePlanGVK, types.NamespacedName{Name: name})
}

// Plans returns the plans of a class.
func Plans(reads *loop.Reads, class string) ([]*v1alpha1.ServicePlan, error) {
	plans, err := List[v1alpha1.ServicePlan](reads, v1alpha1.ServicePlanGVK, func(key types.NamespacedName) bool {
		return strings.HasPrefix(key.Name, class+"-")
	})
	return slices.DeleteFunc(plans, func(p *v1alpha1.ServicePlan) bool { return p.Spec.ServiceClassRef.Name != class }), err
}
