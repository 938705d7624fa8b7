package patch

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/apis/patch/v1beta1"
)

// directive matches a Go formatting directive; its groups are width, precision
// and verb.
var directive = regexp.MustCompile(`(?s)%[-+# 0]*(?:\[[^\]]*\])?(\*|\d*)(?:\.(?:\[[^\]]*\])?(\*|\d*))?(?:\[[^\]]*\])?(.?)`)

// A format is a checked Go format string.
type format struct {
	text  string
	verbs int
	width int
	// integers and floats say which kinds of numeric verb it has.
	integers, floats bool
	// err is why it cannot be applied.
	err error
}

const (
	integerVerbs = "dbcoOxXU"
	floatVerbs   = "eEfFgG"
)

func (c *compiler) format(text string, at *field.Path) *format {
	f := &format{text: text}
	for _, m := range directive.FindAllStringSubmatch(text, -1) {
		if m[3] == "%" {
			continue
		}
		f.verbs++
		f.integers = f.integers || strings.ContainsAny(m[3], integerVerbs)
		f.floats = f.floats || strings.ContainsAny(m[3], floatVerbs)
		for _, digits := range m[1:3] {
			if digits == "" {
				continue
			}
			n, err := strconv.Atoi(digits)
			if err != nil || n > maxWidth {
				f.err = errors.Errorf("%q needs a fixed width and precision of at most %d; write %%%% for a percent sign", shorten(m[0]), maxWidth)
				c.dormant(at, f.err)
				return f
			}
			f.width = max(f.width, n)
		}
	}
	return f
}

// apply formats args, which it may change.
func (f *format) apply(args ...any) (any, error) {
	if f.err != nil {
		return nil, f.err
	}
	largest := 0
	for i, arg := range args {
		largest = max(largest, size(arg, f.width))
		// Only where needed, since fmt prints the type of a surplus argument.
		if t := typeOf(arg); f.floats && t == v1beta1.TransformIOTypeInt64 || f.integers && t == v1beta1.TransformIOTypeFloat64 {
			args[i] = number{arg}
		}
	}
	// This estimate is generous; it only keeps the attempt affordable.
	if largest*f.verbs > 32*maxValueSize {
		return nil, errTooLarge
	}
	out := fmt.Sprintf(f.text, args...)
	if len(out) > maxValueSize {
		return nil, errTooLarge
	}
	return out, nil
}

// A number suits both integer and floating-point verbs, since JSON gives an
// author no way to tell which of the two a field will be.
type number struct{ value any }

// Format implements fmt.Formatter.
func (n number) Format(state fmt.State, verb rune) {
	value := n.value
	switch v := value.(type) {
	case float64:
		if whole, ok := wholeNumber(v); ok && strings.ContainsRune(integerVerbs, verb) {
			value = whole
		}
	case int64:
		if strings.ContainsRune(floatVerbs, verb) {
			value = float64(v)
		}
	}
	_, _ = fmt.Fprintf(state, fmt.FormatString(state, verb), value)
}
