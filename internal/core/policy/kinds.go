package policy

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/core/suggest"
)

// Kinds lists the kinds that a cluster serves.
type Kinds []schema.GroupKind

// Has reports whether the kind is listed. If want has no kind, any kind of its group will do.
func (k Kinds) Has(want schema.GroupKind) bool {
	return slices.ContainsFunc(k, func(gk schema.GroupKind) bool {
		return gk.Group == want.Group && (want.Kind == "" || gk.Kind == want.Kind)
	})
}

// NotFound describes an entry of a policy, at the given path, that names a kind or group which is not listed.
func (k Kinds) NotFound(want schema.GroupKind, at *field.Path) Problem {
	kindsInGroup, groupsOfKind := sets.New[string](), sets.New[string]()
	for _, gk := range k {
		if gk.Group == want.Group {
			kindsInGroup.Insert(gk.Kind)
		}
		if gk.Kind == want.Kind || want.Kind == "" {
			groupsOfKind.Insert(gk.Group)
		}
	}
	groups, lacks := sets.List(groupsOfKind), fmt.Sprintf("group %q has no kind %s", want.Group, want.Kind)
	switch {
	case want.Kind == "":
		lacks = fmt.Sprintf("there is no group %q", want.Group)
	case want.Group == "":
		lacks = "the core group has no kind " + want.Kind
	}
	problem := func(name, fix string) Problem {
		return Problem{Path: at.Child(name).String(), Message: lacks + ": " + fix}
	}
	if near := suggest.Nearest(want.Group, groups); near != "" {
		return problem("group", fmt.Sprintf("did you mean %q?", near))
	}
	if near := suggest.Likeliest(want.Kind, sets.List(kindsInGroup)); near != "" && len(groups) == 0 {
		return problem("kind", fmt.Sprintf("did you mean %q?", near))
	}
	switch {
	case want.Kind == "":
		return problem("group", "correct it, or install the group")
	case len(groups) == 0:
		return problem("kind", "correct it, or install the kind")
	}
	for i, group := range groups {
		groups[i] = fmt.Sprintf("%q", group)
	}
	return problem("group", "install the kind, or set the group to "+
		strings.Join(groups[:min(len(groups), maxGroups)], " or "))
}

// maxGroups bounds the groups that a message offers.
const maxGroups = 3

// UnknownResources returns a problem for each resource rule that matches nothing.
// A rule may forbid a provider's whole group before it is installed, so such a
// rule is a problem only if it has replaced another.
func (p *Policy) UnknownResources(kinds Kinds) []Problem {
	var problems []Problem
	for i, r := range p.Spec.ResourceRules {
		at := field.NewPath("spec", "resourceRules").Index(i)
		mayCome := r.Kind == "" && strings.Contains(r.Group, ".") && !slices.Contains(p.unconfirmed, at.String())
		if !mayCome && !kinds.Has(kindOf(r)) {
			problems = append(problems, kinds.NotFound(kindOf(r), at))
		}
	}
	return problems
}

// Valid reports whether the spec may become the last valid one, given its unknown kinds. A kind that is not
// installed yet is acceptable, unless the edit that added it also removed an entry.
func (p *Policy) Valid(unknown []Problem) bool {
	return len(p.Problems) == 0 && !slices.ContainsFunc(unknown, func(u Problem) bool {
		return slices.ContainsFunc(p.unconfirmed, func(entry string) bool { return strings.HasPrefix(u.Path, entry) })
	})
}
