package server

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/catalog/offering"
	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// A plan is a composite class or, without one, a Composition.
type plan struct {
	id, name, description string
	composition           string
	class                 *class.Composite
	bindable              bool
}

// plans returns, by name, those that the service takes new orders for.
func (b *broker) plans(ctx context.Context, s *service) ([]plan, error) {
	if !s.listed() {
		return nil, nil
	}
	compositions, err := b.compositions(ctx, s)
	if err != nil {
		return nil, err
	}
	classes, err := b.classes(ctx, s)
	if errors.Is(err, errNotServed) {
		return nil, nil // Without the classes there is no telling what they reserve.
	}
	if err != nil {
		return nil, err
	}

	var plans []plan
	for name := range classes.Composites {
		if c, unusable := classes.Target(&class.Claim{Target: name}); unusable == nil && compositions[c.Composition] != nil {
			plans = append(plans, s.planOf(compositions[c.Composition], c))
		}
	}
	if len(plans) == 0 {
		for name, composition := range compositions {
			if classes.Reserved(name) == nil {
				plans = append(plans, s.planOf(composition, nil))
			}
		}
	}
	slices.SortFunc(plans, func(a, b plan) int { return strings.Compare(a.name, b.name) })
	return plans, nil
}

// compositions returns those that the service's claims can have, by name.
func (b *broker) compositions(ctx context.Context, s *service) (map[string]*v1.Composition, error) {
	list := &v1.CompositionList{}
	if err := b.cache.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, errors.Wrap(err, "cannot list Compositions")
	}
	out := map[string]*v1.Composition{}
	for at := range list.Items {
		if c := &list.Items[at]; offering.Serves(s.xrd, c) {
			out[c.Name] = c
		}
	}
	return out, nil
}

func (s *service) planOf(composition *v1.Composition, c *class.Composite) plan {
	p := plan{
		id: stableID(s.id, "composition", composition.Name), name: composition.Name, composition: composition.Name,
		description: offering.Description(composition),
		bindable:    composition.Spec.WriteConnectionSecretsToNamespace != "",
	}
	if c != nil {
		p.id, p.name, p.class = stableID(s.id, "class", c.Name), c.Name, c
		p.description = cmp.Or(c.Description, p.description)
	}
	p.description = cmp.Or(p.description, "A "+s.kind.Kind+" made by Composition "+composition.Name)
	return p
}

// choose makes a claim's spec ask for the plan.
func (p plan) choose(spec map[string]any) {
	if p.class != nil {
		spec[object.FieldClass] = map[string]any{"name": claimClassName(p.class.Name)}
		return
	}
	spec[object.FieldComposition] = map[string]any{"name": p.composition}
}

// plan returns the plan with an ID, or nil.
func (b *broker) plan(ctx context.Context, s *service, id string) (*plan, error) {
	plans, err := b.plans(ctx, s)
	if at := slices.IndexFunc(plans, func(p plan) bool { return p.id == id }); at >= 0 {
		return &plans[at], nil
	}
	return nil, err
}

// offered returns a service and plan of the catalog.
func (b *broker) offered(ctx context.Context, serviceID, planID string) (*service, plan, error) {
	services, err := b.services(ctx)
	if err != nil {
		return nil, plan{}, err
	}
	at := slices.IndexFunc(services, func(s *service) bool { return s.id == serviceID && s.listed() })
	if at < 0 {
		return nil, plan{}, invalid("service_id is not that of a service in the catalog")
	}
	p, err := b.plan(ctx, services[at], planID)
	if p == nil {
		return nil, plan{}, cmp.Or(err, errNoPlan(services[at]))
	}
	return services[at], *p, nil
}

func errNoPlan(s *service) error {
	return invalid("plan_id is not that of a plan of service %s in the catalog", s.name())
}
