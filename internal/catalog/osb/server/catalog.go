package server

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/pkg/errors"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/catalog/offering"
	"github.com/tenon-dev/tenon/internal/catalog/osb"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/xrd"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
)

const (
	// labelServe, set to "true" on an XRD, puts it in the catalog.
	labelServe = object.TenonPrefix + "broker"

	// These annotations of an XRD say how it is listed.
	annotationName = object.TenonPrefix + "service-name"
	annotationTags = object.TenonPrefix + "service-tags"
)

// A service is an XRD whose claims the API server serves.
type service struct {
	id     string
	xrd    *v1.CompositeResourceDefinition
	kind   runtimeschema.GroupVersionKind
	claims dynamic.ResourceInterface
}

// stableID derives an ID from names alone, so that it outlasts a restore.
func stableID(parts ...string) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte("https://tenon.dev/broker/"+strings.Join(parts, "/"))).String()
}

// services returns every XRD whose claims are served, in the catalog or not, sorted by name.
func (srv *server) services(ctx context.Context) ([]*service, error) {
	xrds := &v1.CompositeResourceDefinitionList{}
	if err := srv.cache.List(ctx, xrds, client.UnsafeDisableDeepCopy); err != nil {
		return nil, errors.Wrap(err, "cannot list XRDs")
	}
	var services []*service
	for at := range xrds.Items {
		def, err := cache.InService(ctx, srv.cache, &xrds.Items[at])
		if err != nil {
			return nil, err
		}
		crd, err := srv.served(ctx, xrd.ClaimCRDName(def))
		if err != nil {
			return nil, err
		}
		if crd == nil {
			continue
		}
		services = append(services, &service{
			id: stableID(srv.options.ID, def.Name), xrd: def, kind: crd.kind,
			claims: srv.api.Resource(crd.resource).Namespace(srv.options.Namespace),
		})
	}
	slices.SortFunc(services, func(a, b *service) int { return strings.Compare(a.xrd.Name, b.xrd.Name) })
	return services, nil
}

// listed reports whether the service takes new orders.
func (s *service) listed() bool {
	return s.xrd.Labels[labelServe] == "true" && s.xrd.DeletionTimestamp == nil
}

func (s *service) name() string {
	return cmp.Or(s.xrd.Annotations[annotationName], strings.ToLower(s.kind.Kind))
}

// A servedKind describes the storage version of a CRD. It is read from the CRD because the XRD may
// hold an invalid edit that was never applied.
type servedKind struct {
	kind     runtimeschema.GroupVersionKind
	resource runtimeschema.GroupVersionResource
	schema   *extv1.JSONSchemaProps
}

// served returns nil unless the CRD is established.
func (srv *server) served(ctx context.Context, name string) (*servedKind, error) {
	crd := &extv1.CustomResourceDefinition{}
	if err := srv.cache.Get(ctx, client.ObjectKey{Name: name}, crd, client.UnsafeDisableDeepCopy); err != nil {
		return nil, errors.Wrapf(client.IgnoreNotFound(err), "cannot read CRD %s", name)
	}
	at := slices.IndexFunc(crd.Spec.Versions,
		func(v extv1.CustomResourceDefinitionVersion) bool { return v.Storage && v.Served })
	if at < 0 || !apihelpers.IsCRDConditionTrue(crd, extv1.Established) {
		return nil, nil
	}
	version := crd.Spec.Versions[at]
	gv := runtimeschema.GroupVersion{Group: crd.Spec.Group, Version: version.Name}
	served := &servedKind{kind: gv.WithKind(crd.Spec.Names.Kind), resource: gv.WithResource(crd.Spec.Names.Plural)}
	if version.Schema != nil {
		served.schema = version.Schema.OpenAPIV3Schema
	}
	return served, nil
}

// mustServe is served, for a kind that the broker cannot do without.
func (srv *server) mustServe(ctx context.Context, name string) (*servedKind, error) {
	served, err := srv.served(ctx, name)
	if err == nil && (served == nil || served.schema == nil) {
		return nil, errors.Wrap(errNotServed, name)
	}
	return served, err
}

var errNotServed = errors.New("the CRD is not established")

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
