package patch

import (
	"regexp"
	"strconv"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// directive matches a Go formatting directive; its groups are width, precision
// and verb.
var directive = regexp.MustCompile(`(?s)%[-+# 0]*(?:\[[^\]]*\])?(\*|\d*)(?:\.(?:\[[^\]]*\])?(\*|\d*))?(?:\[[^\]]*\])?(.?)`)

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
				f.err = errors.Errorf("%q needs a fixed width and precision of at most %d; write %%%% for a percent sign", shorten(m[0]), maxWidth)
				c.dormant(at, f.err)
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
