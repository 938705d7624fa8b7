package memory

import (
	"cmp"
	"sync"

	"github.com/pkg/errors"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured/unstructuredscheme"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/kube-openapi/pkg/schemaconv"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/tenon-dev/tenon/internal/core/jsonscan"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// A Manager is a field manager of one kind's objects, or of one of their subresources.
type Manager struct {
	Name, Subresource string
	// Types says how the kind's lists and maps merge. With nil, every list is replaced whole.
	Types managedfields.TypeConverter
}

// Apply returns an object after a forced server-side apply, with its new managedFields.
// live is nil if there is no object yet. The arguments stay as they are.
func (m Manager) Apply(live, intent map[string]any) (map[string]any, error) {
	return m.write(live, intent, true)
}

// write returns live after an apply of sent, or else after sent has replaced it.
func (m Manager) write(live, sent map[string]any, apply bool) (map[string]any, error) {
	gvk := object.RefTo(sent).GVK()
	fields, err := managedfields.NewDefaultCRDFieldManager(cmp.Or(m.Types, schemaless()), sameVersion{},
		unstructuredscheme.NewUnstructuredDefaulter(), unstructuredscheme.NewUnstructuredCreator(),
		gvk, gvk.GroupVersion(), m.Subresource, nil)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	var result runtime.Object
	if apply {
		result, err = fields.Apply(atVersion(copyOf(live), gvk), atVersion(copyOf(sent), gvk), m.Name, true)
	} else {
		result, err = fields.Update(atVersion(copyOf(live), gvk), atVersion(copyOf(sent), gvk), m.Name)
	}
	if err != nil && m.Types != nil {
		// A value has the wrong type. Validation or a dry run says so in better words.
		return Manager{Name: m.Name, Subresource: m.Subresource}.write(live, sent, apply)
	}
	merged, ok := result.(*unstructured.Unstructured)
	if !ok || err != nil {
		return nil, errors.Wrap(err, "cannot merge the object")
	}
	return atVersion(merged.Object, gvk).Object, nil
}

// atVersion puts an object, which may be nil, and all of its managedFields at one
// version. It drops their times, which would make each preview differ from the last.
func atVersion(obj map[string]any, gvk schema.GroupVersionKind) *unstructured.Unstructured {
	u := &unstructured.Unstructured{Object: obj}
	u.SetGroupVersionKind(gvk)
	for _, item := range object.Slice(u.Object, "metadata", "managedFields") {
		if entry, ok := item.(map[string]any); ok {
			entry["apiVersion"] = u.GetAPIVersion()
			delete(entry, "time")
		}
	}
	return u
}

// copyOf returns a document as a server would receive it.
func copyOf(obj map[string]any) map[string]any {
	data, err := object.AppendJSON(make([]byte, 0, 1024), obj)
	if err != nil {
		return nil // A pass encodes each intent before it applies it, and reports a failure then.
	}
	return jsonscan.Object(data)
}

// sameVersion converts nothing, since atVersion has left nothing to convert.
type sameVersion struct{ runtime.ObjectConvertor }

func (sameVersion) ConvertToVersion(in runtime.Object, _ runtime.GroupVersioner) (runtime.Object, error) {
	return in, nil
}

// Types returns how the objects of a custom kind merge, given its schema.
func Types(s *structuralschema.Structural) (managedfields.TypeConverter, error) {
	list := func(item string, extensions spec.Extensions) spec.Schema {
		list := spec.ArrayProperty(new(spec.Schema).Typed(item, ""))
		list.Extensions = extensions
		return *list
	}
	metadata := new(spec.Schema).Typed("object", "").
		SetProperty("labels", *spec.MapProperty(nil)).
		SetProperty("annotations", *spec.MapProperty(nil)).
		SetProperty("finalizers", list("string", spec.Extensions{"x-kubernetes-list-type": "set"})).
		SetProperty("ownerReferences", list("object", spec.Extensions{
			"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": []any{"uid"},
		}))
	root := s.ToKubeOpenAPI().SetProperty("metadata", *metadata)
	models, err := schemaconv.ToSchemaFromOpenAPI(map[string]*spec.Schema{"root": root}, true)
	if err != nil {
		return nil, errors.Wrap(err, "cannot convert the schema")
	}
	parser := &typed.Parser{}
	parser.Schema.Types = models.Types
	return converter{managedfields.NewDeducedTypeConverter(), parser.Type("root")}, nil
}

// schemaless knows only an object's metadata.
var schemaless = sync.OnceValue(func() managedfields.TypeConverter {
	types, _ := Types(&structuralschema.Structural{Generic: structuralschema.Generic{Type: "object"}}) // It is a constant.
	return types
})

// A converter gives objects of any kind one type.
type converter struct {
	managedfields.TypeConverter
	root typed.ParseableType
}

func (c converter) ObjectToTyped(obj runtime.Object, opts ...typed.ValidationOptions) (*typed.TypedValue, error) {
	u, _ := obj.(*unstructured.Unstructured)
	return c.root.FromUnstructured(u.Object, opts...)
}
