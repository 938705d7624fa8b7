package xrd

import (
	"context"
	"regexp"
	"slices"
	"strings"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// A rule is edited as text, which keeps it as its author wrote it.
var (
	// mentionOfStatus matches any use of status in a rule at the root.
	mentionOfStatus = regexp.MustCompile(`\b(self|oldSelf)\s*\.\??status\b`)
	// testOfStatus matches a test of whether there is a status.
	testOfStatus = regexp.MustCompile(`\bhas\(\s*(self|oldSelf)\.status\s*\)`)

	// These match a field of status, in a rule on status and in one at the root. The
	// groups are a has( before it, the object, the ? of an optional read, the field's
	// name, and the character that follows.
	fieldOfSelf   = regexp.MustCompile(`(\bhas\(\s*)?\b(self|oldSelf)\.(\??)(\w+)\s*([().]?)`)
	fieldOfStatus = regexp.MustCompile(`(\bhas\(\s*)?\b((?:self|oldSelf)\.status)\.(\??)(\w+)\s*([().]?)`)
)

func readsStatus(r extv1.ValidationRule) bool { return mentionOfStatus.MatchString(r.Rule) }

// guardStatusRules makes each rule on status that refuses the conditions apply
// only once the fields that it reads are set.
func (t statusProbe) guardStatusRules(status *extv1.JSONSchemaProps, at *field.Path) (warnings []Omission) {
	allows := func(r extv1.ValidationRule) bool { return passes(r, t.status, false, t.statuses) }
	var kept extv1.ValidationRules
	for i, r := range status.XValidations {
		if !allows(r) {
			r = unlessMissing(r, t.uses(r, fieldOfSelf).guards)
			if !allows(r) {
				warnings = append(warnings, leftOut(at.Child("x-kubernetes-validations").Index(i), refusesConditions))
				continue
			}
		}
		kept = append(kept, r)
	}
	status.XValidations = kept
	return warnings
}

// guardRootRules does the same for the rules at the root. These may also restrict the spec, so they must keep
// applying. They are rewritten to treat a status without their fields as no status, which is the state that
// they accepted when the object was created.
func (t statusProbe) guardRootRules(root *extv1.JSONSchemaProps, at *field.Path) (warnings []Omission) {
	spec := t.root.Properties["spec"]
	object := func() map[string]any {
		return map[string]any{"metadata": map[string]any{"name": "a"}, "spec": sampleOf(&spec)}
	}
	history := []map[string]any{object()}
	for _, status := range t.statuses {
		next := object()
		next["status"] = status
		history = append(history, next)
	}
	refuses := func(r extv1.ValidationRule) bool {
		return passes(r, t.root, true, history[:1]) && !passes(r, t.root, true, history)
	}

	var kept extv1.ValidationRules
	for i, r := range root.XValidations {
		if !readsStatus(r) {
			kept = append(kept, r)
			continue
		}
		use := t.uses(r, fieldOfStatus)
		switch {
		case len(use.read) > 0 && testOfStatus.MatchString(r.Rule):
			r = requireStatusFields(r, use.read, " && ")
		case len(use.read) > 0 && (isTransition(r) || !strings.ContainsAny(r.Rule, "|?")):
			// Without an alternative, it fails whatever the spec is.
			r = unlessMissing(r, use.guards)
		}
		if refuses(r) {
			warnings = append(warnings, leftOut(at.Child("x-kubernetes-validations").Index(i), refusesConditions))
			continue
		}
		if len(use.read) == 0 && len(use.tested) > 0 && !isTransition(r) {
			// It may yet ask for a field of status with another spec than the sample.
			r = requireStatusFields(r, use.tested, " || ")
		}
		kept = append(kept, r)
	}
	root.XValidations = kept
	return warnings
}

// A statusUse lists the fields of status, other than the conditions, in a rule.
type statusUse struct {
	// tested are those of which the rule asks whether they are set, and read the others.
	tested, read []string
	// guards has the has() tests that must hold for the rule to read those.
	guards []string
}

func (t statusProbe) uses(r extv1.ValidationRule, pattern *regexp.Regexp) statusUse {
	var use statusUse
	add := func(list *[]string, item string) {
		if !slices.Contains(*list, item) {
			*list = append(*list, item)
		}
	}
	matches := slices.DeleteFunc(pattern.FindAllStringSubmatch(r.Rule, -1), func(m []string) bool {
		name, _ := apiservercel.Unescape(m[4])
		_, declared := t.status.Properties[name]
		return !declared || name == object.FieldConditions || m[5] == "("
	})
	for _, m := range matches {
		if m[1] != "" && m[5] == ")" || m[3] == "?" {
			add(&use.tested, m[4])
		}
	}
	for _, m := range matches {
		if slices.Contains(use.tested, m[4]) {
			continue
		}
		add(&use.read, m[4])
		if pattern == fieldOfStatus {
			add(&use.guards, "has("+m[2]+")")
		}
		add(&use.guards, "has("+m[2]+"."+m[4]+")")
	}
	return use
}

// requireStatusFields makes a rule's has(self.status) also ask for these fields.
func requireStatusFields(r extv1.ValidationRule, fields []string, operator string) extv1.ValidationRule {
	edited := testOfStatus.ReplaceAllStringFunc(r.Rule, func(test string) string {
		// The rule of a generated CRD, read back, has been edited already.
		if strings.Contains(r.Rule, "("+test+" && (has(") {
			return test
		}
		object := testOfStatus.FindStringSubmatch(test)[1]
		tests := make([]string, len(fields))
		for i, name := range fields {
			tests[i] = "has(" + object + ".status." + name + ")"
		}
		return "(" + test + " && (" + strings.Join(tests, operator) + "))"
	})
	return withRule(r, edited)
}

// passes reports whether a rule accepts each of an object's states, both as an
// update of the one before and as an update of itself.
func passes(r extv1.ValidationRule, schema *structuralschema.Structural, isRoot bool, states []map[string]any) bool {
	ruled := *schema
	ruled.XValidations = extv1.ValidationRules{r}
	validator := cel.NewValidator(&ruled, isRoot, celconfig.PerCallLimit)
	for i, state := range states {
		for _, old := range []map[string]any{states[max(i-1, 0)], state} {
			if errs, _ := validator.Validate(context.Background(), nil, &ruled, state, old,
				celconfig.RuntimeCELCostBudget); len(errs) > 0 {
				return false
			}
		}
	}
	return true
}

// sampleOf returns a value of a schema's type that has every field.
func sampleOf(s *structuralschema.Structural) any {
	switch {
	case s.Default.Object != nil && s.Type != "object":
		return s.Default.Object
	case s.Type == "object":
		fields := map[string]any{}
		for name, child := range s.Properties {
			fields[name] = sampleOf(&child)
		}
		return fields
	case s.Type == "array":
		return []any{}
	case s.Type == "boolean":
		return true
	case s.Type == "integer":
		return int64(1)
	case s.Type == "number":
		return 1.0
	}
	return "a"
}
