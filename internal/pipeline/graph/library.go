package graph

import (
	"cmp"
	"slices"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/ext"
	"k8s.io/apiserver/pkg/cel/library"

	"github.com/tenon-dev/tenon/internal/pipeline/expr"
)

// orderedFunction wraps what a loop ranges over. No expression can spell it.
const orderedFunction = "@ordered"

// baseEnv is Kubernetes' CEL without its authorizer, and without its rule that
// a literal's values have one type, which few objects could be written under.
// The versions are fixed, so that an upgrade changes no expression's meaning.
var baseEnv = sync.OnceValues(func() (*cel.Env, error) {
	t := cel.TypeParamType("T")
	strings := cel.MapType(cel.StringType, t)
	env, err := cel.NewEnv(
		cel.EagerlyValidateDeclarations(true), cel.DefaultUTCTimeZone(true), cel.CrossTypeNumericComparisons(true),
		cel.OptionalTypes(), cel.EnableIdentifierEscapeSyntax(),
		cel.ASTValidators(cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals(), cel.ValidateRegexLiterals()),
		library.URLs(), library.Regex(), library.Lists(library.ListsVersion(1)), library.Quantity(),
		library.IP(), library.CIDR(), library.Format(), library.SemverLib(library.SemverVersion(1)),
		ext.Strings(ext.StringsVersion(5)), ext.Lists(ext.ListsVersion(3), ext.ListsMaxRangeSize(maxRange)),
		ext.Sets(), ext.TwoVarComprehensions(), ext.Bindings(ext.BindingsVersion(0)),
		ext.Encoders(ext.EncodersVersion(1)), ext.Math(ext.MathVersion(2)),
		cel.Function("merge",
			cel.MemberOverload("map_merge", []*cel.Type{strings, strings}, strings, cel.BinaryBinding(merge))),
		cel.Function(orderedFunction, cel.Overload("ordered", []*cel.Type{t}, t, cel.UnaryBinding(ordered))),
	)
	if err != nil {
		return nil, err
	}
	return expr.Guarded(env)
})

// merge returns the entries of two maps. The second one's win.
func merge(first, second ref.Val) ref.Val {
	out := map[ref.Val]ref.Val{}
	for _, value := range []ref.Val{first, second} {
		m, ok := value.(traits.Mapper)
		if !ok {
			return types.NoSuchOverloadErr()
		}
		for keys := m.Iterator(); keys.HasNext() == types.True; {
			key := keys.Next()
			out[key] = m.Get(key)
		}
	}
	return types.NewRefValMap(types.DefaultTypeAdapter, out)
}

// ordered makes a loop over a map go by key. In Go's random order, a list built
// from a map would differ, and be written, on every pass.
func ordered(value ref.Val) ref.Val {
	if m, ok := value.(traits.Mapper); ok {
		return orderedMap{m}
	}
	return value
}

type orderedMap struct{ traits.Mapper }

// Iterator implements traits.Iterable.
func (m orderedMap) Iterator() traits.Iterator {
	return types.NewRefValList(types.DefaultTypeAdapter, sortedKeys(m.Mapper)).Iterator()
}

func sortedKeys(m traits.Mapper) []ref.Val {
	keys := make([]ref.Val, 0, expr.SizeOf(m))
	for all := m.Iterator(); all.HasNext() == types.True; {
		keys = append(keys, all.Next())
	}
	slices.SortFunc(keys, func(a, b ref.Val) int {
		if comparer, ok := a.(traits.Comparer); ok && a.Type() == b.Type() {
			order, _ := comparer.Compare(b).(types.Int)
			return int(order)
		}
		return cmp.Compare(a.Type().TypeName(), b.Type().TypeName())
	})
	return keys
}
