package programs

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
)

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

// Revisions leaves out those of an earlier Composition of the same name.
func (c *Cache) Revisions(ctx context.Context, comp *v1.Composition) ([]v1.CompositionRevision, error) {
	list, of := &v1.CompositionRevisionList{}, client.MatchingFields{byComposition: v1.CompositionNameLabel(comp.Name)}
	if err := c.cache.List(ctx, list, of, client.UnsafeDisableDeepCopy); err != nil {
		return nil, errors.Wrap(err, "cannot list CompositionRevisions")
	}
	return WithoutForeign(list.Items, comp), nil
}

// WithoutForeign deletes from revs those that have another controller than the Composition.
func WithoutForeign(revs []v1.CompositionRevision, comp *v1.Composition) []v1.CompositionRevision {
	return slices.DeleteFunc(revs, func(r v1.CompositionRevision) bool {
		owner := metav1.GetControllerOfNoCopy(&r)
		return owner != nil && owner.UID != comp.GetUID()
	})
}
