package graph

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	k8scel "k8s.io/apiserver/pkg/cel"

	"github.com/tenon-dev/tenon/internal/core/suggest"
)

// checkType checks an expression. It looks into literals, since their types hide their keys and mixed values.
func (r *records) checkType(tree *ast.AST, e ast.Expr, want *shape) string {
	switch {
	case want.form == dynamic:
	case e.Kind() == ast.LiteralKind && e.AsLiteral().Type() == types.StringType:
		return checkString(fmt.Sprint(e.AsLiteral()), want)
	case e.Kind() == ast.ListKind && want.form == list:
		return within("an item", r.checkTypes(tree, e.AsList().Elements(), want.elem))
	case e.Kind() == ast.MapKind && want.form.accepts(dictionary):
		return r.checkEntries(tree, e.AsMap(), want)
	case isCall(e, operators.Conditional):
		return r.checkTypes(tree, e.AsCall().Args()[1:], want)
	case isCall(e, operators.Add) && want.form == list:
		return r.checkTypes(tree, e.AsCall().Args(), want)
	case e.Kind() == ast.ComprehensionKind && want.form == list && buildsList(tree, e.AsComprehension()):
		return r.checkType(tree, e.AsComprehension().LoopStep(), want)
	}
	return r.checkCELType(tree.GetType(e.ID()), want)
}

func (r *records) checkTypes(tree *ast.AST, all []ast.Expr, want *shape) string {
	for _, e := range all {
		if why := r.checkType(tree, e, want); why != "" {
			return why
		}
	}
	return ""
}

func (r *records) checkEntries(tree *ast.AST, m ast.MapExpr, want *shape) string {
	for _, entry := range m.Entries() {
		entry := entry.AsMapEntry()
		if why := r.checkCELType(tree.GetType(entry.Key().ID()), aString); why != "" {
			return within("a key", why)
		}
		name, known := stringLiteral(entry.Key())
		member := want.member(name)
		switch {
		case member != nil:
			if why := r.checkType(tree, entry.Value(), member); why != "" {
				return within(cmp.Or(name, "a value"), why)
			}
		case known:
			return noSuchField(want, name)
		}
	}
	return ""
}

// buildsList recognizes the macros map and filter.
func buildsList(tree *ast.AST, loop ast.ComprehensionExpr) bool {
	return loop.Result().AsIdent() == loop.AccuVar() && tree.GetType(loop.LoopStep().ID()).Kind() == types.ListKind
}

func (r *records) checkCELType(t *types.Type, want *shape) string {
	t = unwrapOptional(t)
	got, storable := r.formOf(t)
	switch {
	case !storable:
		return fmt.Sprintf("is of type %s, which no field can hold", t)
	case got == dynamic || want.form == dynamic:
		return ""
	case !want.form.accepts(got):
		return mismatch(got, want.form) + conversion(got, want.form)
	case got == list:
		return within("an item", r.checkCELType(t.Parameters()[0], want.elem))
	case got == dictionary && want.form == dictionary:
		return cmp.Or(within("a key", r.checkCELType(t.Parameters()[0], aString)),
			within("a value", r.checkCELType(t.Parameters()[1], want.elem)))
	case got == record:
		return r.checkRecord(r.byName[t.TypeName()], want)
	}
	return ""
}

func (r *records) checkRecord(got, want *shape) string {
	for _, name := range got.fieldNames() {
		member := want.member(name)
		if member == nil {
			return noSuchField(want, name)
		}
		if why := r.checkCELType(r.typeOf(got.fields[name]), member); why != "" {
			return within(name, why)
		}
	}
	return ""
}

func checkString(value string, want *shape) string {
	switch {
	case !want.form.accepts(str):
		return mismatch(str, want.form)
	case len(want.enum) > 0 && value != "" && !slices.Contains(want.enum, value):
		return fmt.Sprintf("%q is not allowed: %s", value, advice(value, want.enum))
	}
	return ""
}

var forms = map[types.Kind]form{
	types.DynKind: dynamic, types.AnyKind: dynamic, types.NullTypeKind: dynamic, types.TypeParamKind: dynamic,
	types.StringKind: str, types.TimestampKind: str, types.DurationKind: str, types.BytesKind: binary,
	types.IntKind: integer, types.UintKind: integer, types.DoubleKind: number, types.BoolKind: boolean,
	types.ListKind: list, types.MapKind: dictionary,
}

// formOf returns the form in which a value of the type is stored, if it can be.
func (r *records) formOf(t *types.Type) (f form, storable bool) {
	if f, ok := forms[t.Kind()]; ok {
		return f, true
	}
	if r.byName[t.TypeName()] != nil {
		return record, true
	}
	return str, isPrintable(t.TypeName())
}

// isPrintable reports whether a type is one of Kubernetes' that are stored as text.
func isPrintable(name string) bool {
	printable := []*types.Type{k8scel.QuantityType, k8scel.IPType, k8scel.CIDRType, k8scel.URLType, k8scel.SemverType}
	return slices.ContainsFunc(printable, func(t *types.Type) bool { return t.TypeName() == name })
}

func isOptional(t *types.Type) bool { return t.TypeName() == types.OptionalType.TypeName() }

func unwrapOptional(t *types.Type) *types.Type {
	for isOptional(t) && len(t.Parameters()) == 1 {
		t = t.Parameters()[0]
	}
	return t
}

func mismatch(got, want form) string { return fmt.Sprintf("is %s, but must be %s", got, want) }

func conversion(got, want form) string {
	switch {
	case got == list || got == dictionary || got == record:
	case want == str:
		return ": convert it with string()"
	case want == integer && (got == str || got == number):
		return ": convert it with int()"
	case want == number && got == str:
		return ": convert it with double()"
	}
	return ""
}

func within(part, why string) string {
	if why == "" {
		return ""
	}
	return part + ": " + why
}

// maxListed is how many options a message lists.
const maxListed = 12

// advice ends a message about a name that is not among the options.
func advice(name string, options []string) string { return suggest.Advice(name, options, maxListed) }

func noSuchField(s *shape, name string) string {
	return fmt.Sprintf("%s has no field %q: %s", s.name, name, advice(name, s.fieldNames()))
}
