package gotemplate

import (
	"reflect"

	"github.com/pkg/errors"
)

// equal decides as Go's eq does. That one prints lists and dicts in its errors,
// which reveals secrets and never ends for a dict that contains itself.
func equal(a any, others ...any) (bool, error) {
	if len(others) == 0 {
		return false, errors.New("missing argument for comparison")
	}
	for _, b := range others {
		if same, err := equalPair(reflect.ValueOf(a), reflect.ValueOf(b)); same || err != nil {
			return same, err
		}
	}
	return false, nil
}

func equalPair(a, b reflect.Value) (bool, error) {
	switch {
	case !a.IsValid() || !b.IsValid():
		return isNil(a) && isNil(b), nil
	case a.CanInt() && b.CanInt():
		return a.Int() == b.Int(), nil
	case a.CanInt() && b.CanUint():
		return a.Int() >= 0 && uint64(a.Int()) == b.Uint(), nil
	case a.CanUint() && b.CanInt():
		return equalPair(b, a)
	case a.CanUint() && b.CanUint():
		return a.Uint() == b.Uint(), nil
	case a.Kind() != b.Kind():
		return false, errors.Errorf("incompatible types for comparison: %s and %s", a.Type(), b.Type())
	case a.Kind() == reflect.String:
		return a.String() == b.String(), nil
	case isNil(a) || isNil(b):
		return isNil(a) == isNil(b), nil
	case !b.Type().Comparable():
		return false, errors.Errorf("cannot compare values of type %s: use deepEqual", b.Type())
	}
	return a.Equal(b), nil
}

func isNil(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Invalid:
		return true
	case reflect.Map, reflect.Slice, reflect.Pointer:
		return v.IsNil()
	default:
		return false
	}
}
