package graph_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"
)

func TestANullFieldIsAbsentAndANullEntryIsNot(t *testing.T) {
	const spec = `text: null, zones: [null], tags: {a: null}, users: [{name: ann, role: null}], free: {a: null}`
	for template, want := range map[string]string{
		`text: "room-${composite.spec.?text.orValue('plain')}"`:                   `text: room-plain`,
		`text: "${composite.spec.?text.orValue('plain')}"`:                        `text: plain`,
		`text: "${composite.spec.?text}", size: 1`:                                `size: 1`,
		`any: "${has(composite.spec.text)}"`:                                      `any: false`,
		`list: "${composite.spec.users.map(u, u.?role.orValue('guest'))}"`:        `list: [guest]`,
		`any: ["${has(composite.spec.tags.a)}", "${size(composite.spec.zones)}"]`: `any: [true, 1]`,
		`any: "${composite.spec.free.a == null}"`:                                 `any: true`,
	} {
		t.Run(template, func(t *testing.T) {
			w := newWorld(t, part(template), spec)
			before := runtime.DeepCopyJSON(w.Composite)["spec"]
			w.settle()
			w.expect(`a: unready`)
			w.expectSpec("a", want)
			if diff := cmp.Diff(before, w.Composite["spec"]); diff != "" {
				t.Errorf("the composite was changed: %s", diff)
			}
		})
	}
}

func TestANullFieldOfAResourceIsAbsent(t *testing.T) {
	w := newWorld(t, `resources:
- {id: a, readyWhen: ["${true}"], template: {PART}}
- {id: b, template: {PART, spec: {text: "${a.?status.?id.orValue('none')}"}}}
- {id: c, template: {PART, spec: {text: "${a.status.id}"}}}`, "")
	w.settle()
	w.report("a", "id: null")
	w.expectSpec("b", "text: none")
	w.expect(`{a: ready, b: unready, c: "spec.text: waiting for a.status.id"}`)
}
