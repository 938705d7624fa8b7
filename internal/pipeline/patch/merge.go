package patch

import (
	"reflect"
	"slices"
)

// A MergePolicy says how a value joins the one already in its place. Objects
// always merge key by key.
type MergePolicy struct {
	// Keep lets values that are already there win, unless they are empty.
	Keep bool
	// Append adds to arrays instead of replacing them.
	Append bool

	// live says that the destination holds the result of an earlier pass, as the
	// API server stored it. Appending must then recognize its own elements at
	// any depth, or arrays would grow on every pass.
	live bool
}

// Merge returns src merged into dst. It changes dst and keeps parts of src.
func (m MergePolicy) Merge(dst, src any) any {
	if dst == nil || src == nil {
		return src
	}
	return m.merge(dst, src, true)
}

func (m MergePolicy) merge(dst, src any, top bool) any {
	switch s := src.(type) {
	case map[string]any:
		if d, ok := dst.(map[string]any); ok && len(d) > 0 {
			for k, v := range s {
				if v != nil || !m.Keep {
					d[k] = m.merge(d[k], v, false)
				}
			}
			return d
		}
	case []any:
		if d, ok := dst.([]any); ok && m.Append {
			if top && !m.live && len(d)+len(s) == 0 {
				// As in Crossplane, nothing appended to nothing is null.
				return nil
			}
			return m.appendNew(d, s, top)
		}
	}
	if m.Keep && !isEmpty(dst) {
		return dst
	}
	return src
}

func (m MergePolicy) appendNew(dst, src []any, top bool) []any {
	if !top && !m.live {
		return append(dst, src...)
	}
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
			if ok && v != nil && (g[k] != nil || !isEmpty(v)) {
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
	found := Clone(at.lookup(live))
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
