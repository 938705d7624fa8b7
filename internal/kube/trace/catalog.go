package trace

import (
	"slices"

	catalog "github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube"
)

// catalogFailure returns the request to a broker that failed, if any has.
func (n *Node) catalogFailure() Condition {
	if failed := n.condition(catalog.ConditionFailed); failed.Status == object.True {
		failed.Status = object.False
		return failed
	}
	last := object.Map(n.live.Object.Object, "status", "lastFailure")
	if last == nil {
		return Condition{}
	}
	return Condition{Status: object.False, Reason: object.String(last, "reason"), Message: object.String(last, "message")}
}

// catalogBlames reports whether an Instance's or Binding's reason points at the
// object that it refers to in that role.
func (n *Node) catalogBlames(role kube.Role) bool {
	var reasons []string
	switch role {
	case kube.RoleInstance:
		reasons = []string{
			catalog.ReasonReferencesNonexistentInstance, catalog.ReasonErrorInstanceNotReady, catalog.ReasonInstanceUnusable,
		}
	case kube.RoleServiceClass:
		reasons = []string{catalog.ReasonReferencesNonexistentServiceClass, catalog.ReasonReferencesDeletedServiceClass}
	case kube.RoleServicePlan:
		reasons = []string{catalog.ReasonReferencesNonexistentServicePlan, catalog.ReasonReferencesDeletedServicePlan}
	case kube.RoleBroker:
		// A class or plan is also missing while its broker's catalog cannot be fetched.
		reasons = []string{
			catalog.ReasonReferencesNonexistentBroker, catalog.ReasonBrokerNotUsable,
			catalog.ReasonReferencesNonexistentServiceClass, catalog.ReasonReferencesNonexistentServicePlan,
		}
	}
	return slices.Contains(reasons, n.Reason) || slices.Contains(reasons, n.condition(catalog.ConditionReady).Reason)
}
