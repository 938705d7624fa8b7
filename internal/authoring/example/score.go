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

// A scorer measures how far values are from a schema.
type scorer struct {
	g       *generator
	schema  extv1.JSONSchemaProps
	checker *authored.Checker
}

// A scored holds a value, and the weight of its validation errors.
type scored struct {
	value  any
	faults int
}

func (g *generator) newScorer(s extv1.JSONSchemaProps) (*scorer, error) {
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
	return &scorer{g: g, schema: s, checker: checker}, err
}

func (j *scorer) score(value any) scored {
	j.g.work += max(len(layout.JSON(value)), minWork)
	keywords, rules := j.checker.Check(value)
	return scored{value, len(keywords)*keywordFault + len(rules)}
}

// problem returns the server's objection to a value, in the author's words.
func (j *scorer) problem(value any) string {
	checker, err := authored.NewChecker(&j.schema)
	if err != nil {
		return err.Error()
	}
	if value == nil {
		return "its limits leave no value"
	}
	return cmp.Or(checker.Problem(value), "its rules cannot be evaluated")
}
