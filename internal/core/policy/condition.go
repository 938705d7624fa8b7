package policy

import (
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/tenon-dev/tenon/internal/pipeline/expr"
)

const objectVariable = "object"

// compiler has the CEL environment of admission policies, with their cost limit. Its only variable is object,
// since the engine cannot supply the others.
var compiler = expr.NewCompilerIn(func() (*cel.Env, error) {
	if err := expr.GuardKubernetes(); err != nil {
		return nil, err
	}
	set, err := environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()).Extend(
		environment.VersionedOptions{
			IntroducedVersion: version.MajorMinor(1, 0),
			EnvOptions:        []cel.EnvOption{cel.Variable(objectVariable, cel.DynType)},
		},
		environment.StrictCostOpt,
	)
	if err != nil {
		return nil, err
	}
	return set.NewExpressionsEnv(), nil
})

// A condition is a compiled expression.
type condition struct {
	*expr.Condition
	text string
	// inputs are the paths of the fields that the expression reads. Its result changes only if they do.
	inputs [][]string
}

func compileCondition(text string) (*condition, error) {
	compiled, err := compiler.Compile(text)
	if err != nil {
		return nil, err
	}
	return &condition{Condition: compiled, text: text, inputs: inputsOf(compiled.Syntax)}, nil
}

// inputsOf returns the longest literal field path of each use of the variable object.
func inputsOf(tree *ast.AST) [][]string {
	var inputs [][]string
	for _, e := range ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(ast.IdentKind)) {
		// A leading dot reaches past a loop variable of the same name.
		if strings.TrimPrefix(e.AsIdent(), ".") != objectVariable {
			continue
		}
		var path []string
		for {
			parent, name, ok := selection(e)
			if !ok {
				break
			}
			e, path = parent, append(path, name)
		}
		inputs = append(inputs, path)
	}
	slices.SortFunc(inputs, slices.Compare)
	return slices.CompactFunc(inputs, slices.Equal)
}

// selection returns the expression that takes a named field from e, if any.
func selection(e ast.NavigableExpr) (parent ast.NavigableExpr, name string, ok bool) {
	if parent, ok = e.Parent(); !ok {
		return nil, "", false
	}
	if parent.Kind() == ast.SelectKind {
		return parent, parent.AsSelect().FieldName(), true
	}
	call := parent.AsCall()
	if !slices.Contains([]string{operators.Index, operators.OptIndex, operators.OptSelect}, call.FunctionName()) ||
		call.Args()[0].ID() != e.ID() {
		return nil, "", false
	}
	key, ok := call.Args()[1].AsLiteral().(types.String)
	return parent, string(key), ok
}
