package instance

import (
	"slices"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/lifecycle"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/offer"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/params"
	"github.com/tenon-dev/tenon/internal/catalog/osb"
)

// A wish is the spec in the broker's terms.
type wish struct {
	v1alpha1.Properties
	class      *v1alpha1.ServiceClass
	plan       *v1alpha1.ServicePlan
	parameters params.Parameters
}

// class finds the class by its ID once there is one, since names may change.
func (p *pass) class() (*v1alpha1.ServiceClass, error) {
	if p.status.ServiceID == "" {
		return p.classByName()
	}
	class, err := offer.Class(p.Reads, p.status.InstanceRecord)
	if class == nil && err == nil {
		err = lifecycle.Problemf(v1alpha1.ReasonReferencesNonexistentServiceClass, "Broker %s does not offer the class with ID %q", p.status.BrokerName, p.status.ServiceID)
	}
	return class, err
}

func (p *pass) classByName() (*v1alpha1.ServiceClass, error) {
	all, err := offer.List[v1alpha1.ServiceClass](p.Reads, v1alpha1.ServiceClassGVK, offer.Everything)
	if err != nil {
		return nil, err
	}
	name, broker := p.spec.ServiceClassName, p.spec.BrokerName
	named := slices.DeleteFunc(all, func(c *v1alpha1.ServiceClass) bool {
		return c.Spec.ExternalName != name || broker != "" && c.Spec.BrokerName != broker
	})
	var found *v1alpha1.ServiceClass
	var brokers []string
	for _, c := range named {
		if !c.Status.RemovedFromBrokerCatalog {
			found, brokers = c, append(brokers, c.Spec.BrokerName)
		}
	}
	switch {
	case len(brokers) == 1:
		return found, nil
	case len(brokers) > 1:
		return nil, lifecycle.Problemf(v1alpha1.ReasonAmbiguousServiceClass, "several Brokers offer class %q: set spec.brokerName to one of %s", name, lifecycle.Enumerate(brokers))
	case len(named) > 0:
		return nil, lifecycle.Problemf(v1alpha1.ReasonReferencesDeletedServiceClass, "class %q was removed from its broker's catalog, and takes no new Instances", name)
	case broker == "":
		return nil, lifecycle.Problemf(v1alpha1.ReasonReferencesNonexistentServiceClass, "no Broker offers class %q: correct spec.serviceClassName", name)
	}
	if b, err := offer.Broker(p.Reads, broker); err != nil {
		return nil, err
	} else if b == nil {
		return nil, lifecycle.Problemf(v1alpha1.ReasonReferencesNonexistentBroker, "Broker %s does not exist: correct spec.brokerName", broker)
	}
	return nil, lifecycle.Problemf(v1alpha1.ReasonReferencesNonexistentServiceClass, "Broker %s does not offer class %q: correct spec.serviceClassName", broker, name)
}

// plan finds the plan that the spec names. A name that was resolved before
// keeps its meaning, whatever the broker has renamed since.
func (p *pass) plan(class *v1alpha1.ServiceClass) (*v1alpha1.ServicePlan, error) {
	known := []*v1alpha1.Properties{p.status.Accepted}
	if op := p.status.Operation; op != nil {
		known = append(known, &op.Properties)
	}
	for _, k := range known {
		if k == nil || p.spec.PlanName != "" && p.spec.PlanName != k.PlanName {
			continue
		}
		record := p.status.InstanceRecord
		record.PlanID = k.PlanID
		plan, err := offer.Plan(p.Reads, record)
		if plan == nil && err == nil {
			err = lifecycle.Problemf(v1alpha1.ReasonReferencesNonexistentServicePlan, "Broker %s does not offer the plan with ID %q", record.BrokerName, k.PlanID)
		}
		return plan, err
	}
	return p.planByName(class)
}

