package ordering

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

func decode(t *testing.T, text string) (out map[string]any) {
	t.Helper()
	if err := utiljson.Unmarshal([]byte(text), &out); err != nil {
		t.Fatal(err)
	}
	return out
}

const testSchema = `{"required": ["version", "disk"], "properties": {
	"version": {"type": ["string", "null"], "description": "Which."},
	"disk": {"type": "object", "required": ["size"],
		"properties": {"size": {"type": "integer"}, "kind": {"enum": ["ssd", 2, null], "default": "ssd"}}},
	"backup": {"type": "object", "required": ["at"], "properties": {"at": {"type": "array", "default": [1]}}},
	"labels": {"type": "object", "additionalProperties": {"type": "string"}},
	"odd": true}}`

func TestPairsFollowTheSchema(t *testing.T) {
	p := Parameters{
		Values: decode(t, `{"disk": {"size": 1, "kind": "ssd"}}`),
		Pairs: []string{
			"version=1.10", "disk.size=20", "labels[example.org/on]=true", "backup.at=[2,3]", "on=true", "text=a=b",
			"empty=", "zip=007",
		},
	}
	got, err := p.resolve(decode(t, testSchema))
	if err != nil {
		t.Fatal(err)
	}
	want := `{"version": "1.10", "disk": {"size": 20, "kind": "ssd"}, "labels": {"example.org/on": "true"}, "backup": {"at": [2, 3]},
		"on": true, "text": "a=b", "empty": "", "zip": "007"}`
	if diff := cmp.Diff(decode(t, want), got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestBadPairsAreNotRepeated(t *testing.T) {
	for _, pair := range []string{"hunter2", "=hunter2", "a..b=hunter2", "a[0]=hunter2"} {
		if _, err := (Parameters{Pairs: []string{pair}}).resolve(nil); err == nil ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", pair, err)
		}
	}
}

func TestFields(t *testing.T) {
	want := []Field{
		{Path: "backup.at", Type: "array", Default: "[1]"},
		{Path: "disk.kind", Type: "ssd|2", Default: "ssd"},
		{Path: "disk.size", Type: "integer", Required: true},
		{Path: "labels", Type: "object"},
		{Path: "odd"},
		{Path: "version", Type: "string", Description: "Which.", Required: true},
	}
	if diff := cmp.Diff(want, Fields(decode(t, testSchema))); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
