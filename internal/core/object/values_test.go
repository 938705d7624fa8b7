package object

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"sigs.k8s.io/yaml"
)

func yamlMap(t *testing.T, text string) (out map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &out); err != nil {
		t.Fatal(err)
	}
	return out
}

func TestMerge(t *testing.T) {
	const (
		base = `{m: {a: 1, b: 1}, l: [1], gone: 1, zero: 0}`
		over = `{m: {b: 2}, l: [2], gone: null, zero: 2, new: {x: null}}`
	)
	atomic := &structuralschema.Structural{Properties: map[string]structuralschema.Structural{
		"m": {Extensions: structuralschema.Extensions{XMapType: new("atomic")}},
	}}
	concat := func(base, over []any) []any { return slices.Concat(base, over) }
	for name, tc := range map[string]struct {
		rules MergeRules
		want  string
	}{
		"plain":        {MergeRules{}, `{m: {a: 1, b: 2}, l: [2], gone: null, zero: 2, new: {x: null}}`},
		"null removes": {MergeRules{NullRemoves: true}, `{m: {a: 1, b: 2}, l: [2], zero: 2, new: {}}`},
		"keep base":    {MergeRules{KeepBase: true}, `{m: {a: 1, b: 1}, l: [1], gone: 1, zero: 2, new: {x: null}}`},
		"lists":        {MergeRules{Lists: concat}, `{m: {a: 1, b: 2}, l: [1, 2], gone: null, zero: 2, new: {x: null}}`},
		"atomic map":   {MergeRules{Schema: atomic}, `{m: {b: 2}, l: [2], gone: null, zero: 2, new: {x: null}}`},
	} {
		t.Run(name, func(t *testing.T) {
			b, o := yamlMap(t, base), yamlMap(t, over)
			got := []any{Merge(b, o, tc.rules), b, o}
			if diff := cmp.Diff([]any{yamlMap(t, tc.want), yamlMap(t, base), yamlMap(t, over)}, got); diff != "" {
				t.Errorf("result, base and over: -want +got:\n%s", diff)
			}
			MergeInto(b, o, tc.rules)
			if diff := cmp.Diff(yamlMap(t, tc.want), b); diff != "" {
				t.Errorf("base after MergeInto: -want +got:\n%s", diff)
			}
		})
	}
}

func TestDropNulls(t *testing.T) {
	for inLists, want := range map[bool]string{
		false: `{m: {}, l: [null, {a: null}]}`,
		true:  `{m: {}, l: [null, {}]}`,
	} {
		got := yamlMap(t, `{a: null, m: {a: null}, l: [null, {a: null}]}`)
		DropNulls(got, inLists)
		if diff := cmp.Diff(yamlMap(t, want), got); diff != "" {
			t.Errorf("inLists %t: -want +got:\n%s", inLists, diff)
		}
	}
}

func TestNumbersInCopies(t *testing.T) {
	in := []any{int64(1), 2.0, 2.5, int64(MaxExactInt + 1)}
	if diff := cmp.Diff([]any{int64(1), int64(2), 2.5, int64(MaxExactInt + 1)}, Clone(in)); diff != "" {
		t.Errorf("Clone: -want +got:\n%s", diff)
	}
	if diff := cmp.Diff([]any{1.0, 2.0, 2.5, int64(MaxExactInt + 1)}, WithFloats(in)); diff != "" {
		t.Errorf("WithFloats: -want +got:\n%s", diff)
	}
}
