package plan

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube"
)

func parse(t *testing.T, text string) Object {
	t.Helper()
	var obj Object
	if err := yaml.Unmarshal([]byte(text), &obj); err != nil {
		t.Fatal(err)
	}
	return obj
}

func TestDiff(t *testing.T) {
	for _, tc := range []struct {
		before, after string
		want          []string
	}{
		{`spec: {size: 10}`, `spec: {size: 20}`, []string{"spec.size 10 -> 20"}},
		{`spec: {size: 10}`, `spec: {size: "10"}`, []string{`spec.size 10 -> "10"`}},
		{`spec: {open: false}`, `spec: {}`, []string{"spec.open false -> (removed)"}},
		{`spec: {}`, `spec: {a.b: ""}`, []string{`spec[a.b] = ""`}},
		{`spec: {a: 1}`, `spec: {a: 1, emptyDir: {}}`, []string{"spec.emptyDir = {}"}},
		{`ports: [1, 2]`, `ports: [1]`, []string{"ports[1] 2 -> (removed)"}},
		{`{status: {a: 1}, metadata: {uid: a, annotations: {tenon.dev/applied: a}}}`, `{status: {a: 2}, metadata: {uid: b}}`, nil},
	} {
		var got []string
		for _, f := range diff(flatten(parse(t, tc.before)), flatten(parse(t, tc.after))) {
			got = append(got, f.text())
		}
		if diff := cmp.Diff(tc.want, got); diff != "" {
			t.Errorf("%s to %s (-want +got):\n%s", tc.before, tc.after, diff)
		}
	}
}

func TestMergeRemovesOnlyTheAuthorsFields(t *testing.T) {
	for name, operation := range map[string]string{"flux": "Apply", "kubectl-client-side-apply": "Update"} {
		live := parse(t, `
apiVersion: g/v1
kind: K
metadata:
  managedFields:
  - {manager: tenon, operation: Update, apiVersion: g/v1, fieldsType: FieldsV1, fieldsV1: {"f:spec": {"f:resourceRef": {}}}}
  - {manager: kubectl-edit, operation: Update, apiVersion: g/v1, fieldsType: FieldsV1, fieldsV1: {"f:spec": {"f:theirs": {}, "f:longer-than-any-other-entry": {}}}}
  - {manager: `+name+`, operation: `+operation+`, apiVersion: g/v1, fieldsType: FieldsV1, fieldsV1: {"f:spec": {"f:size": {}, "f:tier": {}}}}
spec: {size: 1, tier: gold, theirs: kept, resourceRef: {name: x}}`)
		merged, manager, err := applied(live, parse(t, `{apiVersion: g/v1, kind: K, spec: {size: two}}`), nil)
		if err != nil {
			t.Fatal(err)
		}
		got := merged["spec"]
		if diff := cmp.Diff(any(parse(t, `{size: two, theirs: kept, resourceRef: {name: x}}`)), got); diff != "" || manager != name {
			t.Errorf("%s: the author is %s (-want +got):\n%s", name, manager, diff)
		}
	}
}

