package gotemplate

import (
	"reflect"
	"strings"

	"github.com/tenon-dev/tenon/internal/core/budget"
)

// A costClass says how much of its arguments a function reads, and how much of its result is new. The zero
// class assumes all of both. It is safe for any function whose work and result are proportional to its
// arguments. Other functions also need an entry in prices.
type costClass int

const (
	// readsAll may recurse into its arguments.
	readsAll costClass = iota
	// passes hands on a value or a fact about it, or meters itself.
	passes
	// rearranges builds a list or dict of values that it does not look into.
	rearranges
	// extracts returns a copy of a part of the request.
	extracts
)

var costClasses = byName(map[string]costClass{
	"default empty coalesce all any ternary typeOf typeIs typeIsLike kindOf kindIs " +
		"get set unset hasKey dig first last eq ne include merge mergeOverwrite": passes,
	"list tuple dict pluck pick omit keys values " +
		"append push prepend rest initial reverse compact concat slice": rearranges,
	"getCompositeResource getComposedResource getComposedConnectionDetails getExtraResources " +
		"getExtraResourcesFromContext getCredentialData getResourceCondition": extracts,
})

// byName spreads each value over the functions that its key lists, and over
// their must variants.
func byName[T any](groups map[string]T) map[string]T {
	out := map[string]T{}
	for names, value := range groups {
		for name := range strings.FieldsSeq(names) {
			out[name], out["must"+strings.ToUpper(name[:1])+name[1:]] = value, value
		}
	}
	return out
}

// metered returns a function of fn's type that pays before and after it runs,
// and notes the origin of its result. It panics at a limit, which text/template turns
// into the call's error.
func (in *instance) metered(name string, fn any) any {
	how, price, kind := costClasses[name], prices[name], resultKinds[name]
	if how == passes {
		return fn
	}
	v := reflect.ValueOf(fn)
	invoke, variadic := v.Call, v.Type().IsVariadic()
	if variadic {
		invoke = v.CallSlice
	}
	again := func(args []any) (string, error) {
		if err := in.payBefore(how, price, args); err != nil {
			return "", err
		}
		result := v.Call(valuesOf(args))[0]
		return result.String(), in.payAfter(how, result)
	}
	return reflect.MakeFunc(v.Type(), func(values []reflect.Value) []reflect.Value {
		args := flatten(values, variadic)
		if err := in.payBefore(how, price, args); err != nil {
			panic(err)
		}
		results := invoke(values)
		err := in.payAfter(how, results[0])
		if err == nil {
			results[0], err = in.follow(invocation{kind, args, again}, results[0])
		}
		if err != nil {
			panic(err)
		}
		return results
	}).Interface()
}

func flatten(values []reflect.Value, variadic bool) []any {
	args := make([]any, 0, len(values)+2)
	for i, v := range values {
		if !variadic || i < len(values)-1 {
			args = append(args, v.Interface())
			continue
		}
		for j := range v.Len() {
			args = append(args, v.Index(j).Interface())
		}
	}
	return args
}

func valuesOf(args []any) []reflect.Value {
	values := make([]reflect.Value, len(args))
	for i, arg := range args {
		if values[i] = reflect.ValueOf(arg); arg == nil {
			values[i] = reflect.Zero(reflect.TypeFor[any]())
		}
	}
	return values
}

func (m *meter) payBefore(how costClass, price price, args []any) error {
	total := 0
	for _, arg := range args {
		if how != readsAll {
			total += surfaceSize(reflect.ValueOf(arg))
			continue
		}
		size, err := m.visit(arg)
		if err != nil {
			return err
		}
		total += size
	}
	if total > maxValueSize {
		return errTooLarge
	}
	if how != readsAll {
		if err := m.spend(float64(total) / bytesPerStep); err != nil {
			return err
		}
	}
	if err := m.borrow(total * workFactor); err != nil {
		return err
	}
	if price != nil {
		if err := price(m, arguments{values: args, size: float64(total)}); err != nil {
			return err
		}
	}
	return m.spend(hookSteps)
}

func (m *meter) payAfter(how costClass, result reflect.Value) error {
	if how == rearranges && result.Kind() == reflect.Map {
		return m.allocate(surfaceSize(result) + budget.SmallMapSize)
	}
	if how == rearranges || result.Kind() == reflect.String {
		return m.allocate(surfaceSize(result))
	}
	return m.keep(result.Interface())
}
