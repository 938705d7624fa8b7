package example

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/parser"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"github.com/tenon-dev/tenon/internal/core/xrd"
)

// conjuncts splits a && b into a and b.
func conjuncts(rule string) []string {
	tree := xrd.ParseRule(rule)
	// A rule about the old value is skipped as a whole when an object is created.
	if tree == nil || strings.Contains(rule, "oldSelf") {
		return []string{rule}
	}
	var parts []string
	for pending := []ast.Expr{tree.Expr()}; len(pending) > 0; pending = pending[1:] {
		if e := pending[0]; e.Kind() == ast.CallKind && e.AsCall().FunctionName() == operators.LogicalAnd {
			pending = append(pending, e.AsCall().Args()...)
			continue
		}
		part, err := parser.Unparse(pending[0], tree.SourceInfo())
		if err != nil {
			return []string{rule}
		}
		parts = append(parts, part)
	}
	return parts
}

// hints are the words of a schema's rules, from which repairs are made.
type hints struct {
	fields, texts []string
	numbers       []float64
}

func hintsOf(s *extv1.JSONSchemaProps) hints {
	h := hints{fields: exclusiveFields(s)}
	for _, rule := range s.XValidations {
		if tree := xrd.ParseRule(rule.Rule); tree != nil {
			ast.PreOrderVisit(tree.Expr(), ast.NewExprVisitor(h.visit))
		}
	}
	return h
}

func (h *hints) visit(e ast.Expr) {
	switch e.Kind() {
	case ast.SelectKind:
		if name, ok := apiservercel.Unescape(e.AsSelect().FieldName()); ok {
			h.fields = appendNew(h.fields, name)
		}
	case ast.CallKind:
		h.texts = appendNew(h.texts, argumentSamples[e.AsCall().FunctionName()]...)
	case ast.LiteralKind:
		switch v := e.AsLiteral().Value().(type) {
		case string:
			// The name in self.?name is a literal.
			h.texts, h.fields = appendNew(h.texts, v), appendNew(h.fields, v)
		case int64:
			h.numbers = appendNew(h.numbers, float64(v))
		case uint64:
			h.numbers = appendNew(h.numbers, float64(v))
		case float64:
			h.numbers = appendNew(h.numbers, v)
		}
	}
}

// argumentSamples holds strings that Kubernetes' CEL functions take, by function.
var argumentSamples = map[string][]string{
	"isURL": {"https://example.org"}, "url": {"https://example.org"},
	"isIP": {"192.0.2.1", "2001:db8::1"}, "ip": {"192.0.2.1", "2001:db8::1"},
	"isCIDR": {"10.0.0.0/16", "2001:db8::/64"}, "cidr": {"10.0.0.0/16", "2001:db8::/64"},
	"isQuantity": {"1Gi", "1"}, "quantity": {"1Gi", "1"},
	"isSemver": {"1.0.0"}, "semver": {"1.0.0"},
	"duration": {"1h", "1m"},
}

func appendNew[T comparable](list []T, values ...T) []T {
	for _, v := range values {
		if !slices.Contains(list, v) {
			list = append(list, v)
		}
	}
	return list
}
