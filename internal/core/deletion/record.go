package deletion

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// A rule is one entry of the record. It has resource names, and the IDs of
// objects that have none. Resources with the same dependencies share a rule,
// which keeps the record of two large groups small.
type rule struct {
	Resources []string `json:"resources"`
	DependOn  []string `json:"dependOn"`
}

// Guarded reports whether a composite has recorded that its resources have an
// order or a policy, so that the garbage collector cannot be left to delete them.
func Guarded(composite map[string]any) bool {
	return object.Annotation(composite, object.AnnotationDeletionOrder) != ""
}

// Recorded returns a composite's order. ids holds the ID of each resource name.
func Recorded(composite map[string]any, ids map[string]string) (Order, error) {
	if !Guarded(composite) {
		return nil, nil
	}
	var rules []rule
	if err := json.Unmarshal([]byte(object.Annotation(composite, object.AnnotationDeletionOrder)), &rules); err != nil {
		return nil, errors.Wrapf(err, "the annotation %s is damaged: restore it, or remove it to delete in no order",
			object.AnnotationDeletionOrder)
	}
	order := Order{}
	for _, r := range rules {
		needs := translate(r.DependOn, ids)
		for _, id := range translate(r.Resources, ids) {
			order[id] = needs
		}
	}
	return order, nil
}

// Record returns the annotation that Recorded reads.
func (o Order) Record(ids map[string]string) (string, error) {
	names := make(map[string]string, len(ids))
	for name, id := range ids {
		names[id] = name
	}
	rules, ruleOf := []rule{}, map[string]int{}
	for _, id := range sortedKeys(o) {
		key := strings.Join(o[id], "\n")
		if _, known := ruleOf[key]; !known {
			ruleOf[key], rules = len(rules), append(rules, rule{DependOn: translate(o[id], names)})
		}
		r := &rules[ruleOf[key]]
		r.Resources = append(r.Resources, cmp.Or(names[id], id))
	}
	encoded, err := json.Marshal(rules)
	return string(encoded), errors.Wrap(err, "cannot encode the deletion order")
}

func translate(words []string, dictionary map[string]string) []string {
	out := make([]string, len(words))
	for i, word := range words {
		out[i] = cmp.Or(dictionary[word], word)
	}
	slices.Sort(out)
	return out
}
