package patch

import (
	"cmp"
	"math"
	"strconv"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/apis/patch/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/quantity"
)

type conversion struct {
	to     v1beta1.TransformIOType
	format v1beta1.ConvertTransformFormat
}

var conversions = map[conversion]transform{
	{v1beta1.TransformIOTypeString, v1beta1.ConvertTransformFormatNone}:      toString,
	{v1beta1.TransformIOTypeBool, v1beta1.ConvertTransformFormatNone}:        toBool,
	{v1beta1.TransformIOTypeInt64, v1beta1.ConvertTransformFormatNone}:       toInt,
	{v1beta1.TransformIOTypeFloat64, v1beta1.ConvertTransformFormatNone}:     toFloat,
	{v1beta1.TransformIOTypeFloat64, v1beta1.ConvertTransformFormatQuantity}: fromQuantity,
	{v1beta1.TransformIOTypeObject, v1beta1.ConvertTransformFormatJSON}:      fromJSON(v1beta1.TransformIOTypeObject),
	{v1beta1.TransformIOTypeArray, v1beta1.ConvertTransformFormatJSON}:       fromJSON(v1beta1.TransformIOTypeArray),
}

// JSONTypes gives the JSON type of each type that the transform convert can convert to.
var JSONTypes = map[v1beta1.TransformIOType]string{
	v1beta1.TransformIOTypeString: "string", v1beta1.TransformIOTypeBool: "boolean",
	v1beta1.TransformIOTypeInt: "integer", v1beta1.TransformIOTypeInt64: "integer",
	v1beta1.TransformIOTypeObject: "object", v1beta1.TransformIOTypeArray: "array",
	v1beta1.TransformIOTypeFloat64: "number",
}

func (c *compiler) convertTransform(t *v1beta1.ConvertTransform, at *field.Path) transform {
	to, format := t.ToType, cmp.Or(deref(t.Format), v1beta1.ConvertTransformFormatNone)
	if to == v1beta1.TransformIOTypeInt {
		to = v1beta1.TransformIOTypeInt64
	}
	jsonType, valid := JSONTypes[to]
	if !valid {
		c.unknown(at.Child("toType"), to, "string, bool, int, int64, float64, object or array")
	}
	switch format {
	case v1beta1.ConvertTransformFormatNone, v1beta1.ConvertTransformFormatQuantity, v1beta1.ConvertTransformFormatJSON:
	default:
		c.unknown(at.Child("format"), format, "none, quantity or json")
		valid = false
	}
	if !valid {
		return nil
	}
	convert, ok := conversions[conversion{to, format}]
	if !ok {
		convert = c.failing(at.Child("format"), errors.Errorf(
			"format %s cannot convert to %s; quantity goes with float64, and json with object and array", format, t.ToType))
	}
	return func(in any) (any, error) {
		if object.JSONType(in) == jsonType {
			return in, nil
		}
		return convert(in)
	}
}

func cannotConvert(in any, to v1beta1.TransformIOType) error {
	return errors.Errorf("cannot convert %s to %s", object.TypeName(in), to)
}

func toString(in any) (any, error) {
	switch v := in.(type) {
	case bool:
		return strconv.FormatBool(v), nil
	case int64:
		return strconv.FormatInt(v, 10), nil
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), nil
	}
	return nil, cannotConvert(in, v1beta1.TransformIOTypeString)
}

func toBool(in any) (any, error) {
	switch v := in.(type) {
	case string:
		b, err := strconv.ParseBool(v)
		if err != nil {
			return nil, errors.New("the string is neither true nor false")
		}
		return b, nil
	case int64:
		return v == 1, nil
	case float64:
		return v == 1, nil
	}
	return nil, cannotConvert(in, v1beta1.TransformIOTypeBool)
}

func toInt(in any) (any, error) {
	switch v := in.(type) {
	case string:
		n, err := strconv.ParseInt(v, 10, 64)
		if err != nil {
			return nil, errors.New("the string is not a 64-bit whole number")
		}
		return n, nil
	case bool:
		return when(v, int64(1)), nil
	case float64:
		n, ok := object.WholeNumber(math.Trunc(v))
		if !ok {
			return nil, errOverflow
		}
		return n, nil
	}
	return nil, cannotConvert(in, v1beta1.TransformIOTypeInt64)
}

func toFloat(in any) (any, error) {
	switch v := in.(type) {
	case string:
		f, err := strconv.ParseFloat(v, 64)
		if err != nil {
			return nil, errors.New("the string is not a number")
		}
		return finite(f)
	case bool:
		return when(v, 1.0), nil
	case int64:
		return float64(v), nil
	}
	return nil, cannotConvert(in, v1beta1.TransformIOTypeFloat64)
}

func fromQuantity(in any) (any, error) {
	s, ok := in.(string)
	if !ok {
		return toFloat(in)
	}
	if err := quantity.Check(s); err != nil {
		return nil, err
	}
	q, err := resource.ParseQuantity(s)
	if err != nil {
		return nil, errors.New("the string is not a quantity such as 500m or 2Gi")
	}
	return finite(q.AsApproximateFloat64())
}

func fromJSON(to v1beta1.TransformIOType) transform {
	return func(in any) (any, error) {
		s, ok := in.(string)
		if !ok {
			return nil, cannotConvert(in, to)
		}
		var out any
		if err := kjson.Unmarshal([]byte(s), &out); err != nil || out != nil && object.JSONType(out) != string(to) {
			return nil, errors.Errorf("the string is not a JSON %s", to)
		}
		return object.WithFloats(out), nil
	}
}
