package ordering

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	catalog "github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/suggest"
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
	// HasSecret is set for a claim, which can ask for a connection Secret. SecretKeys are the keys that it can
	// have. If there are none, the XRD lets every key of the Composition through.
	HasSecret  bool     `json:"hasSecret,omitempty"`
	SecretKeys []string `json:"secretKeys,omitempty"`

	kind kube.Kind
	// strict is the schema of the spec of a claim's composite.
	strict *extv1.JSONSchemaProps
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
	Default bool `json:"default,omitempty"`
	// Schema is that of the plan's parameters. A class's values are its defaults.
	Schema map[string]any `json:"schema,omitempty"`
	// Presets are set for a claim class.
	Presets *class.Presets `json:"presets,omitempty"`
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
	advice := adviceOn(name, matching(services, func(s Service) bool { return broker == "" || s.Broker == broker }))
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) == 0 && broker != "":
		return Service{}, notListedError{errors.Errorf("broker %q has no service %q: %s", broker, name, advice)}
	case len(found) == 0:
		return Service{}, notListedError{
			errors.Errorf("no service %q can be ordered in namespace %s: %s", name, c.namespace, advice),
		}
	case found[0].Broker != "":
		return Service{}, errors.Errorf("several brokers offer %q: add --broker with one of %s",
			name, joined(found, func(s Service) string { return s.Broker }))
	}
	return Service{}, errors.Errorf("%q names several kinds: use one of %s",
		name, joined(found, func(s Service) string { return qualified(s.kind) }))
}

// adviceOn ends the message about a name that none of the services has.
func adviceOn(name string, services []Service) string {
	names := make([]string, len(services))
	for i, s := range services {
		names[i] = s.Name
	}
	if nearest := suggest.Likeliest(name, names); nearest != "" {
		return "did you mean " + strconv.Quote(nearest) + "?"
	}
	return "see tenon catalog list"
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

// OrderedKind returns the kind of the object that an order creates.
func (s Service) OrderedKind() kube.Kind { return s.kind }

// HasClasses reports whether the plans are claim classes.
func (s Service) HasClasses() bool { return s.hasClasses }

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
