package cluster

import (
	"unique"

	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// Requested reports whether a claim or a composite was created, or its spec was edited while it stayed at
// its revision. Someone is likely to be waiting for that. Either may be nil.
func Requested(before, after *Object) bool {
	if after == nil || after.generation == (unique.Handle[string]{}) {
		return false
	}
	return before == nil || before.generation != after.generation && before.revision == after.revision
}

// FollowedRevision reports whether all that changed in the spec of a claim or a composite is that it
// followed its Composition to another revision. No user waits for such a change. Either may be nil.
func FollowedRevision(before, after *Object) bool {
	if before == nil || after == nil || before.revision == after.revision || before.revision.Value() == "" ||
		after.Deleting {
		return false
	}
	was, followed := specWithoutRevision(before)
	is, follows := specWithoutRevision(after)
	return followed && follows && fieldset.Equal(was, is)
}

// specWithoutRevision also reports whether there was a revision, and not one that a user has pinned.
func specWithoutRevision(o *Object) (spec map[string]any, follows bool) {
	spec = object.Map(o.Decode().Object, "spec")
	machinery := spec
	if modern := object.Map(spec, "crossplane"); modern[object.FieldRevision] != nil {
		machinery = modern
	}
	choice := object.ChoiceIn(machinery)
	delete(machinery, object.FieldRevision)
	return spec, choice.Revision != "" && choice.UpdatePolicy != object.PolicyManual
}
