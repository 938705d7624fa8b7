package graph

import (
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// A template is a compiled JSON value. One of its variants is set, or none for null.
type template struct {
	// path says in messages which field this is.
	path  string
	shape *shape

	literal any
	// members and items are not nil, if empty, for an object and a list.
	members []member
	items   []*template
	// whole is an expression whose value is the field's, with its type.
	whole *expression
	// parts are joined into a string.
	parts []part
}

type member struct {
	name  string
	value *template
}

// A part is an expression, or else plain text.
type part struct {
	expression *expression
	text       string
}

// A site is a place in a template.
type site struct {
	celEnv celEnv
	// at starts at the Composition's root, and path at the template's.
	at, path *field.Path
}

func (s site) child(name string) site {
	if strings.ContainsAny(name, "./ ") {
		return site{s.celEnv, s.at.Key(name), s.path.Key(name)}
	}
	return site{s.celEnv, s.at.Child(name), s.path.Child(name)}
}

func (s site) index(i int) site { return site{s.celEnv, s.at.Index(i), s.path.Index(i)} }

func (t *template) member(name string) *template {
	if t != nil {
		for _, m := range t.members {
			if m.name == name {
				return m.value
			}
		}
	}
	return nil
}

// reads reports whether a scalar's template reads any of the variables.
func (t *template) reads(variables []string) bool {
	return t != nil && slices.ContainsFunc(variables, func(name string) bool {
		return t.whole != nil && t.whole.reads(name) ||
			slices.ContainsFunc(t.parts, func(p part) bool { return p.expression != nil && p.expression.reads(name) })
	})
}

// object decodes a template that must be an object. It never returns nil.
func (c *compiler) object(raw *runtime.RawExtension, at *field.Path) map[string]any {
	var object map[string]any
	if kjson.Unmarshal(raw.Raw, &object) != nil || object == nil {
		c.Errorf(at, "must be an object")
		return map[string]any{}
	}
	return object
}

func (c *compiler) template(value any, want *shape, s site) *template {
	t := &template{path: s.path.String(), shape: want}
	switch v := value.(type) {
	case nil:
	case string:
		c.stringTemplate(t, v, s)
	case map[string]any:
		t.members = c.members(v, c.expect(dictionary, want, s), s)
	case []any:
		want = c.expect(list, want, s)
		t.items = make([]*template, len(v))
		for i, item := range v {
			t.items[i] = c.template(item, want.item(), s.index(i))
		}
	default:
		var got form
		t.literal, got, _ = scalarOf(types.DefaultTypeAdapter.NativeToValue(v)) // JSON has no other scalars.
		c.expect(got, want, s)
	}
	return t
}

// expect returns the shape to check a value's contents against.
func (c *compiler) expect(got form, want *shape, s site) *shape {
	switch {
	case want.form.accepts(got):
		return want
	case want.form == str && got != list && got != dictionary:
		c.Errorf(s.at, "%s: put it in quotes", mismatch(got, str))
	default:
		c.Errorf(s.at, "%s", mismatch(got, want.form))
	}
	return anything
}

func (c *compiler) members(object map[string]any, want *shape, s site) []member {
	out := make([]member, 0, len(object))
	for _, key := range slices.Sorted(maps.Keys(object)) {
		s := s.child(key)
		name, plain := plainText(key)
		shape := anything
		switch {
		case !plain:
			c.Errorf(s.at, "a key cannot hold an expression: build the whole map in one, as in ${{k: v}}, "+
				"or write $${ for a literal ${")
		case want.member(name) == nil:
			c.Errorf(s.at, "%s", noSuchField(want, name))
		default:
			shape = want.member(name)
		}
		out = append(out, member{name, c.template(object[key], shape, s)})
	}
	return out
}

// plainText unescapes a string, unless it holds an expression.
func plainText(s string) (string, bool) {
	segments, err := split(s)
	if err != nil || len(segments) > 1 || len(segments) == 1 && segments[0].isExpression {
		return s, false
	}
	return strings.ReplaceAll(s, escape, opening), true
}

func (c *compiler) stringTemplate(t *template, value string, s site) {
	if literal, plain := plainText(value); plain {
		if why := checkString(literal, t.shape); why != "" {
			c.Errorf(s.at, "%s", why)
		}
		t.literal = literal
		return
	}
	segments, err := split(value)
	if err != nil {
		c.Errorf(s.at, "%v", err)
		return
	}
	// The line break that ends a YAML block is text only where text is wanted.
	if source, ok := sole(segments); ok && (len(segments) == 1 || t.shape.form != str && t.shape.form != binary) {
		t.whole = c.expression(source, s.celEnv, t.shape, s.at)
		return
	}
	if !t.shape.form.accepts(str) {
		c.Errorf(s.at, "%s: use one expression, with no text around it", mismatch(str, t.shape.form))
	}
	t.parts = c.parts(segments, s)
}

// text compiles a string whose expressions are all printed. If it is one
// optional, it may have no value.
func (c *compiler) text(value string, s site) *template {
	t := &template{path: s.path.String(), shape: aString}
	switch segments, err := split(value); {
	case err != nil:
		c.Errorf(s.at, "%v", err)
	case len(segments) == 0:
		t.literal = ""
	default:
		t.parts = c.parts(segments, s)
	}
	return t
}

func (c *compiler) parts(segments []segment, s site) []part {
	out := make([]part, len(segments))
	for i, segment := range segments {
		if !segment.isExpression {
			out[i].text = segment.text
			continue
		}
		e := c.expression(segment.text, s.celEnv, anything, s.at)
		if got, _ := c.records.formOf(unwrapOptional(e.result)); got == list || got == dictionary || got == record {
			c.mistake(e, "is of type "+e.result.String()+", which cannot be part of a string: use join() or json.encode()")
		} else if len(segments) > 1 {
			c.needsValue(e)
		}
		out[i].expression = e
	}
	return out
}
