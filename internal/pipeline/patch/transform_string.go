package patch

import (
	"cmp"
	"crypto/sha1" //nolint:gosec // ToSha1 is part of the language.
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"hash"
	"hash/adler32"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/apis/patch/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// StringTypeOf returns the type of a string transform, which its author may leave out.
func StringTypeOf(s *v1beta1.StringTransform) v1beta1.StringTransformType {
	return cmp.Or(s.Type,
		when(s.Format != nil, v1beta1.StringTransformTypeFormat),
		when(s.Convert != nil, v1beta1.StringTransformTypeConvert),
		when(s.Regexp != nil, v1beta1.StringTransformTypeRegexp),
		when(s.Join != nil, v1beta1.StringTransformTypeJoin),
		when(s.Replace != nil, v1beta1.StringTransformTypeReplace),
		// A trim alone does not say which end.
		when(s.Trim == nil, v1beta1.StringTransformTypeFormat))
}

func (c *compiler) stringTransform(s *v1beta1.StringTransform, at *field.Path) transform {
	switch kind, prefixOrSuffix := StringTypeOf(s), deref(s.Trim); kind {
	case v1beta1.StringTransformTypeFormat:
		if c.require(s.Format != nil, at.Child("fmt"), kind) {
			f := c.format(*s.Format, at.Child("fmt"))
			return func(in any) (any, error) { return f.apply(in) }
		}
	case v1beta1.StringTransformTypeConvert:
		if convert, ok := stringConversions[deref(s.Convert)]; ok {
			return convert
		}
		if c.require(s.Convert != nil, at.Child("convert"), kind) {
			return c.failing(at.Child("convert"), errors.Errorf("%q is unknown: use ToUpper, ToLower, ToJson, ToBase64, "+
				"FromBase64, ToSha1, ToSha256, ToSha512 or ToAdler32", shorten(string(*s.Convert))))
		}
	case v1beta1.StringTransformTypeTrimPrefix:
		if c.require(s.Trim != nil, at.Child("trim"), kind) {
			return onText(func(text string) string { return strings.TrimPrefix(text, prefixOrSuffix) })
		}
	case v1beta1.StringTransformTypeTrimSuffix:
		if c.require(s.Trim != nil, at.Child("trim"), kind) {
			return onText(func(text string) string { return strings.TrimSuffix(text, prefixOrSuffix) })
		}
	case v1beta1.StringTransformTypeRegexp:
		if c.require(s.Regexp != nil && s.Regexp.Match != "", at.Child("regexp", "match"), kind) {
			return c.extract(s.Regexp, at.Child("regexp"))
		}
	case v1beta1.StringTransformTypeJoin:
		if c.require(s.Join != nil, at.Child("join"), kind) {
			return join(s.Join.Separator)
		}
	case v1beta1.StringTransformTypeReplace:
		if c.require(s.Replace != nil && s.Replace.Search != "", at.Child("replace", "search"), kind) {
			return replace(s.Replace.Search, s.Replace.Replace)
		}
	default:
		c.unknown(at.Child("type"), kind, "Format, Convert, TrimPrefix, TrimSuffix, Regexp, Join or Replace")
	}
	return nil
}

// onText makes a transform of a function that takes any value as text.
func onText(change func(string) string) transform {
	return func(in any) (any, error) { return change(sprint(in)), nil }
}

var stringConversions = map[v1beta1.StringConversionType]transform{
	v1beta1.StringConversionTypeToUpper: onText(strings.ToUpper),
	v1beta1.StringConversionTypeToLower: onText(strings.ToLower),
	v1beta1.StringConversionTypeToBase64: onText(func(s string) string {
		return base64.StdEncoding.EncodeToString([]byte(s))
	}),
	v1beta1.StringConversionTypeFromBase64: func(in any) (any, error) {
		b, err := base64.StdEncoding.DecodeString(sprint(in))
		if err != nil {
			return nil, errors.New("the value is not base64")
		}
		return string(b), nil
	},
	v1beta1.StringConversionTypeToJSON: func(in any) (any, error) {
		b, err := json.Marshal(in)
		return string(b), err
	},
	v1beta1.StringConversionTypeToSHA1:   digest(sha1.New),
	v1beta1.StringConversionTypeToSHA256: digest(sha256.New),
	v1beta1.StringConversionTypeToSHA512: digest(sha512.New),
	v1beta1.StringConversionTypeToAdler32: func(in any) (any, error) {
		b, err := bytesOf(in)
		return strconv.FormatUint(uint64(adler32.Checksum(b)), 10), err
	},
}

func digest(newHash func() hash.Hash) transform {
	return func(in any) (any, error) {
		b, err := bytesOf(in)
		h := newHash()
		h.Write(b)
		return hex.EncodeToString(h.Sum(nil)), err
	}
}

func (c *compiler) extract(r *v1beta1.StringTransformRegexp, at *field.Path) transform {
	re := c.regexp(r.Match, at.Child("match"))
	if re == nil {
		return nil
	}
	group := deref(r.Group)
	if group < 0 || group > re.NumSubexp() {
		return c.failing(at.Child("group"), errors.Errorf("the regexp has no group %d; use 0 to %d", group, re.NumSubexp()))
	}
	return func(in any) (any, error) {
		groups := re.FindStringSubmatch(sprint(in))
		if groups == nil {
			return nil, errors.Errorf("the value does not match the regexp %q", shorten(re.String()))
		}
		return groups[group], nil
	}
}

func join(separator string) transform {
	return func(in any) (any, error) {
		array, ok := in.([]any)
		if !ok {
			return nil, errors.Errorf("Join needs an array, not %s", object.TypeName(in))
		}
		if len(array)*len(separator) > maxValueSize {
			return nil, errTooLarge
		}
		parts := make([]string, len(array))
		for i, e := range array {
			parts[i] = sprint(e)
		}
		return strings.Join(parts, separator), nil
	}
}

func replace(search, with string) transform {
	return func(in any) (any, error) {
		s := sprint(in)
		if strings.Count(s, search)*len(with) > maxValueSize {
			return nil, errTooLarge
		}
		return strings.ReplaceAll(s, search, with), nil
	}
}