func (p *pass) planByName(class *v1alpha1.ServiceClass) (*v1alpha1.ServicePlan, error) {
	plans, err := offer.Plans(p.Reads, class.Name)
	if err != nil {
		return nil, err
	}
	var found *v1alpha1.ServicePlan
	var names []string
	removed := false
	for _, plan := range plans {
		named := plan.Spec.ExternalName == p.spec.PlanName
		if plan.Status.RemovedFromBrokerCatalog && (p.status.Accepted == nil || plan.Spec.ExternalID != p.status.Accepted.PlanID) {
			removed = removed || named
			continue
		}
		names = append(names, plan.Spec.ExternalName)
		if named || p.spec.PlanName == "" {
			found = plan
		}
	}
	slices.Sort(names)
	switch choice := lifecycle.Enumerate(names); {
	case p.spec.PlanName == "" && len(names) > 1:
		return nil, lifecycle.Problemf(v1alpha1.ReasonAmbiguousServicePlan, "class %q has several plans: set spec.planName to one of %s", class.Spec.ExternalName, choice)
	case found != nil:
		return found, nil
	case removed:
		return nil, lifecycle.Problemf(v1alpha1.ReasonReferencesDeletedServicePlan, "plan %q was removed from its broker's catalog: set spec.planName to one of %s", p.spec.PlanName, choice)
	default:
		return nil, lifecycle.Problemf(v1alpha1.ReasonReferencesNonexistentServicePlan, "class %q has no plan %q: set spec.planName to one of %s", class.Spec.ExternalName, p.spec.PlanName, choice)
	}
}

func (p *pass) wish() (w wish, err error) {
	if w.class, err = p.class(); err != nil {
		return w, err
	}
	if w.plan, err = p.plan(w.class); err != nil {
		return w, err
	}
	if w.parameters, err = p.Parameters(p.spec.Order); err != nil {
		return w, err
	}
	w.Properties = v1alpha1.Properties{
		PlanID: w.plan.Spec.ExternalID, PlanName: p.spec.PlanName, UpdateRequests: p.spec.UpdateRequests,
		ParametersDigest: w.parameters.Digest, SecretsDigest: w.parameters.SecretsDigest,
	}
	w.MaintenanceVersion, err = p.version(w.plan)
	return w, err
}

// version says which version the instance should have. It changes only when the
// spec asks for that, or for another plan. It is empty if it cannot be known.
func (p *pass) version(plan *v1alpha1.ServicePlan) (string, error) {
	var offered string
	if info := plan.Spec.MaintenanceInfo; info != nil {
		offered = info.Version
	}
	asked, accepted := p.spec.MaintenanceVersion, p.status.Accepted
	if accepted != nil && accepted.PlanID == plan.Spec.ExternalID && (asked == "" || asked == accepted.MaintenanceVersion || asked == v1alpha1.MaintenanceLatest && offered == "") {
		// A broker takes only the catalog's version, so an older one that an update
		// in doubt may have replaced cannot be asked for again.
		if d := p.doubtful(); accepted.MaintenanceVersion != offered && (d.PlanID != accepted.PlanID || d.MaintenanceVersion != accepted.MaintenanceVersion) {
			return "", nil
		}
		return accepted.MaintenanceVersion, nil
	}
	if asked == "" || asked == v1alpha1.MaintenanceLatest || asked == offered {
		return offered, nil
	}
	return "", lifecycle.Problemf(v1alpha1.ReasonUpgradeNotAvailable, "plan %q offers version %q, not %q: correct or remove spec.maintenanceVersion", plan.Spec.ExternalName, offered, asked)
}

func maintenance(version string) *osb.MaintenanceInfo {
	if version == "" {
		return nil
	}
	return &osb.MaintenanceInfo{Version: version}
}

// same reports whether two requests ask the broker for the same.
func same(a, b v1alpha1.Properties) bool {
	a.PlanName, a.SecretsDigest = b.PlanName, b.SecretsDigest
	return a == b
}

// gaveUp reports whether this very request has failed for good. It forgets a
// final failure of any other.
func (p *pass) gaveUp(want v1alpha1.Properties) bool {
	last := p.status.LastFailure
	if last == nil || last.Final == nil {
		return false
	}
	if !same(*last.Final, want) {
		p.status.LastFailure = nil
	}
	return p.status.LastFailure != nil
}
