// Package platform gives the passes what the platform team has defined: XRDs,
// Compositions and policies.
package platform

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/revision"
	"github.com/tenon-dev/tenon/internal/core/selection"
)

// Bounds on what a Platform remembers.
const (
	maxSchemas   = 256
	maxRevisions = 4096
	maxTolerated = 4096
)

// A Source holds the XRDs and policies of a cluster, or of some files. What it
// returns is shared, and must not be changed.
type Source interface {
	// XRD returns the XRD that has the kind as its composite or claim, or nil.
	XRD(ctx context.Context, kind schema.GroupKind) (*v1.CompositeResourceDefinition, error)
	XRDs(ctx context.Context) ([]*v1.CompositeResourceDefinition, error)
	// Policies returns the policies in force.
	Policies(ctx context.Context) (Set, error)
}

// A Platform is safe for concurrent use.
type Platform struct {
	Source
	Compositions selection.Selector

	definitions  *lru.Cache
	identities   *lru.Cache
	tolerated    *lru.Cache
	claimCounter *claimCounter
}

// New returns a Platform that has judged no claim yet.
func New(source Source, compositions selection.Selector) *Platform {
	return (&Platform{
		Source: source, Compositions: compositions, definitions: lru.New(maxSchemas), identities: lru.New(maxRevisions),
	}).Fork()
}

// Fork returns a copy for passes that write nothing. What they decide of claims
// does not count in the original.
func (pl *Platform) Fork() *Platform {
	fork := *pl
	fork.tolerated, fork.claimCounter = lru.New(maxTolerated), &claimCounter{}
	return &fork
}

// ClusterScoped returns the XRDs of cluster-scoped composites, by name.
func (pl *Platform) ClusterScoped(ctx context.Context) ([]*v1.CompositeResourceDefinition, error) {
	xrds, err := pl.XRDs(ctx)
	if err != nil {
		return nil, err
	}
	xrds = slices.DeleteFunc(slices.Clone(xrds), func(d *v1.CompositeResourceDefinition) bool {
		return d.EffectiveScope() == v1.ScopeNamespaced
	})
	slices.SortFunc(xrds, func(a, b *v1.CompositeResourceDefinition) int { return strings.Compare(a.Name, b.Name) })
	return xrds, nil
}

// Definition returns an XRD with its schema, which is costly to derive.
func (pl *Platform) Definition(definition *v1.CompositeResourceDefinition) (*cluster.Definition, error) {
	found, _ := pl.definitions.Get(definition.Name)
	if def, ok := found.(*cluster.Definition); ok && def.UID == definition.UID && def.Generation == definition.Generation {
		return def, nil
	}
	def, err := cluster.NewDefinition(definition)
	if err != nil {
		return nil, err
	}
	pl.definitions.Add(definition.Name, def)
	return def, nil
}

// Identity returns that of a revision.
func (pl *Platform) Identity(rev *v1.CompositionRevision) *revision.Identity {
	type version struct {
		name, returned     string
		uid                types.UID
		generation, number int64
	}
	key := version{rev.Name, rev.Annotations[v1.AnnotationReturned], rev.UID, rev.Generation, rev.Spec.Revision}
	found, _ := pl.identities.Get(key)
	id, known := found.(*revision.Identity)
	if !known {
		id = revision.IdentityOf(rev)
		pl.identities.Add(key, id)
	}
	return id
}
