package xrd

import (
	"reflect"
	"sync"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// Most of a generated schema is machinery, which is the same for every XRD and
// takes some 35 KB. Those who hold many schemas keep one copy of it.
var (
	machineryProps       commons[extv1.JSONSchemaProps]
	machineryStructurals commons[structuralschema.Structural]
)

// maxVariants bounds the forms that are kept of one field. Claims and the scopes
// of composites each have their own.
const maxVariants = 6

// ShareMachinery makes a generated CRD share the schemas of its machinery with
// others. Nothing may change the CRD afterwards.
func ShareMachinery(crd *extv1.CustomResourceDefinition) {
	for _, v := range crd.Spec.Versions {
		if v.Schema != nil && v.Schema.OpenAPIV3Schema != nil {
			root := v.Schema.OpenAPIV3Schema.Properties
			machineryProps.share(root["spec"].Properties, root["status"].Properties)
		}
	}
}

// A commons holds the schemas seen so far of each field of the machinery.
type commons[T any] struct {
	mu       sync.Mutex
	variants map[string][]T
}

func (c *commons[T]) share(spec, status map[string]T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name := range spec {
		if object.IsMachinery(name) || name == "crossplane" {
			c.replace(spec, name)
		}
	}
	c.replace(status, object.FieldConditions)
	c.replace(status, object.FieldConnectionDetails)
}

func (c *commons[T]) replace(properties map[string]T, name string) {
	own, ok := properties[name]
	if !ok {
		return
	}
	for _, known := range c.variants[name] {
		if reflect.DeepEqual(known, own) {
			properties[name] = known
			return
		}
	}
	if c.variants == nil {
		c.variants = map[string][]T{}
	}
	if len(c.variants[name]) < maxVariants {
		c.variants[name] = append(c.variants[name], own)
	}
}
