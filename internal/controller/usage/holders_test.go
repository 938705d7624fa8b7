package usage

import (
	"fmt"
	"testing"

	"github.com/tenon-dev/tenon/internal/core/object"
)

func TestMarkOfASharedObject(t *testing.T) {
	h, target := newHolderIndex(), object.Ref{Kind: "Network", Name: "shared"}
	usage := func(i int) object.Ref { return object.Ref{Kind: "Usage", Name: fmt.Sprintf("u%02d", i)} }
	expect := func(without object.Ref, want string) {
		t.Helper()
		if got := h.mark(target, without); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	h.hold(usage(1), target, "old")
	h.hold(usage(1), target, "u01")
	expect(object.Ref{}, "1 usage(s), including u01")
	expect(usage(1), "")

	for i := maxCounted + 1; i > 1; i-- {
		h.hold(usage(i), target, usage(i).Name)
	}
	const many = "more than 20 usage(s), including u01; u02; u03"
	expect(object.Ref{}, many)
	expect(usage(2), "20 usage(s), including u01; u03; u04")
	h.hold(usage(99), target, "u99")
	expect(object.Ref{}, many)

	for i := range 100 {
		h.drop(usage(i))
	}
	if len(h.holders)+len(h.targets) > 0 {
		t.Errorf("%v and %v are left", h.holders, h.targets)
	}
}
