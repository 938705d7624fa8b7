package gotemplate

import (
	"reflect"
	"slices"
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
	// extracts returns a part of the request.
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

// A meteredFunc is a function of the library that pays before and after it runs, and notes the origin of its result.
type meteredFunc struct {
	*instance
	fn         reflect.Value
	class      costClass
	price      price
	resultKind resultKind
}

// metered returns a meteredFunc as a function of fn's type. The types that templates call most are spelled out,
// because the wrapper that fits all types adds two calls by reflection.
func (in *instance) metered(name string, fn any) any {
	f := &meteredFunc{in, reflect.ValueOf(fn), costClasses[name], prices[name], resultKinds[name]}
	if f.class == passes {
		return fn
	}
	// Go evaluates arguments from left to right, so before runs ahead of fn.
	switch fn := fn.(type) {
	case func(string) string:
		return func(a string) string { return f.afterText(f.before(a), fn(a)) }
	case func(any) string:
		return func(a any) string { return f.afterText(f.before(a), fn(a)) }
	case func(string, string) string:
		return func(a, b string) string { return f.afterText(f.before(a, b), fn(a, b)) }
	case func(int, string) string:
		return func(a int, b string) string { return f.afterText(f.before(a, b), fn(a, b)) }
	case func(...any) string:
		return func(a ...any) string { return f.afterText(f.before(a...), fn(a...)) }
	case func(string, ...any) string:
		return func(a string, b ...any) string {
			return f.afterText(f.before(slices.Concat([]any{a}, b)...), fn(a, b...))
		}
	case func(...any) map[string]any:
		return func(a ...any) map[string]any { return f.after(f.before(a...), fn(a...)).(map[string]any) }
	}
	return reflect.MakeFunc(f.fn.Type(), f.callByReflection).Interface()
}

func (f *meteredFunc) callByReflection(values []reflect.Value) []reflect.Value {
	invoke, variadic := f.fn.Call, f.fn.Type().IsVariadic()
	if variadic {
		invoke = f.fn.CallSlice
	}
	args := f.before(flatten(values, variadic)...)
	results := invoke(values)
	if result := results[0]; result.Kind() != reflect.String {
		f.after(args, result.Interface())
	} else if text := f.afterText(args, result.String()); identify(text) != identify(result.String()) {
		results[0] = reflect.ValueOf(text)
	}
	return results
}

// before pays for a call, and returns its arguments.
func (f *meteredFunc) before(args ...any) []any {
	abortOn(f.payBefore(f.class, f.price, args))
	return args
}

// afterText pays for a result that is a string, and returns what to use for it.
func (f *meteredFunc) afterText(args []any, result string) string {
	abortOn(f.allocate(len(result)))
	result, err := f.follow(invocation{f, args}, result)
	abortOn(err)
	return result
}

// after pays for any other result, and returns it.
func (f *meteredFunc) after(args []any, result any) any {
	abortOn(f.payAfter(f.class, result))
	abortOn(f.followParts(args, result))
	return result
}

// again repeats a call that returned a string, with other arguments.
func (f *meteredFunc) again(args []any) (string, error) {
	if err := f.payBefore(f.class, f.price, args); err != nil {
		return "", err
	}
	result := f.fn.Call(valuesOf(args))[0].String()
	return result, f.allocate(len(result))
}

// abortOn fails the function that a template is calling: text/template turns a panic into the call's error.
func abortOn(err error) {
	if err != nil {
		panic(err)
	}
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

func (m *meter) payAfter(how costClass, result any) error {
	if how != rearranges {
		return m.keep(result)
	}
	v := reflect.ValueOf(result)
	if v.Kind() == reflect.Map {
		return m.allocate(surfaceSize(v) + budget.SmallMapSize)
	}
	return m.allocate(surfaceSize(v))
}
