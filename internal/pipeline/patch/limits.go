package patch

import (
	"fmt"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// Limits keep one Composition, or one composite, from exhausting the process.
const (
	// maxIndex is the highest array index that a patch may write.
	maxIndex = 1024
	// maxPathLength also bounds how deeply a path nests.
	maxPathLength = 1024
	// maxPatches counts one step's patches, with patch sets written out.
	maxPatches = 100_000
	// maxWidth is the largest width or precision in a format string.
	maxWidth = 1024
	// maxValueSize is in bytes. It is more than the API server stores in one
	// object.
	maxValueSize = 2 << 20
	// maxQuote is the most bytes of someone else's text in a message.
	maxQuote = 400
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

// maxComparisons bounds the work of appending without duplicates, which compares
// each object of one list with each of the other.
const maxComparisons = 25_000_000

var errLongAppend = errors.New("the lists are too long to append without duplicates: keep them to 5,000 objects each")

// checkWork refuses a merge that would take too long, since nothing can cancel it.
func (m mergePolicy) checkWork(dst, src any) error {
	if m.Append && listedObjects(dst)*listedObjects(src) > maxComparisons {
		return errLongAppend
	}
	return nil
}

// listedObjects counts the items that are no scalars, in the lists that a merge reaches.
func listedObjects(value any) (n int) {
	switch v := value.(type) {
	case map[string]any:
		for _, member := range v {
			n += listedObjects(member)
		}
	case []any:
		for _, item := range v {
			if !isScalar(item) {
				n++
			}
		}
	}
	return n
}

// write is the patch's write, once its copies of the value fit in the budget.
func (r *run) write(p *patch, obj step.Object, value any, live bool) error {
	size := budget.SizeOf(value)
	if p.target.wild {
		size *= len(p.target.expand(obj))
	} else {
		size += p.target.sizeToCreate(obj)
	}
	if err := r.account.Charge(size); err != nil {
		return err
	}
	return p.write(obj, value, live)
}

// sizeToCreate returns the bytes of the objects and arrays that Set would add to obj.
func (p Path) sizeToCreate(obj step.Object) (size int) {
	var node any = obj
	for _, s := range p.segments {
		if s.Type == fieldpath.SegmentField {
			object, exists := node.(map[string]any)
			if node = object[s.Field]; !exists {
				size += budget.SmallMapSize
			}
			continue
		}
		array, _ := node.([]any)
		index := int(min(s.Index, maxIndex)) //nolint:gosec // At most maxIndex.
		if node = nil; index < len(array) {
			node = array[index]
		}
		size += max(index-len(array), 0) * budget.ValueSize
	}
	return size
}
