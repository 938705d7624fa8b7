package render

import (
	"context"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/revision"
	"github.com/tenon-dev/tenon/internal/core/selection"
	"github.com/tenon-dev/tenon/internal/pipeline"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
)

// compositions is a selection.Source. It has the documents as they would be once the
// engine had made a revision of each Composition, and finished rolling out each edit.
type compositions struct{ *Renderer }

// A history is a Composition with its revisions.
type history struct {
	composition *v1.Composition
	revisions   []v1.CompositionRevision
}

func (c compositions) Composition(ctx context.Context, name string) (*v1.Composition, error) {
	h, err := c.history(ctx, name)
	return h.composition, err
}

func (c compositions) Compositions(ctx context.Context, kind schema.GroupKind) (list []v1.Composition, _ error) {
	for _, doc := range c.cluster.Compositions {
		// A later document replaces an earlier one.
		if comp := doc.Value; kindComposed(comp) == kind && c.cluster.Composition(comp.Name).Value == comp {
			h, err := c.history(ctx, comp.Name)
			if err != nil {
				return nil, err
			}
			list = append(list, *h.composition)
		}
	}
	return list, nil
}

func (c compositions) Revisions(ctx context.Context, comp *v1.Composition) ([]v1.CompositionRevision, error) {
	h, err := c.history(ctx, comp.Name)
	return slices.Clone(h.revisions), err
}

func (c compositions) Revision(ctx context.Context, name string) (*v1.CompositionRevision, error) {
	// A new revision is named after its Composition.
	h, err := c.history(ctx, name[:max(0, strings.LastIndex(name, "-"))])
	if err != nil {
		return nil, err
	}
	stored, err := c.storedRevisions(ctx)
	for _, revisions := range [][]v1.CompositionRevision{h.revisions, stored} {
		if i := slices.IndexFunc(revisions, func(r v1.CompositionRevision) bool { return r.Name == name }); i >= 0 {
			return &revisions[i], nil
		}
	}
	return nil, err
}

func (c compositions) Program(rev *v1.CompositionRevision) (*pipeline.Program, error) {
	return c.programs.get(rev.Name, func() (*pipeline.Program, error) {
		return pipeline.CompileRevision(rev, c.functions)
	})
}

// history is zero if there is no such Composition.
func (c compositions) history(ctx context.Context, name string) (history, error) {
	doc := c.cluster.Composition(name)
	if doc == nil {
		return history{}, nil
	}
	return c.histories.get(name, func() (history, error) {
		stored, err := c.storedRevisions(ctx)
		revisions := slices.DeleteFunc(slices.Clone(stored),
			func(r v1.CompositionRevision) bool { return !selection.IsOf(&r, name) })
		h, status := history{new(*doc.Value), revisions}, doc.Value.Status
		unrevised, inCluster := c.options.Staged[name]
		current := unrevised && len(revisions) > 0 && selection.Latest(revisions).Name == status.CurrentRevision &&
			status.GetCondition(xpv2.TypeSynced).ObservedGeneration == doc.Value.Generation
		h.composition.Generation, h.composition.Status.Conditions = 0, nil
		if !current {
			c.revise(&h, inCluster)
		}
		// Only a rollout that is under way keeps composites from the latest revision.
		if rollout := status.Rollout; !current || rollout == nil || rollout.StableRevision == "" ||
			rollout.Phase == v1.RolloutComplete && rollout.StableRevision == status.CurrentRevision {
			h.composition.Spec.Rollout = nil
		}
		return h, err
	})
}

// revise makes the Composition as it is given the latest revision.
func (c compositions) revise(h *history, inCluster bool) {
	comp := h.composition
	rev := *revision.Of(comp)
	revision.MarkReturn(&rev, h.revisions)
	// The engine makes an earlier revision of the same Composition the latest again.
	fingerprint := revision.Fingerprint(comp)
	h.revisions = slices.DeleteFunc(h.revisions, func(r v1.CompositionRevision) bool {
		if r.Name != rev.Name && r.Annotations[revision.AnnotationContent] != fingerprint {
			return false
		}
		rev.Name = r.Name
		return true
	})
	if rev.Spec.Revision = 1; len(h.revisions) > 0 {
		rev.Spec.Revision += selection.Latest(h.revisions).Spec.Revision
	}
	// In a cluster, composites keep the last valid revision. Files show their own mistakes.
	if _, err := c.Program(&rev); err != nil && inCluster {
		metav1.SetMetaDataAnnotation(&rev.ObjectMeta, v1.AnnotationInvalid, "true")
	}
	if rollout := comp.Status.Rollout; rollout != nil && rollout.Revision == rev.Name {
		comp.Status.Rollout = nil
	}
	h.revisions, comp.Status.CurrentRevision = append(h.revisions, rev), rev.Name
}

func (r *Renderer) storedRevisions(ctx context.Context) ([]v1.CompositionRevision, error) {
	return r.revisions.get(func() ([]v1.CompositionRevision, error) {
		objects, err := r.objects(ctx, v1.CompositionGVK.GroupVersion().WithKind("CompositionRevision"))
		revisions := make([]v1.CompositionRevision, len(objects))
		for i, obj := range objects {
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj, &revisions[i]); err != nil {
				return nil, errors.Wrapf(err, "cannot read %s", object.RefTo(obj))
			}
		}
		return revisions, err
	})
}

func kindComposed(comp *v1.Composition) schema.GroupKind {
	return comp.Spec.CompositeTypeRef.GroupVersionKind().GroupKind()
}

// hasCompositionFor reports whether the documents can render a kind of claim or composite.
func (r *Renderer) hasCompositionFor(gk schema.GroupKind) bool {
	if doc := r.cluster.Definition(gk); doc != nil {
		gk = doc.Value.CompositeGVK().GroupKind()
	}
	return slices.ContainsFunc(r.cluster.Compositions,
		func(doc kinds.Composition) bool { return kindComposed(doc.Value) == gk })
}

// Check says why the engine would not run a Composition among the documents.
func (r *Renderer) Check(comp *v1.Composition) error {
	_, err := pipeline.Compile(&comp.Spec, r.functions)
	return err
}
