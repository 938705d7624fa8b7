// Package form turns a JSON schema and a value into a tree of controls, and what a browser posts for those back into
// a value. Whatever the controls do not show, or the user has not touched, stays exactly as it was. Defaults are
// shown, and never become part of the value. It does no I/O.
package form

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// maxRows is the most items of a list or map that get controls of their own. A larger one is edited as YAML.
const maxRows = 200

// A Control is how a field is edited.
type Control string

// The controls. The first three have Fields.
const (
	Group  Control = "group"
	List   Control = "list"
	Map    Control = "map"
	Select Control = "select"
	Input  Control = "input"
	Lines  Control = "lines"
	YAML   Control = "yaml"
)

// A Field is a control, or a group of them.
type Field struct {
	// ID is the control's name in the posted form. The button that adds a row is named "add", and has the ID of its
	// list or map as its value. The one that removes a row is named "remove", and has the row's.
	ID                 string
	Label, Description string
	Control            Control
	Required, Numeric  bool
	// Text is what the control holds, and Options what a Select can hold besides nothing.
	Text    string
	Options []string
	// Default is what applies if the field is left empty. FromClass says that a class sets it, and Fixed that it
	// applies in any case.
	Default          string
	FromClass, Fixed bool
	// Rules are the schema's bounds, in words.
	Rules  string
	Errors []string
	Fields []*Field

	// Row identifies an item of a list or map, and Key is the name of a map's. Added is set on a row that is new.
	Row, Key string
	Added    bool

	// name is the last part of the field's path. value counts only if set is true, since it may be null.
	name  string
	value any
	set   bool
}

// A Source is what a form is made from.
type Source struct {
	// Schema is that of an object. Without one, the whole value is edited as YAML.
	Schema map[string]any
	// Value is nil for a new object. It is not changed.
	Value map[string]any
	// Defaults and Overrides are a class's.
	Defaults, Overrides map[string]any
	// Posted is nil until the form has been sent.
	Posted url.Values
}

// A slot is the place of one value.
type slot struct {
	id     string
	schema map[string]any
	old    any
	had    bool
	// preset and fixed are the class's default and override.
	preset, fixed any
}

// New returns the root of a form.
func New(s Source) *Field {
	root := slot{id: "f", schema: s.Schema, old: s.Value, had: len(s.Value) > 0, preset: s.Defaults, fixed: s.Overrides}
	f := reader{s.Posted}.field(root)
	if f.Control == Group {
		f.complete()
	}
	if _, isObject := f.value.(map[string]any); f.set && !isObject {
		f.Errors = append(f.Errors, "Write names with their values, such as size: small.")
	}
	f.Label, f.Description, f.Default, f.Fixed = "Parameters", "", "", false
	return f
}

// Value returns what the form holds. It is nil if that is nothing.
func (f *Field) Value() map[string]any {
	value, _ := f.value.(map[string]any)
	return value
}

// Invalid reports whether the field or one within it has an error.
func (f *Field) Invalid() bool {
	return len(f.Errors) > 0 || slices.ContainsFunc(f.Fields, (*Field).Invalid)
}

// Blame gives an error to the field that is nearest to a path, such as nodes[0].size or nodes.0.size. It reports
// false, and does nothing, if the path leads to no field within this one.
func (f *Field) Blame(path, message string) bool {
	path = strings.NewReplacer("[", ".", "]", "").Replace(path) + "."
	var nearest *Field
	for _, child := range f.Fields {
		// A name may have dots, so the longest is meant.
		if strings.HasPrefix(path, child.name+".") && (nearest == nil || len(child.name) > len(nearest.name)) {
			nearest = child
		}
	}
	if nearest != nil && !nearest.Blame(strings.TrimSuffix(path[len(nearest.name)+1:], "."), message) {
		nearest.Errors = append(nearest.Errors, message)
	}
	return nearest != nil
}

type reader struct{ posted url.Values }

func (r reader) field(s slot) *Field {
	f := &Field{
		ID: s.id, Description: object.String(s.schema, "description"), Control: controlFor(s), Rules: rulesOf(s.schema),
		value: s.old, set: s.had,
	}
	if f.Control == Group {
		r.group(f, s)
		return f
	}
	if value := cmp.Or(text(s.fixed), text(s.preset)); value != "" {
		f.Default, f.FromClass = value, true
	} else {
		f.Default = text(s.schema["default"])
	}
	// A class merges its keys into a map, and may merge a list's items, so those stay open.
	if _, isObject := s.fixed.(map[string]any); s.fixed != nil && !isObject && f.Control != List {
		f.Fixed, f.Control = true, Input
		return f
	}
	if f.Control == List || f.Control == Map {
		r.rows(f, s)
	} else {
		r.leaf(f, s)
	}
	return f
}

