package patch

import (
	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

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
