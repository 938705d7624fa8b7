package server

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/pkg/errors"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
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
