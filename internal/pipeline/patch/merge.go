package patch

import (
	"reflect"
	"slices"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// A mergePolicy says how a value joins the one already in its place. Objects
// always merge key by key.
type mergePolicy struct {
	// Keep lets values that are already there win, unless they are empty.
	Keep bool
	// Append adds to arrays instead of replacing them.
	Append bool

	// live says that the destination holds the result of an earlier pass, as the
	// API server stored it. Appending must then recognize its own elements at
	// any depth, or arrays would grow on every pass.
	live bool
}

// merge returns src merged into dst. It changes dst and keeps parts of src.
func (m mergePolicy) merge(dst, src any) any {
	base, isList := dst.([]any)
	over, ontoList := src.([]any)
	rules := object.MergeRules{KeepBase: m.Keep}
	switch {
	case dst == nil || src == nil:
		return src
	case !m.Append:
	case m.live:
		rules.Lists = m.appendNew
	case !isList || !ontoList:
		// As in Crossplane, lists below the patch's target keep their duplicates.
		rules.Lists = func(base, over []any) []any { return append(base, over...) }
	case len(base)+len(over) == 0:
		// As in Crossplane, appending an empty list to an empty list gives null.
		return nil
	default:
		rules.Lists = m.appendNew
	}
	return object.MergeInto(dst, src, rules)
}

// appendNew appends the items of src that dst does not have.
func (m mergePolicy) appendNew(dst, src []any) []any {
	same := reflect.DeepEqual
	if m.live {
		same = storedAs
	}
	// Scalars are looked up, so that long lists do not take quadratic time.
	scalars := map[any]bool{}
	var others []any
	for _, e := range dst {
		if isScalar(e) {
			scalars[e] = true
		} else {
			others = append(others, e)
		}
	}
	for _, e := range src {
		if isScalar(e) && scalars[e] || !isScalar(e) && slices.ContainsFunc(others, func(o any) bool { return same(e, o) }) {
			continue
		}
		dst = append(dst, e)
	}
	return dst
}

func isScalar(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return false
	}
	return true
}

// storedAs reports whether got could be want after a trip through the API
// server, which adds defaults and drops empty fields.
func storedAs(want, got any) bool {
	switch w := want.(type) {
	case map[string]any:
		g, ok := got.(map[string]any)
		for k, v := range w {
			if ok && v != nil && (g[k] != nil || !object.IsEmpty(v)) {
				ok = storedAs(v, g[k])
			}
		}
		return ok
	case []any:
		g, ok := got.([]any)
		return ok && slices.EqualFunc(w, g, storedAs)
	}
	return want == got
}

// liveValue returns a copy of what a live object has at a path, for value to be
// merged into. Of labels and annotations it takes only the keys that value
// sets: the rest stay on the object anyway, and applying them from a cache
// could undo another controller's change.
func liveValue(live map[string]any, at Path, value any) any {
	found := object.Clone(at.lookup(live))
	keys, ok := found.(map[string]any)
	if !ok || !at.under("metadata") {
		return found
	}
	wanted, _ := value.(map[string]any)
	for k := range keys {
		if _, ok := wanted[k]; !ok {
			delete(keys, k)
		}
	}
	return keys
}
