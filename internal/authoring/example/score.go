package example

import (
	"cmp"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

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
