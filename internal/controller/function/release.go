package function

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
)

const (
	finalizerRevision = "revision.pkg.crossplane.io"
	lockName          = "lock"
)

// releaseRevisions lets deleted FunctionRevisions go, and their pods with them.
// With Crossplane stopped, nothing else would remove its finalizer.
func (p *pass) releaseRevisions(ctx context.Context) error {
	store, err := p.optional(ctx, revisions)
	if store == nil || err != nil {
		return err
	}
	for _, o := range store.List() {
		if !o.Deleting {
			continue
		}
		if err := p.unlock(ctx, o.Key.Name); err != nil {
			return err
		}
		revision := cluster.Edit(store, o)
		revision.SetFinalizer(finalizerRevision, false)
		if _, err := revision.Save(ctx); err != nil {
			return errors.Wrapf(cluster.StaleIfGone(err), "cannot release FunctionRevision %s", o.Key.Name)
		}
	}
	return nil
}

// unlock takes a revision off Crossplane's list of packages, where it would keep
// a returning Crossplane from installing the package again.
func (p *pass) unlock(ctx context.Context, revision string) error {
	store, err := p.optional(ctx, locks)
	if store == nil || err != nil {
		return err
	}
	stored := store.Get(types.NamespacedName{Name: lockName})
	if stored == nil {
		return nil
	}
	lock := cluster.Edit(store, stored)
	packages := object.Slice(lock.Object, "packages")
	kept := slices.DeleteFunc(slices.Clone(packages), func(item any) bool {
		entry, _ := item.(map[string]any)
		return object.String(entry, "name") == revision
	})
	if len(kept) < len(packages) {
		lock.Set(kept, "packages")
	}
	_, err = lock.Save(ctx)
	return errors.Wrap(cluster.StaleIfGone(err), "cannot update Crossplane's Lock")
}
