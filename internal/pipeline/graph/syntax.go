package graph

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
)

// rewrite prepares a parsed expression for the checker. It turns a["b"] into
// a.b, so that a field of any name can be read and checked, and gives loops
// over maps an order.
func rewrite(tree *ast.AST) {
	build, lastID := ast.NewExprFactory(), ast.MaxID(tree)
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		switch {
		case isCall(e, operators.Index):
			if name, ok := stringLiteral(e.AsCall().Args()[1]); ok {
				e.SetKindCase(build.NewSelect(e.ID(), e.AsCall().Args()[0], name))
			}
		case isCall(e, operators.OptIndex):
			if _, ok := stringLiteral(e.AsCall().Args()[1]); ok {
				e.SetKindCase(build.NewCall(e.ID(), operators.OptSelect, e.AsCall().Args()...))
			}
		case e.Kind() == ast.ComprehensionKind && e.AsComprehension().IterRange().Kind() != ast.ListKind:
			loop := e.AsComprehension()
			lastID++
			e.SetKindCase(build.NewComprehensionTwoVar(e.ID(), build.NewCall(lastID, orderedFunction, loop.IterRange()),
				loop.IterVar(), loop.IterVar2(), loop.AccuVar(), loop.AccuInit(), loop.LoopCondition(), loop.LoopStep(),
				loop.Result()))
		}
	}))
}

// uses is what an expression names.
type uses struct {
	// paths holds each variable that is read, with the fields that follow it.
	paths [][]string
	// fields holds the name of every field that is read, of whatever.
	fields []string
	// calls holds the functions' names, by their place in the syntax tree.
	calls map[int64]string
	// testsPresence says that the expression calls has().
	testsPresence bool
}

func (u *uses) reads(variable string) bool {
	return slices.ContainsFunc(u.paths, func(path []string) bool { return path[0] == variable })
}

func usesOf(tree *ast.AST, variables []string) uses {
	u := uses{calls: map[int64]string{}}
	for _, e := range ast.MatchDescendants(ast.NavigateAST(tree), ast.AllMatcher()) {
		switch {
		case e.Kind() == ast.IdentKind:
			// A leading dot reaches past the variables of loops.
			if name := strings.TrimPrefix(e.AsIdent(), "."); slices.Contains(variables, name) && !isBound(e) {
				u.paths = append(u.paths, pathFrom(e, name))
			}
		case e.Kind() == ast.SelectKind:
			u.fields = append(u.fields, e.AsSelect().FieldName())
			u.testsPresence = u.testsPresence || e.AsSelect().IsTestOnly()
		case isCall(e, operators.OptSelect):
			name, _ := stringLiteral(e.AsCall().Args()[1])
			u.fields = append(u.fields, name)
		case e.Kind() == ast.CallKind:
			u.calls[e.ID()] = e.AsCall().FunctionName()
		}
	}
	return u
}

func pathFrom(ident ast.NavigableExpr, name string) []string {
	path := []string{name}
	for e, ok := ident.Parent(); ok && e.Kind() == ast.SelectKind && !e.AsSelect().IsTestOnly(); e, ok = e.Parent() {
		path = append(path, e.AsSelect().FieldName())
	}
	return path
}

// isBound reports whether an identifier is the variable of a loop around it.
func isBound(ident ast.NavigableExpr) bool {
	name, inner := ident.AsIdent(), ident
	for outer, ok := inner.Parent(); ok; outer, ok = inner.Parent() {
		if outer.Kind() == ast.ComprehensionKind {
			loop := outer.AsComprehension()
			inLoop := inner.ID() == loop.LoopStep().ID() || inner.ID() == loop.LoopCondition().ID()
			if inLoop && (name == loop.IterVar() || name == loop.IterVar2()) ||
				name == loop.AccuVar() && (inLoop || inner.ID() == loop.Result().ID()) {
				return true
			}
		}
		inner = outer
	}
	return false
}

func isCall(e ast.Expr, function string) bool {
	return e.Kind() == ast.CallKind && e.AsCall().FunctionName() == function
}

func stringLiteral(e ast.Expr) (string, bool) {
	s, ok := e.AsLiteral().(types.String)
	return string(s), ok
}
