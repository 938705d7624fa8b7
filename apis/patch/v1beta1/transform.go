package v1beta1

import (
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// A TransformType names a kind of transform.
type TransformType string

// The kinds of transform.
const (
	TransformTypeMap     TransformType = "map"
	TransformTypeMatch   TransformType = "match"
	TransformTypeMath    TransformType = "math"
	TransformTypeString  TransformType = "string"
	TransformTypeConvert TransformType = "convert"
)

// A Transform changes a value on its way through a patch.
type Transform struct {
	// Type is map, match, math, string or convert. The field of that name
	// configures it.
	// +optional
	Type TransformType `json:"type"`

	// Math multiplies or clamps a number.
	// +optional
	Math *MathTransform `json:"math,omitempty"`

	// Map replaces a string with the value under that key. A string that is
	// not a key is an error.
	// +optional
	Map map[string]extv1.JSON `json:"map,omitzero"`

	// Match replaces a string with the result of the first pattern it fits.
	// +optional
	Match *MatchTransform `json:"match,omitempty"`

	// String turns the value into text, or edits text.
	// +optional
	String *StringTransform `json:"string,omitempty"`

	// Convert changes the value's type.
	// +optional
	Convert *ConvertTransform `json:"convert,omitempty"`
}

// A MathTransformType names an operation on a number.
type MathTransformType string

// The operations on a number.
const (
	MathTransformTypeMultiply MathTransformType = "Multiply"
	MathTransformTypeClampMin MathTransformType = "ClampMin"
	MathTransformTypeClampMax MathTransformType = "ClampMax"
)

// A MathTransform multiplies or clamps a number.
type MathTransform struct {
	// Type is Multiply (the default), ClampMin or ClampMax.
	// +optional
	Type MathTransformType `json:"type,omitempty"`

	// Multiply is the factor.
	// +optional
	Multiply *int64 `json:"multiply,omitempty"`

	// ClampMin is the smallest result.
	// +optional
	ClampMin *int64 `json:"clampMin,omitempty"`

	// ClampMax is the largest result.
	// +optional
	ClampMax *int64 `json:"clampMax,omitempty"`
}

// MatchFallbackTo says what a value that fits no pattern becomes.
type MatchFallbackTo string

// The fallbacks of a match.
const (
	MatchFallbackToValue MatchFallbackTo = "Value"
	MatchFallbackToInput MatchFallbackTo = "Input"
)

// A MatchTransform picks a result by pattern.
type MatchTransform struct {
	// Patterns are tried in order.
	// +optional
	Patterns []MatchTransformPattern `json:"patterns,omitempty"`

	// FallbackValue is the result when no pattern fits. It defaults to null.
	// +optional
	FallbackValue extv1.JSON `json:"fallbackValue"`

	// FallbackTo is Value (the default) to use fallbackValue, or Input to leave
	// the value as it is.
	// +optional
	FallbackTo MatchFallbackTo `json:"fallbackTo,omitempty"`
}

// A MatchTransformPatternType says how a pattern is compared.
type MatchTransformPatternType string

// The kinds of pattern.
const (
	MatchTransformPatternTypeLiteral MatchTransformPatternType = "literal"
	MatchTransformPatternTypeRegexp  MatchTransformPatternType = "regexp"
)

// A MatchTransformPattern is one case of a match.
type MatchTransformPattern struct {
	// Type is literal (the default) or regexp.
	// +optional
	Type MatchTransformPatternType `json:"type"`

	// Literal is the exact text to look for.
	// +optional
	Literal *string `json:"literal,omitempty"`

	// Regexp is a Go regular expression, which may match any part of the text.
	// +optional
	Regexp *string `json:"regexp,omitempty"`

	// Result is the value when the pattern fits.
	// +optional
	Result extv1.JSON `json:"result"`
}

// A StringTransformType names an operation that yields text.
type StringTransformType string

// The operations that yield text.
const (
	StringTransformTypeFormat     StringTransformType = "Format"
	StringTransformTypeConvert    StringTransformType = "Convert"
	StringTransformTypeTrimPrefix StringTransformType = "TrimPrefix"
	StringTransformTypeTrimSuffix StringTransformType = "TrimSuffix"
	StringTransformTypeRegexp     StringTransformType = "Regexp"
	StringTransformTypeJoin       StringTransformType = "Join"
	StringTransformTypeReplace    StringTransformType = "Replace"
)

// A StringConversionType names an encoding, a change of case or a hash.
type StringConversionType string

// The conversions of text.
const (
	StringConversionTypeToUpper    StringConversionType = "ToUpper"
	StringConversionTypeToLower    StringConversionType = "ToLower"
	StringConversionTypeToJSON     StringConversionType = "ToJson"
	StringConversionTypeToBase64   StringConversionType = "ToBase64"
	StringConversionTypeFromBase64 StringConversionType = "FromBase64"
	StringConversionTypeToSHA1     StringConversionType = "ToSha1"
	StringConversionTypeToSHA256   StringConversionType = "ToSha256"
	StringConversionTypeToSHA512   StringConversionType = "ToSha512"
	StringConversionTypeToAdler32  StringConversionType = "ToAdler32"
)

// A StringTransform turns a value into text, or edits text.
type StringTransform struct {
	// Type is Format (the default), Convert, TrimPrefix, TrimSuffix, Regexp,
	// Join or Replace.
	// +optional
	Type StringTransformType `json:"type,omitempty"`

	// Format is a Go format string with one verb.
	// +optional
	Format *string `json:"fmt,omitempty"`

	// Convert is ToUpper, ToLower, ToJson, ToBase64, FromBase64, ToSha1,
	// ToSha256, ToSha512 or ToAdler32.
	// +optional
	Convert *StringConversionType `json:"convert,omitempty"`

	// Trim is the prefix or suffix to remove.
	// +optional
	Trim *string `json:"trim,omitempty"`

	// Regexp extracts part of the text.
	// +optional
	Regexp *StringTransformRegexp `json:"regexp,omitempty"`

	// Join makes one string of an array.
	// +optional
	Join *StringTransformJoin `json:"join,omitempty"`

	// Replace substitutes one text for another.
	// +optional
	Replace *StringTransformReplace `json:"replace,omitempty"`
}

// StringTransformRegexp extracts the first match of a regular expression.
type StringTransformRegexp struct {
	// Match is a Go regular expression. Text that it misses is an error.
	Match string `json:"match"`

	// Group is the capture group to keep. The default, 0, is the whole match.
	// +optional
	Group *int `json:"group,omitempty"`
}

// StringTransformJoin makes one string of an array.
type StringTransformJoin struct {
	// Separator goes between the elements.
	// +optional
	Separator string `json:"separator"`
}

// StringTransformReplace substitutes every occurrence of a text.
type StringTransformReplace struct {
	// Search is the text to look for.
	Search string `json:"search"`

	// Replace takes its place. Empty removes it.
	// +optional
	Replace string `json:"replace"`
}

// A TransformIOType is a type that a value can be converted to.
type TransformIOType string

// The types of value.
const (
	TransformIOTypeString  TransformIOType = "string"
	TransformIOTypeBool    TransformIOType = "bool"
	TransformIOTypeInt     TransformIOType = "int"
	TransformIOTypeInt64   TransformIOType = "int64"
	TransformIOTypeFloat64 TransformIOType = "float64"
	TransformIOTypeObject  TransformIOType = "object"
	TransformIOTypeArray   TransformIOType = "array"
)

// A ConvertTransformFormat says how text is parsed.
type ConvertTransformFormat string

// The formats of text.
const (
	ConvertTransformFormatNone     ConvertTransformFormat = "none"
	ConvertTransformFormatQuantity ConvertTransformFormat = "quantity"
	ConvertTransformFormatJSON     ConvertTransformFormat = "json"
)

// A ConvertTransform changes a value's type.
type ConvertTransform struct {
	// ToType is string, bool, int, int64, float64, object or array.
	ToType TransformIOType `json:"toType"`

	// Format is none (the default); quantity, to read text such as 500Mi as a
	// float64; or json, to read text as an object or array.
	// +optional
	Format *ConvertTransformFormat `json:"format,omitempty"`
}
