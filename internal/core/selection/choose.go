package selection

import (
	"context"
	"fmt"
	"slices"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/revision"
	"github.com/tenon-dev/tenon/internal/core/xrd"
)

// A noComposition says that the Source lacks the Composition for a choice.
type noComposition struct{ error }

// IsNoComposition reports whether a choice has failed for want of its Composition.
func IsNoComposition(err error) bool { return errors.As(err, &noComposition{}) }

// choose returns the Composition for a choice. A selector passes over those that
// are not allowed, if any other is.
func (s Selector) choose(
	ctx context.Context, def *v1.CompositeResourceDefinition, c object.Choice, allowed func(name string) bool,
) (*v1.Composition, error) {
	xrd, want := &def.Spec, v1.TypeReferenceTo(def.CompositeGVK())
	switch {
	case xrd.EnforcedCompositionRef != nil:
		return s.composition(ctx, xrd, want, xrd.EnforcedCompositionRef.Name, "the XRD's spec.enforcedCompositionRef")
	case c.Composition != "":
		return s.composition(ctx, xrd, want, c.Composition, object.FieldComposition)
	case c.Selector == nil && xrd.DefaultCompositionRef != nil:
		return s.composition(ctx, xrd, want, xrd.DefaultCompositionRef.Name, "the XRD's spec.defaultCompositionRef")
	}
	return s.matching(ctx, def, c.Selector, allowed)
}

// composition returns the Composition that the field source names, if it can render the wanted type.
func (s Selector) composition(
	ctx context.Context, def *v1.CompositeResourceDefinitionSpec, want v1.TypeReference, name, source string,
) (*v1.Composition, error) {
	comp, err := s.Composition(ctx, name)
	if err != nil {
		return nil, err
	}
	if comp == nil {
		return nil, noComposition{errors.Errorf("%s names Composition %q, which does not exist: %s it, or name another",
			source, name, s.Verb)}
	}
	if err := xrd.CheckCompositeType(def, want, comp.Spec.CompositeTypeRef); err != nil {
		return nil, fmt.Errorf("%s names Composition %q, which %w", source, name, err)
	}
	return comp, nil
}

// matching returns the best match that is allowed, if any is.
func (s Selector) matching(
	ctx context.Context, def *v1.CompositeResourceDefinition, selector labels.Set, allowed func(string) bool,
) (*v1.Composition, error) {
	want := v1.TypeReferenceTo(def.CompositeGVK())
	all, err := s.Compositions(ctx, want.GroupVersionKind().GroupKind())
	if err != nil {
		return nil, err
	}
	matches := slices.DeleteFunc(all, func(c v1.Composition) bool {
		return c.GetDeletionTimestamp() != nil ||
			!labels.SelectorFromValidatedSet(selector).Matches(labels.Set(c.GetLabels())) ||
			xrd.CheckCompositeType(&def.Spec, want, c.Spec.CompositeTypeRef) != nil
	})
	switch {
	case len(matches) > 0:
		s.rank(ctx, def, selector, matches)
		return &matches[max(0, slices.IndexFunc(matches, func(c v1.Composition) bool { return allowed(c.GetName()) }))], nil
	case len(selector) > 0:
		return nil, noComposition{errors.Errorf(
			"no Composition for %s in %s has the labels %s of %s: %s one, or change the selector",
			want.Kind, want.APIVersion, selector, object.FieldCompositionSelector, s.Verb)}
	}
	return nil, errors.Errorf("there is no Composition for %s in %s: %s one with that spec.compositeTypeRef",
		want.Kind, want.APIVersion, s.Verb)
}

// Matching returns those of a Composition's revisions that a choice without a pin
// may take, or says why there are none.
func Matching(
	xrd *v1.CompositeResourceDefinitionSpec, comp *v1.Composition, c object.Choice, revisions []v1.CompositionRevision,
) ([]v1.CompositionRevision, error) {
	selector := labels.Everything()
	if c.UpdatePolicy != object.PolicyManual {
		var err error
		if selector, err = revisionSelector(xrd, c); err != nil {
			return nil, err
		}
	}
	matching := slices.DeleteFunc(slices.Clone(revisions), func(r v1.CompositionRevision) bool {
		return !selector.Matches(labels.Set(r.GetLabels()))
	})
	if len(matching) == 0 {
		return nil, errors.Errorf("no revision of Composition %q has the labels %s of %s: "+
			"label the Composition, or change the selector", comp.GetName(), selector, object.FieldRevisionSelector)
	}
	return matching, nil
}

// Latest returns the revision with the highest number, of at least one.
func Latest(revisions []v1.CompositionRevision) *v1.CompositionRevision {
	return new(slices.MaxFunc(revisions, revision.ByNumber))
}

func revisionSelector(xrd *v1.CompositeResourceDefinitionSpec, c object.Choice) (labels.Selector, error) {
	if c.RevisionSelector != nil || xrd.DefaultCompositionRevisionSelector == nil {
		return labels.SelectorFromValidatedSet(c.RevisionSelector), nil
	}
	selector, err := metav1.LabelSelectorAsSelector(xrd.DefaultCompositionRevisionSelector)
	return selector, errors.Wrap(err, "the XRD's spec.defaultCompositionRevisionSelector is not valid")
}
