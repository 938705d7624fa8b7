package patch

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/apis/patch/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// A transform never changes its input, and its result may be shared. Its errors
// do not quote the input, which may be secret.
type transform func(in any) (any, error)

func (c *compiler) transform(t *v1beta1.Transform, at *field.Path) transform {
	kind := cmp.Or(t.Type,
		when(t.Map != nil, v1beta1.TransformTypeMap),
		when(t.Match != nil, v1beta1.TransformTypeMatch),
		when(t.Math != nil, v1beta1.TransformTypeMath),
		when(t.String != nil, v1beta1.TransformTypeString),
		when(t.Convert != nil, v1beta1.TransformTypeConvert))
	switch config := at.Child(string(kind)); {
	case kind == v1beta1.TransformTypeMap && len(t.Map) > 0:
		return c.mapTransform(t.Map, config)
	case kind == v1beta1.TransformTypeMatch && t.Match != nil:
		return c.matchTransform(t.Match, config)
	case kind == v1beta1.TransformTypeMath && t.Math != nil:
		return c.mathTransform(t.Math, config)
	case kind == v1beta1.TransformTypeString && t.String != nil:
		return c.stringTransform(t.String, config)
	case kind == v1beta1.TransformTypeConvert && t.Convert != nil:
		return c.convertTransform(t.Convert, config)
	case slices.Contains([]v1beta1.TransformType{"map", "match", "math", "string", "convert"}, kind):
		c.require(false, config, kind)
	default:
		c.unknown(at.Child("type"), kind, "map, match, math, string or convert")
	}
	return nil
}

// failing warns of a transform that can never succeed, and returns one that always fails.
func (c *compiler) failing(at *field.Path, err error) transform {
	c.warnFailsWhenSet(at, err)
	return func(any) (any, error) { return nil, err }
}

// constant decodes a map's or a match's result. Its numbers are floats in both
// dialects.
func (c *compiler) constant(raw extv1.JSON, at *field.Path) any {
	if len(raw.Raw) == 0 {
		return nil
	}
	var value any
	if err := kjson.Unmarshal(raw.Raw, &value); err != nil {
		c.Errorf(at, "is not valid JSON: %v", err)
	}
	return object.WithFloats(value)
}

// An unknownKeyError holds the key apart from its message, for the patch to
// quote if it knows the source to be public.
type unknownKeyError struct{ key, known string }

func (e *unknownKeyError) Error() string {
	return "the value is not a key of the map; use one of " + e.known
}

func (c *compiler) mapTransform(pairs map[string]extv1.JSON, at *field.Path) transform {
	results := make(map[string]any, len(pairs))
	for key, raw := range pairs {
		results[key] = c.constant(raw, at.Key(key))
	}
	known := shorten(strings.Join(slices.Sorted(maps.Keys(pairs)), ", "))
	return func(in any) (any, error) {
		key, ok := in.(string)
		if !ok {
			return nil, notString(v1beta1.TransformTypeMap, in)
		}
		out, ok := results[key]
		if !ok {
			return nil, &unknownKeyError{key: key, known: known}
		}
		return out, nil
	}
}

func notString(kind v1beta1.TransformType, in any) error {
	return errors.Errorf("%s needs a string, not %s; put a convert transform before it", kind, object.TypeName(in))
}

type pattern struct {
	matches func(string) bool
	result  any
}

func (c *compiler) matchTransform(m *v1beta1.MatchTransform, at *field.Path) transform {
	c.require(len(m.Patterns) > 0, at.Child("patterns"), v1beta1.TransformTypeMatch)
	patterns := make([]pattern, len(m.Patterns))
	for i := range m.Patterns {
		patterns[i] = c.pattern(&m.Patterns[i], at.Child("patterns").Index(i))
	}
	fallback := c.constant(m.FallbackValue, at.Child("fallbackValue"))
	toInput := m.FallbackTo == v1beta1.MatchFallbackToInput
	if toInput && fallback != nil {
		c.Warnf(at.Child("fallbackValue"), "is ignored because fallbackTo is Input; remove one of them")
	}
	if !toInput && m.FallbackTo != "" && m.FallbackTo != v1beta1.MatchFallbackToValue {
		c.Warnf(at.Child("fallbackTo"), "%q counts as Value; use Value or Input", m.FallbackTo)
	}
	return func(in any) (any, error) {
		s, ok := in.(string)
		if !ok {
			return nil, notString(v1beta1.TransformTypeMatch, in)
		}
		for _, p := range patterns {
			if p.matches(s) {
				return p.result, nil
			}
		}
		if toInput {
			return in, nil
		}
		return fallback, nil
	}
}

