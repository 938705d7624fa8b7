package action

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	tenon "github.com/tenon-dev/tenon/apis/tenon/v1alpha1"
)

func TestParameters(t *testing.T) {
	var a tenon.PublishedAction
	if err := json.Unmarshal([]byte(`{"spec": {"parameters": {"required": ["port"], "properties": {
		"keep": {"type": "integer", "default": 7}, "port": {"x-kubernetes-int-or-string": true},
		"rest": {"x-kubernetes-preserve-unknown-fields": true}}}}}`), &a); err != nil {
		t.Fatal(err)
	}
	want := []string{"keep (integer, default 7)", "port (integer or string, required)", "rest (any)"}
	if diff := cmp.Diff(want, Parameters(&a)); diff != "" {
		t.Error(diff)
	}
}
