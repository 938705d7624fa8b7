package graph

import (
	"reflect"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/pkg/errors"
)

// missing names an input that does not exist yet, or no longer does. It is not a failure: a resource that
// needs the input waits, and is left unchanged.
type missing string

func (m missing) Error() string { return "waiting for " + string(m) }

func isMissing(err error) bool { return errors.As(err, new(missing)) }

// excluded is the ID of a resource that is not included. It is that resource's
// value in expressions, where it has no fields, and the error of reading one.
type excluded string

func (l excluded) Error() string { return string(l) + " is not included" }

func isExcluded(err error) bool { return errors.As(err, new(excluded)) }

// Get implements traits.Indexer.
func (l excluded) Get(ref.Val) ref.Val { return types.WrapErr(l) }

// IsSet implements traits.FieldTester.
func (excluded) IsSet(ref.Val) ref.Val { return types.False }

// ConvertToNative implements ref.Val.
func (l excluded) ConvertToNative(reflect.Type) (any, error) { return nil, l }

// ConvertToType implements ref.Val.
func (l excluded) ConvertToType(ref.Type) ref.Val { return types.WrapErr(l) }

// Equal implements ref.Val.
func (excluded) Equal(other ref.Val) ref.Val { return types.Bool(other == types.NullValue) }

// Type implements ref.Val.
func (excluded) Type() ref.Type { return types.NewOpaqueType("excluded resource") }

// Value implements ref.Val.
func (l excluded) Value() any { return l }

func isLimitError(err error) bool { return errors.As(err, new(limitError)) }

// moreSevere returns the more severe of two errors, or else the first. A resource that reads an excluded one
// is excluded, whatever else is wrong with it. A failure is more useful to report than a wait.
func moreSevere(first, second error) error {
	if second != nil && (first == nil || severity(second) > severity(first)) {
		return second
	}
	return first
}

func severity(err error) int {
	switch {
	case isMissing(err):
		return 0
	case isExcluded(err):
		return 3
	case isLimitError(err):
		return 2
	}
	return 1
}