func (c *compiler) pattern(p *v1beta1.MatchTransformPattern, at *field.Path) pattern {
	out := pattern{result: c.constant(p.Result, at.Child("result"))}
	kind := cmp.Or(p.Type,
		when(p.Literal == nil && p.Regexp != nil, v1beta1.MatchTransformPatternTypeRegexp),
		v1beta1.MatchTransformPatternTypeLiteral)
	switch kind {
	case v1beta1.MatchTransformPatternTypeLiteral:
		if c.require(p.Literal != nil, at.Child("literal"), kind) {
			literal := *p.Literal
			out.matches = func(s string) bool { return s == literal }
		}
	case v1beta1.MatchTransformPatternTypeRegexp:
		if c.require(p.Regexp != nil, at.Child("regexp"), kind) {
			out.matches = c.regexp(*p.Regexp, at.Child("regexp")).MatchString
		}
	default:
		c.unknown(at.Child("type"), kind, "literal or regexp")
	}
	return out
}

func (c *compiler) regexp(expr string, at *field.Path) *regexp.Regexp {
	re, err := regexp.Compile(expr)
	if err != nil {
		c.Errorf(at, "%s; use Go's RE2 syntax", shorten(err.Error()))
	}
	return re
}

func (c *compiler) mathTransform(m *v1beta1.MathTransform, at *field.Path) transform {
	kind := cmp.Or(m.Type,
		when(m.Multiply != nil, v1beta1.MathTransformTypeMultiply),
		when(m.ClampMin != nil, v1beta1.MathTransformTypeClampMin),
		when(m.ClampMax != nil, v1beta1.MathTransformTypeClampMax),
		v1beta1.MathTransformTypeMultiply)
	switch kind {
	case v1beta1.MathTransformTypeMultiply:
		if c.require(m.Multiply != nil, at.Child("multiply"), kind) {
			return multiply(*m.Multiply)
		}
	case v1beta1.MathTransformTypeClampMin:
		if c.require(m.ClampMin != nil, at.Child("clampMin"), kind) {
			return clamp(*m.ClampMin, -1)
		}
	case v1beta1.MathTransformTypeClampMax:
		if c.require(m.ClampMax != nil, at.Child("clampMax"), kind) {
			return clamp(*m.ClampMax, +1)
		}
	default:
		c.unknown(at.Child("type"), kind, "Multiply, ClampMin or ClampMax")
	}
	return nil
}

var errOverflow = errors.New("the number is out of range")

func notNumber(in any) error {
	return errors.Errorf("math needs a number, not %s; put a convert transform before it", object.TypeName(in))
}

func multiply(factor int64) transform {
	return func(in any) (any, error) {
		switch v := in.(type) {
		case int64:
			product := v * factor
			if v != 0 && (product/v != factor || v == -1 && factor == math.MinInt64) {
				return nil, errOverflow
			}
			return product, nil
		case float64:
			product := v * float64(factor)
			// A float would round the last digits of such a product.
			if whole, ok := object.WholeNumber(v); ok && object.MaxExactInt < math.Abs(product) &&
				math.Abs(product) < math.MaxInt64 {
				return multiply(factor)(whole)
			}
			return finite(product)
		}
		return nil, notNumber(in)
	}
}

// finite refuses the numbers that JSON cannot hold.
func finite(f float64) (any, error) {
	if math.IsInf(f, 0) || math.IsNaN(f) {
		return nil, errOverflow
	}
	return f, nil
}

// clamp replaces a number whose whole part lies on the given side of bound.
func clamp(bound int64, side int) transform {
	return func(in any) (any, error) {
		var order int
		switch v := in.(type) {
		case int64:
			order = cmp.Compare(v, bound)
		case float64:
			order = cmp.Compare(math.Trunc(v), float64(bound))
		default:
			return nil, notNumber(in)
		}
		if order == side {
			return bound, nil
		}
		return in, nil
	}
}

// bytesOf returns a string as it is, and anything else as JSON.
func bytesOf(value any) ([]byte, error) {
	if s, ok := value.(string); ok {
		return []byte(s), nil
	}
	return json.Marshal(value)
}
