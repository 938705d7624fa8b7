// Package quantity refuses the Kubernetes quantities that cannot be parsed or
// compared in any useful time. Kubernetes writes out every digit of 1e999999999,
// in a call that nothing can cancel.
package quantity

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/tenon-dev/tenon/internal/core/object"
)

const (
	maxLength         = 400
	maxExponentDigits = 3
)

// ErrOutOfRange holds nothing of the quantity, which may be secret.
var ErrOutOfRange = errors.Errorf(
	"the quantity is out of range: use at most %d characters, and an exponent from -999 to 999", maxLength)

// syntax matches every text that Kubernetes' parser would start to compute with.
var syntax = regexp.MustCompile(`^[-+]?\d*\.?\d*(?:[eE][-+]?0*(\d+)|[a-zA-Z]{0,2})$`)

// Check returns ErrOutOfRange or nil. Text that is no quantity at all passes, for
// the parser to refuse.
func Check(text string) error {
	text = strings.TrimSpace(text)
	// Most texts are short, and do not end in enough digits.
	if len(text) <= maxLength && len(text)-len(strings.TrimRight(text, "0123456789")) <= maxExponentDigits {
		return nil
	}
	if m := syntax.FindStringSubmatch(text); m != nil && (len(text) > maxLength || len(m[1]) > maxExponentDigits) {
		return ErrOutOfRange
	}
	return nil
}

// CheckObject finds the quantities that are out of range in an object of one of
// Kubernetes' own kinds. The API server parses those as it reads a request.
func CheckObject(obj map[string]any) field.ErrorList {
	t := scheme.Scheme.AllKnownTypes()[object.RefTo(obj).GVK()]
	if t == nil {
		return nil
	}
	return CheckAs(obj, t)
}

// CheckAs finds the quantities that are out of range in a document which is about
// to be decoded into a value of type t.
func CheckAs(document any, t reflect.Type) field.ErrorList {
	// Few documents hold such a text anywhere, and this walk allocates nothing.
	if !object.AnyString(document, false, func(s string) bool { return Check(s) != nil }) {
		return nil
	}
	return check(document, t, nil)
}

func check(value any, t reflect.Type, at *field.Path) (errs field.ErrorList) {
	items, _ := value.([]any)
	members, _ := value.(map[string]any)
	switch {
	case t == reflect.TypeFor[resource.Quantity]():
		if text, _ := value.(string); Check(text) != nil {
			errs = append(errs, field.Invalid(at, field.OmitValueType{}, ErrOutOfRange.Error()))
		}
	case t.Kind() == reflect.Pointer:
		return check(value, t.Elem(), at)
	case t.Kind() == reflect.Slice:
		for i, item := range items {
			errs = append(errs, check(item, t.Elem(), at.Index(i))...)
		}
	case t.Kind() == reflect.Map:
		for _, key := range slices.Sorted(maps.Keys(members)) {
			errs = append(errs, check(members[key], t.Elem(), at.Child(key))...)
		}
	case t.Kind() == reflect.Struct:
		for f := range t.Fields() {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			if f.Anonymous && name == "" {
				errs = append(errs, check(value, f.Type, at)...)
			} else if member, ok := members[name]; ok {
				errs = append(errs, check(member, f.Type, at.Child(name))...)
			}
		}
	}
	return errs
}
