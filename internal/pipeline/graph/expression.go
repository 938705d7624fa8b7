package graph

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/pipeline/expr"
)

// maxQuoted is how much of an expression a message shows.
const maxQuoted = 100

// An expression is one compiled ${...}.
type expression struct {
	// label is the expression as messages show it.
	label string
	at    *field.Path
	// result is dynamic after a mistake, so that none is reported twice.
	result *types.Type
	uses
	// program is nil if the expression is no more than paths[0]. Most are, and a
	// program holds a table of every function.
	program *expr.Program
}

// A celEnv is a CEL environment, with the names of its variables.
type celEnv struct {
	env   *cel.Env
	names []string
}

// with returns the environment with more variables.
func (c *compiler) with(v celEnv, variables map[string]*types.Type, more ...cel.EnvOption) celEnv {
	names := slices.Clone(v.names)
	for name, t := range variables {
		names, more = append(names, name), append(more, cel.Variable(name, t))
	}
	env, err := v.env.Extend(more...)
	if err != nil {
		c.Errorf(c.at, "cannot set up CEL: %v", err)
		return v
	}
	slices.Sort(names)
	return celEnv{env, names}
}

// expression compiles source, whose value must fit want.
func (c *compiler) expression(source string, v celEnv, want *shape, at *field.Path) *expression {
	e := &expression{label: labelOf(source), at: at, result: types.DynType}
	c.compiled = append(c.compiled, e)
	parsed, issues := v.env.Parse(source)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		c.mistake(e, fmt.Sprintf("is not valid CEL at line %d, column %d: %s; write $${ for a literal ${",
			first.Location.Line(), first.Location.Column()+1, first.Message))
		return e
	}
	rewrite(parsed.NativeRep())
	e.uses = usesOf(parsed.NativeRep(), v.names)
	checked, issues := v.env.Check(parsed)
	if issues.Err() != nil {
		for _, issue := range issues.Errors() {
			c.mistake(e, c.explain(e, issue.Message, v))
		}
		return e
	}

	// The checker has told the namespaces of functions from variables.
	tree := checked.NativeRep()
	e.uses = usesOf(tree, v.names)
	if why := c.records.checkType(tree, tree.Expr(), want); why != "" {
		c.mistake(e, why)
		return e
	}
	e.result = checked.OutputType()
	if len(e.paths) == 1 && isPath(tree.Expr()) {
		return e
	}
	var err error
	e.program, err = expr.NewProgram(v.env, checked, cel.EvalOptions(cel.OptOptimize), cel.CostTracking(&prices{}))
	if err != nil {
		c.mistake(e, err.Error())
	}
	return e
}

// soleExpression compiles a string that must be one expression and nothing else.
func (c *compiler) soleExpression(s string, v celEnv, want *shape, at *field.Path) *expression {
	segments, err := split(s)
	source, ok := sole(segments)
	switch {
	case err != nil:
		c.Errorf(at, "%v", err)
	case !ok:
		c.Errorf(at, "must be one expression that yields %s: write it as ${...}", want.form)
	default:
		return c.expression(source, v, want, at)
	}
	return &expression{at: at, result: types.DynType}
}

func (c *compiler) conditions(all []string, v celEnv, at *field.Path) []*expression {
	out := make([]*expression, len(all))
	for i, s := range all {
		out[i] = c.soleExpression(s, v, &shape{form: boolean}, at.Index(i))
		c.needsValue(out[i])
	}
	return out
}

// needsValue refuses an optional where there is no field to leave out.
func (c *compiler) needsValue(e *expression) {
	if isOptional(e.result) {
		c.mistake(e, "may have no value: end it with .orValue(...)")
	}
}

func (c *compiler) mistake(e *expression, why string) { c.Errorf(e.at, "%s: %s", e.label, why) }

// explain adds the fix to one of the checker's messages.
func (c *compiler) explain(e *expression, message string, v celEnv) string {
	_, rest, _ := strings.Cut(message, "'")
	name, _, _ := strings.Cut(rest, "'")
	switch {
	case strings.HasPrefix(message, "undefined field") && c.records.lastMiss[name] != nil:
		return noSuchField(c.records.lastMiss[name], name)
	case strings.HasPrefix(message, "undeclared reference"):
		return undeclared(e, name, v)
	case strings.Contains(message, "object("):
		return message + ": wrap an object in dyn() to use it as a map"
	}
	return message
}

func undeclared(e *expression, name string, v celEnv) string {
	if slices.Contains(slices.Collect(maps.Values(e.calls)), name) {
		isOperator := func(name string) bool { return name[0] < 'a' || name[0] > 'z' }
		functions := slices.DeleteFunc(slices.Sorted(maps.Keys(v.env.Functions())), isOperator)
		return fmt.Sprintf("there is no function %q: %s", name, advice(name, functions))
	}
	if name == strings.ToUpper(name) {
		return fmt.Sprintf("%q is not defined: write $${ for a literal ${", name)
	}
	return fmt.Sprintf("%q is not defined here: %s", name, advice(name, v.names))
}

func labelOf(source string) string {
	short := []rune(strings.Join(strings.Fields(source), " "))
	if len(short) > maxQuoted {
		short = append(short[:maxQuoted], '.', '.', '.')
	}
	return opening + string(short) + "}"
}

func isPath(e ast.Expr) bool {
	for e.Kind() == ast.SelectKind && !e.AsSelect().IsTestOnly() {
		e = e.AsSelect().Operand()
	}
	return e.Kind() == ast.IdentKind
}
