package comptest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"

	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/preview/render"
)

const maskedDifference = "the values differ, and are masked"

// A matcher compares an object with a part of one.
type matcher struct {
	secret      bool
	differences []string
}

// subset returns how got differs from the fields that want lists.
func subset(want, got render.Object) []string {
	m := &matcher{secret: object.IsSecret(got)}
	m.match(want, got, nil)
	return m.differences
}

func (m *matcher) match(want, got any, at fieldpath.Segments) {
	switch w := want.(type) {
	case map[string]any:
		// A field is also absent when its parent is.
		g, isObject := got.(map[string]any)
		if !isObject && (got != nil || len(w) == 0) {
			m.differ(want, got, at)
			return
		}
		for _, name := range slices.Sorted(maps.Keys(w)) {
			m.match(w[name], g[name], append(slices.Clip(at), fieldpath.Field(name)))
		}
	case []any:
		g, isList := got.([]any)
		switch {
		case len(w) > 0 && at.String() == "status.conditions":
			m.matchConditions(w, g, at)
		case !isList || len(g) != len(w):
			m.differ(want, got, at)
		default:
			for i := range uint(len(w)) {
				m.match(w[i], g[i], append(slices.Clip(at), fieldpath.Segment{Type: fieldpath.SegmentIndex, Index: i}))
			}
		}
	default:
		if !fieldset.Equal(want, got) {
			m.differ(want, got, at)
		}
	}
}

// matchConditions goes by type, since the engine adds conditions of its own.
func (m *matcher) matchConditions(want, got []any, at fieldpath.Segments) {
	typeOf := func(item any) string {
		condition, _ := item.(map[string]any)
		return object.String(condition, "type")
	}
	for _, w := range want {
		at := append(slices.Clip(at), fieldpath.Field(typeOf(w)))
		if i := slices.IndexFunc(got, func(g any) bool { return typeOf(g) == typeOf(w) }); i >= 0 {
			m.match(w, got[i], at)
		} else {
			m.differ(w, nil, at)
		}
	}
}

func (m *matcher) differ(want, got any, at fieldpath.Segments) {
	masked := m.secret && (at[0].Field == "data" || at[0].Field == "stringData")
	wantText, _ := want.(string)
	gotText, _ := got.(string)
	var difference string
	switch {
	case masked && want != nil && got != nil:
		difference = maskedDifference
	case !masked && strings.Contains(wantText, "\n") && strings.Contains(gotText, "\n"):
		difference = "the text differs:\n" + diff(wantText, gotText)
	default:
		difference = "want " + show(want, masked) + ", got " + show(got, masked)
	}
	m.differences = append(m.differences, at.String()+": "+difference)
}

// show writes JSON, in which "5" differs from 5.
func show(value any, masked bool) string {
	switch {
	case value == nil:
		return "no such field"
	case masked:
		return "a masked value"
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSpace(text.String())
}
