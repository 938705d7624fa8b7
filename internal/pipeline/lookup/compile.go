// Package lookup finds objects by name or by labels, in the language that
// environment-configs and extra-resources share.
package lookup

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/pipeline/patch"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// Options hold what a source does not say itself.
type Options struct {
	// Of holds the kind and the namespace to look in.
	Of step.Selector
	// Optional makes it no error that the one object asked for is absent.
	Optional bool
	// Multiple makes Multiple the default mode of a selector.
	Multiple bool
}

// A Query is one compiled source of objects.
type Query struct {
	Options
	labels   []label
	min, max *uint64
	sortBy   patch.Path
}

// A label has a fixed value, or one that is read from a field.
type label struct {
	key, value      string
	from            *patch.Path
	fromEnvironment bool
	optional        bool
}

// IsOptional reads a policy of Required, the default, or Optional.
func IsOptional(policy string, at *field.Path, report *step.Report) bool {
	if policy != "" && policy != "Required" && policy != "Optional" {
		report.Warnf(at, "%q is unknown, and counts as Required: use Required or Optional", policy)
	}
	return policy == "Optional"
}

// Compile checks a source, which is found at the given path.
func Compile(in *v1.EnvironmentSource, o Options, at *field.Path, report *step.Report) *Query {
	q := &Query{Options: o}
	switch in.Type {
	case "", "Reference":
		if in.Ref == nil || in.Ref.Name == "" {
			report.Errorf(at.Child("ref", "name"), "is required for type Reference: set it, or use type Selector")
			return q
		}
		q.Of.Name, q.Multiple = in.Ref.Name, false
	case "Selector":
		if in.Selector == nil {
			report.Errorf(at.Child("selector"), "is required for type Selector: set it, or use type Reference")
			return q
		}
		q.compileSelector(in.Selector, at.Child("selector"), report)
	default:
		report.Errorf(at.Child("type"), "%q is unknown: use Reference or Selector", in.Type)
	}
	return q
}

func (q *Query) compileSelector(in *v1.EnvironmentSelector, at *field.Path, report *step.Report) {
	switch in.Mode {
	case "":
	case "Single", "Multiple":
		q.Multiple = in.Mode == "Multiple"
	default:
		report.Errorf(at.Child("mode"), "%q is unknown: use Single or Multiple", in.Mode)
	}
	if len(in.MatchLabels) == 0 {
		report.Warnf(at.Child("matchLabels"), "is empty, and selects nothing: list at least one label")
	}
	q.min, q.max = in.MinMatch, in.MaxMatch
	q.sortBy = patch.CompilePath(cmp.Or(in.SortByFieldPath, "metadata.name"), at.Child("sortByFieldPath"), report)
	for i := range in.MatchLabels {
		q.labels = append(q.labels, compileLabel(&in.MatchLabels[i], at.Child("matchLabels").Index(i), report))
	}
}

func compileLabel(in *v1.EnvironmentLabelMatcher, at *field.Path, report *step.Report) label {
	l := label{key: in.Key, optional: IsOptional(in.FromFieldPathPolicy, at.Child("fromFieldPathPolicy"), report)}
	if in.Key == "" {
		report.Errorf(at.Child("key"), "is required: name the label to match")
	}
	switch kind := cmp.Or(in.Type, "FromCompositeFieldPath"); kind {
	case "Value":
		if in.Value == nil {
			report.Errorf(at.Child("value"), "is required for type Value: set it, or choose another type")
			break
		}
		l.value = *in.Value
	case "FromCompositeFieldPath", "FromEnvironmentFieldPath":
		if in.ValueFromFieldPath == nil {
			report.Errorf(at.Child("valueFromFieldPath"), "is required for type %s: set it, or use type Value", kind)
			break
		}
		path := patch.CompilePath(*in.ValueFromFieldPath, at.Child("valueFromFieldPath"), report)
		l.from, l.fromEnvironment = &path, kind == "FromEnvironmentFieldPath"
	default:
		report.Errorf(at.Child("type"), "%q is unknown: use Value, FromCompositeFieldPath or FromEnvironmentFieldPath",
			in.Type)
	}
	return l
}
