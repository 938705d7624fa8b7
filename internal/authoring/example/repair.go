package example

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/internal/authoring/authored"
	"github.com/tenon-dev/tenon/internal/authoring/layout"
)

// keywordFault outweighs any number of rules, which the server does not even
// evaluate while a keyword is broken.
const keywordFault = 1 << 16

// A scored holds a value, and the weight of its validation errors.
type scored struct {
	value  any
	faults int
}

// scorer returns a function that measures how far values are from a schema.
func (g *generator) scorer(s extv1.JSONSchemaProps) (func(value any) scored, error) {
	// With a && b as two rules, meeting one of them counts as progress.
	split := s
	split.XValidations = nil
	for _, rule := range s.XValidations {
		for _, part := range conjuncts(rule.Rule) {
			split.XValidations = append(split.XValidations,
				extv1.ValidationRule{Rule: part, OptionalOldSelf: rule.OptionalOldSelf})
		}
	}
	checker, err := authored.NewChecker(&split)
	return func(value any) scored {
		g.work += max(len(layout.JSON(value)), minWork)
		keywords, rules := checker.Check(value)
		return scored{value, len(keywords)*keywordFault + len(rules)}
	}, err
}

// objection returns what the server has against a value, in the words of the schema's author.
func objection(s *extv1.JSONSchemaProps, value any) string {
	checker, err := authored.NewChecker(s)
	if err != nil {
		return err.Error()
	}
	if value == nil {
		return "its limits leave no value"
	}
	return cmp.Or(checker.Problem(value), "its rules cannot be evaluated")
}

// maxRepairs limits the values that are tried against the rules of one field.
const maxRepairs = 3000

// repair searches for values that meet the field's rules, by small edits of the
// fields that the rules name, and always goes on from the best value so far.
// It hands each valid one to keep, until that has enough.
func (g *generator) repair(at site, score func(any) scored, start scored, keep func(scored) bool) {
	e := editor{g: g, hints: hintsOf(&at.schema), made: map[string][]any{}}
	if len(at.schema.XValidations) == 0 && len(e.fields) == 0 {
		return
	}
	seen := map[string]bool{layout.JSON(start.value): true}
	for queue := []scored{start}; len(queue) > 0; {
		from := queue[0]
		queue = queue[1:]
		for value := range e.edits(at, from.value) {
			key := layout.JSON(value)
			if seen[key] {
				continue
			}
			seen[key] = true
			v := score(value)
			if keep(v) || len(seen) > maxRepairs {
				return
			}
			queue = append(queue, v)
			if v.faults < from.faults {
				queue = append(queue, from)
				break
			}
		}
		slices.SortStableFunc(queue, func(a, b scored) int { return a.faults - b.faults })
	}
}

// An editor proposes values that differ from another in one place.
type editor struct {
	hints
	g *generator

	// made has, by path, a few values that are valid for that field alone.
	made map[string][]any
}

func (e editor) valuesFor(at site) []any {
	key := at.path.String()
	if e.made[key] == nil {
		e.made[key], _ = e.g.values(at, max(3, len(at.schema.Enum)))
	}
	return e.made[key]
}

// edits never changes value: the results share its unedited parts.
func (e editor) edits(at site, value any) iter.Seq[any] {
	switch v := value.(type) {
	case map[string]any:
		return e.objectEdits(at, v)
	case []any:
		return e.listEdits(at, v)
	case string:
		return slices.Values(e.textEdits(v))
	case int64:
		return slices.Values(e.numberEdits(float64(v), at))
	case float64:
		return slices.Values(e.numberEdits(v, at))
	}
	return slices.Values([]any{false, true})
}

func (e editor) objectEdits(at site, object map[string]any) iter.Seq[any] {
	return func(yield func(any) bool) {
		names := e.editable(at, object)
		for _, name := range names {
			child := at.field(name)
			if authored.Element(&at.schema) != nil {
				child = at.element()
			}
			options := slices.Values(e.valuesFor(child))
			if old, present := object[name]; present {
				options = concat(options, e.edits(child, old), siblings(object, names))
			}
			for value := range options {
				edited := maps.Clone(object)
				if edited[name] = value; !yield(edited) {
					return
				}
			}
		}
		// Removal comes last, so that a full example keeps what it can.
		for _, name := range slices.Backward(names) {
			edited := maps.Clone(object)
			if delete(edited, name); !yield(edited) {
				return
			}
		}
	}
}

// editable returns the fields that the rules name, or the keys of a map.
func (e editor) editable(at site, object map[string]any) []string {
	if authored.Element(&at.schema) != nil {
		return appendNew(appendNew(layout.Keys(object, nil), e.fields...), keyFor(nil, len(object)))
	}
	return slices.DeleteFunc(layout.Keys(at.schema.Properties, at.order), func(name string) bool {
		// A new object has no status.
		return !slices.Contains(e.fields, name) || (at.path == nil && name == "status")
	})
}

// siblings yields the values of other fields, for a rule that compares two.
func siblings(object map[string]any, names []string) iter.Seq[any] {
	var values []any
	for _, name := range names {
		switch v := object[name].(type) {
		case int64:
			values = append(values, v, v+1, v-1)
		case float64:
			values = append(values, v, v+1, v-1)
		case string:
			values = append(values, v)
		}
	}
	return slices.Values(values)
}

func (e editor) listEdits(at site, list []any) iter.Seq[any] {
	return func(yield func(any) bool) {
		for i, item := range list {
			for value := range concat(slices.Values(e.valuesFor(at.element())), e.edits(at.element(), item)) {
				edited := slices.Clone(list)
				if edited[i] = value; !yield(edited) {
					return
				}
			}
		}
		for _, count := range append(e.sizes(), len(list)+1, len(list)-1) {
			if count < 0 || count > extraTries {
				continue
			}
			resized := at
			resized.schema.MinItems, resized.schema.MaxItems = ptr.To(int64(count)), ptr.To(int64(count))
			for value := range limit(e.g.lists(resized, 1), 1) {
				if !yield(value) {
					return
				}
			}
		}
	}
}

// sizes returns the lengths that the rules' numbers suggest.
func (e editor) sizes() []int {
	var sizes []int
	for _, n := range e.numbers {
		if n >= 0 && n < maxSize {
			sizes = appendNew(sizes, int(n), int(n)+1, max(int(n)-1, 0))
		}
	}
	return sizes
}

func (e editor) textEdits(text string) []any {
	var edits []any
	for _, word := range e.texts {
		edits = append(edits, word+text, text+word, word)
		for match := range limit(matches(word, 1, maxSize), 1) {
			edits = append(edits, match)
		}
	}
	for _, length := range e.sizes() {
		if runes := []rune(text); length < len(runes) {
			edits = append(edits, string(runes[:length]))
		} else {
			edits = append(edits, text+fit("", length-len(runes), maxSize))
		}
	}
	return edits
}

func (e editor) numberEdits(old float64, at site) []any {
	options := []float64{old + 1, old - 1}
	for _, n := range e.numbers {
		options = append(options, n, n+1, n-1, old*n, (old+n)/2)
		if step := at.schema.MultipleOf; step != nil {
			options = append(options, math.Ceil(n / *step)**step, (math.Floor(n / *step)+1)**step)
		}
	}
	var edits []any
	for _, n := range options {
		if value, ok := number(roundFraction(n), at.schema.Type == "number"); ok {
			edits = append(edits, value)
		}
	}
	return edits
}
