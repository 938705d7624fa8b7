// Package entries derives the ServiceClasses and ServicePlans of a Broker from its catalog, and
// names them. It does no I/O.
package entries

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/osb"
	"github.com/tenon-dev/tenon/internal/core/text"
)

const (
	// maxEntries bounds the classes and plans that one Broker offers.
	maxEntries = 5000
	// maxStoredBytes bounds their specs, which the API server stores and the engine
	// caches. They can be far larger than the catalog: each plan repeats its class's name.
	maxStoredBytes = 24 << 20
	// maxPrefix leaves room in a name for two digests.
	maxPrefix = 200
)

// Prefix starts the name of each of a Broker's classes and plans.
func Prefix(broker string) string {
	return strings.TrimRight(broker[:min(len(broker), maxPrefix)], "-.") + "-"
}

// ClassName returns the name of a ServiceClass. It is derived from the service's ID, so it stays
// the same when the broker renames the service. Two Brokers never get the same name.
func ClassName(broker, serviceID string) string {
	return Prefix(broker) + text.Digest(broker+"/"+serviceID, 6)
}

// PlanName returns the name of a ServicePlan.
func PlanName(class, planID string) string { return class + "-" + text.Digest(planID, 6) }

// Restrictions are the parsed spec.catalogRestrictions of a Broker. The zero value allows
// everything.
type Restrictions struct{ class, plan labels.Requirements }

// ParseRestrictions parses the selectors, which may be nil.
func ParseRestrictions(in *v1alpha1.CatalogRestrictions) (r Restrictions, err error) {
	if in == nil {
		return r, nil
	}
	common := []string{"name", "spec.externalName", "spec.externalID"}
	if r.class, err = parseSelectors("serviceClass", in.ServiceClass, common); err != nil {
		return r, err
	}
	r.plan, err = parseSelectors("servicePlan", in.ServicePlan,
		append(common, "spec.free", "spec.serviceClass.name", "spec.serviceClass.externalName"))
	return r, err
}

func parseSelectors(field string, selectors, keys []string) (labels.Requirements, error) {
	var all labels.Requirements
	for i, selector := range selectors {
		requirements, err := labels.ParseToRequirements(selector)
		if err != nil {
			return nil, errors.Wrapf(err, "spec.catalogRestrictions.%s[%d]", field, i)
		}
		for _, r := range requirements {
			if !slices.Contains(keys, r.Key()) {
				return nil, errors.Errorf("spec.catalogRestrictions.%s[%d]: cannot select by %s: use one of %s",
					field, i, r.Key(), strings.Join(keys, ", "))
			}
		}
		all = append(all, requirements...)
	}
	return all, nil
}

func meets(requirements labels.Requirements, name string, e v1alpha1.Entry, more labels.Set) bool {
	fields := labels.Merge(more,
		labels.Set{"name": name, "spec.externalName": e.ExternalName, "spec.externalID": e.ExternalID})
	return labels.NewSelector().Add(requirements...).Matches(fields)
}

// A Set holds the specs of a Broker's classes and plans, by the names of their objects.
type Set struct {
	Classes map[string]*v1alpha1.ServiceClassSpec
	Plans   map[string]*v1alpha1.ServicePlanSpec
	bytes   int
}

// FromCatalog returns the classes and plans that pass the restrictions. It refuses the whole
// catalog if any part is ambiguous, so that a broken reply cannot remove an entry.
func FromCatalog(broker string, catalog osb.Catalog, r Restrictions) (Set, error) {
	out := Set{Classes: map[string]*v1alpha1.ServiceClassSpec{}, Plans: map[string]*v1alpha1.ServicePlanSpec{}}
	services := identities{}
	for i, service := range catalog.Services {
		if err := services.add(service.ID, service.Name); err != nil {
			return out, errors.Wrapf(err, "the catalog is invalid: services[%d]", i)
		}
		className, class := ClassName(broker, service.ID), classOf(broker, service)
		plans := identities{}
		for j, plan := range service.Plans {
			if err := plans.add(plan.ID, plan.Name); err != nil {
				return out, errors.Wrapf(err, "the catalog is invalid: services[%d].plans[%d]", i, j)
			}
			name, spec := PlanName(className, plan.ID), planOf(className, class, plan)
			more := labels.Set{
				"spec.free": strconv.FormatBool(spec.Free), "spec.serviceClass.name": className,
				"spec.serviceClass.externalName": service.Name,
			}
			// A class is offered only with a plan that can be ordered.
			if meets(r.class, className, class.Entry, nil) && meets(r.plan, name, spec.Entry, more) {
				if err := out.add(className, class, name, spec); err != nil {
					return out, err
				}
			}
		}
	}
	return out, nil
}

