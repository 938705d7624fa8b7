package shorthand

import (
	"fmt"
	"slices"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/internal/authoring/authored"
)

// A builder turns fields into schemas, and collects every mistake.
type builder struct{ problems []string }

func (b *builder) fail(argument string, err error) {
	b.problems = append(b.problems, fmt.Sprintf("argument %q: %v", argument, err))
}

// A draft is a field's schema while its options are applied.
type draft struct {
	// outer is the field's own schema. inner is that of the values in its lists
	// and maps, or outer again if it has none.
	outer, inner *extv1.JSONSchemaProps

	required, optional bool
}

// addFields gives an object the fields of f.
func (b *builder) addFields(object *extv1.JSONSchemaProps, f *field, inStatus bool) {
	for _, name := range f.names {
		child := f.children[name]
		d, err := b.build(child, inStatus)
		if err == nil && d.required && f.path == "status" {
			err = errors.New("a field directly in status cannot be required, since Tenon writes conditions before it " +
				"has a value: remove required")
		}
		if err != nil {
			// Only what an argument declares can be wrong.
			b.fail(child.declared.text, err)
			continue
		}
		if object.Properties == nil {
			object.Properties = map[string]extv1.JSONSchemaProps{}
		}
		object.Properties[name] = *d.outer
		if d.required {
			object.Required = append(object.Required, name)
		}
	}
}

func (b *builder) build(f *field, inStatus bool) (*draft, error) {
	types, err := f.types()
	if err != nil {
		return nil, err
	}
	d := newDraft(types)
	before := len(b.problems)
	b.addFields(d.inner, f, inStatus)
	if len(b.problems) > before {
		// The options would be checked against half of the fields.
		return d, nil
	}
	if d.inner.Type == "object" && len(f.children) == 0 {
		d.inner.XPreserveUnknownFields = ptr.To(true)
	}
	if f.declared != nil {
		if err := d.apply(f.declared.options); err != nil {
			return nil, err
		}
	}
	d.propagateDefaults(inStatus)
	return d, nil
}

func newDraft(types []string) *draft {
	inner := &extv1.JSONSchemaProps{Type: types[len(types)-1]}
	if inner.Type == "int-or-string" {
		inner.Type, inner.XIntOrString = "", true
	}
	outer := inner
	for _, container := range slices.Backward(types[:len(types)-1]) {
		if container == "list" {
			outer = &extv1.JSONSchemaProps{Type: "array", Items: &extv1.JSONSchemaPropsOrArray{Schema: outer}}
		} else {
			outer = &extv1.JSONSchemaProps{
				Type: "object", AdditionalProperties: &extv1.JSONSchemaPropsOrBool{Allows: true, Schema: outer},
			}
		}
	}
	return &draft{outer: outer, inner: inner}
}

// propagateDefaults makes an object's defaults and required fields take effect
// when it is omitted. The API server looks only inside objects that exist.
func (d *draft) propagateDefaults(inStatus bool) {
	s := d.outer
	if d.optional || s.Default != nil {
		return
	}
	// The server checks a default before it fills in the defaults within it.
	value := map[string]any{}
	for _, name := range s.Required {
		if s.Properties[name].Default == nil {
			d.required = d.required || !inStatus
			return
		}
		value[name] = authored.Value(s.Properties[name].Default)
	}
	for _, p := range s.Properties {
		if p.Default != nil && !d.required {
			s.Default = authored.Encode(value)
			return
		}
	}
}
