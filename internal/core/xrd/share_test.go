package xrd

import (
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestOnlyEqualMachineryIsShared(t *testing.T) {
	type properties = map[string]map[string]int
	var c interner[map[string]int]
	first := properties{"claimRef": {"a": 1}, "resourceRef": {"a": 1}, "size": {"a": 1}}
	second := properties{"claimRef": {"a": 1}, "resourceRef": {"a": 2}, "size": {"a": 1}}
	c.share(first, nil)
	c.share(second, nil)

	if diff := cmp.Diff(properties{"claimRef": {"a": 1}, "resourceRef": {"a": 2}, "size": {"a": 1}}, second); diff != "" {
		t.Errorf("sharing changed a schema (-want +got):\n%s", diff)
	}
	for name, want := range map[string]bool{"claimRef": true, "resourceRef": false, "size": false} {
		if got := reflect.ValueOf(first[name]).Pointer() == reflect.ValueOf(second[name]).Pointer(); got != want {
			t.Errorf("%s is shared: %t, want %t", name, got, want)
		}
	}
}