func (o *Set) add(
	className string, class *v1alpha1.ServiceClassSpec, name string, plan *v1alpha1.ServicePlanSpec,
) error {
	if o.Classes[className] == nil {
		o.bytes += encodedSize(class)
	}
	o.bytes += encodedSize(plan)
	o.Classes[className], o.Plans[name] = class, plan
	const fix = "narrow it with spec.catalogRestrictions"
	switch {
	case len(o.Classes)+len(o.Plans) > maxEntries:
		return errors.Errorf("the catalog has more than %d classes and plans: %s", maxEntries, fix)
	case o.bytes > maxStoredBytes:
		return errors.Errorf("the catalog's classes and plans would take more than %d MiB: %s", maxStoredBytes>>20, fix)
	}
	return nil
}

func encodedSize(spec any) int {
	data, _ := json.Marshal(spec) // It was decoded from JSON.
	return len(data)
}

// identities holds the IDs and names that a list has used.
type identities map[[2]string]bool

func (seen identities) add(id, name string) error {
	for _, key := range [][2]string{{"id", id}, {"name", name}} {
		if key[1] == "" || seen[key] {
			return errors.Errorf("its %s is missing or used twice", key[0])
		}
		seen[key] = true
	}
	return nil
}

func classOf(broker string, s osb.Service) *v1alpha1.ServiceClassSpec {
	return &v1alpha1.ServiceClassSpec{
		Entry: v1alpha1.Entry{
			BrokerName: broker, ExternalID: s.ID, ExternalName: s.Name, Description: s.Description,
			ExternalMetadata: raw(s.Metadata), Bindable: s.Bindable, PlanUpdatable: s.PlanUpdateable,
		},
		Tags: s.Tags, Requires: s.Requires,
		InstancesRetrievable: s.InstancesRetrievable, BindingsRetrievable: s.BindingsRetrievable,
		AllowContextUpdates: s.AllowContextUpdates,
	}
}

func planOf(className string, class *v1alpha1.ServiceClassSpec, p osb.Plan) *v1alpha1.ServicePlanSpec {
	return &v1alpha1.ServicePlanSpec{
		Entry: v1alpha1.Entry{
			BrokerName: class.BrokerName, ExternalID: p.ID, ExternalName: p.Name, Description: p.Description,
			ExternalMetadata: raw(p.Metadata),
			Bindable:         ptr.Deref(p.Bindable, class.Bindable),
			PlanUpdatable:    ptr.Deref(p.PlanUpdateable, class.PlanUpdatable),
		},
		ServiceClassRef: v1alpha1.LocalReference{Name: className}, ServiceClassName: class.ExternalName,
		Free: ptr.Deref(p.Free, true), BindingRotatable: p.BindingRotatable, MaximumPollingDuration: p.MaximumPollingDuration,
		MaintenanceInfo:               (*v1alpha1.MaintenanceInfo)(p.MaintenanceInfo),
		InstanceCreateParameterSchema: raw(p.Schemas.ServiceInstance.Create.Parameters),
		InstanceUpdateParameterSchema: raw(p.Schemas.ServiceInstance.Update.Parameters),
		BindingCreateParameterSchema:  raw(p.Schemas.ServiceBinding.Create.Parameters),
	}
}

func raw(document map[string]any) *runtime.RawExtension {
	if len(document) == 0 {
		return nil
	}
	data, _ := json.Marshal(document) // It was decoded from JSON.
	return &runtime.RawExtension{Raw: data}
}
