package ordering

import (
	"context"
	"strings"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	catalog "github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/offering"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// An Order asks for a service. Plan and Broker may be empty.
type Order struct {
	Name, Service, Plan, Broker string
	Parameters
}

// Draft returns the Instance or claim that meets an order, for Create.
func (c *Client) Draft(ctx context.Context, o Order) (Object, error) {
	s, err := c.Find(ctx, o.Service, o.Broker)
	if _, unread := c.unread[serviceClassKind.Resource.GroupResource().String()]; unread &&
		errors.As(err, &notListedError{}) {
		// A tenant may order what it may not list. Create then has the engine check the name.
		c.notListed = err
		s, err = brokerService(o.Service, o.Broker), nil
		s.plansUnread = true
	}
	if err != nil {
		return Object{}, err
	}
	plan, err := s.Plan(o.Plan)
	if err != nil {
		return Object{}, err
	}
	if !isInstance(s.kind) {
		spec, err := claimSpec(s, o)
		return c.newObject(s.kind, o.Name, spec), err
	}
	spec := nonEmpty(map[string]string{"serviceClassName": s.Name, "planName": plan.Name, "brokerName": o.Broker})
	return c.newObject(instanceKind, o.Name, spec), o.addTo(spec, plan.Schema)
}

// withdrawIfUnknown waits for the engine's first report on a new Instance, and deletes it if no broker
// offers its service. If there is no report in time, the Instance stays.
func (c *Client) withdrawIfUnknown(ctx context.Context, o Object) error {
	const interval, timeout = 100 * time.Millisecond, 10 * time.Second
	var ready object.Condition
	_ = wait.PollUntilContextTimeout(ctx, interval, timeout, true, func(ctx context.Context) (bool, error) {
		stored, err := c.resource(o.kind).Get(ctx, o.GetName(), metav1.GetOptions{})
		if err == nil {
			ready = object.ConditionOf(stored.Object, catalog.ConditionReady)
		}
		return ready.Reason != "", err
	})
	if ready.Reason != catalog.ReasonReferencesNonexistentServiceClass &&
		ready.Reason != catalog.ReasonReferencesNonexistentBroker {
		return nil
	}
	if err := c.remove(ctx, o); err != nil {
		return errors.Wrap(err, ready.Message)
	}
	// The engine knows the names of brokers' services, and this client those of claims.
	if strings.Contains(ready.Message, "did you mean") || ready.Reason == catalog.ReasonReferencesNonexistentBroker {
		return errors.New(ready.Message)
	}
	return c.notListed
}

// claimSpec returns the spec of a claim. If the order names no plan, the engine chooses the
// default.
func claimSpec(s Service, o Order) (map[string]any, error) {
	if len(o.Secrets) > 0 {
		return nil, errors.Errorf("--params-secret is for brokers' services: a %s has all its parameters in its spec", s.Kind)
	}
	spec, err := o.resolve(s.Schema)
	if err != nil {
		return nil, err
	}
	if err := offering.CheckParameters(spec); err != nil {
		return nil, err
	}
	switch {
	case o.Plan == "":
	case s.hasClasses:
		object.Set(spec, o.Plan, object.FieldClass, "name")
	case s.kind.IsClaim():
		object.Set(spec, o.Plan, object.FieldComposition, "name")
	default:
		object.Set(spec, o.Plan, "crossplane", object.FieldComposition, "name")
	}
	return spec, nil
}

func nonEmpty(values map[string]string) map[string]any {
	out := map[string]any{}
	for name, value := range values {
		if value != "" {
			out[name] = value
		}
	}
	return out
}
