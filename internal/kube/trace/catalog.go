package trace

import (
	"cmp"
	"context"
	"slices"

	catalog "github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/object"
)

func catalogRef(role Role, name string) object.Ref {
	return object.Ref{APIVersion: catalog.GroupVersion.String(), Kind: string(role), Name: name}
}

func (n *Node) expandBinding() {
	spec, status := object.Map(n.object.Object, "spec"), object.Map(n.object.Object, "status")
	instance := catalogRef(RoleInstance, object.String(spec, "instanceRef", "name"))
	instance.Namespace = n.Namespace
	n.add(instance)
	secret := cmp.Or(object.String(status, "secretName"), object.String(spec, "secretName"), instance.Name)
	n.add(object.Ref{APIVersion: "v1", Kind: "Secret", Namespace: n.Namespace, Name: secret})
	// Only credentials with an address get a Service.
	if service := object.String(status, "serviceName"); service != "" {
		n.add(object.Ref{APIVersion: "v1", Kind: "Service", Namespace: n.Namespace, Name: service})
	}
}

// expandInstance finds the plan and class by the broker's IDs, which outlast a
// rename, or by name until the broker has been asked.
func (c *Client) expandInstance(ctx context.Context, n *Node) {
	spec, status := object.Map(n.object.Object, "spec"), object.Map(n.object.Object, "status")
	broker := cmp.Or(object.String(status, "brokerName"), object.String(spec, "brokerName"))
	className, planName := object.String(spec, "serviceClassName"), object.String(spec, "planName")

	classes := c.entries(ctx, RoleServiceClass, broker, object.String(status, "serviceID"), className)
	if len(classes.items) == 1 {
		broker = object.String(classes.items[0].Object, "spec", "brokerName")
	}
	// Among several classes, or none, no plan is meant yet.
	if len(classes.items) == 1 || classes.err != nil {
		planID := object.String(status, "planID")
		if current := object.String(status, "planName"); planName != "" && current != "" && planName != current {
			planID = ""
		}
		plans := c.entries(ctx, RoleServicePlan, broker, planID, planName).only(func(plan map[string]any) bool {
			return classes.err != nil || object.String(plan, "spec", "serviceClassRef", "name") == classes.items[0].GetName()
		})
		n.addEntries(RoleServicePlan, cmp.Or(planName, object.String(status, "planName")), plans)
	}
	n.addEntries(RoleServiceClass, className, classes)
	if broker != "" {
		n.add(catalogRef(RoleBroker, broker))
	}
}

// entries returns the classes or plans that match. An empty value matches any.
func (c *Client) entries(ctx context.Context, role Role, broker, id, name string) listing {
	if id != "" {
		name = ""
	}
	return c.listAll(ctx, catalogRef(role, "")).only(func(entry map[string]any) bool {
		matches := func(field, want string) bool { return want == "" || object.String(entry, "spec", field) == want }
		return matches("brokerName", broker) && matches("externalID", id) && matches("externalName", name)
	})
}

func (l listing) only(keep func(map[string]any) bool) listing {
	out := listing{err: l.err}
	for _, item := range l.items {
		if keep(item.Object) {
			out.items = append(out.items, item)
		}
	}
	return out
}

// addEntries adds what was found, or else a node with the name that was sought.
func (n *Node) addEntries(role Role, sought string, found listing) {
	if len(found.items) == 0 {
		child := n.add(catalogRef(role, sought))
		child.Role, child.err = role, cmp.Or(found.err, errAbsent)
	}
	for i := range found.items {
		child := n.add(catalogRef(role, found.items[i].GetName()))
		child.Role, child.object = role, &found.items[i]
	}
}

// catalogFailure returns the request to a broker that failed, if any has.
func (n *Node) catalogFailure() Condition {
	if failed := n.condition(catalog.ConditionFailed); failed.Status == object.True {
		failed.Status = object.False
		return failed
	}
	last := object.Map(n.object.Object, "status", "lastFailure")
	if last == nil {
		return Condition{}
	}
	return Condition{Status: object.False, Reason: object.String(last, "reason"), Message: object.String(last, "message")}
}

// catalogBlames reports whether an Instance's or Binding's reason points at the
// object that it refers to in that role.
func (n *Node) catalogBlames(role Role) bool {
	var reasons []string
	switch role {
	case RoleInstance:
		reasons = []string{catalog.ReasonReferencesNonexistentInstance, catalog.ReasonErrorInstanceNotReady, catalog.ReasonInstanceUnusable}
	case RoleServiceClass:
		reasons = []string{catalog.ReasonReferencesNonexistentServiceClass, catalog.ReasonReferencesDeletedServiceClass}
	case RoleServicePlan:
		reasons = []string{catalog.ReasonReferencesNonexistentServicePlan, catalog.ReasonReferencesDeletedServicePlan}
	case RoleBroker:
		// A class or plan is also missing while its broker's catalog cannot be fetched.
		reasons = []string{
			catalog.ReasonReferencesNonexistentBroker, catalog.ReasonBrokerNotUsable,
			catalog.ReasonReferencesNonexistentServiceClass, catalog.ReasonReferencesNonexistentServicePlan,
		}
	}
	return slices.Contains(reasons, n.Reason) || slices.Contains(reasons, n.condition(catalog.ConditionReady).Reason)
}
