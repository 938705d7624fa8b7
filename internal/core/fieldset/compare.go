package fieldset

import (
	"maps"
	"slices"
)

// Holds reports whether the manager owns exactly the fields of intent, and live
// has those values. It is the test for intents that the server stores as sent.
func (f Fields) Holds(intent, live map[string]any) bool {
	return f.coverMap(managed(intent), live)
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

func (f Fields) cover(want, live any) bool {
	if f == nil {
		return hollow(want, live)
	}
	if f.size() == 0 {
		return Equal(want, live)
	}
	switch want := want.(type) {
	case map[string]any:
		m, _ := live.(map[string]any)
		return f.coverMap(want, m)
	case []any:
		l, _ := live.([]any)
		return f.coverList(want, l)
	}
	return false
}

func (f Fields) coverMap(want, live map[string]any) bool {
	owned := 0
	for name, value := range want {
		sub := f.field(name)
		if !sub.cover(value, live[name]) {
			return false
		}
		if sub != nil {
			owned++
		}
	}
	return owned == f.size()
}

func (f Fields) coverList(want, live []any) bool {
	items := f.items()
	if len(items) != len(want) {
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
			return at >= 0 && it.fields.cover(value, live[at])
		})
		if !covered || at < previous {
			return false
		}
		previous = at
	}
	return true
}

// hollow reports whether want sets nothing that could be owned, and live has its
// empty containers.
func hollow(want, live any) bool {
	switch want := want.(type) {
	case nil:
		return true
	case []any:
		return len(want) == 0 && live != nil
	case map[string]any:
		m, ok := live.(map[string]any)
		for name, value := range want {
			ok = ok && hollow(value, m[name])
		}
		return ok
	}
	return false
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