// kubectl apply leaves a note in the annotations, and so owns that map itself.
func TestMergeKeepsOthersAnnotationsBesideKubectlsNote(t *testing.T) {
	live := parse(t, `
apiVersion: g/v1
kind: K
metadata:
  annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}", theirs: kept}
  managedFields:
  - {manager: tenon, operation: Update, apiVersion: g/v1, fieldsType: FieldsV1,
     fieldsV1: {"f:metadata": {"f:annotations": {"f:theirs": {}}}}}
  - {manager: kubectl-client-side-apply, operation: Update, apiVersion: g/v1, fieldsType: FieldsV1,
     fieldsV1: {"f:metadata": {"f:annotations": {".": {}, "f:kubectl.kubernetes.io/last-applied-configuration": {}}}}}`)
	merged, _, err := applied(live, parse(t, `{apiVersion: g/v1, kind: K, metadata: {name: a}}`), nil)
	if err != nil {
		t.Fatal(err)
	}
	want, got := object.Map(live, "metadata", "annotations"), object.Map(merged, "metadata", "annotations")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestGatherUsesPlaceholdersOnlyWhereNamesDiffer(t *testing.T) {
	for _, tc := range []struct {
		values map[string]string
		want   []any
	}{
		{map[string]string{"a": "db-a", "b": "db-b"}, []any{"db-<claim>"}},
		{map[string]string{"large": "large", "b": "large"}, []any{"large"}},
		{map[string]string{"a": "data-a", "b": "data-b", "c": "other"}, []any{"data-<claim>", "other"}},
		{map[string]string{"a": "db-a"}, []any{"db-a"}},
	} {
		var trees []*tree
		for _, claim := range slices.Sorted(maps.Keys(tc.values)) {
			one := &tree{root: object.Ref{Name: claim}, before: &outcome{}, after: &outcome{}}
			one.add(change{action: Update, fields: []Field{{Path: "spec.name", New: tc.values[claim]}}})
			trees = append(trees, one)
		}
		var got []any
		for _, g := range groupChanges(trees) {
			got = append(got, g.like.fields[0].New)
		}
		if diff := cmp.Diff(tc.want, got); diff != "" {
			t.Errorf("%v (-want +got):\n%s", tc.values, diff)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	const text = "\x1b[2J\u009b\u202e\U000e0001\r\n```\n# <b>@all</b> ````````"
	ref := kube.Ref{Kind: text, Namespace: text, Name: text}
	p := &Plan{
		Counts: map[Action]int{Update: 1}, Skipped: []Skipped{{File: text, Line: 1, Message: text}},
		Edits: []Edit{{Action: Update, Object: ref, Messages: []string{text}}},
		Groups: []Group{
			{
				Action: Update, Kind: text, Resource: text, Message: text, Fields: []Field{{Path: text, Old: text, New: text}},
				Members: []Member{{Claim: ref, Object: ref}},
			},
		},
	}
	for _, out := range []string{p.Text(false), p.Markdown(), p.JSON()} {
		if strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
			t.Errorf("the output has a control character: %q", out)
		}
	}
	back := &Plan{}
	if err := json.Unmarshal([]byte(p.JSON()), back); err != nil || !cmp.Equal(p, back) {
		t.Errorf("the JSON does not read back (%v):\n%s", err, cmp.Diff(p, back))
	}
	fence := ""
	for line := range strings.SplitSeq(p.Markdown(), "\n") {
		switch {
		case fence == "" && strings.HasPrefix(line, "```"):
			fence = strings.TrimSuffix(line, "diff")
		case fence != "" && line == fence:
			fence = ""
		case fence != "" && strings.Contains(line, fence), fence == "" && strings.Contains(line, "@all"):
			t.Errorf("the user's text is not fenced in: %s", line)
		}
	}
}

func TestEveryFormatListsSkippedFiles(t *testing.T) {
	p := &Plan{Skipped: []Skipped{{File: "claims/db.yaml", Line: 1, Message: "skipped"}}}
	for _, out := range []string{p.Text(false), p.Markdown(), p.JSON()} {
		if !strings.Contains(out, "claims/db.yaml") {
			t.Errorf("the file is missing from:\n%s", out)
		}
	}
}

func TestAnotherProviderConfigReplacesWhatExists(t *testing.T) {
	const spec = "spec: {providerConfigRef: {name: a, kind: ProviderConfig}}\n"
	for status, want := range map[string]bool{"status: {atProvider: {id: x}}": true, "status: {}": false} {
		tr := &tree{}
		will := &node{object: parse(t, strings.Replace(spec, "kind: ", "kind: Cluster", 1)+status)}
		tr.compareObject(change{live: parse(t, spec+status), will: will})
		if len(tr.changes) != 1 || tr.changes[0].dataLoss != want {
			t.Errorf("%s: got %+v", status, tr.changes)
		}
	}
}

func TestAnExistingCompositeWithoutItsFunctionMayLoseData(t *testing.T) {
	for want, live := range map[bool]Object{true: {"kind": "Widget"}, false: nil} {
		tr := &tree{before: &outcome{}, after: &outcome{}}
		tr.compareFailure(change{live: live}, errors.New("no server is started for it: there is no container engine"))
		if p := new(planner).assemble([]*tree{tr}); p.Counts[Unknown] != 1 || p.MayLoseData != want {
			t.Errorf("with %v: got %s", live, p.JSON())
		}
	}
}
