package policy

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/tenon-dev/tenon/internal/pipeline/expr"
)

const objectVariable = "object"

// celEnvironment is that of admission policies, cost limit included, with only
// the variable that the engine can supply too.
var celEnvironment = sync.OnceValues(func() (*cel.Env, error) {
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
	return expr.Guarded(set.NewExpressionsEnv())
})

// A condition is a compiled expression.
type condition struct {
	text    string
	program *expr.Program
	// inputs are the paths of the fields that it reads. While they stay as they
	// are, so does its verdict.
	inputs [][]string
}

func compileCondition(text string) (*condition, error) {
	env, err := celEnvironment()
	if err != nil {
		return nil, errors.Wrap(err, "cannot set up CEL")
	}
	checked, issues := env.Compile(text)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, errors.Errorf("is not valid CEL: line %d, column %d: %s", first.Location.Line(), first.Location.Column()+1, first.Message)
	}
	if t := checked.OutputType(); !t.IsAssignableType(cel.BoolType) {
		return nil, errors.Errorf("yields %s: it must yield true or false", t)
	}
	program, err := expr.NewProgram(env, checked)
	if err != nil {
		return nil, errors.Wrap(err, "is not valid CEL")
	}
	return &condition{text: text, program: program, inputs: inputsOf(checked.NativeRep())}, nil
}

func (c *condition) holds(ctx context.Context, object map[string]any) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, expr.MaxDuration)
	defer cancel()
	value, _, err := c.program.Eval(ctx, map[string]any{objectVariable: object})
	if err != nil {
		// Conversions quote the value that they refuse, which may be secret.
		message, _, _ := strings.Cut(err.Error(), `"`)
		return false, errors.New(strings.TrimSpace(message))
	}
	return value == types.True, nil
}

// inputsOf follows each use of the object down as far as fields are named.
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
	if !slices.Contains([]string{operators.Index, operators.OptIndex, operators.OptSelect}, call.FunctionName()) || call.Args()[0].ID() != e.ID() {
		return nil, "", false
	}
	key, ok := call.Args()[1].AsLiteral().(types.String)
	return parent, string(key), ok
}
