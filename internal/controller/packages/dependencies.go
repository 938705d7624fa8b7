package packages

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"regexp"
	"slices"

	"github.com/Masterminds/semver/v3"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"

	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/runtime/status"
	"github.com/tenon-dev/tenon/internal/runtime/workload"
	"github.com/tenon-dev/tenon/internal/xpkg"
)

// How Crossplane's messages about dependencies begin.
const (
	missingDependencies      = "missing dependencies"
	incompatibleDependencies = "incompatible dependencies"
)

// chosen returns the revision that a package is heading for, or nil.
func (pk *pkg) chosen() *revision {
	switch {
	case !pk.pulled():
		return nil
	case pk.changing():
		return pk.target
	}
	return pk.running
}

// version returns the reference that a package is heading for, or nil if it has no valid one.
func (pk *pkg) version() *xpkg.Reference {
	if r := pk.chosen(); r != nil {
		return new(r.ref())
	}
	return pk.ref
}

// holder returns the package that stands for a source, or nil. Of several, one that is installed comes first.
func (p *pass) holder(source string) *pkg {
	var found *pkg
	for _, pk := range p.packages {
		ref := pk.version()
		if ref == nil || ref.Source() != source || pk.DeletionTimestamp != nil || pk.replaced() ||
			pk.successor != nil && pk.successor.changing() {
			continue
		}
		if found == nil || pk.member().Outranks(found.member()) {
			found = pk
		}
	}
	return found
}

// dependenciesOf returns what a revision needs, with each source that a package replaces changed to that package's.
func (p *pass) dependenciesOf(r *revision) []pkgv1.Dependency {
	if r == nil || r.Spec.SkipDependencyResolution {
		return nil
	}
	return p.substitute(r.Status.Dependencies)
}

func (p *pass) substitute(dependencies []pkgv1.Dependency) []pkgv1.Dependency {
	substitutes := xpkg.Substitutes{}
	for _, pk := range p.packages {
		if m := pk.member(); m.Replaces != "" && pk.version() != nil {
			substitutes.Add(m, pk.version().Source())
		}
	}
	return substitutes.Apply(dependencies)
}

// resolve chooses the versions of all packages together, and installs or changes the automatic ones. If the versions
// conflict, it gives up the newest change that has a part in that, and tries again, so that the rest goes on.
func (p *pass) resolve(ctx context.Context) error {
	p.findDependents()
	for {
		c := &catalog{pass: p, kinds: map[string]xpkg.Kind{}}
		var roots []xpkg.Requirement
		for _, pk := range p.packages {
			if ref := pk.version(); ref != nil && !pk.member().Free() && p.holder(ref.Source()) == pk {
				roots = append(roots, xpkg.Exactly(*ref, pk.String()))
			}
		}
		solution, conflict := xpkg.Solve(ctx, c, roots)
		if conflict == nil {
			return p.installDependencies(ctx, solution, c.kinds)
		}
		problem := errors.Wrap(conflict, missingDependencies)
		if !errors.As(conflict, new(status.Outcome)) && !status.Of(conflict).Silent {
			problem = workload.Mistakef("%s: %s", incompatibleDependencies, conflict)
		}
		switch pk := p.culprit(conflict); {
		case pk == nil:
			return problem
		case pk.changing():
			pk.fail(problem)
		default:
			pk.unmet = problem
		}
	}
}

// culprit returns the package whose wishes are dropped to get past a conflict: a newcomer that brings dependencies,
// else an upgrade, else an installed package. Each is the newest of its sort.
func (p *pass) culprit(conflict *xpkg.Conflict) *pkg {
	var best *pkg
	rank := func(pk *pkg) int {
		needy := len(p.dependenciesOf(pk.chosen())) > 0
		switch {
		case pk.Status.Automatic && len(pk.Status.RequiredBy) > 0:
		case pk.changing() && needy:
			return 3
		case pk.changing() && pk.running != nil:
			return 2
		case !pk.changing() && needy && pk.unmet == nil:
			return 1
		}
		return 0
	}
	for _, source := range slices.Sorted(maps.Keys(conflict.Culprits)) {
		pk := p.holder(source)
		if pk != nil && rank(pk) > 0 && (best == nil || cmp.Or(cmp.Compare(rank(pk), rank(best)),
			pk.chosen().CreationTimestamp.Compare(best.chosen().CreationTimestamp.Time)) > 0) {
			best = pk
		}
	}
	return best
}

