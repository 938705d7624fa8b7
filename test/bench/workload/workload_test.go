package workload

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// The figures compare with other engines' only if the workload is the same.
func TestMatchesReference(t *testing.T) {
	const dir = "../../../../shared/workload"
	if _, err := os.Stat(dir); err != nil {
		t.Skip("the shared folder is absent")
	}
	for file, got := range map[string]*unstructured.Unstructured{
		"definition.yaml": XRD(), "composition.yaml": Composition(), "claim.yaml": Claim("stack"),
	} {
		data, err := os.ReadFile(filepath.Join(dir, file))
		if err != nil {
			t.Fatal(err)
		}
		var want document
		if err := yaml.Unmarshal(data, &want); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got.DeepCopy().Object); diff != "" {
			t.Errorf("%s: -want +got:\n%s", file, diff)
		}
	}
}

func TestDone(t *testing.T) {
	for status, want := range map[string]bool{
		`null`:       false,
		`{tier: t1}`: false,
		`{conditions: [{type: Ready, status: "True"}]}`:                                            false,
		`{tier: t1, conditions: [{type: Synced, status: "True"}, {type: Ready, status: "False"}]}`: false,
		`{tier: t1, conditions: [{type: Synced, status: "True"}, {type: Ready, status: "True"}]}`:  true,
	} {
		claim := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte("status: "+status), &claim.Object); err != nil {
			t.Fatal(err)
		}
		if got := Done(claim); got != want {
			t.Errorf("%s: got %t, want %t", status, got, want)
		}
	}
}
