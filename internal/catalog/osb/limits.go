package osb

import (
	"github.com/pkg/errors"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/tenon-dev/tenon/internal/core/budget"
)

// Limits on the number of JSON values (objects, arrays and scalars) in a body. A limit on its size
// is not enough, since three bytes of JSON can take hundreds once they are decoded.
const (
	MaxCatalogValues = 1_000_000
	MaxValues        = 10_000
	maxDepth         = 200
)

// Measure estimates how many bytes a body takes once it is decoded. If the body is over a limit,
// the error is a phrase that can follow "the body has".
func Measure(body []byte, maxValues int) (size int, err error) {
	switch e := budget.MeasureJSON(body); {
	case e.Values > maxValues:
		return 0, errors.New(message.NewPrinter(language.English).Sprintf("more than %d values", maxValues))
	case e.Depth > maxDepth:
		return 0, errors.Errorf("more than %d levels of nesting", maxDepth)
	default:
		return e.Size, nil
	}
}
