package kube

import (
	"cmp"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// ObservedGeneration returns the generation that a condition describes, or 0.
func ObservedGeneration(obj map[string]any, c object.Condition) int64 {
	whole, _ := object.Value(obj, "status", "observedGeneration").(int64)
	return cmp.Or(c.ObservedGeneration, whole)
}

// DescribesOlder reports whether a condition is known to describe an earlier generation.
func DescribesOlder(obj map[string]any, c object.Condition) bool {
	generation, _ := object.Value(obj, "metadata", "generation").(int64)
	return ObservedGeneration(obj, c) > 0 && ObservedGeneration(obj, c) < generation
}
