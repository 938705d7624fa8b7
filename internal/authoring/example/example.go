// Package example makes a valid claim or composite from an XRD's schema. It is
// deterministic, and checks what it makes with the API server's validation.
package example

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"go.yaml.in/yaml/v3"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/internal/authoring/authored"
	"github.com/tenon-dev/tenon/internal/authoring/layout"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
)

// Options say which example to make.
type Options struct {
	// Full includes the optional fields.
	Full bool

	// Name is chosen to suit the schema if it is empty.
	Name string

	// Namespace is left out if it is empty, or the kind is cluster-scoped.
	Namespace string
}

// An Example is an object whose text has the descriptions as comments.
type Example struct {
	layout.Manifest

	// Defaulted is the object with the defaults that the server would add.
	Defaulted map[string]any

	// Problems are what the server would refuse the object for.
	Problems []string

	// Omissions name the optional fields for which no valid value was found.
	Omissions []string
}

// For returns an example of an API. One with Problems is the closest that was found.
func For(api *authored.API, o Options) (*Example, error) {
	g := &generator{leftOut: map[string]string{}}
	order := layout.ObjectOrder(api.Order)
	value, problem := g.value(site{schema: rootSchema(api, o), order: order, full: o.Full})
	obj, made := value.(map[string]any)
	if !made {
		return nil, errors.Errorf("cannot make an example: %s", problem)
	}
	if len(layout.JSON(obj)) > maxSize || g.tooLarge {
		return nil, errors.Errorf("the schema's minimum sizes need an object of more than %d MiB", maxSize>>20)
	}
	if api.Namespaced() && o.Namespace != "" {
		object.Set(obj, o.Namespace, "metadata", "namespace")
	}

	kind, err := kinds.KindOf(api.CRD, api.Version)
	if err != nil {
		return nil, err
	}
	e := &Example{Manifest: layout.Manifest{Object: obj}, Defaulted: runtime.DeepCopyJSON(obj)}
	for _, path := range slices.Sorted(maps.Keys(g.leftOut)) {
		e.Omissions = append(e.Omissions, path+" is left out, since no valid value was found: "+g.leftOut[path])
	}
	kind.Default(e.Defaulted)
	for _, problem := range kind.Validate(obj) {
		e.Problems = append(e.Problems, problem.Error())
	}
	e.YAML, err = layout.Marshal(commented(api, layout.Node(obj, order), o))
	return e, err
}

// rootSchema makes the generator fill in the object's identity, so that rules
// about the name are met like any other.
func rootSchema(api *authored.API, o Options) extv1.JSONSchemaProps {
	fixed := func(value string) extv1.JSONSchemaProps {
		return extv1.JSONSchemaProps{Type: "string", Enum: []extv1.JSON{*authored.Encode(value)}}
	}
	root := *api.Schema.DeepCopy()
	name := root.Properties["metadata"].Properties["name"]
	name.Format = cmp.Or(name.Format, "k8s-long-name")
	if name.Example == nil {
		name.Example = authored.Encode("example")
	}
	if o.Name != "" {
		name = fixed(o.Name)
	}
	root.Properties["apiVersion"], root.Properties["kind"] = fixed(api.APIVersion()), fixed(api.Kind())
	root.Properties["metadata"] = extv1.JSONSchemaProps{
		Type: "object", Required: []string{"name"}, Properties: map[string]extv1.JSONSchemaProps{"name": name},
	}
	root.Required = append(root.Required, "apiVersion", "kind", "metadata")
	root.XEmbeddedResource, root.Example = true, nil
	return root
}

func commented(api *authored.API, object *yaml.Node, o Options) *yaml.Node {
	root := api.Schema
	root.Properties = maps.Clone(root.Properties)
	for _, name := range []string{"apiVersion", "kind", "metadata"} {
		delete(root.Properties, name)
	}
	comment(object, &root)
	object.Content[0].HeadComment = layout.Comment(root.Description)
	for i := 0; i < len(object.Content); i += 2 {
		key, value := object.Content[i], object.Content[i+1]
		if key.Value == "spec" && len(value.Content) == 0 && len(root.Properties["spec"].Properties) > 0 && !o.Full {
			key.HeadComment = strings.TrimSpace(key.HeadComment + "\n" +
				layout.Comment("Every field is optional. tenon example --full shows them."))
		}
	}
	return object
}

// comment puts each field's description and limits above it. Of several items,
// only the first has them.
func comment(node *yaml.Node, s *extv1.JSONSchemaProps) {
	if element := authored.Element(s); element != nil && len(node.Content) > 0 {
		first := node.Content[0]
		if node.Kind == yaml.MappingNode {
			first = node.Content[1]
		}
		comment(first, element)
		return
	}
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		key := node.Content[i]
		if p, declared := s.Properties[key.Value]; declared {
			description := cmp.Or(p.Description, ptr.Deref(authored.Element(&p), p).Description)
			key.HeadComment = layout.Comment(description, strings.Join(authored.Limits(&p, strings.Clone), " "))
			comment(node.Content[i+1], &p)
		}
	}
}
