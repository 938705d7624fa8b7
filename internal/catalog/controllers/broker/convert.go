package broker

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
	"github.com/tenon-dev/tenon/internal/catalog/controllers/offer"
	"github.com/tenon-dev/tenon/internal/catalog/osb"
)

const (
	// maxEntries bounds the classes and plans that one Broker offers.
	maxEntries = 5000
	// maxStoredBytes bounds their specs, which the API server stores and the engine
	// caches. They can be far larger than the catalog: each plan repeats its class's name.
	maxStoredBytes = 24 << 20
)

// restrictions are a Broker's selectors. Their zero value allows everything.
type restrictions struct{ class, plan labels.Requirements }

func parseRestrictions(in *v1alpha1.CatalogRestrictions) (r restrictions, err error) {
	if in == nil {
		return r, nil
	}
	common := []string{"name", "spec.externalName", "spec.externalID"}
	if r.class, err = parseSelectors("serviceClass", in.ServiceClass, common); err != nil {
		return r, err
	}
	r.plan, err = parseSelectors("servicePlan", in.ServicePlan, append(common, "spec.free", "spec.serviceClass.name", "spec.serviceClass.externalName"))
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
				return nil, errors.Errorf("spec.catalogRestrictions.%s[%d]: cannot select by %s: use one of %s", field, i, r.Key(), strings.Join(keys, ", "))
			}
		}
		all = append(all, requirements...)
	}
	return all, nil
}

func meets(requirements labels.Requirements, name string, e v1alpha1.Entry, more labels.Set) bool {
	fields := labels.Merge(more, labels.Set{"name": name, "spec.externalName": e.ExternalName, "spec.externalID": e.ExternalID})
	return labels.NewSelector().Add(requirements...).Matches(fields)
}

// An offering is what a catalog should become, by the objects' names.
type offering struct {
	classes map[string]*v1alpha1.ServiceClassSpec
	plans   map[string]*v1alpha1.ServicePlanSpec
	bytes   int
}

// convert refuses a catalog as a whole if any part is ambiguous, so that a
// broken reply removes nothing.
func convert(broker string, catalog osb.Catalog, r restrictions) (offering, error) {
	out := offering{classes: map[string]*v1alpha1.ServiceClassSpec{}, plans: map[string]*v1alpha1.ServicePlanSpec{}}
	services := identities{}
	for i, service := range catalog.Services {
		if err := services.add(service.ID, service.Name); err != nil {
			return out, errors.Wrapf(err, "the catalog is invalid: services[%d]", i)
		}
		className, class := offer.ClassName(broker, service.ID), classOf(broker, service)
		plans := identities{}
		for j, plan := range service.Plans {
			if err := plans.add(plan.ID, plan.Name); err != nil {
				return out, errors.Wrapf(err, "the catalog is invalid: services[%d].plans[%d]", i, j)
			}
			name, spec := offer.PlanName(className, plan.ID), planOf(className, class, plan)
			more := labels.Set{"spec.free": strconv.FormatBool(spec.Free), "spec.serviceClass.name": className, "spec.serviceClass.externalName": service.Name}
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

func (o *offering) add(className string, class *v1alpha1.ServiceClassSpec, name string, plan *v1alpha1.ServicePlanSpec) error {
	if o.classes[className] == nil {
		o.bytes += encodedSize(class)
	}
	o.bytes += encodedSize(plan)
	o.classes[className], o.plans[name] = class, plan
	const fix = "narrow it with spec.catalogRestrictions"
	switch {
	case len(o.classes)+len(o.plans) > maxEntries:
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
		InstancesRetrievable: s.InstancesRetrievable, BindingsRetrievable: s.BindingsRetrievable, AllowContextUpdates: s.AllowContextUpdates,
	}
}

func planOf(className string, class *v1alpha1.ServiceClassSpec, p osb.Plan) *v1alpha1.ServicePlanSpec {
	return &v1alpha1.ServicePlanSpec{
		Entry: v1alpha1.Entry{
			BrokerName: class.BrokerName, ExternalID: p.ID, ExternalName: p.Name, Description: p.Description, ExternalMetadata: raw(p.Metadata),
			Bindable: ptr.Deref(p.Bindable, class.Bindable), PlanUpdatable: ptr.Deref(p.PlanUpdateable, class.PlanUpdatable),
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
