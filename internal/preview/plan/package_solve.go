package plan

import (
	"context"
	"iter"
	"maps"
	"slices"

	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/xpkg"
)

// A catalog is an xpkg.Catalog that prefers what is installed, and knows that without a registry.
type catalog struct {
	*planner
	registries *xpkg.RegistryCatalog
}

// holder returns the package that stands for a repository, or nil. Of several, one that is installed comes first.
func (p *planner) holder(source string) *pkg {
	var found *pkg
	for _, k := range p.packages {
		if k.current().Source() != source || k.live == nil && k.result.Action == Fail || k.DeletionTimestamp != nil ||
			slices.ContainsFunc(p.packages, func(other *pkg) bool { return other.succeeds(k) }) {
			continue
		}
		if found == nil || k.member().Outranks(found.member()) {
			found = k
		}
	}
	return found
}

// has reports whether a reference is the version that a package has, or is to have.
func (k *pkg) has(ref xpkg.Reference) bool {
	return (k.running != nil || k.next.Package != nil || !k.pulled()) && xpkg.Exactly(ref, "").Allows(k.current().Version)
}

// dependenciesOf returns what the current version of a package needs.
func (p *planner) dependenciesOf(k *pkg) []pkgv1.Dependency {
	switch {
	case k.Spec.SkipDependencyResolution || !k.pulled():
	case k.next.Package != nil:
		return p.substitute(k.next.Meta.DependsOn)
	case k.running != nil:
		return p.substitute(k.running.Status.Dependencies)
	}
	return nil
}

// substitute changes each repository that a package replaces to that package's.
func (p *planner) substitute(dependencies []pkgv1.Dependency) []pkgv1.Dependency {
	substitutes := xpkg.Substitutes{}
	for _, k := range p.packages {
		if m := k.member(); m.Replaces != "" {
			substitutes.Add(m, k.current().Source())
		}
	}
	return substitutes.Apply(dependencies)
}

func (c *catalog) Versions(
	ctx context.Context, repository xpkg.Reference, ranges []xpkg.Requirement,
) iter.Seq2[xpkg.Version, error] {
	return func(yield func(xpkg.Version, error) bool) {
		if k := c.holder(repository.Source()); k != nil && (!yield(k.current().Version, nil) || !k.automatic()) {
			return
		}
		c.registries.Versions(ctx, repository, ranges)(yield)
	}
}

func (c *catalog) Dependencies(ctx context.Context, ref xpkg.Reference) ([]pkgv1.Dependency, error) {
	k := c.holder(ref.Source())
	if k != nil && (k.has(ref) || !k.automatic()) {
		return slices.DeleteFunc(c.dependenciesOf(k), c.anyVersionDoes), nil
	}
	dependencies, err := c.registries.Dependencies(ctx, ref)
	return slices.DeleteFunc(c.substitute(dependencies), c.anyVersionDoes), err
}

// anyVersionDoes reports whether a dependency is a built-in function that nobody has declared. The engine gives it
// whichever version is asked for.
func (p *planner) anyVersionDoes(d pkgv1.Dependency) bool {
	if k := p.holder(d.Package); k != nil {
		return k.automatic() && !k.pulled()
	}
	return !newDependency(xpkg.Function, d.Package).pulled()
}

// solve adds and changes the dependencies of the packages that the files change. It refuses those that lead to a
// conflict, and goes on with the rest.
func (p *planner) solve(ctx context.Context, client *xpkg.Client) {
	c := &catalog{p, client.Catalog()}
	for {
		changing := slices.DeleteFunc(slices.Clone(p.packages), func(k *pkg) bool {
			return k.result.Action == "" || k.result.Action == Fail
		})
		if len(changing) == 0 {
			return
		}
		chosen, conflict := xpkg.Solve(ctx, c, p.requirements())
		if conflict == nil {
			c.install(chosen)
			return
		}
		uninvolved := func(k *pkg) bool { return !conflict.Culprits.Has(k.current().Source()) }
		if involved := slices.DeleteFunc(slices.Clone(changing), uninvolved); len(involved) > 0 {
			changing = involved
		}
		for _, k := range changing {
			k.refuse("%v", conflict)
		}
	}
}

