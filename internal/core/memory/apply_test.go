package memory

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/core/object"
)

func TestApply(t *testing.T) {
	parse := func(fields string) (obj map[string]any) {
		if err := yaml.Unmarshal([]byte("{apiVersion: g/v1, kind: K, "+fields+"}"), &obj); err != nil {
			t.Fatal(err)
		}
		return obj
	}
	item := &structuralschema.Structural{Generic: structuralschema.Generic{Type: "object"}}
	keyed, err := Types(&structuralschema.Structural{Generic: item.Generic,
		Properties: map[string]structuralschema.Structural{"ports": {
			Generic: structuralschema.Generic{Type: "array"}, Items: item,
			Extensions: structuralschema.Extensions{XListType: new("map"), XListMapKeys: []string{"name"}},
		}}})
	if err != nil {
		t.Fatal(err)
	}
	// Each case has our first apply, theirs, and our second.
	for name, tc := range map[string]struct {
		applies [3]string
		keyed   bool
		want    string
	}{
		"a field that is dropped goes": {
			[3]string{"a: {b: x, c: x}", "a: {d: x}", "a: {b: z}"}, false, "a: {b: z, d: x}",
		},
		"a field that is shared stays": {[3]string{"a: x", "a: x", "b: z"}, false, "a: x, b: z"},
		"a list is replaced": {
			[3]string{"ports: [{name: a}]", "ports: [{name: b}]", "ports: [{name: c}]"}, false, "ports: [{name: c}]",
		},
		"a list with keys is merged": {
			[3]string{"ports: [{name: a}]", "ports: [{name: a, node: x}]", "ports: [{name: a, to: z}]"}, true,
			"ports: [{name: a, node: x, to: z}]",
		},
		"a value of a wrong type is taken": {[3]string{"ports: []", "a: x", "ports: text"}, true, "a: x, ports: text"},
		"finalizers are a set": {
			[3]string{"metadata: {finalizers: [a]}", "metadata: {finalizers: [b]}", "metadata: {finalizers: []}"},
			false, "metadata: {finalizers: [b]}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var obj map[string]any
			types := keyed
			if !tc.keyed {
				types = nil
			}
			for i, manager := range []string{"ours", "theirs", "ours"} {
				if obj, err = (Manager{Name: manager, Types: types}).Apply(obj, parse(tc.applies[i])); err != nil {
					t.Fatal(err)
				}
			}
			if delete(object.Map(obj, "metadata"), "managedFields"); len(object.Map(obj, "metadata")) == 0 {
				delete(obj, "metadata")
			}
			if diff := cmp.Diff(parse(tc.want), obj); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
