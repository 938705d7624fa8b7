package expr

import (
	"regexp"
	"slices"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/pattern"
)

// maxMoves is about a second of searching.
const maxMoves = 50_000_000

// errBadPattern stands in for Go's errors, which quote a pattern that may be secret.
var errBadPattern = errors.New("the pattern is not a valid regular expression")

// A search is a compiled regular expression.
type search struct {
	*regexp.Regexp
	instructions int
}

func compileSearch(text string) (s search, err error) {
	if s.instructions, err = pattern.Instructions(text); err == nil {
		s.Regexp, err = regexp.Compile(text)
	}
	return s, err
}

// boundSearch replaces the calls that take a regular expression. A guard would not
// do: where the pattern is a literal, CEL puts a call of its own in the guarded
// one's place.
func boundSearch(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, ok := node.(interpreter.InterpretableCall)
	if !ok || !slices.Contains([]string{"matches", "find", "findAll"}, call.Function()) {
		return node, nil
	}
	compile, operands := compileSearch, slices.Clone(call.Args())
	if literal, ok := operands[1].(interpreter.InterpretableConst); ok && literal.Value().Type() == types.StringType {
		text, _ := literal.Value().(types.String)
		compiled, err := compileSearch(string(text))
		if err != nil {
			return nil, err
		}
		compile = func(string) (search, error) { return compiled, nil } //nolint:unparam // It stands in for compileSearch.
		// The wrapper hides from CEL that this is a literal.
		operands[1] = struct{ interpreter.InterpretableV2 }{literal}
	}
	return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), operands, func(args ...ref.Val) ref.Val {
		text, isText := args[0].(types.String)
		source, isPattern := args[1].(types.String)
		most, isCount := types.Int(-1), true
		if len(args) > 2 {
			most, isCount = args[2].(types.Int)
		}
		if !isText || !isPattern || !isCount {
			return types.NoSuchOverloadErr()
		}
		s, err := compile(string(source))
		switch {
		case errors.As(err, new(pattern.TooLargeError)):
			return types.WrapErr(err)
		case err != nil:
			return types.WrapErr(errBadPattern)
		}
		return s.run(call.Function(), string(text), int(most))
	}), nil
}

func (s search) run(function, text string, most int) ref.Val {
	moves := s.instructions * len(text)
	switch {
	case moves > maxMoves:
		return types.WrapErr(ErrCost)
	case function == "matches":
		return types.Bool(s.MatchString(text))
	case function == "find":
		return types.String(s.FindString(text))
	case moves*len(text) > maxMoves:
		// A dry run refuses a search for all matches that reads the text too many times.
		moves = 0
		_, err := pattern.CountMatches(s.String(), text, func() error {
			if moves += s.instructions; moves > maxMoves {
				return ErrCost
			}
			return nil
		})
		if err != nil {
			return types.WrapErr(err)
		}
	}
	return types.NewStringList(types.DefaultTypeAdapter, s.FindAllString(text, most))
}
