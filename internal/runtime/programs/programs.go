// Package programs serves Compositions and their revisions from the cache, and keeps
// the compiled program of each revision.
package programs

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	crcache "sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/rollout"
	"github.com/tenon-dev/tenon/internal/core/selection"
	"github.com/tenon-dev/tenon/internal/pipeline"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
)

// Cache indexes.
const (
	byType        = "selection.type"
	byComposition = "selection.composition"
)

// A Cache is a selection.Source that makes no requests.
type Cache struct {
	cache   crcache.Cache
	compile selection.Compiler

	mu       sync.Mutex
	programs map[types.UID]compiled
}

type compiled struct {
	// generation tells a program that a pass has compiled from the revision as it was before an edit.
	generation int64
	spec       *v1.CompositionSpec
	program    func() (*pipeline.Program, error)
}

// NewCache adds its indexes to a cache that has not started.
func NewCache(ctx context.Context, c crcache.Cache, compile selection.Compiler) (*Cache, error) {
	err := c.IndexField(ctx, &v1.Composition{}, byType, func(o client.Object) []string {
		comp, _ := o.(*v1.Composition)
		return []string{typeKey(comp.Spec.CompositeTypeRef)}
	})
	if err != nil {
		return nil, errors.Wrap(err, "cannot index Compositions")
	}
	err = c.IndexField(ctx, &v1.CompositionRevision{}, byComposition, func(o client.Object) []string {
		return []string{o.GetLabels()[v1.LabelCompositionName]}
	})
	if err != nil {
		return nil, errors.Wrap(err, "cannot index CompositionRevisions")
	}
	return &Cache{cache: c, compile: compile, programs: map[types.UID]compiled{}}, nil
}

// Program returns a revision's program, compiling it the first time.
func (c *Cache) Program(rev *v1.CompositionRevision) (*pipeline.Program, error) {
	c.mu.Lock()
	entry, ok := c.programs[rev.GetUID()]
	if !ok || entry.generation != rev.Generation {
		compile := func() (*pipeline.Program, error) { return c.compile(rev) }
		entry = compiled{rev.Generation, &rev.Spec.CompositionSpec, sync.OnceValues(compile)}
		c.programs[rev.GetUID()] = entry
	}
	c.mu.Unlock()
	return entry.program()
}

// Forget drops the programs that call a function, and calls changed with their
// composite kinds. A composite that has asked for none has not run the function.
func (c *Cache) Forget(function string, changed func(schema.GroupKind)) {
	kinds := map[schema.GroupKind]bool{}
	c.mu.Lock()
	for uid, entry := range c.programs {
		if pipeline.Calls(entry.spec, function) {
			delete(c.programs, uid)
			kinds[entry.spec.CompositeTypeRef.GroupVersionKind().GroupKind()] = true
		}
	}
	c.mu.Unlock()
	for kind := range kinds {
		changed(kind)
	}
}

// OnChange calls changed with the composite kind of each Composition or
// revision that appears, changes or goes, or whose Function comes, moves or goes.
func (c *Cache) OnChange(ctx context.Context, changed func(schema.GroupKind)) error {
	compositionChanged := func(was, is *v1.Composition) {
		if !onlyProgress(was, is) {
			changed(cmp.Or(is, was).Spec.CompositeTypeRef.GroupVersionKind().GroupKind())
		}
	}
	revisionChanged := func(was, is *v1.CompositionRevision) {
		rev := cmp.Or(is, was)
		c.mu.Lock()
		delete(c.programs, rev.UID)
		c.mu.Unlock()
		changed(rev.Spec.CompositeTypeRef.GroupVersionKind().GroupKind())
	}
	functionChanged := func(was, is *pkgv1.Function) {
		// Two versions of a Function compile alike if they have the same placement.
		if was == nil || is == nil || pipeline.Place(was.Name, was) != pipeline.Place(is.Name, is) {
			c.Forget(cmp.Or(is, was).Name, changed)
		}
	}
	return cmp.Or(
		cache.OnChange(ctx, c.cache, &v1.Composition{}, compositionChanged),
		cache.OnChange(ctx, c.cache, &v1.CompositionRevision{}, revisionChanged),
		cache.OnChange(ctx, c.cache, &pkgv1.Function{}, functionChanged))
}

