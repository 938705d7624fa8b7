package patch

import (
	"fmt"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
)

var errTooLarge = errors.Errorf("the result is larger than the limit of %d MiB", maxValueSize>>20)

// size estimates a value's length as text, with each scalar padded by pad.
func size(value any, pad int) int {
	n := 2
	switch v := value.(type) {
	case map[string]any:
		for k, e := range v {
			n += len(k) + pad + size(e, pad)
		}
	case []any:
		for _, e := range v {
			n += size(e, pad)
		}
	case string:
		n += len(v) + pad
	default:
		n += pad
	}
	return n
}

// sprint returns a value as Go's %v prints it, with whole numbers as digits.
func sprint(value any) string {
	if s, ok := value.(string); ok {
		return s
	}
	return fmt.Sprint(object.Clone(value))
}

func shorten(s string) string { return text.Truncate(s, maxQuote+len("..."), "...") }
