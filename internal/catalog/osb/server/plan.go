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

// plans returns the plans for which the service takes new orders, sorted by name.
func (srv *server) plans(ctx context.Context, s *service) ([]plan, error) {
	if !s.listed() {
		return nil, nil
	}
	compositions, err := srv.compositions(ctx, s)
	if err != nil {
		return nil, err
	}
	classes, err := srv.classes(ctx, s)
	if errors.Is(err, errNotServed) {
		return nil, nil // Until the classes can be read, any Composition may be reserved for one.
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
			if classes.CheckReserved(name) == nil {
				plans = append(plans, s.planOf(composition, nil))
			}
		}
	}
	slices.SortFunc(plans, func(a, b plan) int { return strings.Compare(a.name, b.name) })
	return plans, nil
}

// compositions returns the Compositions that the service's claims can use, by name.
func (srv *server) compositions(ctx context.Context, s *service) (map[string]*v1.Composition, error) {
	list := &v1.CompositionList{}
	if err := srv.cache.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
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
func (srv *server) plan(ctx context.Context, s *service, id string) (*plan, error) {
	plans, err := srv.plans(ctx, s)
	if at := slices.IndexFunc(plans, func(p plan) bool { return p.id == id }); at >= 0 {
		return &plans[at], nil
	}
	return nil, err
}

// findPlan returns the service and the plan with these IDs, or refuses IDs that are not in the
// catalog.
func (srv *server) findPlan(ctx context.Context, serviceID, planID string) (*service, plan, error) {
	services, err := srv.services(ctx)
	if err != nil {
		return nil, plan{}, err
	}
	at := slices.IndexFunc(services, func(s *service) bool { return s.id == serviceID && s.listed() })
	if at < 0 {
		return nil, plan{}, invalid("service_id is not that of a service in the catalog")
	}
	p, err := srv.plan(ctx, services[at], planID)
	if p == nil {
		return nil, plan{}, cmp.Or(err, errNoPlan(services[at]))
	}
	return services[at], *p, nil
}

func errNoPlan(s *service) error {
	return invalid("plan_id is not that of a plan of service %s in the catalog", s.name())
}
