package graph

import (
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/pipeline/expr"
)

// beginObject starts the count against maxObjectBytes.
func (ev *evaluator) beginObject() { ev.objectStart = ev.bytes }

// emit counts one value of the output.
func (ev *evaluator) emit(bytes int) error {
	ev.charge(bytes + budget.ValueSize)
	return ev.count(bytes)
}

// emitKey counts a key, whose place in its map is counted with the map.
func (ev *evaluator) emitKey(key string) error {
	ev.charge(len(key))
	return ev.count(len(key))
}

// count adds to the size of the output as text.
func (ev *evaluator) count(bytes int) error {
	if ev.bytes-ev.objectStart+bytes > maxObjectBytes {
		return errSize
	}
	if ev.bytes += bytes + valueBytes; ev.bytes > maxRunBytes && ev.fatal == nil {
		ev.fatal = errors.New("the Graph's output is above the limit of 16 MiB for one composite")
	}
	return ev.fatal
}

// export returns a copy of a value as JSON, or nil for no value. It checks what
// the compiler could not, since the server's refusal would quote the value.
func (ev *evaluator) export(value ref.Val, want *shape) (any, error) {
	switch v := present(value).(type) {
	case nil:
		return nil, nil
	case error:
		return nil, v
	case traits.Lister:
		return ev.exportList(v, want)
	case traits.Mapper:
		return ev.exportMap(v, want)
	default:
		out, got, err := scalarOf(v)
		if err != nil {
			return nil, err
		}
		if !want.form.accepts(got) {
			return nil, errors.New(mismatch(got, want.form))
		}
		s, _ := out.(string)
		return out, ev.emit(len(s))
	}
}

// present unwraps an optional. It returns nil for an empty one, and for null.
func present(value ref.Val) ref.Val {
	switch v := value.(type) {
	case types.Null:
		return nil
	case *types.Optional:
		if !v.HasValue() {
			return nil
		}
		return present(v.GetValue())
	}
	return value
}

func (ev *evaluator) exportList(items traits.Lister, want *shape) (any, error) {
	if !want.form.accepts(list) {
		return nil, errors.New(mismatch(list, want.form))
	}
	out := []any{}
	for all := items.Iterator(); all.HasNext() == types.True; {
		item, err := ev.export(all.Next(), want.item())
		if item != nil {
			out = append(out, item)
		} else if err == nil {
			err = ev.emit(0)
		}
		if err != nil {
			return nil, errors.WithMessage(err, "an item")
		}
	}
	return out, ev.emit(0)
}

func (ev *evaluator) exportMap(m traits.Mapper, want *shape) (any, error) {
	if !want.form.accepts(dictionary) {
		return nil, errors.New(mismatch(dictionary, want.form))
	}
	ev.charge(budget.MapSize(expr.SizeOf(m)))
	out := make(map[string]any, expr.SizeOf(m))
	for _, key := range sortedKeys(m) {
		name, ok := key.(types.String)
		if !ok {
			return nil, errors.Errorf("a key: is of type %s, but must be a string", key.Type().TypeName())
		}
		member, part := want.member(string(name)), "a value"
		if member == nil {
			member = anything // For the server to refuse, or to prune.
		} else if want.fields[string(name)] != nil {
			part = string(name)
		}
		value, err := ev.export(m.Get(key), member)
		if err == nil {
			err = ev.emitKey(string(name))
		}
		if err != nil {
			return nil, errors.WithMessage(err, part)
		}
		if value != nil {
			out[string(name)] = value
		}
	}
	return out, ev.emit(0)
}

func scalarOf(value ref.Val) (any, form, error) {
	switch v := value.(type) {
	case types.String:
		return string(v), str, nil
	case types.Bytes:
		return base64.StdEncoding.EncodeToString(v), binary, nil
	case types.Bool:
		return bool(v), boolean, nil
	case types.Int:
		return int64(v), integer, nil
	case types.Uint:
		if v > math.MaxInt64 {
			return nil, 0, errors.New("is too large for an integer")
		}
		return int64(v), integer, nil
	case types.Double:
		return numberOf(float64(v))
	case types.Timestamp:
		return v.UTC().Format(time.RFC3339Nano), str, nil
	case types.Duration:
		return v.String(), str, nil
	case fmt.Stringer:
		if isPrintable(value.Type().TypeName()) {
			return v.String(), str, nil
		}
	}
	return nil, 0, errors.Errorf("is of type %s, but must be a string, a number or a boolean", value.Type().TypeName())
}

// numberOf returns a whole number as an integer, as the server will.
func numberOf(f float64) (any, form, error) {
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return nil, 0, errors.New("is not a finite number")
	case f == math.Trunc(f) && math.Abs(f) < math.MaxInt64:
		return int64(f), integer, nil
	}
	return f, number, nil
}

// textOf returns a scalar as it appears within a string.
func textOf(value ref.Val) (string, error) {
	switch v := value.(type) {
	case error:
		return "", v
	case types.String:
		return string(v), nil
	case types.Bytes:
		return string(v), nil
	}
	scalar, _, err := scalarOf(value)
	if f, ok := scalar.(float64); ok {
		return strconv.FormatFloat(f, 'f', -1, 64), nil
	}
	return fmt.Sprint(scalar), err
}
