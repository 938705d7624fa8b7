package example

import (
	"iter"
	"maps"
	"slices"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/internal/authoring/authored"
	"github.com/tenon-dev/tenon/internal/authoring/layout"
	"github.com/tenon-dev/tenon/internal/core/object"
)

const (
	// maxSize limits an example's JSON. The API server stores little more.
	maxSize = 1 << 20

	// maxWork limits the bytes of all the values that are checked for one
	// example, each of which counts for at least minWork.
	maxWork = 64 << 20
	minWork = 512
)

// A generator makes values, and checks each with the API server's validation.
type generator struct {
	work int

	// tooLarge is set when a list or a map has to be larger than maxSize.
	tooLarge bool

	// leftOut has, by path, why an optional field has no value.
	leftOut map[string]string
}

// A site is a field that needs a value.
type site struct {
	schema extv1.JSONSchemaProps
	path   *field.Path
	order  *layout.Order

	// full asks for optional fields too.
	full bool
}

func (at site) field(name string) site {
	return site{at.schema.Properties[name], at.path.Child(name), at.order.Child(name), at.full}
}

func (at site) element() site {
	at.schema = ptr.Deref(authored.Element(&at.schema), extv1.JSONSchemaProps{XPreserveUnknownFields: new(true)})
	at.path = at.path.Key("*")
	return at
}

func (g *generator) exhausted() bool { return g.work > maxWork }

// values returns up to n different valid values. If it finds none, it returns
// the value that came closest, and the server's objection to it.
func (g *generator) values(at site, n int) (values []any, problem string) {
	score, err := g.scorer(at.schema)
	if err != nil {
		return []any{nil}, err.Error()
	}
	var closest scored
	seen := map[string]bool{}
	keep := func(v scored) bool {
		if key := layout.JSON(v.value); v.faults == 0 && !seen[key] {
			seen[key], values = true, append(values, v.value)
		} else if closest.faults == 0 || (v.faults > 0 && v.faults < closest.faults) {
			closest = v
		}
		return len(values) == n || g.exhausted()
	}
	for candidate := range g.candidates(at, n) {
		if keep(score(candidate)) {
			break
		}
	}
	if len(values) < n && closest.faults > 0 {
		g.repair(at, score, closest, keep)
	}
	if len(values) > 0 {
		return values, ""
	}
	return []any{closest.value}, objection(&at.schema, closest.value)
}

func (g *generator) value(at site) (any, string) {
	values, problem := g.values(at, 1)
	return values[0], problem
}

// candidates yields the schema's example, its default, and then values made for it.
func (g *generator) candidates(at site, n int) iter.Seq[any] {
	return func(yield func(any) bool) {
		for _, given := range []*extv1.JSON{at.schema.Example, at.schema.Default} {
			value := authored.Value(given)
			if value != nil && at.full {
				value = g.complete(at, value)
			}
			if value != nil && !yield(value) {
				return
			}
		}
		for _, at.schema = range variants(at.schema) {
			for value := range g.made(at, n) {
				if !yield(value) {
					return
				}
			}
		}
		// An empty default was passed over for a value that shows more.
		if value := authored.Value(at.schema.Default); value != nil {
			yield(value)
		}
	}
}

// complete adds the optional fields to a given value. It returns nil for an
// empty list or map, which shows nothing of its items.
func (g *generator) complete(at site, value any) any {
	switch v := value.(type) {
	case []any:
		if len(v) == 0 {
			return nil
		}
		for i, item := range v {
			if completed := g.complete(at.element(), item); completed != nil {
				v[i] = completed
			}
		}
	case map[string]any:
		if len(v) == 0 {
			return nil
		}
		for _, name := range layout.Keys(at.schema.Properties, at.order) {
			if _, given := v[name]; !given && !slices.Contains(exclusiveFields(&at.schema), name) {
				g.addOptional(v, at, name)
			} else if completed := g.complete(at.field(name), v[name]); completed != nil {
				v[name] = completed
			}
		}
	}
	return value
}

func (g *generator) made(at site, n int) iter.Seq[any] {
	s := &at.schema
	switch {
	case len(s.Enum) > 0:
		return slices.Values(authored.Enum(s))
	case s.Type == "array":
		return g.lists(at, n)
	case s.Type == "object" && authored.Element(s) != nil:
		return g.maps(at, n)
	case s.Type == "object", len(s.Properties) > 0:
		return g.objects(at, n)
	}
	return scalars(s, n)
}

// size returns how many items to make: one, unless the limits differ.
func size(least, most *int64) int {
	return int(min(max(ptr.Deref(least, 0), 1), ptr.Deref(most, maxSize), maxSize))
}

