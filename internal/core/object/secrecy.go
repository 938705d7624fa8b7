package object

// AnnotationMayHoldSecrets is on a nested composite or claim whose parent's render
// has read a Secret, and so may have filled its spec from one.
const AnnotationMayHoldSecrets = TenonPrefix + "may-hold-secrets"

// MayHoldSecrets reports whether a claim or composite has AnnotationMayHoldSecrets.
func MayHoldSecrets(obj map[string]any) bool { return Annotation(obj, AnnotationMayHoldSecrets) != "" }