// onlyProgress reports whether a Composition has only counted its rollout's
// progress or its held deletions, which is no reason to render its whole fleet.
func onlyProgress(was, is *v1.Composition) bool {
	if was == nil || is == nil || (was.Status.Rollout == nil) != (is.Status.Rollout == nil) {
		return false
	}
	conditions := func(comp *v1.Composition) []xpv2.Condition {
		return slices.DeleteFunc(slices.Clone(comp.Status.Conditions),
			func(c xpv2.Condition) bool { return c.Type == object.TypeDeletionHeld })
	}
	a, b := cmp.Or(was.Status.Rollout, &v1.RolloutStatus{}), cmp.Or(is.Status.Rollout, &v1.RolloutStatus{})
	return was.UID == is.UID && was.Generation == is.Generation && maps.Equal(was.Labels, is.Labels) &&
		maps.Equal(was.Annotations, is.Annotations) && was.Status.CurrentRevision == is.Status.CurrentRevision &&
		slices.Equal(conditions(was), conditions(is)) &&
		a.StableRevision == b.StableRevision && a.Reverts() == b.Reverts() && a.Failed() == b.Failed()
}

func typeKey(t v1.TypeReference) string { return t.GroupVersionKind().GroupKind().String() }

// Function returns the Function of that name from a cache, or nil.
func Function(ctx context.Context, cached client.Reader, name string) *pkgv1.Function {
	fn := &pkgv1.Function{}
	if cached.Get(ctx, client.ObjectKey{Name: name}, fn) != nil {
		return nil
	}
	return fn
}

// Composition returns the Composition of that name, or nil.
func (c *Cache) Composition(ctx context.Context, name string) (*v1.Composition, error) {
	comp := &v1.Composition{}
	if err := c.cache.Get(ctx, client.ObjectKey{Name: name}, comp, client.UnsafeDisableDeepCopy); err != nil {
		return nil, errors.Wrapf(client.IgnoreNotFound(err), "cannot read Composition %q", name)
	}
	return comp, nil
}

// Compositions returns the Compositions for a kind.
func (c *Cache) Compositions(ctx context.Context, kind schema.GroupKind) ([]v1.Composition, error) {
	list := &v1.CompositionList{}
	err := c.cache.List(ctx, list, client.MatchingFields{byType: kind.String()}, client.UnsafeDisableDeepCopy)
	return list.Items, errors.Wrap(err, "cannot list Compositions")
}

// Revision returns the revision of that name, or nil.
func (c *Cache) Revision(ctx context.Context, name string) (*v1.CompositionRevision, error) {
	rev := &v1.CompositionRevision{}
	if err := c.cache.Get(ctx, client.ObjectKey{Name: name}, rev, client.UnsafeDisableDeepCopy); err != nil {
		return nil, errors.Wrapf(client.IgnoreNotFound(err), "cannot read CompositionRevision %q", name)
	}
	return rev, nil
}

// Revisions returns the Composition's history. It fails with selection.ErrPending while the engine
// takes in revisions that were restored, or that an earlier Composition of the same name has left.
func (c *Cache) Revisions(ctx context.Context, comp *v1.Composition) ([]v1.CompositionRevision, error) {
	list, of := &v1.CompositionRevisionList{}, client.MatchingFields{byComposition: v1.CompositionNameLabel(comp.Name)}
	if err := c.cache.List(ctx, list, of, client.UnsafeDisableDeepCopy); err != nil {
		return nil, errors.Wrap(err, "cannot list CompositionRevisions")
	}
	own := rollout.OwnRevisions(comp, list.Items)
	// The controllers that end the wait leave a Composition alone that is being deleted or has no revision.
	served := comp.DeletionTimestamp == nil && comp.Status.GetCondition(xpv2.TypeSynced).Status != corev1.ConditionFalse
	if served && rollout.Arriving(comp, own) {
		return nil, selection.ErrPending
	}
	return own, nil
}
