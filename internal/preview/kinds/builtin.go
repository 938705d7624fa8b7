package kinds

import (
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/cel/openapi/resolver"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/util"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kubernetes/pkg/generated/openapi"
)

// builtinSources finds Kubernetes' kinds in its client, the only place outside a
// running server that has their scopes: CoreV1().Secrets takes a namespace, and
// CoreV1().Nodes does not.
var builtinSources = sync.OnceValue(func() map[kschema.GroupKind]source {
	sources := map[kschema.GroupKind]source{CRDKind: {versions: []string{"v1"}}}
	for group := range reflect.TypeFor[kubernetes.Interface]().Methods() {
		for getter := range group.Type.Out(0).Methods() {
			gvk, ok := kindOfClient(getter.Type)
			if !ok {
				continue
			}
			versions := slices.Concat(sources[gvk.GroupKind()].versions, []string{gvk.Version})
			slices.SortFunc(versions, func(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) })
			sources[gvk.GroupKind()] = source{namespaced: getter.Type.NumIn() == 1, versions: versions}
		}
	}
	return sources
})

func kindOfClient(getter reflect.Type) (kschema.GroupVersionKind, bool) {
	if getter.NumOut() != 1 || getter.Out(0).Kind() != reflect.Interface {
		return kschema.GroupVersionKind{}, false
	}
	create, ok := getter.Out(0).MethodByName("Create")
	if !ok {
		return kschema.GroupVersionKind{}, false
	}
	object, ok := reflect.New(create.Type.Out(0).Elem()).Interface().(runtime.Object)
	if !ok {
		return kschema.GroupVersionKind{}, false
	}
	gvks, _, err := scheme.Scheme.ObjectKinds(object)
	if err != nil {
		return kschema.GroupVersionKind{}, false
	}
	return gvks[0], true
}

func newBuiltin(gvk kschema.GroupVersionKind) (runtime.Object, error) {
	if gvk.GroupKind() == CRDKind {
		return &extv1.CustomResourceDefinition{}, nil
	}
	return scheme.Scheme.New(gvk)
}

func builtinKind(gvk kschema.GroupVersionKind, namespaced bool) (*Kind, error) {
	object, err := newBuiltin(gvk)
	if err != nil {
		return nil, errors.Wrapf(err, "cannot find the type of %s", gvk.Kind)
	}
	published, err := builtinSchema(object)
	if err != nil {
		return nil, err
	}
	k := &Kind{GVK: gvk, Namespaced: namespaced, Schema: shapeOf(published)}
	if old, ok := object.(interface{ APILifecycleRemoved() (int, int) }); ok {
		if major, minor := old.APILifecycleRemoved(); major > 0 {
			k.RemovedIn = fmt.Sprintf("%d.%d", major, minor)
		}
	}
	k.openAPI = func() (*spec.Schema, error) { return published, nil }
	k.check = sync.OnceValue(k.builtinCheck)
	return k, nil
}

var definitions = sync.OnceValue(func() map[string]common.OpenAPIDefinition {
	return openapi.GetOpenAPIDefinitions(spec.MustCreateRef)
})

func builtinSchema(object any) (*spec.Schema, error) {
	return resolver.PopulateRefs(func(ref string) (*spec.Schema, bool) {
		definition, ok := definitions()[ref]
		return &definition.Schema, ok
	}, util.GetCanonicalTypeName(object))
}

var metadataSchema = sync.OnceValues(func() (*spec.Schema, error) { return builtinSchema(&metav1.ObjectMeta{}) })

// Metadata returns the schema of every object's metadata. It is shared.
func Metadata() (*structuralschema.Structural, error) { return metadataShape() }

var metadataShape = sync.OnceValues(func() (*structuralschema.Structural, error) {
	published, err := metadataSchema()
	if err != nil {
		return nil, err
	}
	return shapeOf(published), nil
})

// shapeOf keeps the fields and types of a built-in kind's schema. The rest of it
// only describes what the server's Go code does, and not always exactly.
func shapeOf(in *spec.Schema) *structuralschema.Structural {
	out := &structuralschema.Structural{}
	if len(in.Type) == 1 {
		out.Type = in.Type[0]
	}
	switch {
	case in.Format == "int-or-string":
		out.Type, out.XIntOrString = "", true
	case in.Items != nil && in.Items.Schema != nil:
		out.Items = shapeOf(in.Items.Schema)
	case in.AdditionalProperties != nil && in.AdditionalProperties.Schema != nil:
		out.AdditionalProperties = &structuralschema.StructuralOrBool{
			Bool: true, Structural: shapeOf(in.AdditionalProperties.Schema),
		}
	case len(in.Properties) > 0:
		out.Properties = make(map[string]structuralschema.Structural, len(in.Properties))
		for name, property := range in.Properties {
			out.Properties[name] = *shapeOf(&property)
		}
	case out.Type == "" || out.Type == "object":
		out.XPreserveUnknownFields = true
	}
	return out
}
