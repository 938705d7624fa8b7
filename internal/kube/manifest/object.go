package manifest

import (
	"strings"

	"github.com/pkg/errors"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func (f *file) allDocuments(values []value) ([]Document, error) {
	var all []Document
	for _, v := range values {
		docs, err := f.documents(v)
		if err := f.reader.fail(f.name, err); err != nil {
			return nil, err
		}
		all = append(all, docs...)
	}
	return all, nil
}

// documents turns a value into the objects that it stands for: none if it is
// empty, the items if it is a List.
func (f *file) documents(v value) ([]Document, error) {
	if v.data == nil {
		return nil, nil
	}
	fields, ok := v.data.(map[string]any)
	if !ok {
		return nil, f.errorAt(v.node, "not a Kubernetes object: expected the keys apiVersion, kind and metadata")
	}
	object := &unstructured.Unstructured{Object: fields}
	if object.GetKind() == "List" || (strings.HasSuffix(object.GetKind(), "List") && object.IsList()) {
		return f.items(object, v.node)
	}
	if err := checkIdentity(object, f.reader.Unnamed); err != nil {
		return nil, f.errorAt(v.node, "%v", err)
	}
	return []Document{{Object: object, File: f.name, Line: f.base + v.node.Line, node: v.node, base: f.base}}, nil
}

func (f *file) items(list *unstructured.Unstructured, node *yaml.Node) ([]Document, error) {
	items, ok := list.Object["items"].([]any)
	if !ok && list.Object["items"] != nil {
		return nil, f.errorAt(node, "the items of a List must be a list of objects")
	}
	nodes := itemNodes(node)
	var all []Document
	for i, data := range items {
		item := value{data: data, node: node}
		if len(nodes) == len(items) {
			item.node = nodes[i]
		}
		// The API server leaves the type off the items of a typed list.
		if fields, ok := data.(map[string]any); ok && list.GetKind() != "List" && fields["kind"] == nil {
			fields["apiVersion"], fields["kind"] = list.GetAPIVersion(), strings.TrimSuffix(list.GetKind(), "List")
		}
		docs, err := f.documents(item)
		if err := f.reader.fail(f.name, err); err != nil {
			return nil, err
		}
		all = append(all, docs...)
	}
	return all, nil
}

func itemNodes(list *yaml.Node) []*yaml.Node {
	for i := 0; i+1 < len(list.Content); i += 2 {
		if list.Content[i].Value == "items" {
			return list.Content[i+1].Content
		}
	}
	return nil
}

func checkIdentity(object *unstructured.Unstructured, unnamed bool) error {
	for _, path := range []string{"apiVersion", "kind", "metadata.name", "metadata.namespace"} {
		field, _, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(path, ".")...)
		text, ok := field.(string)
		if !ok && field != nil {
			return errors.Errorf("%s must be text: put it in quotes", path)
		}
		if text == "" && path != "metadata.namespace" && (path != "metadata.name" || !unnamed) {
			return errors.Errorf("this object has no %s", path)
		}
	}
	if gv, err := schema.ParseGroupVersion(object.GetAPIVersion()); err != nil || gv.Version == "" {
		return errors.Errorf("apiVersion %q must have the form group/version", object.GetAPIVersion())
	}
	return nil
}

// TestKind is that of a CompositionTest. It is often in the same folder as manifests, but no server has it.
var TestKind = schema.GroupKind{Group: "tenon.dev", Kind: "CompositionTest"}

// DropServerMetadata removes from an object what a server has set, as an export has it.
func DropServerMetadata(obj map[string]any) {
	for _, name := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(obj, "metadata", name)
	}
}