// findDependents fills in each package's status.requiredBy.
func (p *pass) findDependents() {
	for _, pk := range p.packages {
		pk.Status.RequiredBy = nil
	}
	for _, pk := range p.packages {
		if pk.DeletionTimestamp != nil || pk.replaced() {
			continue
		}
		for _, d := range slices.Concat(p.dependenciesOf(pk.running), p.dependenciesOf(pk.target)) {
			if holder := p.holder(d.Package); holder != nil && holder != pk {
				holder.Status.RequiredBy = text.Unique(holder.Status.RequiredBy, []string{pk.id()})
			}
		}
	}
}

// checkDependencies counts a revision's dependencies, and fails unless each is in effect at a version that fits.
func (p *pass) checkDependencies(r *revision) error {
	dependencies := p.dependenciesOf(r)
	r.Status.FoundDependencies = int64(len(dependencies))
	r.Status.InstalledDependencies, r.Status.InvalidDependencies = 0, 0
	var lacking []string
	state := status.Waiting
	for _, d := range dependencies {
		holder, what := p.holder(d.Package), d.Package+" "+d.Constraints
		var have *xpkg.Reference
		switch {
		case holder == nil:
		case !holder.pulled():
			have = holder.ref
		case holder.running != nil:
			have = new(holder.running.ref())
		}
		if have != nil {
			r.Status.InstalledDependencies++
			if required, err := xpkg.RequirementOf(d); err == nil && required.Allows(have.Version) {
				continue
			}
			r.Status.InvalidDependencies++
		}
		if holder != nil && status.Of(holder.problem).Failed() && !status.Of(holder.problem).Silent {
			what, state = what+" ("+holder.String()+": "+holder.problem.Error()+")", status.Terminal
		}
		lacking = append(lacking, what)
	}
	if len(lacking) == 0 {
		return nil
	}
	prefix := missingDependencies
	if r.Status.InvalidDependencies > 0 {
		prefix = incompatibleDependencies
	}
	return status.Outcome{
		State: state, Reason: string(pkgv1.ReasonInactive), Message: prefix + ": " + text.List(lacking, maxNamed),
	}
}

// checkDependents fails if a change of version would take a dependency from a package that the solver has left out,
// because it lacks another.
func (p *pass) checkDependents(pk *pkg, to xpkg.Version) error {
	if pk.running == nil {
		return nil
	}
	from := pk.running.ref()
	for _, other := range p.packages {
		if other.unmet == nil {
			continue
		}
		for _, d := range p.dependenciesOf(other.running) {
			required, err := xpkg.RequirementOf(d)
			if err == nil && d.Package == from.Source() && required.Allows(from.Version) && !required.Allows(to) {
				required.By = other.String()
				return workload.Mistakef("%s: %s cannot go to %s: %s", incompatibleDependencies, d.Package, to, required)
			}
		}
	}
	return nil
}

// A catalog answers from the cluster's packages first, so that what is installed stays and needs no registry.
type catalog struct {
	*pass
	// kinds has those of the packages that were looked at, by source.
	kinds map[string]xpkg.Kind
}

// isBuiltin reports whether a repository is that of a function which runs in process.
func isBuiltin(ref xpkg.Reference) bool {
	pk := &pkg{kind: functions}
	pk.Spec.Package = ref.String()
	return !pk.pulled()
}

var versionInRange = regexp.MustCompile(`\d+(\.\d+){0,2}`)

