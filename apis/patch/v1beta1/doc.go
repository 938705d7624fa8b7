// Package v1beta1 holds the patch-and-transform language. One set of types
// serves both dialects: a Composition's own spec.resources, and the input of
// the pipeline step.
//
// The name of a CompositionRevision is a hash over these types' YAML, so which
// fields are pointers, and which are omitted when empty, is part of the API.
// The schema has no enums or defaults, because the compiler reports such
// mistakes better.
//
// +kubebuilder:object:generate=true
package v1beta1
