// Package selection decides which Composition and revision serve a composite.
package selection

import (
	"context"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/revision"
	"github.com/tenon-dev/tenon/internal/pipeline"
)

// ErrPending says that the Composition's revision is about to be made.
var ErrPending = errors.New("the Composition's revision is not there yet")

// A Compiler turns a revision into a program.
type Compiler func(*v1.CompositionRevision) (*pipeline.Program, error)

// A Source holds the Compositions to choose from: a cluster's, or those of some files.
// It shares the objects that it returns, but not the slices.
type Source interface {
	// Composition and Revision return nil if there is none of that name.
	Composition(ctx context.Context, name string) (*v1.Composition, error)
	Revision(ctx context.Context, name string) (*v1.CompositionRevision, error)
	// Compositions returns those for a kind, at any version.
	Compositions(ctx context.Context, kind schema.GroupKind) ([]v1.Composition, error)
	Revisions(ctx context.Context, comp *v1.Composition) ([]v1.CompositionRevision, error)
	Program(rev *v1.CompositionRevision) (*pipeline.Program, error)
}

// A Selector chooses from a Source.
type Selector struct {
	Source
	// Verb is what a person does to put a Composition in the Source, for messages.
	Verb string
	// Precedents, unless it is nil, saves decoding every composite for each choice.
	Precedents *PrecedentCache

	// composites and partial are set by Among.
	composites cluster.Store
	partial    bool
}

// Foreign reports whether the revision exists and is another Composition's.
func (s Selector) Foreign(ctx context.Context, revision, composition string) bool {
	rev, _ := s.Revision(ctx, revision) // One that cannot be read is not known to be foreign.
	return rev != nil && !IsOf(rev, composition)
}

// Select returns the Composition and revision for a choice. The Composition is
// returned, if known, even when there is an error. Both are shared: do not
// change them.
func (s Selector) Select(
	ctx context.Context, xrd *v1.CompositeResourceDefinition, c object.Choice,
) (*v1.Composition, *v1.CompositionRevision, error) {
	comp, err := s.SelectAllowed(ctx, xrd, c, func(string) error { return nil })
	if err != nil {
		return nil, nil, err
	}
	rev, err := s.revision(ctx, xrd, comp, c)
	return comp, rev, err
}

// SelectAllowed returns the Composition for a choice, provided that allow has no
// objection to its name. A selector passes over those to which it has one.
func (s Selector) SelectAllowed(
	ctx context.Context, xrd *v1.CompositeResourceDefinition, c object.Choice, allow func(name string) error,
) (*v1.Composition, error) {
	comp, err := s.choose(ctx, xrd, c, func(name string) bool { return allow(name) == nil })
	if err == nil {
		err = allow(comp.GetName())
	}
	if err != nil {
		return nil, err
	}
	return comp, nil
}

func (s Selector) revision(
	ctx context.Context, xrd *v1.CompositeResourceDefinition, comp *v1.Composition, c object.Choice,
) (*v1.CompositionRevision, error) {
	manual := c.UpdatePolicy == object.PolicyManual
	if manual && c.Revision != "" && !s.Foreign(ctx, c.Revision, comp.GetName()) {
		return s.pinned(ctx, c.Revision)
	}

	revisions, err := s.Revisions(ctx, comp)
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
	return s.history(comp, revisions).Choose(matching, c.Revision)
}

func (s Selector) pinned(ctx context.Context, name string) (*v1.CompositionRevision, error) {
	rev, err := s.Revision(ctx, name)
	if rev == nil && err == nil {
		err = errors.Errorf("%s names CompositionRevision %q, which does not exist: "+
			"name another, or remove the field to pin the latest", object.FieldRevision, name)
	}
	return rev, err
}

// settled returns nil if the highest revision is that of the Composition as it is.
func settled(comp *v1.Composition, revisions []v1.CompositionRevision) error {
	synced := comp.Status.GetCondition(xpv2.TypeSynced)
	switch {
	case synced.ObservedGeneration != comp.GetGeneration():
		return ErrPending
	case synced.Status == corev1.ConditionFalse:
		return errors.Errorf("Composition %q has no current revision: %s", comp.GetName(), synced.Message)
	case len(revisions) == 0 || slices.MaxFunc(revisions, revision.ByNumber).Name != comp.Status.CurrentRevision:
		return ErrPending
	}
	return nil
}

// IsOf reports whether a revision is labelled as a Composition's.
func IsOf(rev *v1.CompositionRevision, composition string) bool {
	return rev.GetLabels()[v1.LabelCompositionName] == v1.CompositionNameLabel(composition)
}
