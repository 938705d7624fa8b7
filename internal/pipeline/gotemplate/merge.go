package gotemplate

import (
	"github.com/tenon-dev/tenon/internal/core/object"
)

// merger returns Sprig's merge or mergeOverwrite. Sprig's own can tie dicts into
// a cycle halfway through a merge, and then follow it until the stack overflows.
func (in *instance) merger(overwrite bool) func(dst map[string]any, sources ...map[string]any) (any, error) {
	return func(dst map[string]any, sources ...map[string]any) (any, error) {
		for _, src := range sources {
			if dst == nil && src != nil {
				dst = map[string]any{}
			}
			if err := in.merge(dst, src, overwrite, 0); err != nil {
				return nil, err
			}
		}
		return dst, nil
	}
}

func (m *meter) merge(dst, src map[string]any, overwrite bool, depth int) error {
	if depth > maxValueDepth {
		return errTooDeep
	}
	if err := m.spend(float64(2 * len(src))); err != nil {
		return err
	}
	before := len(dst)
	for key, value := range src {
		into, _ := dst[key].(map[string]any)
		if from, ok := value.(map[string]any); ok && into != nil {
			if err := m.merge(into, from, overwrite, depth+1); err != nil {
				return err
			}
			if len(into) > 0 {
				continue
			}
		}
		if overwrite || value != nil && object.IsEmpty(dst[key]) {
			dst[key] = value
		}
	}
	return m.allocate((len(dst) - before) * entrySize)
}
