package xpkg

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
)

// A Resolved is a package at the version that was chosen for it.
type Resolved struct {
	Reference Reference
	*Package
}

// Resolve pulls the required packages and all that they depend on, at the highest versions that Solve finds. They
// are in the order of their sources.
func (c *Client) Resolve(ctx context.Context, required []Requirement) ([]Resolved, error) {
	catalog := c.Catalog()
	chosen, conflict := Solve(ctx, catalog, required)
	if conflict != nil {
		return nil, conflict
	}
	var resolved []Resolved
	for _, source := range slices.Sorted(maps.Keys(chosen)) {
		resolved = append(resolved, Resolved{chosen[source], catalog.Pulled(chosen[source])})
	}
	return resolved, nil
}

// A RegistryCatalog asks registries, once for each thing.
type RegistryCatalog struct {
	client *Client
	tags   map[string][]string
	pulled map[Reference]*Package
}

// Catalog returns one that has asked for nothing yet.
func (c *Client) Catalog() *RegistryCatalog {
	return &RegistryCatalog{client: c, tags: map[string][]string{}, pulled: map[Reference]*Package{}}
}

// Pulled returns a package whose Dependencies were asked for, or nil.
func (c *RegistryCatalog) Pulled(ref Reference) *Package { return c.pulled[ref] }

// Versions implements Catalog.
func (c *RegistryCatalog) Versions(
	ctx context.Context, repository Reference, _ []Requirement,
) iter.Seq2[Version, error] {
	source := repository.Source()
	var err error
	if c.tags[source] == nil {
		c.tags[source], err = c.client.Tags(ctx, repository)
	}
	return Releases(c.tags[source], err)
}

// Dependencies implements Catalog.
func (c *RegistryCatalog) Dependencies(ctx context.Context, ref Reference) ([]pkgv1.Dependency, error) {
	if c.pulled[ref] == nil {
		p, err := c.client.Pull(ctx, ref)
		if err != nil {
			return nil, err
		}
		c.pulled[ref] = p
	}
	return c.pulled[ref].Meta.DependsOn, nil
}

// Releases takes the results of Tags, and yields the tags that are full versions, the highest first. A tag such as
// v1 moves.
func Releases(tags []string, err error) iter.Seq2[Version, error] {
	var all []*semver.Version
	for _, tag := range tags {
		_, notFull := semver.StrictNewVersion(strings.TrimPrefix(tag, "v"))
		if v, invalid := semver.NewVersion(tag); notFull == nil && invalid == nil {
			all = append(all, v)
		}
	}
	slices.SortStableFunc(all, func(a, b *semver.Version) int { return b.Compare(a) })
	return func(yield func(Version, error) bool) {
		if err != nil {
			yield(Version{}, err)
			return
		}
		for _, v := range all {
			if !yield(Version{Tag: v.Original()}, nil) {
				return
			}
		}
	}
}
