package osb

import (
	"fmt"
	"strconv"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/budget"
)

// Limits on the JSON values in a body: its objects, arrays and scalars. Bytes alone
// are no bound, since three of them can decode to hundreds.
const (
	MaxCatalogValues = 1_000_000
	MaxValues        = 10_000
	maxDepth         = 200
)

// Measure returns about how many bytes a body decodes to. Its error completes the
// words "the body has".
func Measure(body []byte, maxValues int) (size int, err error) {
	switch e := budget.MeasureJSON(body); {
	case e.Values > maxValues:
		return 0, errors.Errorf("more than %s values", grouped(maxValues))
	case e.Depth > maxDepth:
		return 0, errors.Errorf("more than %d levels of nesting", maxDepth)
	default:
		return e.Size, nil
	}
}

// grouped writes a number with commas between its thousands.
func grouped(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}