// requirements holds each package to its version, unless the engine is free to choose another.
func (p *planner) requirements() []xpkg.Requirement {
	var required []xpkg.Requirement
	for _, k := range p.packages {
		refused := k.result.Action == Fail && k.running == nil
		if ref := k.current(); k.has(ref) && !k.member().Free() && !refused && p.holder(ref.Source()) == k {
			required = append(required, xpkg.Exactly(ref, k.String()))
		}
	}
	return required
}

// newDependency returns a package as the engine would add it.
func newDependency(kind xpkg.Kind, reference string) *pkg {
	k := &pkg{}
	k.SetGroupVersionKind(pkgv1.GroupVersion.WithKind(string(kind)))
	k.Spec.Package, k.Status.Automatic = reference, true
	k.Name = k.current().ObjectName()
	k.result.Object = kube.Ref{APIVersion: k.APIVersion, Kind: k.Kind, Name: k.Name}
	return k
}

// install gives the chosen versions to the packages that the engine installs by itself.
func (c *catalog) install(chosen map[string]xpkg.Reference) {
	for _, source := range slices.Sorted(maps.Keys(chosen)) {
		ref, k := chosen[source], c.holder(source)
		found := c.registries.Pulled(ref)
		if found == nil {
			continue
		}
		if k == nil {
			k = newDependency(found.Meta.Kind, source)
			c.packages = append(c.packages, k)
		}
		k.Spec.Package = ref.String()
		if k.change(k.Spec.Package); c.findPackage(k.Kind, k.Name) != k {
			k.refuse("that name is taken: install it yourself, under another")
		} else {
			k.take(ref, found)
		}
	}
	for _, k := range c.packages {
		for _, d := range c.dependenciesOf(k) {
			if k.next.Package != nil && c.holder(d.Package) == nil && c.anyVersionDoes(d) {
				builtin := newDependency(xpkg.Function, d.Package)
				builtin.change(d.Package)
				builtin.note("it is built in, and is not pulled")
				c.packages = append(c.packages, builtin)
			}
		}
	}
}

// refuseDependents refuses each package that needs a version which is refused.
func (p *planner) refuseDependents() {
	for _, k := range p.packages {
		if k.next.Package == nil {
			continue
		}
		for _, d := range p.dependenciesOf(k) {
			required, _ := xpkg.RequirementOf(d) // It was checked when it was pulled.
			i := slices.IndexFunc(p.packages, func(other *pkg) bool {
				return other.result.Action == Fail && other.source() == d.Package &&
					(other.running == nil || !required.Allows(other.running.image.Version))
			})
			if holder := p.holder(d.Package); i >= 0 && (holder == nil || holder == p.packages[i]) {
				k.refuse("it would wait for %s, which would not be installed", p.packages[i])
				p.refuseDependents()
				return
			}
		}
	}
}

// noteDependents says who needs each package that the engine installs by itself, and which of those nobody needs
// any more.
func (p *planner) noteDependents() {
	for _, k := range p.packages {
		for _, d := range p.dependenciesOf(k) {
			if needed := p.holder(d.Package); needed != nil && needed.automatic() && p.holder(k.current().Source()) == k {
				needed.result.RequiredBy = append(needed.result.RequiredBy, k.result.Object)
			}
		}
	}
	for _, k := range p.packages {
		if k.automatic() && k.result.Action == "" && len(k.Status.RequiredBy) > 0 && len(k.result.RequiredBy) == 0 {
			k.result.Action, k.result.From = Delete, k.Spec.Package
			k.note("no package needs it any more: it is removed, unless a Composition or a resource uses it")
		}
	}
}
