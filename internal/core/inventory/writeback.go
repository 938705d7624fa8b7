package inventory

import (
	"maps"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// engineFields are the fields of a composite's spec that no patch may write.
var engineFields = []string{
	object.FieldClaimRef, object.FieldResourceRefs, object.FieldComposition, object.FieldRevision, "crossplane",
}

// WriteBack copies into the composite what mode Resources patched into its
// spec, labels and annotations.
func (inv *Inventory) WriteBack(state *step.State) {
	if !inv.Program.Legacy() {
		return
	}
	for _, group := range []string{"labels", "annotations"} {
		values := object.Map(state.Composite.Object, "metadata", group)
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if !strings.HasPrefix(key, object.TenonPrefix) && key != object.AnnotationResourceName {
				inv.writeField(state, values[key], "metadata", group, key)
			}
		}
	}

	written := object.Map(state.Composite.Object, "spec")
	if len(written) == 0 {
		return
	}
	for _, field := range engineFields {
		delete(written, field)
	}
	inv.writeFields(state, written, inv.AsStored(state, "spec", written), "spec")
}

// writeFields writes the leaves of written, with the values that stored has.
func (inv *Inventory) writeFields(state *step.State, written, stored map[string]any, path ...string) {
	for _, name := range slices.Sorted(maps.Keys(written)) {
		value, kept := stored[name]
		if !kept {
			continue
		}
		at := append(slices.Clip(path), name)
		if nested, ok := written[name].(map[string]any); ok {
			inv.writeFields(state, nested, object.Map(stored, name), at...)
		} else {
			inv.writeField(state, value, at...)
		}
	}
}

func (inv *Inventory) writeField(state *step.State, value any, path ...string) {
	if fieldset.Equal(object.Value(inv.Composite.Object, path...), value) {
		return
	}
	// The claim would put its own value back, and the two would take turns for
	// ever. The external name is the exception: there the claim follows.
	if path[len(path)-1] != meta.AnnotationKeyExternalName && inv.Draft.Stored.OwnedAbove(path...) {
		state.Warn("a patch writes the composite's %s, which its claim or parent sets: that value stays",
			strings.Join(path, "."))
		return
	}
	inv.Draft.Set(value, path...)
}

// AsStored returns the composite's spec or status as the server would store it.
// Comparing anything else with what is stored would show a change on every pass.
func (inv *Inventory) AsStored(state *step.State, field string, value map[string]any) map[string]any {
	out := runtime.DeepCopyJSON(value)
	if inv.Schema == nil {
		object.DropNulls(out, true)
		return out
	}
	shape := inv.Schema.Properties[field]
	// Without a parent, a field named kind or metadata would go unmentioned.
	tracked := structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true, ParentPath: []string{field}}
	for _, path := range pruning.PruneWithOptions(out, &shape, false, tracked) {
		state.Warn("the composite's %s is dropped, because the XRD's schema does not have it: add it there", path)
	}
	object.DropNulls(out, true)
	defaulting.Default(out, &shape)
	return out
}
