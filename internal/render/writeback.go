package render

import (
	"maps"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenon-dev/tenon/internal/compose/step"
	"github.com/tenon-dev/tenon/internal/resource"
	"github.com/tenon-dev/tenon/internal/ssa"
)

// engineFields are the fields of a composite's spec that no patch may write.
var engineFields = []string{
	resource.FieldClaimRef, resource.FieldResourceRefs, resource.FieldComposition, resource.FieldRevision, "crossplane",
}

// writeBack copies into the composite what mode Resources patched into its
// spec, labels and annotations.
func (p *pass) writeBack(state *step.State) {
	if !p.program.Legacy() {
		return
	}
	for _, group := range []string{"labels", "annotations"} {
		values := resource.Map(state.Composite.Object, "metadata", group)
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if !strings.HasPrefix(key, resource.TenonPrefix) && key != resource.AnnotationResourceName {
				p.writeField(state, values[key], "metadata", group, key)
			}
		}
	}
	if written := resource.Map(state.Composite.Object, "spec"); len(written) > 0 {
		for _, field := range engineFields {
			delete(written, field)
		}
		p.writeFields(state, written, p.fitted(state, "spec", written), "spec")
	}
}

// writeFields writes the leaves of written, with the values that stored has.
func (p *pass) writeFields(state *step.State, written, stored map[string]any, path ...string) {
	for _, name := range slices.Sorted(maps.Keys(written)) {
		value, kept := stored[name]
		if !kept {
			continue
		}
		at := append(slices.Clip(path), name)
		if nested, ok := written[name].(map[string]any); ok {
			p.writeFields(state, nested, resource.Map(stored, name), at...)
		} else {
			p.writeField(state, value, at...)
		}
	}
}

func (p *pass) writeField(state *step.State, value any, path ...string) {
	switch {
	case ssa.Equal(resource.Value(p.xr.Object, path...), value):
	case path[len(path)-1] != meta.AnnotationKeyExternalName && resource.Value(p.above, path...) != nil:
		state.Warn("a patch writes the composite's %s, which its claim or parent sets: that value stays", strings.Join(path, "."))
	default:
		resource.Set(p.xr.Object, value, path...)
	}
}

// fitted returns the composite's spec or status as the server would store it.
func (p *pass) fitted(state *step.State, field string, value map[string]any) map[string]any {
	holder := Object{field: runtime.DeepCopyJSON(value)}
	dropNulls(holder)
	if p.kind != nil {
		for _, path := range p.kind.Default(holder) {
			state.Warn("the composite's %s is dropped, because the XRD's schema does not have it: add it there", path)
		}
	}
	return resource.Map(holder, field)
}

func dropNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, v any) bool { return v == nil })
		for _, v := range value {
			dropNulls(v)
		}
	case []any:
		for _, v := range value {
			dropNulls(v)
		}
	}
}
