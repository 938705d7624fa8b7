package chart

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A patch edits no object in place, adds none, and leaves each with a kind and a name.
func FuzzPatch(f *testing.F) {
	for _, seed := range []string{
		"{kind: Namespace, metadata: {name: a, labels: {b: c}}}",
		"{kind: Namespace, metadata: {name: a}, $patch: delete}",
		"{target: {kind: Namespace}, patch: [{op: remove, path: /metadata/name}]}",
		"{target: {name: a}, patch: [{op: copy, from: '', path: /spec}]}",
		"{target: {labelSelector: '!b'}, patch: 'metadata: {labels: {b: c}}'}", "{target: 1}", "{patch: [null]}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		given := Namespace("a")
		got, err := applyPatches([]*unstructured.Unstructured{given}, text)
		if diff := cmp.Diff(Namespace("a"), given); diff != "" || len(got) > 1 {
			t.Fatalf("got %d objects, and the given one has changed by: %s", len(got), diff)
		}
		for _, o := range got {
			if err != nil || o.GetKind() == "" || o.GetName() == "" {
				t.Errorf("got %v, %v", o, err)
			}
		}
	})
}
