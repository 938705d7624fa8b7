package server

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/internal/catalog/offering"
	"github.com/tenon-dev/tenon/internal/catalog/osb"
	"github.com/tenon-dev/tenon/internal/core/xrd"
)

// catalog fails as a whole if any read fails, because a platform treats a service that is missing
// from the catalog as withdrawn.
func (srv *server) catalog(ctx context.Context, _ *request) (reply, error) {
	services, err := srv.services(ctx)
	if err != nil {
		return reply{}, err
	}
	services = slices.DeleteFunc(services, func(s *service) bool { return !s.listed() })
	catalog := osb.Catalog{Services: []osb.Service{}}
	for _, s := range services {
		entry, err := srv.catalogEntry(ctx, s)
		if err != nil && !errors.Is(err, errNotServed) {
			return reply{}, err
		}
		if slices.ContainsFunc(services, func(other *service) bool { return other != s && other.name() == s.name() }) {
			entry.Name = s.xrd.Name
		}
		if len(entry.Plans) > 0 {
			catalog.Services = append(catalog.Services, entry)
		}
	}
	return reply{status: http.StatusOK, body: catalog}, nil
}

func (srv *server) catalogEntry(ctx context.Context, s *service) (osb.Service, error) {
	// With classes, only the composite has the defaults and the required fields.
	composite, err := srv.mustServe(ctx, xrd.CompositeCRDName(s.xrd))
	if err != nil {
		return osb.Service{}, err
	}
	plans, err := srv.plans(ctx, s)
	if err != nil {
		return osb.Service{}, err
	}
	entry := osb.Service{
		ID: s.id, Name: s.name(),
		Description: cmp.Or(offering.Description(s.xrd), composite.schema.Description, "A "+s.kind.Kind+" of "+s.kind.Group),
		Tags:        strings.FieldsFunc(s.xrd.Annotations[annotationTags], func(r rune) bool { return r == ',' || r == ' ' }),
		Bindable:    slices.ContainsFunc(plans, func(p plan) bool { return p.bindable }),

		InstancesRetrievable: true, BindingsRetrievable: true, AllowContextUpdates: true,
	}
	spec := composite.schema.Properties["spec"]
	for _, p := range plans {
		movable := slices.ContainsFunc(plans, func(other plan) bool {
			return other.id != p.id && other.composition == p.composition
		})
		// Some platforms look only at the service.
		entry.PlanUpdateable = entry.PlanUpdateable || movable
		entry.Plans = append(entry.Plans, osb.Plan{
			ID: p.id, Name: p.name, Description: p.description,
			Bindable: ptr.To(p.bindable), PlanUpdateable: ptr.To(movable),
			MaximumPollingDuration: int64(srv.options.Timeout.Seconds()),
			Schemas:                p.schemas(&spec),
		})
	}
	return entry, nil
}

func (p plan) schemas(spec *extv1.JSONSchemaProps) osb.Schemas {
	if p.class != nil {
		spec = offering.WithPresets(spec, p.class.Defaults, p.class.Overrides)
	}
	return osb.Schemas{
		ServiceInstance: osb.InstanceSchemas{
			Create: osb.InputSchema{Parameters: offering.CreateSchema(spec)},
			Update: osb.InputSchema{Parameters: offering.UpdateSchema(spec)},
		},
		// A binding takes no parameters.
		ServiceBinding: osb.BindingSchemas{
			Create: osb.InputSchema{Parameters: offering.CreateSchema(&extv1.JSONSchemaProps{})},
		},
	}
}
