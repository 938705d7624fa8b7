package xrd

import (
	"cmp"
	"reflect"
	"sync"

	"github.com/pkg/errors"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/expr"
)

// Structural returns the schema by which the API server prunes and defaults a
// composite at the referenceable version. It shares parts with others, and must not
// be changed.
func Structural(xrd *v1.CompositeResourceDefinition) (*structuralschema.Structural, error) {
	crd, _, err := CompositeCRD(xrd)
	if err != nil {
		return nil, err
	}
	version, err := apihelpers.GetSchemaForVersion(crd, xrd.CompositeGVK().Version)
	if err != nil {
		return nil, errors.Wrap(err, "cannot find the referenceable version")
	}
	s, _, err := structuralOf(version.OpenAPIV3Schema)
	if err != nil {
		return nil, err
	}
	machineryStructurals.share(s.Properties["spec"].Properties, s.Properties["status"].Properties)
	return s, nil
}

func structuralOf(schema *extv1.JSONSchemaProps) (*structuralschema.Structural, *apiextensions.JSONSchemaProps, error) {
	root := &apiextensions.JSONSchemaProps{}
	if err := extv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(schema, root, nil); err != nil {
		return nil, nil, errors.Wrap(err, "cannot convert the schema")
	}
	s, err := structuralschema.NewStructural(root)
	return s, root, errors.Wrap(err, "the schema is not structural")
}

// Validators are the parts with which the API server prunes, defaults and validates a value.
type Validators struct {
	Structural *structuralschema.Structural
	OpenAPI    validation.SchemaValidator
	// Rules is nil if the schema has no CEL rules.
	Rules *cel.Validator
}

// NewValidators compiles a schema. isResource says that it describes a whole object, not one field.
func NewValidators(schema *extv1.JSONSchemaProps, isResource bool) (*Validators, error) {
	structural, root, err := structuralOf(schema)
	if err := cmp.Or(err, expr.GuardKubernetes()); err != nil {
		return nil, err
	}
	openAPI, _, err := validation.NewSchemaValidator(root)
	rules := cel.NewValidator(structural, isResource, celconfig.PerCallLimit)
	return &Validators{structural, openAPI, rules}, errors.Wrap(err, "cannot read the schema")
}

// Most of a generated schema is machinery, which is the same for every XRD and
// takes some 35 KB. Those who hold many schemas keep one copy of it.
var (
	machineryProps       interner[extv1.JSONSchemaProps]
	machineryStructurals interner[structuralschema.Structural]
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

// An interner holds one copy of each schema seen so far for each machinery field.
type interner[T any] struct {
	mu       sync.Mutex
	variants map[string][]T
}

func (c *interner[T]) share(spec, status map[string]T) {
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

func (c *interner[T]) replace(properties map[string]T, name string) {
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
