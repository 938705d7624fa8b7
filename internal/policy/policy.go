// Package policy compiles ClaimPolicies, and judges claims and rendered
// resources by them. It does no I/O.
package policy

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/apis/tenon/v1alpha1"
)

// A Policy is a compiled ClaimPolicy. It is safe for concurrent use.
type Policy struct {
	// ClaimPolicy is the source. It is shared: do not change it.
	*v1alpha1.ClaimPolicy
	// Problems lists the parts that are not enforced. All the others are.
	Problems []Problem

	selector      labels.Selector
	rules         []rule
	resourceRules []resourceRule
}

// A Problem is a mistake in a policy.
type Problem struct {
	// Path is the field, such as spec.rules[1].expression.
	Path    string
	Message string
}

func (p Problem) String() string { return p.Path + ": " + p.Message }

type rule struct {
	// index is the rule's place in the policy's list.
	index int
	// condition is nil for a rule that denies.
	condition *condition
	message   string
}

type resourceRule struct {
	rule
	group, kind string
}

// Compile compiles what it can of a policy, and lists the rest in Problems.
func Compile(source *v1alpha1.ClaimPolicy) *Policy {
	p := &Policy{ClaimPolicy: source, selector: labels.Everything()}
	spec, path := source.Spec, field.NewPath("spec")
	if spec.NamespaceSelector != nil {
		var err error
		if p.selector, err = metav1.LabelSelectorAsSelector(spec.NamespaceSelector); err != nil {
			p.selector = labels.Nothing()
			p.problem(path.Child("namespaceSelector"), "selects nothing: "+err.Error())
		}
	}
	if len(spec.ClaimTypes) == 0 && (spec.Deny || len(spec.Rules) > 0 || spec.MaxClaims != nil) {
		p.problem(path.Child("claimTypes"), "deny, rules and maxClaims need it: list the kinds that they are for")
	}
	for i, r := range spec.Rules {
		if compiled, ok := p.compileRule(path.Child("rules"), i, r.Expression, r.Message); ok {
			p.rules = append(p.rules, compiled)
		}
	}
	for i, r := range spec.ResourceRules {
		compiled, ok := rule{index: i, message: cmp.Or(oneLine(r.Message), "this kind may not be provisioned")}, true
		if !r.Deny {
			compiled, ok = p.compileRule(path.Child("resourceRules"), i, r.Expression, r.Message)
		}
		if ok {
			p.resourceRules = append(p.resourceRules, resourceRule{compiled, r.Group, r.Kind})
		}
	}
	return p
}

func (p *Policy) compileRule(list *field.Path, index int, expression, message string) (rule, bool) {
	c, err := compileCondition(expression)
	if err != nil {
		p.problem(list.Index(index).Child("expression"), err.Error())
		return rule{}, false
	}
	return rule{index, c, cmp.Or(oneLine(message), "this must hold: "+oneLine(expression))}, true
}

func (p *Policy) problem(path *field.Path, message string) {
	p.Problems = append(p.Problems, Problem{path.String(), message})
}

// Names reports whether the kind is among the claimTypes. Only then do deny,
// rules and maxClaims apply to it.
func (p *Policy) Names(kind schema.GroupKind) bool {
	return slices.Contains(p.Spec.ClaimTypes, v1alpha1.ClaimType{Group: kind.Group, Kind: kind.Kind})
}

// LimitsResourcesOf reports whether the policy has resourceRules for what is
// provisioned for a kind of claim or composite.
func (p *Policy) LimitsResourcesOf(kind schema.GroupKind) bool {
	return len(p.resourceRules) > 0 && (len(p.Spec.ClaimTypes) == 0 || p.Names(kind))
}

// Everywhere reports whether the policy holds whatever a namespace's labels,
// and so also for composites that belong to no namespace.
func (p *Policy) Everywhere() bool { return p.selector.Empty() }

// Selects reports whether the policy holds in a namespace with these labels.
func (p *Policy) Selects(namespaceLabels map[string]string) bool {
	return p.selector.Matches(labels.Set(namespaceLabels))
}

// oneLine fits a text for admission, which takes no line break in a message.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