// Versions implements xpkg.Catalog.
func (c *catalog) Versions(
	ctx context.Context, repository xpkg.Reference, ranges []xpkg.Requirement,
) iter.Seq2[xpkg.Version, error] {
	return func(yield func(xpkg.Version, error) bool) {
		if pk := c.holder(repository.Source()); pk != nil {
			if pk.running != nil && !yield(xpkg.Version{Tag: pk.running.ref().Tag}, nil) ||
				pk.ref != nil && !yield(pk.ref.Version, nil) {
				return
			}
		}
		if isBuiltin(repository) {
			xpkg.Releases(boundsOf(ranges), nil)(yield)
			return
		}
		a, err := c.send(ctx, request{
			what: "tags", ref: repository, secrets: c.secretsFor(repository), maxAge: pollInterval,
			ask: func(ctx context.Context, client *xpkg.Client) (a answer) {
				a.tags, a.err = client.Tags(ctx, repository)
				return a
			},
		})
		xpkg.Releases(cmp.Or(a, &answer{}).tags, err)(yield)
	}
}

// boundsOf returns tags for a built-in function, whose version has no effect: those that the ranges name or, if
// none of those fits, their neighbours.
func boundsOf(ranges []xpkg.Requirement) []string {
	var bounds, neighbours []string
	for _, r := range ranges {
		for _, bound := range versionInRange.FindAllString(r.Range.String(), -1) {
			if v, err := semver.NewVersion(bound); err == nil {
				bounds, neighbours = append(bounds, "v"+v.String()), append(neighbours, "v"+v.IncPatch().String())
			}
		}
	}
	fits := func(tag string) bool {
		return tag != "v0.0.0" && !slices.ContainsFunc(ranges, func(r xpkg.Requirement) bool {
			return !r.Allows(xpkg.Version{Tag: tag})
		})
	}
	for _, tags := range [][]string{bounds, {"v0.1.0"}} {
		if tags = slices.DeleteFunc(tags, func(tag string) bool { return !fits(tag) }); len(tags) > 0 {
			return tags
		}
	}
	return neighbours
}

// Dependencies implements xpkg.Catalog.
func (c *catalog) Dependencies(ctx context.Context, ref xpkg.Reference) ([]pkgv1.Dependency, error) {
	if pk := c.holder(ref.Source()); pk != nil {
		for _, r := range []*revision{pk.chosen(), pk.running} {
			if r == nil || !xpkg.Exactly(ref, "").Allows(r.ref().Version) {
				continue
			}
			if r == pk.running && pk.unmet != nil {
				return nil, nil //nolint:nilerr // The package reports it, and the others are solved without its needs.
			}
			return c.dependenciesOf(r), nil
		}
		// A declared package counts even while it cannot be read. Its own conditions say why.
		if !pk.Status.Automatic || pk.ref != nil && *pk.ref == ref {
			return nil, nil
		}
	}
	if isBuiltin(ref) {
		c.kinds[ref.Source()] = xpkg.Function
		return nil, nil
	}
	content, err := c.pull(ctx, ref, pkgv1.InstallOptions{PackagePullSecrets: c.secretsFor(ref)})
	if err != nil {
		return nil, err
	}
	c.kinds[ref.Source()] = content.Meta.Kind
	return c.substitute(content.Meta.DependsOn), nil
}

// secretsFor returns the pull secrets of a dependency, which are those of the declared packages from its registry.
func (p *pass) secretsFor(dependency xpkg.Reference) []corev1.LocalObjectReference {
	var secrets []corev1.LocalObjectReference
	for _, pk := range p.packages {
		if pk.Status.Automatic || pk.ref == nil || pk.ref.Registry() != dependency.Registry() {
			continue
		}
		for _, secret := range pk.Spec.PackagePullSecrets {
			if !slices.Contains(secrets, secret) {
				secrets = append(secrets, secret)
			}
		}
	}
	return secrets
}
