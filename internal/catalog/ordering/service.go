package ordering

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/kube"
)

// A Service is something that can be ordered.
type Service struct {
	Name string `json:"name"`
	// APIVersion and Kind are those of the object that an order creates.
	APIVersion  string   `json:"apiVersion"`
	Kind        string   `json:"kind"`
	Broker      string   `json:"broker,omitempty"`
	Description string   `json:"description,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	Plans       []Plan   `json:"plans"`
	// Schema is the JSON schema of the parameters, where plans do not differ in it.
	Schema map[string]any `json:"schema,omitempty"`

	kind kube.Kind
	// hasClasses is set if the plans are claim classes, and not Compositions.
	hasClasses bool
	// plansUnread is set if there may be other plans than those listed.
	plansUnread bool
}

// A Plan is a broker's plan, a claim class or a Composition.
type Plan struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Default is set on the plan of an order that names none.
	Default bool           `json:"default,omitempty"`
	Schema  map[string]any `json:"schema,omitempty"`
}

// List returns, by name, all that can be ordered as far as the user may read.
func (c *Client) List(ctx context.Context) ([]Service, error) {
	services, err := c.composedServices(ctx)
	if err != nil {
		return nil, err
	}
	services = append(services, c.brokerServices(ctx)...)

	// If several services have one name, those of brokers keep it, and kinds add their group.
	uses := map[string]int{}
	for _, s := range services {
		uses[s.Name]++
	}
	for i, s := range services {
		if s.Broker == "" && uses[s.Name] > 1 {
			services[i].Name = qualified(s.kind)
		}
		slices.SortFunc(s.Plans, func(a, b Plan) int { return strings.Compare(a.Name, b.Name) })
	}
	slices.SortFunc(services, func(a, b Service) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Broker, b.Broker))
	})
	return services, ctx.Err()
}

// A notListedError says that the list has no service of a name.
type notListedError struct{ error }

// Find returns the service that List shows under a name. A kind also answers to
// its other names. The broker may be empty.
func (c *Client) Find(ctx context.Context, name, broker string) (Service, error) {
	services, err := c.List(ctx)
	if err != nil {
		return Service{}, err
	}
	found := matching(services, func(s Service) bool { return s.Name == name && (broker == "" || s.Broker == broker) })
	if len(found) == 0 && broker == "" {
		found = matching(services, func(s Service) bool { return s.Broker == "" && answersTo(s.kind, name) })
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) == 0 && broker != "":
		return Service{}, notListedError{errors.Errorf("broker %q has no service %q: see tenon catalog list", broker, name)}
	case len(found) == 0:
		return Service{}, notListedError{
			errors.Errorf("no service %q can be ordered in namespace %s: see tenon catalog list", name, c.namespace),
		}
	case found[0].Broker != "":
		return Service{}, errors.Errorf("several brokers offer %q: add --broker with one of %s",
			name, joined(found, func(s Service) string { return s.Broker }))
	}
	return Service{}, errors.Errorf("%q names several kinds: use one of %s",
		name, joined(found, func(s Service) string { return qualified(s.kind) }))
}

// Plan returns the plan of a name, or for "" the default, which may be the zero Plan.
func (s Service) Plan(name string) (Plan, error) {
	if at := slices.IndexFunc(s.Plans, func(p Plan) bool { return p.Name == name || name == "" && p.Default }); at >= 0 {
		return s.Plans[at], nil
	}
	names := joined(s.Plans, func(p Plan) string { return strconv.Quote(p.Name) })
	switch {
	case s.plansUnread, name == "" && s.Broker == "":
		return Plan{Name: name}, nil // The cluster decides.
	case name == "":
		return Plan{}, errors.Errorf("service %s has several plans: add --plan with one of %s", s.Name, names)
	}
	return Plan{}, errors.Errorf("service %s has no plan %q: use one of %s", s.Name, name, names)
}

// SchemaOf returns the schema of a plan's parameters, or nil.
func (s Service) SchemaOf(p Plan) map[string]any {
	if p.Schema != nil {
		return p.Schema
	}
	return s.Schema
}

func matching[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func joined[T any](items []T, name func(T) string) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return strings.Join(names, ", ")
}
