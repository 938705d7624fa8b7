package validate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/apis/patch/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/pipeline/patch"
)

// transform returns what a transform may give for what it may get. Nothing is
// known of the result of one that is malformed, which the compiler reports.
func (c patchCheck) transform(t *v1beta1.Transform, in []value, at *field.Path, last bool) []value {
	is := func(kind v1beta1.TransformType) bool { return cmp.Or(t.Type, kind) == kind }
	switch {
	case t.Map != nil && is(v1beta1.TransformTypeMap):
		return c.mapped(t.Map, in, at)
	case t.Match != nil && is(v1beta1.TransformTypeMatch):
		return c.matched(t.Match, in, at)
	case t.Math != nil && is(v1beta1.TransformTypeMath):
		c.needs(typeNumber, "math", in, at)
		return resultOf("math", typeNumber)
	case t.String != nil && is(v1beta1.TransformTypeString):
		c.stringInput(t.String, in, at, last)
		return resultOf("the string transform", typeString)
	case t.Convert != nil && is(v1beta1.TransformTypeConvert):
		return c.converted(t.Convert, in, at)
	}
	return nil
}

func (c patchCheck) needs(jsonType, transform string, in []value, at *field.Path) {
	for _, v := range in {
		if accepts(v.shape, jsonType) {
			continue
		}
		p := problemf("%s needs %s, but %s is %s", transform, object.WithArticle(jsonType), v.name, describe(v.shape))
		if isScalar(jsonType) && isScalar(v.shape.Type) {
			p.message += ": put a convert transform before it"
		}
		c.reportAt(c.severity, at, p)
	}
}

func constant(raw extv1.JSON, transform string, at *field.Path) []value {
	var v any
	if kjson.Unmarshal(raw.Raw, &v) != nil || v == nil {
		return nil
	}
	return []value{{shape: shapeOf(object.JSONType(v)), name: "a result of " + transform, at: at, constant: v}}
}

func (c patchCheck) mapped(pairs map[string]extv1.JSON, in []value, at *field.Path) []value {
	c.needs(typeString, "map", in, at)
	keys := slices.Sorted(maps.Keys(pairs))
	for _, v := range in {
		enum := enumOf(v.shape)
		if lacking := without(enum, keys); len(lacking) > 0 {
			c.reportAt(Warning, at.Child("map"), problemf("has no entry for %s, which %s allows, and fails on it: add one",
				listed(lacking, "or"), v.name))
		}
	}
	var out []value
	for _, key := range keys {
		out = append(out, constant(pairs[key], "map", at.Child("map").Key(key))...)
	}
	return out
}

func (c patchCheck) matched(m *v1beta1.MatchTransform, in []value, at *field.Path) []value {
	c.needs(typeString, "match", in, at)
	at = at.Child("match")
	out := constant(m.FallbackValue, "match", at.Child("fallbackValue"))
	if m.FallbackTo == v1beta1.MatchFallbackToInput {
		// The patterns may cover every input, so it need not fit.
		out = nil
	}
	for i, p := range m.Patterns {
		out = append(out, constant(p.Result, "match", at.Child("patterns").Index(i).Child("result"))...)
	}
	return out
}

func (c patchCheck) converted(t *v1beta1.ConvertTransform, in []value, at *field.Path) []value {
	to := patch.JSONTypes[t.ToType]
	if to == "" {
		return nil
	}
	for _, v := range in {
		if from := typeOf(v.shape); from != "" && from != to && from != typeString && (!isScalar(from) || !isScalar(to)) {
			p := problemf("%s is %s, which cannot be converted to %s", v.name, object.WithArticle(from), t.ToType)
			if to == typeString {
				p.message += ": use a string transform, with convert ToJson"
			}
			c.reportAt(c.severity, at.Child("convert", "toType"), p)
		}
	}
	return resultOf("convert", to)
}

func (c patchCheck) stringInput(t *v1beta1.StringTransform, in []value, at *field.Path, last bool) {
	switch kind := patch.StringTypeOf(t); {
	case kind == v1beta1.StringTransformTypeJoin:
		c.needs(typeArray, "Join", in, at)
	case kind == v1beta1.StringTransformTypeFormat && t.Format != nil:
		if len(in) == 0 {
			in = []value{{}}
		}
		for _, v := range in {
			c.format(*t.Format, []value{v}, at.Child("string", "fmt"), last)
		}
	}
}

const numberVerbs = "vsqdbcoOxXUeEfFgG"

// verbsFor lists the formatting verbs that suit a type. Any may suit the others.
var verbsFor = map[string]string{
	typeString: "vsqxX", typeBoolean: "vt", typeInteger: numberVerbs, typeNumber: numberVerbs,
}

// A probe stands for an argument of a format, and notes a verb that does not suit it.
type probe struct {
	value
	wrong *[]problem
}

// Format implements fmt.Formatter.
func (p probe) Format(_ fmt.State, verb rune) {
	if suited := verbsFor[typeOf(p.shape)]; suited != "" && !strings.ContainsRune(suited, verb) {
		*p.wrong = append(*p.wrong, problemf("%%%c garbles %s, which is %s: use %%v", verb, p.name, describe(p.shape)))
	}
}

// format finds the formats for which Go writes a complaint into the result.
func (c patchCheck) format(format string, args []value, at *field.Path, last bool) {
	var wrong []problem
	probes := make([]any, len(args))
	for i, arg := range args {
		probes[i] = probe{arg, &wrong}
	}
	switch out := fmt.Sprintf(strings.ReplaceAll(format, "%%", ""), probes...); {
	case strings.Contains(out, "%!(EXTRA"):
		wrong = append(wrong, problemf("has too few verbs for %s, so the result ends in %%!(EXTRA ...): "+
			"write one %%v for each", text.Count(len(args), "value")))
	case strings.Contains(out, "%!"):
		wrong = append(wrong, problemf("has too many verbs for %s: "+
			"remove one, write %%%% for a percent sign, or use a value again as in %%[1]v", text.Count(len(args), "value")))
	}
	severity := c.severity
	if !last {
		// A later transform may cut the complaint out.
		severity = Warning
	}
	for _, p := range wrong {
		c.reportAt(severity, at, p)
	}
}
