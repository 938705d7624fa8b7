// Package selection decides which Composition and revision serve a composite,
// and keeps the compiled program of each revision.
package selection

import (
	"context"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// ErrPending says that the Composition's revision is about to be made.
var ErrPending = errors.New("the Composition's revision is not there yet")

// Select returns the Composition and revision for a choice. The Composition is
// returned, if known, even when there is an error. Both are shared: do not
// change them.
func (l *ProgramCache) Select(ctx context.Context, xrd *v1.CompositeResourceDefinition, c object.Choice) (*v1.Composition, *v1.CompositionRevision, error) {
	comp, err := l.SelectAllowed(ctx, xrd, c, func(string) error { return nil })
	if err != nil {
		return nil, nil, err
	}
	rev, err := l.revision(ctx, xrd, comp, c)
	return comp, rev, err
}

// Foreign reports whether the revision exists and is another Composition's.
func (l *ProgramCache) Foreign(ctx context.Context, revision, composition string) bool {
	rev := &v1.CompositionRevision{}
	err := l.cache.Get(ctx, client.ObjectKey{Name: revision}, rev, client.UnsafeDisableDeepCopy)
	return err == nil && !IsOf(rev, composition)
}

// SelectAllowed returns the Composition for a choice, provided that allow has no
// objection to its name. A selector passes over those to which it has one.
func (l *ProgramCache) SelectAllowed(ctx context.Context, xrd *v1.CompositeResourceDefinition, c object.Choice, allow func(name string) error) (*v1.Composition, error) {
	comp, err := l.composition(ctx, xrd, c, allow)
	if err == nil {
		err = allow(comp.GetName())
	}
	if err != nil {
		return nil, err
	}
	return comp, nil
}

func (l *ProgramCache) composition(ctx context.Context, xrd *v1.CompositeResourceDefinition, c object.Choice, allow func(string) error) (*v1.Composition, error) {
	want := v1.TypeReferenceTo(xrd.CompositeGVK())
	shelf := CompositionLister{
		Verb: "create",
		Get: func(name string) (*v1.Composition, error) {
			comp := &v1.Composition{}
			if err := l.cache.Get(ctx, client.ObjectKey{Name: name}, comp, client.UnsafeDisableDeepCopy); err != nil {
				return nil, errors.Wrapf(client.IgnoreNotFound(err), "cannot read Composition %q", name)
			}
			return comp, nil
		},
		List: func() ([]v1.Composition, error) {
			list := &v1.CompositionList{}
			err := l.cache.List(ctx, list, client.MatchingFields{byType: typeKey(want)}, client.UnsafeDisableDeepCopy)
			return list.Items, errors.Wrap(err, "cannot list Compositions")
		},
	}
	return shelf.Choose(&xrd.Spec, want, c, func(name string) bool { return allow(name) == nil })
}

func (l *ProgramCache) revision(ctx context.Context, xrd *v1.CompositeResourceDefinition, comp *v1.Composition, c object.Choice) (*v1.CompositionRevision, error) {
	manual := c.UpdatePolicy == object.PolicyManual
	if manual && c.Revision != "" && !l.Foreign(ctx, c.Revision, comp.GetName()) {
		return l.pinned(ctx, c.Revision)
	}

	revisions, err := l.revisions(ctx, comp)
	if err != nil {
		return nil, err
	}
	// What starts on a Composition starts on its newest edit.
	following := slices.ContainsFunc(revisions, func(r v1.CompositionRevision) bool { return r.GetName() == c.Revision })
	if !following {
		if err := settled(comp, revisions); err != nil {
			return nil, err
		}
	}

	matching, err := Matching(&xrd.Spec, comp, c, revisions)
	if err != nil {
		return nil, err
	}
	return l.history(comp, revisions).Choose(matching, c.Revision)
}

func (l *ProgramCache) pinned(ctx context.Context, name string) (*v1.CompositionRevision, error) {
	rev := &v1.CompositionRevision{}
	err := l.cache.Get(ctx, client.ObjectKey{Name: name}, rev, client.UnsafeDisableDeepCopy)
	if apierrors.IsNotFound(err) {
		return nil, errors.Errorf("%s names CompositionRevision %q, which does not exist: name another, or remove the field to pin the latest", object.FieldRevision, name)
	}
	if err != nil {
		return nil, errors.Wrapf(err, "cannot read CompositionRevision %q", name)
	}
	return rev, nil
}

// revisions leaves out those of an earlier Composition of the same name.
func (l *ProgramCache) revisions(ctx context.Context, comp *v1.Composition) ([]v1.CompositionRevision, error) {
	list := &v1.CompositionRevisionList{}
	if err := l.cache.List(ctx, list, client.MatchingFields{byComposition: v1.CompositionNameLabel(comp.GetName())}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, errors.Wrap(err, "cannot list CompositionRevisions")
	}
	return slices.DeleteFunc(list.Items, func(r v1.CompositionRevision) bool {
		owner := metav1.GetControllerOfNoCopy(&r)
		return owner != nil && owner.UID != comp.GetUID()
	}), nil
}

// settled returns nil if the highest revision is that of the Composition as it is.
func settled(comp *v1.Composition, revisions []v1.CompositionRevision) error {
	synced := comp.Status.GetCondition(xpv2.TypeSynced)
	switch {
	case synced.ObservedGeneration != comp.GetGeneration():
		return ErrPending
	case synced.Status == corev1.ConditionFalse:
		return errors.Errorf("Composition %q has no current revision: %s", comp.GetName(), synced.Message)
	case len(revisions) == 0 || slices.MaxFunc(revisions, byNumber).Name != comp.Status.CurrentRevision:
		return ErrPending
	}
	return nil
}

func byNumber(a, b v1.CompositionRevision) int {
	if a.Spec.Revision != b.Spec.Revision {
		return int(a.Spec.Revision - b.Spec.Revision)
	}
	return strings.Compare(a.GetName(), b.GetName())
}

// IsOf reports whether a revision is labelled as a Composition's.
func IsOf(rev *v1.CompositionRevision, composition string) bool {
	return rev.GetLabels()[v1.LabelCompositionName] == v1.CompositionNameLabel(composition)
}
