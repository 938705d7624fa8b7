package convert

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
)

// FieldOtherVersions in a spec or a status keeps what this version cannot hold. It is a field and not an annotation,
// so that it goes wherever the others go: from a class and a claim to the composite, and into one write of the status.
const FieldOtherVersions = "otherVersions"

const (
	// maxKeptDepth keeps a restored object well within the nesting that the API server's clients can decode.
	maxKeptDepth = 500
	// maxTrials bounds the work of restoring entries that contradict the object.
	maxTrials = 256
)

// keptValues is the content of that field. A key is a version and a JSON pointer, as in v1/spec/size. A value is JSON,
// or empty for a field that is absent.
type keptValues map[string]any

var unescapePointer = strings.NewReplacer("~1", "/", "~0", "~")

// keptIn splits a spec or a status into what it keeps and the rest.
func keptIn(value map[string]any) (keptValues, map[string]any) {
	kept, rest := keptValues{}, maps.Clone(value)
	maps.Copy(kept, object.Map(value, FieldOtherVersions))
	delete(rest, FieldOtherVersions)
	return kept, rest
}

func (k keptValues) into(value map[string]any) map[string]any {
	if len(k) > 0 {
		value[FieldOtherVersions] = map[string]any(k)
	}
	return value
}

// versions returns those that anything is kept for.
func (k keptValues) versions() []string {
	var versions []string
	for key := range k {
		version, _, _ := strings.Cut(key, "/")
		versions = append(versions, version)
	}
	return text.Unique(versions)
}

// An entry is one kept value. Its path is below the spec or the status.
type entry struct {
	path   path
	value  any
	absent bool
}

// take removes and returns what is kept for a version. Anyone may have written it, so it skips what it cannot read,
// and what would make an object of that version unreadable.
func (k keptValues) take(version, section string, schema *structuralschema.Structural) []entry {
	var entries []entry
	for _, key := range slices.Sorted(maps.Keys(k)) {
		pointer, found := strings.CutPrefix(key, version+"/"+section+"/")
		if !found {
			continue
		}
		encoded, _ := k[key].(string)
		delete(k, key)
		e := entry{absent: encoded == ""}
		for name := range strings.SplitSeq(pointer, "/") {
			e.path = append(e.path, unescapePointer.Replace(name))
		}
		if e.path[0] == FieldOtherVersions || !e.absent && utiljson.Unmarshal([]byte(encoded), &e.value) != nil {
			continue
		}
		if s, open := schemaAt(schema, e.path); (s != nil || open) && !slices.Contains(e.path, everyItem) &&
			hasTypes(e.value, s, maxKeptDepth-len(e.path)) {
			entries = append(entries, e)
		}
	}
	return entries
}

// hasTypes reports whether a value has the types of a schema, which may be nil, and is no more than so deep.
func hasTypes(value any, s *structuralschema.Structural, depth int) bool {
	if depth < 0 || !isOfType(value, s) {
		return false
	}
	inner := func(value any, name string) bool {
		var of *structuralschema.Structural
		if s != nil {
			of, _ = schemaAt(s, path{name})
		}
		return hasTypes(value, of, depth-1)
	}
	switch v := value.(type) {
	case []any:
		return !slices.ContainsFunc(v, func(item any) bool { return !inner(item, everyItem) })
	case map[string]any:
		for name, field := range v {
			if !inner(field, name) {
				return false
			}
		}
	}
	return true
}

// record keeps whatever differs between an object and what has come back of it. It keeps each field of an object by
// itself, so that those of a claim and of its classes merge as they would at the version that has them.
func (s section) record(k keptValues, version string, at path, original, back map[string]any) {
	for _, name := range text.Unique(slices.Collect(maps.Keys(original)), slices.Collect(maps.Keys(back))) {
		was, had := original[name]
		is, has := back[name]
		wasObject, _ := was.(map[string]any)
		isObject, _ := is.(map[string]any)
		p := append(slices.Clone(at), name)
		_, unnameable := wasObject[everyItem] // No path can lead through such a key, so its object is kept whole.
		if !unnameable &&
			(wasObject != nil && isObject != nil || !has && len(wasObject) > 0 && !isAtomic(s.schema(version), p[1:])) {
			s.record(k, version, p, wasObject, isObject)
			continue
		}
		if had == has && fieldset.Equal(was, is) {
			continue
		}
		key := version + fieldset.Pointer(p...)
		if k[key] = ""; !had {
			continue
		}
		encoded, _ := json.Marshal(was) // It was decoded from JSON.
		k[key] = string(encoded)
		if _, isList := was.([]any); has && !isList {
			s.notes.Changed = append(s.notes.Changed, p.String())
		} else {
			s.notes.Dropped = append(s.notes.Dropped, p.String())
		}
	}
}

