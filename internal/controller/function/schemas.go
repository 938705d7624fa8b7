package function

import (
	"context"
	"encoding/json"
	"time"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apiserver/pkg/cel/openapi/resolver"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
)

const (
	maxSchemas = 128
	// A built-in kind changes only with the server. One that is not there may
	// come with an extension server.
	schemaLifetime  = 24 * time.Hour
	absenceLifetime = 10 * time.Minute
)

// schemas answers functions' requirements for schemas. That of a custom kind is
// read from its CRD, which is then watched; the others come from the server's
// OpenAPI document.
type schemas struct {
	crds    client.Reader
	openAPI *resolver.ClientDiscoveryResolver
	known   *utilcache.LRUExpireCache
}

func newSchemas(mgr ctrl.Manager) (*schemas, error) {
	cfg := rest.CopyConfig(mgr.GetConfig())
	cfg.Timeout = 20 * time.Second // The resolver takes no context.
	d, err := discovery.NewDiscoveryClientForConfig(cfg)
	if err != nil {
		return nil, errors.Wrap(err, "cannot create a discovery client")
	}
	return &schemas{
		crds: mgr.GetCache(), openAPI: &resolver.ClientDiscoveryResolver{Discovery: d},
		known: utilcache.NewLRUExpireCache(maxSchemas),
	}, nil
}

// get returns nil for a kind that is not served. The result is shared.
func (s *schemas) get(ctx context.Context, reader step.Reader, apiVersion, kind string) (step.Object, error) {
	gvk := schema.FromAPIVersionAndKind(apiVersion, kind)
	crd, err := cache.FindCRD(ctx, s.crds, gvk.GroupKind())
	if err != nil {
		return nil, err
	}
	if crd == nil {
		return s.builtin(gvk)
	}
	// The shared cache drops schemas, so the CRD is read afresh.
	found, err := reader.Objects(ctx,
		step.Selector{APIVersion: extv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition", Name: crd.Name})
	if len(found) == 0 {
		return nil, err
	}
	return customSchema(found[0], gvk.Version), nil
}

// customSchema adds the fields that every object has, as the server does.
func customSchema(crd step.Object, version string) step.Object {
	for _, item := range object.Slice(crd, "spec", "versions") {
		v, _ := item.(map[string]any)
		root := object.Map(v, "schema", "openAPIV3Schema")
		if v["name"] != version || v["served"] != true || root == nil {
			continue
		}
		for name, fieldType := range map[string]string{"apiVersion": "string", "kind": "string", "metadata": "object"} {
			object.Set(root, fieldType, "properties", name, "type")
		}
		return root
	}
	return nil
}

func (s *schemas) builtin(gvk schema.GroupVersionKind) (step.Object, error) {
	if known, ok := s.known.Get(gvk); ok {
		object, _ := known.(step.Object)
		return object, nil
	}
	resolved, err := s.openAPI.ResolveSchema(gvk)
	if errors.Is(err, resolver.ErrSchemaNotFound) {
		s.known.Add(gvk, nil, absenceLifetime)
		return nil, nil
	}
	if err != nil {
		return nil, errors.Wrap(err, "cannot read the server's OpenAPI document")
	}
	var object step.Object
	data, err := json.Marshal(resolved)
	if err == nil {
		err = utiljson.Unmarshal(data, &object)
	}
	if err != nil {
		return nil, errors.Wrap(err, "cannot convert the schema")
	}
	s.known.Add(gvk, object, schemaLifetime)
	return object, nil
}
