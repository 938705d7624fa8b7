package patch

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-dev/tenon/internal/core/object"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// directive matches a Go formatting directive; its groups are width, precision
// and verb.
var directive = regexp.MustCompile(
	`(?s)%[-+# 0]*(?:\[[^\]]*\])?(\*|\d*)(?:\.(?:\[[^\]]*\])?(\*|\d*))?(?:\[[^\]]*\])?(.?)`)

// A format is a checked Go format string.
type format struct {
	text  string
	verbs int
	width int
	// err is why it cannot be applied.
	err error
}

func (c *compiler) format(text string, at *field.Path) *format {
	f := &format{text: text}
	for _, m := range directive.FindAllStringSubmatch(text, -1) {
		if m[3] == "%" {
			continue
		}
		f.verbs++
		for _, digits := range m[1:3] {
			if digits == "" {
				continue
			}
			n, err := strconv.Atoi(digits)
			if err != nil || n > maxWidth {
				f.err = errors.Errorf("%q needs a fixed width and precision of at most %d; write %%%% for a percent sign",
					shorten(m[0]), maxWidth)
				c.warnFailsWhenSet(at, f.err)
				return f
			}
			f.width = max(f.width, n)
		}
	}
	return f
}

func (f *format) apply(args ...any) (any, error) {
	if f.err != nil {
		return nil, f.err
	}
	largest := 0
	for _, arg := range args {
		largest = max(largest, size(arg, f.width))
	}
	// This estimate is generous; it only keeps the attempt affordable.
	if largest*f.verbs > 32*maxValueSize {
		return nil, errTooLarge
	}
	out := Sprintf(f.text, args...)
	if len(out) > maxValueSize {
		return nil, errTooLarge
	}
	return out, nil
}

// Sprintf is fmt.Sprintf for JSON values. A number suits the verbs for integers,
// floats and strings alike, since JSON gives an author no way to tell which a
// field will be, and a whole one is written as digits.
func Sprintf(format string, args ...any) string {
	isText := func(arg any) bool { _, ok := arg.(string); return ok }
	if !slices.ContainsFunc(args, func(arg any) bool { return !isText(arg) }) {
		return fmt.Sprintf(format, args...)
	}
	// An argument without a verb stays as it is: fmt takes it for a width, or
	// prints its type.
	uses, adapted := make([]use, len(args)), make([]any, len(args))
	for i := range args {
		adapted[i] = &uses[i]
	}
	// fmt ends its result with "type=value" for each surplus argument.
	_, surplus, _ := strings.Cut(fmt.Sprintf(format, adapted...), "%!(EXTRA ")
	formatted := len(args) - strings.Count(surplus, "=")
	for i, arg := range args {
		if adapted[i] = arg; i < formatted && bool(uses[i]) {
			adapted[i] = object.MapScalars(arg, asNumber)
		}
	}
	return fmt.Sprintf(format, adapted...)
}

// A use takes the place of an argument, and records whether a verb formats it.
type use bool

// Format implements fmt.Formatter.
func (u *use) Format(fmt.State, rune) { *u = true }

func asNumber(value any) any {
	switch v := value.(type) {
	case int:
		return number{int64(v)}
	case int64, float64:
		return number{v}
	}
	return value
}

// A number is an int64 or a float64 that takes the type of its verb.
type number struct{ value any }

// Format implements fmt.Formatter.
func (n number) Format(state fmt.State, verb rune) {
	value := object.Clone(n.value)
	switch whole, isWhole := value.(int64); {
	case isWhole && strings.ContainsRune("eEfFgG", verb):
		value = float64(whole)
	case verb == 's' || verb == 'q':
		value = sprint(value)
	}
	_, _ = fmt.Fprintf(state, fmt.FormatString(state, verb), value)
}
