package graph

import (
	"cmp"
	"maps"

	"github.com/google/cel-go/common/types"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/cel/openapi/resolver"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// detailsField is where expressions find a resource's connection details.
const detailsField = "connectionDetails"

// A kind is the type of the composite or of a resource.
type kind struct {
	gvk schema.GroupVersionKind
	// shape is what a template may write, and readable what expressions see.
	shape, readable *shape
	// problem says why there is no schema.
	problem error
}

// hasConditions reports whether objects of the kind may have status.conditions.
func (k *kind) hasConditions() bool {
	status := k.shape.member("status")
	return status != nil && status.member("conditions") != nil
}

// kind returns a kind's shapes, and reports any problem with its schema at the given path.
func (c *compiler) kind(gvk schema.GroupVersionKind, at *field.Path) *kind {
	k := c.kinds[gvk]
	if k == nil {
		k = c.resolve(gvk)
		c.kinds[gvk] = k
	}
	switch {
	case errors.Is(k.problem, resolver.ErrSchemaNotFound):
		c.Warnf(at, "kind %s is not known in %s, so its fields are not checked: if both are spelt right, add its CRD or XRD",
			gvk.Kind, gvk.GroupVersion())
	case k.problem != nil:
		c.Errorf(at, "cannot read the schema of kind %s: %v", gvk.Kind, k.problem)
	}
	return k
}

func (c *compiler) resolve(gvk schema.GroupVersionKind) *kind {
	k, name := &kind{gvk: gvk}, gvk.Kind
	for other := range c.kinds {
		if other.Kind == gvk.Kind {
			name = gvk.GroupVersion().String() + "/" + gvk.Kind
		}
	}
	var s *spec.Schema
	if c.schemas != nil && gvk.Kind != "" {
		s, k.problem = c.schemas.ResolveSchema(gvk)
	}
	if s == nil {
		s = &spec.Schema{}
	}
	k.shape = resourceShape(s, name)

	readable := *k.shape
	readable.fields = maps.Clone(readable.fields)
	if readable.fields[detailsField] == nil {
		readable.fields[detailsField] = &shape{form: dictionary, elem: aString}
	}
	k.readable = &readable
	return k
}

// records tells CEL's checker the fields of records. At run time they are plain
// maps, so no value is converted and no field name needs escaping.
type records struct {
	types.Provider
	byName map[string]*shape
	// lastMiss holds, by field name, the last record in which the checker did not find that field.
	lastMiss map[string]*shape
}

var scalarTypes = map[form]*types.Type{
	str: types.StringType, binary: types.StringType, boolean: types.BoolType,
	integer: types.IntType, number: types.DoubleType,
}

func (r *records) typeOf(s *shape) *types.Type {
	switch s.form {
	case list:
		return types.NewListType(r.typeOf(s.elem))
	case dictionary:
		return types.NewMapType(types.StringType, r.typeOf(s.elem))
	case record:
		// The checker would take a name without the brackets for a field's path.
		name := "object(" + s.name + ")"
		r.byName[name] = s
		return types.NewObjectType(name)
	default:
		return cmp.Or(scalarTypes[s.form], types.DynType)
	}
}

// FindStructType implements types.Provider.
func (r *records) FindStructType(name string) (*types.Type, bool) {
	if r.byName[name] == nil {
		return r.Provider.FindStructType(name)
	}
	return types.NewTypeTypeWithParam(types.NewObjectType(name)), true
}

// FindStructFieldType implements types.Provider.
func (r *records) FindStructFieldType(name, fieldName string) (*types.FieldType, bool) {
	s := r.byName[name]
	if s == nil {
		return r.Provider.FindStructFieldType(name, fieldName)
	}
	member := s.member(fieldName)
	if member == nil {
		r.lastMiss[fieldName] = s
		return nil, false
	}
	return &types.FieldType{Type: r.typeOf(member)}, true
}
