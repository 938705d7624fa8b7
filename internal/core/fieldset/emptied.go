package fieldset

import (
	"slices"
	"strconv"
	"strings"
)

// An EmptiedMap is a map from which an apply takes the last members, while the map stays. The
// server stores null for it.
type EmptiedMap struct {
	// Pointer is its JSON pointer in the live object.
	Pointer string
	Members map[string]any
}

// Emptied returns the maps that applying intent would empty, sorted. It calls live only if there
// may be one.
func (o Ownership) Emptied(intent map[string]any, live func() map[string]any) []EmptiedMap {
	if !o.Kind.Custom {
		return nil // Kubernetes' own kinds read null as empty.
	}
	var found []EmptiedMap
	o.walkEmptied(o.Own, intent, make(path, 0, 16), func(own Fields, at path) {
		value, pointer := at.find(live())
		members, _ := value.(map[string]any)
		for name := range members {
			if own.field(name) == nil || len(o.othersAt(append(at, segment{name: name}))) > 0 {
				return
			}
		}
		if len(members) > 0 {
			found = append(found, EmptiedMap{pointer, members})
		}
	})
	slices.SortFunc(found, func(a, b EmptiedMap) int { return strings.Compare(a.Pointer, b.Pointer) })
	return found
}

// walkEmptied visits each node that stays although the manager gives up all its members: either
// want has it empty, or want lacks it and another manager owns it.
func (o Ownership) walkEmptied(own Fields, want any, at path, visit func(own Fields, at path)) {
	if own.size() == 0 {
		return
	}
	if list, ok := want.([]any); ok {
		for _, it := range own.items() {
			if i := slices.IndexFunc(list, it.is); i >= 0 {
				o.walkEmptied(it.fields, list[i], append(at, segment{item: &it}), visit)
			}
		}
		return
	}
	if len(at) > 0 && (isEmptyMap(want) || want == nil && slices.ContainsFunc(o.othersAt(at), Manager.ownsNode)) {
		visit(own, at)
	}
	m, _ := want.(map[string]any)
	for key := range own {
		if name, ok := strings.CutPrefix(key, "f:"); ok {
			o.walkEmptied(own.field(name), m[name], append(at, segment{name: name}), visit)
		}
	}
}

func (m Manager) ownsNode() bool { return m.Fields.size() == 0 || m.Fields["."] != nil }

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// Pointer returns the JSON pointer that field names or list indexes spell.
func Pointer(names ...string) string {
	var pointer strings.Builder
	for _, name := range names {
		pointer.WriteString("/" + pointerEscapes.Replace(name))
	}
	return pointer.String()
}

// find returns the value at the path in an object, or nil, and its JSON pointer.
func (p path) find(value any) (any, string) {
	names := make([]string, len(p))
	for i, s := range p {
		if s.item == nil {
			m, _ := value.(map[string]any)
			value, names[i] = m[s.name], s.name
			continue
		}
		list, _ := value.([]any)
		index := slices.IndexFunc(list, s.item.is)
		if index < 0 {
			return nil, ""
		}
		value, names[i] = list[index], strconv.Itoa(index)
	}
	return value, Pointer(names...)
}

// RestoreEmpty puts an empty map into stored, the result of a dry run of intent, wherever intent
// has one and the server has left null.
func RestoreEmpty(intent, stored any) {
	switch intent := intent.(type) {
	case map[string]any:
		m, _ := stored.(map[string]any)
		for name, want := range intent {
			if got, present := m[name]; present && got == nil && isEmptyMap(want) {
				m[name] = map[string]any{}
			}
			RestoreEmpty(want, m[name])
		}
	case []any:
		if l, _ := stored.([]any); len(l) == len(intent) {
			for i := range l {
				RestoreEmpty(intent[i], l[i])
			}
		}
	}
}