// elements yields n different runs of count values, and then an empty one. build makes a list or a map of each.
func (g *generator) elements(item site, count, n int, distinct bool, build func(run []any) any) iter.Seq[any] {
	return func(yield func(any) bool) {
		wanted := n
		if distinct {
			wanted += count - 1
		}
		values, _ := g.values(item, max(wanted, 1))
		if bytes := count * len(layout.JSON(values[0])); bytes > maxSize {
			g.tooLarge, count = true, 0
		}
		for first := range min(n, len(values)) {
			run := make([]any, count)
			for i := range run {
				run[i] = runtime.DeepCopyJSONValue(values[(first+i)%len(values)])
			}
			if !yield(build(run)) {
				return
			}
		}
		yield(build([]any{}))
	}
}

func (g *generator) lists(at site, n int) iter.Seq[any] {
	item, count := at.element(), size(at.schema.MinItems, at.schema.MaxItems)
	item.schema.Required = slices.Concat(item.schema.Required, at.schema.XListMapKeys)
	// Rules often ask for unique items too.
	distinct := ptr.Deref(at.schema.XListType, "atomic") != "atomic" || count <= extraTries
	return g.elements(item, count, n, distinct, func(run []any) any { return run })
}

func (g *generator) maps(at site, n int) iter.Seq[any] {
	count := max(size(at.schema.MinProperties, at.schema.MaxProperties), len(at.schema.Required))
	return g.elements(at.element(), count, n, false, func(run []any) any {
		entries := map[string]any{}
		for i, value := range run {
			entries[keyFor(at.schema.Required, i)] = value
		}
		return entries
	})
}

func keyFor(required []string, i int) string {
	switch {
	case i < len(required):
		return required[i]
	case i == 0:
		return "key"
	}
	return "key" + layout.JSON(i+1)
}

// objects yields n objects that differ in their required fields. Each comes
// with the optional fields if they are asked for, and then without.
func (g *generator) objects(at site, n int) iter.Seq[any] {
	return func(yield func(any) bool) {
		at.schema = withIdentity(at.schema)
		required := g.requiredValues(at, n)
		optional := map[string]any{}
		if at.full {
			avoided := exclusiveFields(&at.schema)
			for _, name := range layout.Keys(at.schema.Properties, at.order) {
				fits := int64(len(required)+len(optional)) < ptr.Deref(at.schema.MaxProperties, maxSize)
				if required[name] == nil && fits && !slices.Contains(avoided, name) {
					g.addOptional(optional, at, name)
				}
			}
		}
		for _, extra := range []map[string]any{optional, nil} {
			for i := range n {
				obj := object.Without(extra)
				for name, values := range required {
					obj[name] = values[i%len(values)]
				}
				if !yield(runtime.DeepCopyJSON(obj)) {
					return
				}
			}
			// A rule is better met by a repair, which keeps the other fields.
			if len(optional) == 0 || len(at.schema.XValidations) > 0 {
				return
			}
		}
	}
}

// requiredValues returns up to n values for each field that an object must have.
func (g *generator) requiredValues(at site, n int) map[string][]any {
	s := &at.schema
	names := slices.Compact(slices.Sorted(slices.Values(s.Required)))
	least := int(min(ptr.Deref(s.MinProperties, 0), extraTries))
	if n > 1 && len(s.Properties) > 0 {
		least = max(least, 1) // Empty objects cannot differ.
	}
	for _, name := range layout.Keys(s.Properties, at.order) {
		if len(names) < least && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for len(names) < least && ptr.Deref(s.XPreserveUnknownFields, false) {
		names = append(names, keyFor(nil, len(names)))
	}
	values := map[string][]any{}
	for _, name := range names {
		values[name], _ = g.values(at.field(name), n)
	}
	return values
}

func (g *generator) addOptional(object map[string]any, at site, name string) {
	if at.path == nil && name == "status" {
		return
	}
	child, tooLarge := at.field(name), g.tooLarge
	value, problem := g.value(child)
	g.tooLarge = tooLarge
	if problem != "" {
		g.leftOut[child.path.String()] = problem
		return
	}
	delete(g.leftOut, child.path.String())
	object[name] = value
}

// withIdentity requires the fields that an embedded object cannot do without.
func withIdentity(s extv1.JSONSchemaProps) extv1.JSONSchemaProps {
	if !s.XEmbeddedResource {
		return s
	}
	properties := map[string]extv1.JSONSchemaProps{}
	maps.Copy(properties, s.Properties)
	for name, sample := range map[string]string{"apiVersion": "v1", "kind": "ConfigMap"} {
		p := properties[name]
		if p.Type = "string"; p.Example == nil && p.Default == nil {
			p.Example = authored.Encode(sample)
		}
		properties[name] = p
	}
	s.Properties, s.Required = properties, append(slices.Clip(s.Required), "apiVersion", "kind")
	return s
}
