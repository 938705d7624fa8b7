package ssa

import (
	"maps"
	"slices"
)

// Holds reports whether the manager owns exactly the fields of intent, and live
// has those values. It is the test for intents that the server stores as sent.
func (f Fields) Holds(intent, live map[string]any) bool {
	return f.coverMap(managed(intent), live, true)
}

// Intact reports whether the manager still owns every field of intent. If
// intent is what it last applied, nobody has changed any of it since, whatever
// the server made of the values.
func (f Fields) Intact(intent, live map[string]any) bool {
	return f.coverMap(managed(intent), live, false)
}

// managed leaves out the fields that no manager ever owns.
func managed(intent map[string]any) map[string]any {
	out := maps.Clone(intent)
	delete(out, "apiVersion")
	delete(out, "kind")
	if metadata, ok := out["metadata"].(map[string]any); ok {
		metadata = maps.Clone(metadata)
		delete(metadata, "name")
		delete(metadata, "namespace")
		out["metadata"] = metadata
	}
	return out
}

func (f Fields) cover(want, live any, exact bool) bool {
	if f == nil {
		return hollow(want, live, exact) || !exact && filledIn(want, live)
	}
	if f.size() == 0 {
		if exact {
			return Equal(want, live)
		}
		// A map reads the same here whether it is owned whole or has lost its
		// last owned field to another writer, so its values decide.
		_, isMap := want.(map[string]any)
		return !isMap || contains(live, want)
	}
	switch want := want.(type) {
	case map[string]any:
		m, _ := live.(map[string]any)
		return f.coverMap(want, m, exact)
	case []any:
		l, _ := live.([]any)
		return f.coverList(want, l, exact)
	}
	return false
}

func (f Fields) coverMap(want, live map[string]any, exact bool) bool {
	owned := 0
	for name, value := range want {
		sub := f.field(name)
		if !sub.cover(value, live[name], exact) {
			return false
		}
		if sub != nil {
			owned++
		}
	}
	return !exact || owned == f.size()
}

func (f Fields) coverList(want, live []any, exact bool) bool {
	items := f.items()
	if exact && len(items) != len(want) {
		return false
	}
	previous := -1
	for _, value := range want {
		at := -1
		covered := slices.ContainsFunc(items, func(it item) bool {
			if !it.is(value) {
				return false
			}
			at = slices.IndexFunc(live, it.is)
			return at >= 0 && it.fields.cover(value, live[at], exact)
		})
		if !covered || exact && at < previous {
			return false
		}
		previous = at
	}
	return true
}

// hollow reports whether want sets nothing that could be owned and, to be exact,
// live has its empty containers. Built-in kinds drop those.
func hollow(want, live any, exact bool) bool {
	switch want := want.(type) {
	case nil:
		return true
	case []any:
		return len(want) == 0 && (live != nil || !exact)
	case map[string]any:
		m, ok := live.(map[string]any)
		ok = ok || !exact
		for name, value := range want {
			ok = ok && hollow(value, m[name], exact)
		}
		return ok
	}
	return false
}

// filledIn reports whether want holds only lists of objects, to whose items live
// merely adds fields. A provider that resolves a reference inside such an item
// takes the whole list from its manager, and applying again would undo its work.
func filledIn(want, live any) bool {
	switch want := want.(type) {
	case map[string]any:
		m, _ := live.(map[string]any)
		for name, value := range want {
			if !hollow(value, m[name], false) && !filledIn(value, m[name]) {
				return false
			}
		}
		return true
	case []any:
		return contains(live, want) && !Equal(want, live)
	}
	return false
}

// contains reports whether live has every field of want, with its value.
func contains(live, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		m, _ := live.(map[string]any)
		for name, value := range want {
			if !contains(m[name], value) {
				return false
			}
		}
		return true
	case []any:
		l, _ := live.([]any)
		return slices.EqualFunc(l, want, contains)
	}
	return Equal(want, live)
}

// Equal compares decoded JSON values. As in JSON, 1 equals 1.0.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		m, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, m, Equal)
	case []any:
		l, ok := b.([]any)
		return ok && slices.EqualFunc(a, l, Equal)
	case int64:
		if f, ok := b.(float64); ok {
			return float64(a) == f
		}
	case float64:
		if i, ok := b.(int64); ok {
			return a == float64(i)
		}
	}
	return a == b
}
