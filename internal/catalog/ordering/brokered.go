package ordering

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	catalog "github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/offering"
	"github.com/tenon-dev/tenon/internal/core/object"
)

func brokerService(name, broker string) Service {
	return Service{
		Name: name, Broker: broker, APIVersion: catalog.GroupVersion.String(), Kind: instanceKind.Name, Plans: []Plan{},
		kind: instanceKind,
	}
}

// brokerServices returns the services of Brokers. It leaves out classes and plans that were removed
// from their catalog.
func (c *Client) brokerServices(ctx context.Context) []Service {
	classes, _ := listOrSkip[catalog.ServiceClass](ctx, c, serviceClassKind)
	if len(classes) == 0 {
		return nil
	}
	plans, plansRead := listOrSkip[catalog.ServicePlan](ctx, c, servicePlanKind)
	byClass := map[string][]Plan{}
	for _, p := range plans {
		if !p.Status.RemovedFromBrokerCatalog {
			class, schema := p.Spec.ServiceClassRef.Name, decoded(p.Spec.InstanceCreateParameterSchema)
			plan := Plan{Name: p.Spec.ExternalName, Description: p.Spec.Description, Schema: schema}
			byClass[class] = append(byClass[class], plan)
		}
	}

	var services []Service
	for _, class := range classes {
		s := brokerService(class.Spec.ExternalName, class.Spec.BrokerName)
		s.Description, s.Tags, s.plansUnread = class.Spec.Description, class.Spec.Tags, !plansRead
		if s.Plans = append(s.Plans, byClass[class.Name]...); len(s.Plans) == 1 {
			s.Plans[0].Default = true
		}
		if !class.Status.RemovedFromBrokerCatalog && (len(s.Plans) > 0 || s.plansUnread) {
			services = append(services, s)
		}
	}
	return services
}

func decoded(raw *runtime.RawExtension) (schema map[string]any) {
	if raw != nil {
		_ = utiljson.Unmarshal(raw.Raw, &schema) // The API server holds only objects here.
	}
	return schema
}

// mistakes are the reasons for not being Ready that last until someone edits the object, or the
// catalog changes.
var mistakes = []string{
	catalog.ReasonErrorWithParameters, catalog.ReasonErrorNonbindableServiceClass,
	catalog.ReasonReferencesNonexistentServiceClass, catalog.ReasonReferencesNonexistentServicePlan,
	catalog.ReasonReferencesDeletedServiceClass, catalog.ReasonReferencesDeletedServicePlan,
	catalog.ReasonAmbiguousServiceClass, catalog.ReasonAmbiguousServicePlan,
}

// catalogProgress reads the conditions of a Broker, an Instance or a Binding.
func catalogProgress(o Object) offering.Progress {
	current := offering.CurrentConditions(o.Unstructured)
	ready, failed := current.Get(catalog.ConditionReady), current.Get(catalog.ConditionFailed)
	switch {
	case o.GetDeletionTimestamp() != nil && ready.Status != object.False:
		return offering.Progress{Cause: "Waiting for the engine to delete it"}
	case failed.Status == object.True:
		return offering.Progress{Refused: true, Cause: cmp.Or(failed.Message, failed.Reason)}
	case ready.Status == object.False && slices.Contains(mistakes, ready.Reason):
		return offering.Progress{Refused: true, Cause: cmp.Or(ready.Message, ready.Reason)}
	case ready.Status == object.True:
		return offering.Progress{Ready: true}
	}
	return offering.Progress{Cause: cmp.Or(ready.Message, ready.Reason, "Waiting for the engine to act on it")}
}
