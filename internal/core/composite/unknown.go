package composite

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/inventory"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// withoutUnknown returns intent without the fields that its kind does not have.
func withoutUnknown(ctx context.Context, t *inventory.Desired, intent map[string]any) (map[string]any, error) {
	preview, err := t.Store.Preview(ctx, intent, t.Existing != nil)
	if err != nil {
		return nil, err
	}
	paths := missing(intent, preview.Object, nil)
	slices.Sort(paths)
	note, err := json.Marshal(paths)
	if err != nil {
		return nil, errors.Wrap(err, "cannot encode the unknown fields")
	}
	return object.WithAnnotation(inventory.Without(intent, paths), object.AnnotationIgnoredFields, string(note)), nil
}

// ignoredFields returns the paths noted on an object.
func ignoredFields(obj map[string]any) []string {
	var paths []string
	if note := object.Annotation(obj, object.AnnotationIgnoredFields); note != "" {
		_ = json.Unmarshal([]byte(note), &paths) // A damaged note only causes another apply.
	}
	return paths
}

// AsApplied returns an intent as it was applied to obj: without the fields that its kind does not have.
func AsApplied(intent, obj map[string]any) map[string]any {
	return inventory.Without(intent, ignoredFields(obj))
}

// missing returns the paths of the fields that want has and got has not.
func missing(want, got any, at fieldpath.Segments) []string {
	var paths []string
	switch want := want.(type) {
	case map[string]any:
		m, _ := got.(map[string]any)
		for name, value := range want {
			path := append(slices.Clip(at), fieldpath.Field(name))
			if kept, ok := m[name]; ok {
				paths = append(paths, missing(value, kept, path)...)
			} else {
				paths = append(paths, path.String())
			}
		}
	case []any:
		l, _ := got.([]any)
		for i := range min(len(want), len(l)) {
			index := fieldpath.Segment{Type: fieldpath.SegmentIndex, Index: uint(i)} //nolint:gosec // An index is not negative.
			paths = append(paths, missing(want[i], l[i], append(slices.Clip(at), index))...)
		}
	}
	return paths
}
