package xpkg

import (
	"cmp"
	"slices"
	"strings"

	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
)

// A Member is one of a cluster's Providers, Configurations and Functions. The package manager and tenon plan both
// decide by its methods how packages stand to each other.
type Member struct {
	Name string
	// Package is its spec.package, and Replaces the value of its annotation of that name.
	Package, Replaces string
	// Automatic says that Tenon chooses its version, and Required that another package depends on it.
	Automatic, Required bool
	Paused              bool
	// Pulled is false for a function that is built in or has an endpoint. Running says that a revision is in effect.
	Pulled, Running bool
}

// Replaced returns the names of the packages, and the repositories, that the member is to take the place of.
func (m Member) Replaced() []string {
	return strings.FieldsFunc(m.Replaces, func(r rune) bool { return r == ',' || r == ' ' })
}

// MayReplace reports whether the member takes over from another of its kind: one that it names, or its own copy that
// was installed as a dependency. Of two that name each other, neither does.
func (m Member) MayReplace(old Member) bool {
	return slices.Contains(m.Replaced(), old.Name) && !slices.Contains(old.Replaced(), m.Name) ||
		old.Automatic && !m.Automatic && SourceOf(m.Package) == SourceOf(old.Package)
}

// Outranks reports whether the member stands for a repository in place of an earlier one that has it too.
func (m Member) Outranks(earlier Member) bool { return m.Running && !earlier.Running && earlier.Pulled }

// Free reports whether the solver chooses the member's version. Any other keeps the one that it has.
func (m Member) Free() bool { return m.Automatic && m.Required && !m.Paused }

// Substitutes has, for each repository that a package replaces, the repository of that package.
type Substitutes map[string]string

// Add notes the repositories that a member replaces with a source. An item without a slash is a package's name.
func (s Substitutes) Add(m Member, source string) {
	for _, item := range m.Replaced() {
		if strings.Contains(item, "/") {
			s[SourceOf(item)] = source
		}
	}
}

// Apply returns a copy of some dependencies, with each repository spelt in full or replaced.
func (s Substitutes) Apply(dependencies []pkgv1.Dependency) []pkgv1.Dependency {
	out := slices.Clone(dependencies)
	for i, d := range out {
		source := SourceOf(d.Package)
		out[i].Package = cmp.Or(s[source], source)
	}
	return out
}
