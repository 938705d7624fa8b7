package graph

import (
	"reflect"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/pkg/errors"
)

// missing names an input that is not there yet, or no longer. It is no failure:
// what needs it waits, and stays as it is.
type missing string

func (m missing) Error() string { return "waiting for " + string(m) }

func isMissing(err error) bool { return errors.As(err, new(missing)) }

// leftOut is the ID of a resource that is not included. It is that resource's
// value in expressions, where it has no fields, and the error of reading one.
type leftOut string

func (l leftOut) Error() string { return string(l) + " is not included" }

func isLeftOut(err error) bool { return errors.As(err, new(leftOut)) }

// Get implements traits.Indexer.
func (l leftOut) Get(ref.Val) ref.Val { return types.WrapErr(l) }

// IsSet implements traits.FieldTester.
func (leftOut) IsSet(ref.Val) ref.Val { return types.False }

// ConvertToNative implements ref.Val.
func (l leftOut) ConvertToNative(reflect.Type) (any, error) { return nil, l }

// ConvertToType implements ref.Val.
func (l leftOut) ConvertToType(ref.Type) ref.Val { return types.WrapErr(l) }

// Equal implements ref.Val.
func (leftOut) Equal(other ref.Val) ref.Val { return types.Bool(other == types.NullValue) }

// Type implements ref.Val.
func (leftOut) Type() ref.Type { return types.NewOpaqueType("excluded resource") }

// Value implements ref.Val.
func (l leftOut) Value() any { return l }

func isExcess(err error) bool { return errors.As(err, new(excess)) }

// graver returns the error that decides a resource's fate, or else the first.
// A resource that needs one that is left out is left out whatever else it lacks,
// and a failure says more than a wait.
func graver(first, second error) error {
	if second != nil && (first == nil || gravity(second) > gravity(first)) {
		return second
	}
	return first
}

func gravity(err error) int {
	switch {
	case isMissing(err):
		return 0
	case isLeftOut(err):
		return 3
	case isExcess(err):
		return 2
	}
	return 1
}
