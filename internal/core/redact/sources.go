package redact

import (
	"encoding/json"
	"fmt"
	"index/suffixarray"
	"slices"
	"strings"
	"sync"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// sources holds the texts that a render has handled, grouped by where they came from. Each group is indexed on
// first use.
type sources struct {
	// secret holds the Secrets' values, and derived the values that the render may have derived from them.
	secret, derived func() *textIndex
	// public holds the texts of the inputs that hold no secret.
	public func() *textIndex
}

func (s *Secrets) index() *sources {
	if s.sources == nil {
		s.sources = &sources{
			secret:  sync.OnceValue(func() *textIndex { return indexOf(s.values) }),
			derived: sync.OnceValue(func() *textIndex { return valuesOf(s.render.derivedDocuments()) }),
			public:  sync.OnceValue(s.publicTexts),
		}
	}
	return s.sources
}

// derivedDocuments returns the documents whose values a step may have derived from a Secret, in this render or
// an earlier one.
func (r *render) derivedDocuments() []any {
	var documents []any
	if object.MayHoldSecrets(r.composite) {
		documents = append(documents, withoutMachinery(authoredFields(r.composite)))
	}
	var desired map[string]*step.Resource
	if r.state != nil {
		desired = r.state.Resources
	}
	for _, d := range desired {
		documents = append(documents, authoredFields(d.Object), object.KeyOf(d.Object).Name, object.KeyOf(d.Object).Namespace)
	}
	for name, obj := range r.observed {
		stored := authoredFields(obj)
		if d := desired[name]; d != nil && d.Err == nil {
			// The other fields are the server's defaults, or the provider's.
			stored, _ = partition(stored, d.Object)
		}
		documents = append(documents, stored)
	}
	return documents
}

func (s *Secrets) publicTexts() *textIndex {
	r := &s.render
	var composition any
	if data, err := json.Marshal(r.composition); err == nil {
		_ = json.Unmarshal(data, &composition) // It was just encoded.
	}
	documents := []any{composition, s.Placeholder, Mark, identity(r.composite)}
	if !object.MayHoldSecrets(r.composite) {
		given := withoutMachinery(authoredFields(r.composite))
		if r.state != nil {
			// Mode Resources can patch a Secret's data into the composite.
			_, given = partition(given, r.state.Composite.Object)
		}
		documents = append(documents, given)
	}
	if r.state != nil {
		for name := range r.state.Resources {
			documents = append(documents, name)
		}
	}
	for _, obj := range r.lookedUp {
		documents = append(documents, obj)
	}
	for name, obj := range r.observed {
		documents = append(documents, name, identity(obj), s.ownStatusValues(obj))
	}

	var all []string
	add := func(text string) { all = append(all, text) }
	walk(documents, add, add)
	t := indexOf(all)
	for _, text := range all {
		for token := range strings.FieldsFuncSeq(text, isSeparator) {
			t.words[token] = true
		}
	}
	return t
}

// ownStatusValues returns the values in an object's status that its controller produced itself, such as an ID.
// It leaves out those that repeat the object's spec or a Secret.
func (s *Secrets) ownStatusValues(obj step.Object) []any {
	spec := sync.OnceValue(func() *textIndex { return valuesOf([]any{obj["spec"]}) })
	var own []any
	walk(object.AuthorStatus(obj), func(string) {}, func(value string) {
		if !spec().overlaps(value) && !s.index().secret().overlaps(value) {
			own = append(own, value)
		}
	})
	return own
}

// identity returns what messages name an existing object by.
func identity(obj step.Object) []any {
	ref := object.RefTo(obj)
	return []any{
		ref.APIVersion, ref.Kind, ref.Namespace, ref.Name, object.String(obj, "metadata", "uid"),
		object.Label(obj, object.LabelComposite),
		object.Label(obj, object.LabelClaimName), object.Label(obj, object.LabelClaimNamespace),
	}
}

// authoredFields returns the parts of an object that its author fills in, but for its name.
func authoredFields(obj step.Object) step.Object {
	if obj == nil {
		return nil
	}
	out := object.Without(obj, "apiVersion", "kind", "status")
	metadata := object.Map(object.WithoutBookkeeping(obj), "metadata")
	out["metadata"] = map[string]any{"labels": metadata["labels"], "annotations": metadata["annotations"]}
	return out
}

// withoutMachinery leaves out the fields of a composite that the engine writes.
// They list the names of resources that the server has refused, too.
func withoutMachinery(composite step.Object) step.Object {
	_, rest := partition(composite,
		step.Object{"spec": map[string]any{object.FieldResourceRefs: true, "crossplane": true}})
	return rest
}

// partition splits an object into the fields that another has too, and the rest.
func partition(obj, other map[string]any) (shared, rest map[string]any) {
	shared, rest = map[string]any{}, map[string]any{}
	for name, value := range obj {
		inner, otherInner := object.Map(obj, name), object.Map(other, name)
		switch {
		case inner != nil && otherInner != nil:
			shared[name], rest[name] = partition(inner, otherInner)
		case other[name] != nil:
			shared[name] = value
		default:
			rest[name] = value
		}
	}
	return shared, rest
}

// walk visits a document's keys, and its strings and numbers.
func walk(document any, key, value func(string)) {
	switch v := document.(type) {
	case nil, bool:
	case map[string]any:
		for name, item := range v {
			key(name)
			walk(item, key, value)
		}
	case []any:
		for _, item := range v {
			walk(item, key, value)
		}
	case string:
		value(v)
	default:
		value(fmt.Sprint(v))
	}
}

// textIndex is a set of strings that can be searched for their parts.
type textIndex struct {
	// index has the strings, and the normal forms of each.
	index *suffixarray.Index
	// words are matched only whole, and in their own case.
	words map[string]bool
}

func (t *textIndex) contains(part string) bool { return len(t.index.Lookup([]byte(part), 1)) > 0 }

// overlaps reports whether a value is one of the texts, or shares a run with one.
func (t *textIndex) overlaps(value string) bool {
	for _, reading := range normalForms(value) {
		for at := range len(reading) - runLength + 1 {
			if t.contains(reading[at : at+runLength]) {
				return true
			}
		}
	}
	return t.words[value]
}

func indexOf(all []string) *textIndex {
	t := &textIndex{words: map[string]bool{}}
	var data []byte
	for _, s := range text.Unique(all) {
		forms := normalForms(s)
		for _, form := range slices.Compact(append(forms[:], s)) {
			data = append(append(data, form...), 0)
		}
	}
	t.index = suffixarray.New(data)
	return t
}

// maxWord is the longest value that is taken for a word of a language.
const maxWord = 12

// valuesOf indexes the values in documents, and the keys that are no field names.
func valuesOf(documents []any) *textIndex {
	var long, whole []string
	add := func(value string) {
		whole = append(whole, value)
		// A value such as Delete must not hide the word delete.
		if len(value) > maxWord || !isProse(value) {
			long = append(long, value)
		}
	}
	walk(documents, func(key string) {
		if !consistsOf(key, isProse) {
			add(key)
		}
	}, add)
	t := indexOf(long)
	for _, value := range whole {
		t.words[value] = len(value) >= minWord
	}
	return t
}
