package patch

import (
	"testing"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

func TestAppendingLongListsOfObjectsIsRefused(t *testing.T) {
	target, err := ParsePath("spec.rules")
	if err != nil {
		t.Fatal(err)
	}
	p := &patch{target: target, merge: &mergePolicy{Append: true}}
	for n, want := range map[int]error{100: nil, 5001: errLongAppend} {
		rules := make([]any, n)
		for i := range rules {
			rules[i] = map[string]any{"port": int64(i)}
		}
		holder := func() step.Object { return step.Object{"spec": step.Object{"rules": object.Clone(rules)}} }
		if err := p.write(holder(), rules, false); !errors.Is(err, want) {
			t.Errorf("a patch of %d objects: %v", n, err)
		}
		if err := p.mergeLive(holder(), holder()); !errors.Is(err, want) {
			t.Errorf("a merge with %d live objects: %v", n, err)
		}
	}
}