func isAtomic(section *structuralschema.Structural, at path) bool {
	s, _ := schemaAt(section, at)
	return s != nil && (s.XEmbeddedResource || s.XMapType != nil && *s.XMapType == "atomic")
}

// restore returns what has been converted from source, with the entries that were kept for it. It takes only those
// that lead back to source, or make no difference on the way. An edit through the other version therefore wins, and
// an entry that someone has written by hand can contradict nothing that the other version shows.
func (s section) restore(source, value map[string]any, entries []entry, back hop) map[string]any {
	if len(entries) == 0 {
		return value
	}
	plain, _ := s.apply(value, back)
	fits := func(candidate map[string]any) bool {
		got, _ := s.apply(candidate, back)
		return isEither(got, plain, source)
	}
	// An edit contradicts few entries, so halving finds them in a few trials.
	pending := [][]entry{entries}
	for trials := 0; len(pending) > 0 && trials < maxTrials; trials++ {
		some := pending[0]
		pending = pending[1:]
		candidate := with(value, some...)
		items, isList := some[0].value.([]any)
		switch half := len(some) / 2; {
		case fits(candidate):
			value = candidate
		case half > 0:
			pending = append([][]entry{some[:half], some[half:]}, pending...)
		case isList:
			e := some[0]
			there, _ := s.apply(candidate, back)
			returned, _ := s.apply(there, back.reversed())
			e.value = mergeItems(object.Slice(value, e.path...), items, object.Slice(returned, e.path...))
			if candidate = with(value, e); fits(candidate) {
				value = candidate
			}
		}
	}
	pruning.Prune(value, s.schema(back.source()), false)
	return value
}

// isEither reports whether each field of a value is as in one of two others.
func isEither(value, a, b any) bool {
	if fieldset.Equal(value, a) || fieldset.Equal(value, b) {
		return true
	}
	fields, isObject := value.(map[string]any)
	inA, _ := a.(map[string]any)
	inB, _ := b.(map[string]any)
	names := slices.AppendSeq(slices.Collect(maps.Keys(fields)), maps.Keys(inA))
	return isObject && inA != nil &&
		!slices.ContainsFunc(names, func(name string) bool { return !isEither(fields[name], inA[name], inB[name]) })
}

func with(value map[string]any, entries ...entry) map[string]any {
	out := object.CloneMap(value)
	for _, e := range entries {
		if e.absent {
			delete(object.Map(out, e.path[:len(e.path)-1]...), e.path[len(e.path)-1])
		} else {
			object.Set(out, object.Clone(e.value), e.path...)
		}
	}
	return out
}

// mergeItems gives the items of a list that was edited what was kept for them. returned is the kept list after a round
// trip. An item is known by being unchanged, or else by its name.
func mergeItems(edited, kept, returned []any) []any {
	merged := slices.Clone(edited)
	if len(kept) != len(returned) {
		return merged
	}
	used := make([]bool, len(kept))
	for i, item := range edited {
		fields, _ := item.(map[string]any)
		for j, other := range returned {
			was, _ := other.(map[string]any)
			named := fields["name"] != nil && fieldset.Equal(fields["name"], was["name"])
			if used[j] || !named && !fieldset.Equal(item, other) {
				continue
			}
			used[j], merged[i] = true, kept[j]
			if original, ok := kept[j].(map[string]any); ok && named {
				merged[i] = withEdits(original, was, fields)
			}
			break
		}
	}
	return merged
}

// withEdits returns an object with the fields in which is differs from was.
func withEdits(original, was, is map[string]any) map[string]any {
	out := maps.Clone(original)
	maps.DeleteFunc(out, func(name string, _ any) bool { return was[name] != nil && is[name] == nil })
	for name, value := range is {
		if !fieldset.Equal(value, was[name]) {
			out[name] = value
		}
	}
	return out
}
