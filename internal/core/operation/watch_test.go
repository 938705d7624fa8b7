package operation

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	ops "github.com/tenon-dev/tenon/apis/ops/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
)

func TestPendingChangesComeInOrderAndAreNotRemembered(t *testing.T) {
	gone := Change{UID: "gone", ResourceVersion: "11"}
	m := &WatchMemory{handled: map[types.UID]handledChange{"gone": {Change: gone}, "old": {content: "known"}}}
	present := map[types.UID]*cluster.Object{
		"old": {ResourceVersion: "5"}, "late": {ResourceVersion: "10"}, "early": {ResourceVersion: "9"},
	}
	gone.Deleted = true
	want := []Change{gone, {UID: "early", ResourceVersion: "9"}, {UID: "late", ResourceVersion: "10"}}
	if diff := cmp.Diff(want, m.changes(present, &ops.WatchPosition{ResourceVersion: "5"})); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	if len(m.handled) != 2 || m.handled["old"].content != "known" {
		t.Errorf("it remembers %v", m.handled)
	}
}
