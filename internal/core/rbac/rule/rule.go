// Package rule works with RBAC rules: it merges them, finds what some lack of
// others, and puts them in messages. It does no I/O.
package rule

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/component-helpers/auth/rbac/validation"
	"sigs.k8s.io/yaml"
)

// LabelEngine gives the engine the rules of a ClusterRole on which it is "true".
const LabelEngine = "tenon.dev/aggregate-to-engine"

// The verbs that the engine needs.
var (
	// Read is for a kind that a step only reads.
	Read = []string{"get", "list", "watch"}
	// Protect is for a kind that a Usage names.
	Protect = []string{"get", "list", "watch", "patch", "delete"}
	// Compose is for a composed kind. An apply is a patch, and also a create if
	// the object is new.
	Compose = []string{"get", "list", "watch", "create", "patch", "delete"}
	// Manage is for claims, composites and classes.
	Manage = []string{"get", "list", "watch", "create", "update", "patch", "delete"}
)

// A Permission is one verb on one resource, or on a subresource such as pods/log.
type Permission struct {
	schema.GroupResource
	Verb string
}

// A Set is a set of permissions.
type Set map[Permission]bool

// SetOf returns the permissions that rules spell out. A wildcard stays a word.
func SetOf(rules ...rbacv1.PolicyRule) Set {
	s := Set{}
	for _, r := range rules {
		for _, group := range r.APIGroups {
			for _, resource := range r.Resources {
				s.Add(schema.GroupResource{Group: group, Resource: resource}, r.Verbs...)
			}
		}
	}
	return s
}

// Add adds verbs on a resource.
func (s Set) Add(resource schema.GroupResource, verbs ...string) {
	for _, verb := range verbs {
		s[Permission{resource, verb}] = true
	}
}

// Without returns the permissions that the rules do not grant on every object.
func (s Set) Without(granted []rbacv1.PolicyRule) Set {
	rest := maps.Clone(s)
	maps.DeleteFunc(rest, func(p Permission, _ bool) bool {
		covered, _ := validation.Covers(granted,
			[]rbacv1.PolicyRule{{APIGroups: []string{p.Group}, Resources: []string{p.Resource}, Verbs: []string{p.Verb}}})
		return covered
	})
	return rest
}

// Rules returns rules that grant exactly the set, in a stable order. Resources
// of one group share a rule if they have the same verbs.
func (s Set) Rules() []rbacv1.PolicyRule {
	verbs := map[schema.GroupResource][]string{}
	for p := range s {
		verbs[p.GroupResource] = append(verbs[p.GroupResource], p.Verb)
	}
	var rules []rbacv1.PolicyRule
	for _, r := range slices.SortedFunc(maps.Keys(verbs), func(a, b schema.GroupResource) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Resource, b.Resource))
	}) {
		slices.SortFunc(verbs[r], func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) })
		at := slices.IndexFunc(rules, func(o rbacv1.PolicyRule) bool {
			return o.APIGroups[0] == r.Group && slices.Equal(o.Verbs, verbs[r])
		})
		if at < 0 {
			at, rules = len(rules), append(rules, rbacv1.PolicyRule{APIGroups: []string{r.Group}, Verbs: verbs[r]})
		}
		rules[at].Resources = append(rules[at].Resources, r.Resource)
	}
	return rules
}

func rank(verb string) int {
	if at := slices.Index(Manage, verb); at >= 0 {
		return at
	}
	return len(Manage)
}

// Advice tells an operator how to grant the set. Each rule in it is YAML that
// can be pasted into a role.
func (s Set) Advice() string {
	var texts []string
	for _, r := range s.Rules() {
		texts = append(texts, "{apiGroups: "+list(r.APIGroups)+", resources: "+list(r.Resources)+", verbs: "+
			list(r.Verbs)+"}")
	}
	return "add to a ClusterRole with the label " + LabelEngine + "=true: " + strings.Join(texts, ", ")
}

func list(words []string) string {
	text, _ := json.Marshal(words) // Strings always encode.
	return strings.ReplaceAll(string(text), `","`, `", "`)
}

var advisedRule = regexp.MustCompile(`\{apiGroups: [^{}]*\}`)

// Advised returns the set whose Advice is in a message.
func Advised(message string) Set {
	s := Set{}
	for _, text := range advisedRule.FindAllString(message, -1) {
		var r rbacv1.PolicyRule
		if yaml.Unmarshal([]byte(text), &r) == nil {
			maps.Copy(s, SetOf(r))
		}
	}
	return s
}
