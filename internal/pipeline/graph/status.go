package graph

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/core/object"
)

func (c *compiler) status(raw *runtime.RawExtension, composite *kind) *template {
	if raw == nil {
		return &template{}
	}
	at, first := c.at.Child("status"), len(c.compiled)
	want := composite.shape.member("status")
	if want == nil {
		want = &shape{form: record, name: composite.shape.name + ".status"}
	}
	t := c.template(c.object(raw, at), want, site{c.global, at, field.NewPath("status")})
	for _, e := range c.compiled[first:] {
		if slices.Contains(e.fields, detailsField) && len(c.edges([]*expression{e})) > 0 {
			c.mistake(e, "connection details are secret, and status is not: publish them under connectionDetails")
		}
	}
	return t
}

func (r *run) writeStatus(ctx context.Context, t *template) {
	r.beginObject()
	r.writeFields(ctx, t.members, []string{"status"})
}

// writeFields adds to what earlier steps wrote. Each field stands alone: one
// that cannot be evaluated keeps the value that it has.
func (r *run) writeFields(ctx context.Context, members []member, parent []string) {
	for _, m := range members {
		path := append(slices.Clip(parent), m.name)
		if len(m.value.members) > 0 {
			r.writeFields(ctx, m.value.members, path)
			continue
		}
		value, err := r.render(ctx, m.value, r.scope)
		if err != nil {
			if value = nil; r.keepsOldValue(err) {
				value = runtime.DeepCopyJSONValue(object.Value(r.req.Composite, path...))
			}
		}
		if value != nil {
			object.Set(r.state.Composite.Object, value, path...)
		}
	}
}

// keepsOldValue reports whether a published value stays after an error, and warns of a
// failure.
func (r *run) keepsOldValue(err error) bool {
	if isExcluded(err) {
		return false
	}
	if !isMissing(err) {
		r.state.Warn("%v", err)
	}
	return true
}
