package programs

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/pipeline"
)

// A pass may ask for the program of a revision after the event about that revision's edit.
func TestProgramFollowsItsRevisionsGeneration(t *testing.T) {
	var got []int64
	c := &Cache{programs: map[types.UID]compiled{}, compile: func(rev *v1.CompositionRevision) (*pipeline.Program, error) {
		got = append(got, rev.Generation)
		return &pipeline.Program{}, nil
	}}
	for _, generation := range []int64{1, 1, 2, 2} {
		rev := &v1.CompositionRevision{}
		rev.UID, rev.Generation = "uid", generation
		if _, err := c.Program(rev); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff([]int64{1, 2}, got); diff != "" {
		t.Errorf("compiled (-want +got):\n%s", diff)
	}
}