func (r reader) group(f *Field, s slot) {
	old, _ := s.old.(map[string]any)
	presets, _ := s.preset.(map[string]any)
	fixed, _ := s.fixed.(map[string]any)
	value, properties := object.Without(old), object.Map(s.schema, "properties")
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		was, had := old[name]
		id := s.id + "." + strings.ReplaceAll(url.QueryEscape(name), ".", "%2E")
		child := r.field(slot{id, object.Map(properties, name), was, had, presets[name], fixed[name]})
		child.name, child.Label = name, cmp.Or(object.String(properties, name, "title"), labelFor(name))
		child.Required = child.Default == "" && slices.Contains(object.Slice(s.schema, "required"), any(name))
		if delete(value, name); child.set {
			value[name] = child.value
		}
		f.Fields = append(f.Fields, child)
	}
	slices.SortStableFunc(f.Fields, func(a, b *Field) int { return a.rank() - b.rank() })
	if len(value) == 0 && len(old) == 0 {
		return // It stays absent, null or empty.
	}
	if f.value, f.set = value, len(value) > 0; f.set {
		f.complete()
	}
}

// rank puts single values before groups, and within each what is required first.
func (f *Field) rank() (rank int) {
	if f.Control == Group || f.Control == List || f.Control == Map {
		rank = 2
	}
	if !f.Required {
		rank++
	}
	return rank
}

// complete adds the required groups that are empty, so that they get their defaults, or errors at their own fields.
func (f *Field) complete() {
	for _, child := range f.Fields {
		if child.Control != Group || !child.Required || child.set {
			continue
		}
		if f.Value() == nil {
			f.value, f.set = map[string]any{}, true
		}
		child.value, child.set = map[string]any{}, true
		child.complete()
		// The map may still be the source's.
		value := maps.Clone(f.Value())
		value[child.name], f.value = child.value, value
	}
}

// rows reads a list or a map. A row is named for its place in the old value, so that it keeps what is not shown
// of it when the rows before it are removed. New rows have higher numbers.
func (r reader) rows(f *Field, s slot) {
	items, _ := s.old.([]any)
	entries, _ := s.old.(map[string]any)
	keys, schema := slices.Sorted(maps.Keys(entries)), object.Map(s.schema, "items")
	if f.Control == Map {
		schema = object.Map(s.schema, "additionalProperties")
	}
	for _, key := range keys {
		items = append(items, entries[key])
	}

	list, byKey := []any{}, map[string]any{}
	numbers, added := r.rowNumbers(f, len(items))
	for _, n := range numbers {
		at := slot{id: s.id + "." + strconv.Itoa(n), schema: schema, had: n < len(items)}
		if at.had {
			at.old = items[n]
		}
		row := r.field(at)
		row.Row, row.Added, row.Label, row.name = strconv.Itoa(n), n == added, "Item "+strconv.Itoa(len(f.Fields)+1), "-"
		f.Fields = append(f.Fields, row)
		if f.Control == List {
			if row.set {
				row.name, list = strconv.Itoa(len(list)), append(list, row.value)
			}
			continue
		}
		if at.had {
			row.Key = keys[n]
		}
		if key := r.posted[at.id+":key"]; len(key) > 0 && key[0] != row.Key {
			row.Key = strings.TrimSpace(key[0])
		}
		row.enter(byKey, schema, at.had)
	}
	switch {
	case len(list) > 0:
		f.value, f.set = list, true
	case len(byKey) > 0:
		f.value, f.set = byKey, true
	case len(items) > 0 && f.Control == List && f.Default != "":
		f.value, f.set = list, true // Removing the last row must not bring the default's back.
	case len(items) > 0 && f.Default != "":
		f.value, f.set = byKey, true
	case len(items) > 0:
		f.value, f.set = nil, false
	}
}

// enter puts a row in a map.
func (f *Field) enter(entries, schema map[string]any, had bool) {
	_, repeated := entries[f.Key]
	switch f.name = f.Key; {
	case f.Key == "" && !had:
		if f.set {
			f.Errors = append(f.Errors, "Give this value a key.")
		}
	case repeated:
		f.Errors = append(f.Errors, "Another row has this key.")
	case f.set:
		entries[f.Key] = f.value
	case f.Control == Group || f.Control == Map:
		entries[f.Key] = map[string]any{}
	case slices.Contains(typesOf(schema), "string"):
		entries[f.Key] = ""
	case len(f.Errors) == 0:
		f.Errors = append(f.Errors, "Give this key a value, or remove the row.")
	}
}

// rowNumbers returns the rows that a list or map has now, and the one that was just added, or -1.
func (r reader) rowNumbers(f *Field, old int) (numbers []int, added int) {
	// The browser always sends an empty first value, which tells no rows from no form.
	posted, shown := r.posted[f.ID+":rows"]
	for n := 0; n < old && !shown; n++ {
		numbers = append(numbers, n)
	}
	next := old
	for _, row := range posted[:min(len(posted), maxRows+1)] {
		n, err := strconv.ParseUint(row, 10, 20)
		if err == nil && !slices.Contains(numbers, int(n)) && r.posted.Get("remove") != f.ID+"."+row {
			numbers, next = append(numbers, int(n)), max(next, int(n)+1)
		}
	}
	switch adds := r.posted.Get("add") == f.ID; {
	case len(posted) > maxRows+1, adds && len(numbers) >= maxRows:
		f.Errors = append(f.Errors, "The form takes "+strconv.Itoa(maxRows)+" rows at most: use kubectl for more.")
	case adds:
		return append(numbers, next), next
	}
	return numbers, -1
}
