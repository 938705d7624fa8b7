// Package fieldset tells, without asking the server, whether a server-side apply
// would change anything. It reads the record that the server keeps of which
// fields a manager owns: another writer that changes or removes a field takes
// it off that record.
package fieldset

import (
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Fields is a decoded FieldsV1 set. Its keys are "f:NAME" for a field, "k:JSON"
// for a list item by its keys, "v:JSON" for a set item, and "." for the node.
type Fields map[string]any

// Has reports whether the set holds the field at path, or anything below it.
func (f Fields) Has(path ...string) bool {
	for _, name := range path {
		f = f.field(name)
	}
	return f != nil
}

func (f Fields) field(name string) Fields {
	sub, _ := f["f:"+name].(map[string]any)
	return sub
}

// size counts the members below the node.
func (f Fields) size() int {
	if _, self := f["."]; self {
		return len(f) - 1
	}
	return len(f)
}

// An item is an owned member of a list.
type item struct {
	key    string // Its name in the set.
	id     any    // The item's key fields, or the value itself in a set.
	fields Fields
}

func (f Fields) items() []item {
	var out []item
	for key, sub := range f {
		if !strings.HasPrefix(key, "k:") && !strings.HasPrefix(key, "v:") {
			continue
		}
		it := item{key: key}
		if err := utiljson.Unmarshal([]byte(key[2:]), &it.id); err != nil {
			continue // An item that cannot be read counts as not owned.
		}
		it.fields, _ = sub.(map[string]any)
		out = append(out, it)
	}
	return out
}

// is reports whether value is this item. A key field that value leaves out is
// one that the server defaults.
func (it item) is(value any) bool {
	keys, keyed := it.id.(map[string]any)
	m, isMap := value.(map[string]any)
	if !keyed || !isMap {
		return Equal(it.id, value)
	}
	for name, want := range keys {
		if got, ok := m[name]; ok && !Equal(want, got) {
			return false
		}
	}
	return true
}

// Extract returns the part of a live object that the set owns. It shares values
// with live.
func (f Fields) Extract(live map[string]any) map[string]any {
	out := map[string]any{}
	for name, value := range live {
		if sub := f.field(name); sub != nil {
			out[name] = sub.extract(value)
		}
	}
	return out
}

func (f Fields) extract(live any) any {
	if f.size() == 0 {
		return live
	}
	switch live := live.(type) {
	case map[string]any:
		return f.Extract(live)
	case []any:
		out, items := []any{}, f.items()
		for _, value := range live {
			for _, it := range items {
				if it.is(value) {
					out = append(out, it.fields.extract(value))
					break
				}
			}
		}
		return out
	}
	return live
}
