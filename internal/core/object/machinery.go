package object

import "slices"

var machinery = []string{
	FieldComposition, FieldCompositionSelector, FieldRevision, FieldRevisionSelector, FieldUpdatePolicy,
	FieldResourceRefs, FieldClaimRef, FieldResourceRef, FieldDeletePolicy, FieldSecretRef, FieldPublishTo,
}

// IsMachinery reports whether a field of the spec of a claim or its composite is
// the engine's, and not the XRD author's.
func IsMachinery(field string) bool { return slices.Contains(machinery, field) }
