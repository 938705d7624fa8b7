package xrd

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/parser"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiservercel "k8s.io/apiserver/pkg/cel"
)

// makePartial turns a schema into one for partial values: a claim's spec or a class's presets, which are
// merged as layers. A layer may omit any field. It gets no defaults, which would hide the layers beneath it.
// Lists and atomic objects come whole from one layer, so they stay strict. Rules that read oldSelf are kept
// only if transitions is set.
func makePartial(s *extv1.JSONSchemaProps, transitions bool) {
	s.Default = nil
	if !isMerged(s) {
		if !transitions {
			dropTransitions(s)
		}
		return
	}
	s.XValidations = guardRules(s, transitions, "")
	s.Required, s.MinProperties, s.Enum = nil, nil, nil
	s.AllOf, s.AnyOf, s.OneOf, s.Not = nil, nil, nil, nil
	eachChild(s, func(child *extv1.JSONSchemaProps) { makePartial(child, transitions) })
}

// isMerged reports whether a value is put together from several layers.
func isMerged(s *extv1.JSONSchemaProps) bool {
	return s.Type == "object" && !s.XEmbeddedResource && (s.XMapType == nil || *s.XMapType != "atomic")
}

func dropTransitions(s *extv1.JSONSchemaProps) {
	s.XValidations = slices.DeleteFunc(s.XValidations, isTransition)
	eachChild(s, dropTransitions)
}

func isTransition(r extv1.ValidationRule) bool { return strings.Contains(r.Rule, "oldSelf") }

// isImmutabilityRule reports whether a rule makes a value immutable, which holds for each layer.
func isImmutabilityRule(r extv1.ValidationRule) bool {
	return slices.Contains([]string{"self==oldSelf", "oldSelf==self"}, strings.Join(strings.Fields(r.Rule), ""))
}

func eachChild(s *extv1.JSONSchemaProps, edit func(*extv1.JSONSchemaProps)) {
	for name, child := range s.Properties {
		edit(&child)
		s.Properties[name] = child
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		edit(s.AdditionalProperties.Schema)
	}
	if s.Items != nil && s.Items.Schema != nil {
		edit(s.Items.Schema)
	}
}

// guardRules rewrites an object's CEL rules for one layer, so that each applies only if the layer sets every
// field that it reads. A rule that needs the merged value is dropped, since the composite's CRD checks it. If
// only is set, it names the one field of the object that is merged.
func guardRules(s *extv1.JSONSchemaProps, transitions bool, only string) extv1.ValidationRules {
	var kept extv1.ValidationRules
	for _, r := range s.XValidations {
		if isTransition(r) && (!transitions || r.OptionalOldSelf != nil && *r.OptionalOldSelf) {
			continue
		}
		guards, ok := guardsOf(r.Rule, s, only)
		if !ok && !isImmutabilityRule(r) {
			continue
		}
		kept = append(kept, unlessMissing(r, guards))
	}
	return kept
}

// unlessMissing returns a rule that applies only when all these has() tests hold.
func unlessMissing(r extv1.ValidationRule, guards []string) extv1.ValidationRule {
	if len(guards) == 0 {
		return r
	}
	// The line break ends a comment at the end of the rule.
	return withRule(r, "!("+strings.Join(guards, " && ")+") || ("+r.Rule+"\n)")
}

// withRule changes a rule's expression. A refusal still quotes the author's.
func withRule(r extv1.ValidationRule, expression string) extv1.ValidationRule {
	if r.Message == "" && expression != r.Rule {
		r.Message = "failed rule: " + strings.Join(strings.Fields(r.Rule), " ")
	}
	r.Rule = expression
	return r
}

// guardsOf returns a has() test for each step of each path that a rule reads.
func guardsOf(rule string, s *extv1.JSONSchemaProps, only string) (guards []string, ok bool) {
	parsed := ParseRule(rule)
	if parsed == nil {
		return nil, false
	}
	for _, e := range ast.MatchDescendants(ast.NavigateAST(parsed), ast.KindMatcher(ast.IdentKind)) {
		path, at := e.AsIdent(), s
		if path != "self" && path != "oldSelf" {
			continue
		}
		parent, _ := e.Parent()
		for at != nil && isMerged(at) && parent != nil && parent.Kind() == ast.SelectKind {
			name := parent.AsSelect().FieldName()
			if at == s && only != "" && name != only {
				at = nil
				break
			}
			unescaped, _ := apiservercel.Unescape(name)
			child, known := at.Properties[unescaped]
			if !known {
				return nil, false
			}
			path, at = path+"."+name, &child
			if guard := "has(" + path + ")"; !slices.Contains(guards, guard) {
				guards = append(guards, guard)
			}
			parent, _ = parent.Parent()
		}
		tested := parent != nil && parent.Kind() == ast.CallKind && parent.AsCall().FunctionName() == "has"
		if at != nil && isMerged(at) && !tested {
			return nil, false
		}
	}
	return guards, true
}

// ParseRule returns a validation rule's syntax tree with macros as plain calls, or nil.
func ParseRule(rule string) *ast.AST {
	p, err := parser.NewParser(parser.EnableOptionalSyntax(true))
	if err != nil {
		return nil
	}
	tree, problems := p.Parse(common.NewTextSource(rule))
	if len(problems.GetErrors()) > 0 {
		return nil
	}
	return tree
}
