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

// A judge measures how far values are from a schema.
type judge struct {
	g       *generator
	schema  extv1.JSONSchemaProps
	checker *authored.Checker
}

// A verdict is a value, and the weight of what is wrong with it.
type verdict struct {
	value  any
	faults int
}

func (g *generator) newJudge(s extv1.JSONSchemaProps) (*judge, error) {
	// With a && b as two rules, meeting one of them counts as progress.
	split := s
	split.XValidations = nil
	for _, rule := range s.XValidations {
		for _, part := range conjuncts(rule.Rule) {
			split.XValidations = append(split.XValidations, extv1.ValidationRule{Rule: part, OptionalOldSelf: rule.OptionalOldSelf})
		}
	}
	checker, err := authored.NewChecker(&split)
	return &judge{g: g, schema: s, checker: checker}, err
}

func (j *judge) weigh(value any) verdict {
	j.g.work += max(len(layout.JSON(value)), minWork)
	keywords, rules := j.checker.Check(value)
	return verdict{value, len(keywords)*keywordFault + len(rules)}
}

// problem returns the server's objection to a value, in the author's words.
func (j *judge) problem(value any) string {
	checker, err := authored.NewChecker(&j.schema)
	if err != nil {
		return err.Error()
	}
	if value == nil {
		return "its limits leave no value"
	}
	return cmp.Or(checker.Problem(value), "its rules cannot be evaluated")
}
