package render

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/revision"
	"github.com/tenon-dev/tenon/internal/core/selection"
	"github.com/tenon-dev/tenon/internal/pipeline"
)

// A recipe is one revision of a Composition.
type recipe struct {
	spec *v1.CompositionSpec
	// name is the revision's.
	name    func() string
	program func() (*pipeline.Program, error)
}

func (r *Renderer) recipe(spec *v1.CompositionSpec, name func() string, compile func() (*pipeline.Program, error)) *recipe {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.recipes[spec] == nil {
		r.recipes[spec] = &recipe{spec: spec, name: sync.OnceValue(name), program: sync.OnceValues(compile)}
	}
	return r.recipes[spec]
}

func (r *Renderer) storedRecipe(rev *v1.CompositionRevision) *recipe {
	return r.recipe(&rev.Spec.CompositionSpec, rev.GetName, func() (*pipeline.Program, error) {
		return pipeline.CompileRevision(rev, r.functions)
	})
}

func (r *Renderer) hasComposition(gk schema.GroupKind) bool {
	for _, c := range r.cluster.Compositions {
		if c.Value.Spec.CompositeTypeRef.GroupVersionKind().GroupKind() == gk {
			return true
		}
	}
	return false
}

// shelf holds the documents that are Compositions.
func (r *Renderer) shelf(want v1.TypeReference) selection.CompositionLister {
	return selection.CompositionLister{
		Verb: "add",
		Get: func(name string) (*v1.Composition, error) {
			if doc := r.cluster.Composition(name); doc != nil {
				return doc.Value, nil
			}
			return nil, nil
		},
		List: func() (list []v1.Composition, _ error) {
			for _, doc := range r.cluster.Compositions {
				// A later document replaces an earlier one.
				comp := doc.Value
				kind := comp.Spec.CompositeTypeRef.GroupVersionKind().GroupKind()
				if kind == want.GroupVersionKind().GroupKind() && r.cluster.Composition(comp.Name).Value == comp {
					list = append(list, *comp)
				}
			}
			return list, nil
		},
	}
}

func (r *Renderer) composition(xrd *v1.CompositeResourceDefinitionSpec, want v1.TypeReference, c object.Choice, allowed func(name string) bool) (*v1.Composition, error) {
	comp, err := r.shelf(want).Choose(xrd, want, c, allowed)
	if err != nil {
		return nil, err
	}
	return r.cluster.Composition(comp.Name).Value, nil // Recipes go by the document's own spec, not a copy.
}

func anyComposition(string) bool { return true }

// revision returns the Composition as it is given, which stands for its newest
// revision, unless the choice or a rollout holds the composite on an older one, or
// the Composition is in a cluster and is not valid.
func (r *Renderer) revision(ctx context.Context, xrd *v1.CompositeResourceDefinitionSpec, comp *v1.Composition, c object.Choice) (_ *recipe, pinned bool, _ error) {
	newest := r.recipe(&comp.Spec, func() string { return comp.Name + "-" + revision.Hash(comp)[:7] },
		func() (*pipeline.Program, error) { return pipeline.Compile(&comp.Spec, r.functions) })
	status := comp.Status.Rollout
	unrevised, inCluster := r.options.Staged[comp.Name]
	staged := unrevised && status != nil && (status.Failed() || comp.Spec.Rollout != nil &&
		(status.Phase != v1.RolloutComplete || status.StableRevision != comp.Status.CurrentRevision))
	if _, invalid := newest.program(); invalid != nil && inCluster {
		staged = true
	}
	manual := c.UpdatePolicy == object.PolicyManual && c.Revision != ""
	given := v1.CompositionRevision{}
	given.Labels = labels.Merge(comp.Labels, labels.Set{v1.LabelCompositionName: v1.CompositionNameLabel(comp.Name)})
	_, unfit := selection.Matching(xrd, comp, c, []v1.CompositionRevision{given})
	if manual && c.Revision == newest.name() && !staged || !manual && !staged && unfit == nil {
		return newest, false, nil
	}

	all, err := r.revisions.get(func() (map[string]*v1.CompositionRevision, error) { return r.loadRevisions(ctx) })
	if err != nil {
		return nil, false, err
	}
	if manual {
		rev := all[c.Revision]
		if c.Revision == newest.name() && rev == nil {
			return newest, false, nil
		}
		if rev == nil {
			return nil, false, errors.Errorf("%s names CompositionRevision %q, which does not exist: add it, or remove the field to use the Composition as it is", object.FieldRevision, c.Revision)
		}
		// A pin left over from another Composition decides nothing.
		if selection.IsOf(rev, comp.Name) {
			return r.storedRecipe(rev), c.Revision != newest.name(), nil
		}
	}
	var ours []v1.CompositionRevision
	for _, rev := range all {
		if selection.IsOf(rev, comp.Name) {
			ours = append(ours, *rev)
		}
	}
	matching, err := selection.Matching(xrd, comp, c, ours)
	if unfit == nil && (!staged || err != nil) {
		return newest, false, nil //nolint:nilerr // The Composition as given matches, whatever its stored revisions do.
	}
	if err != nil {
		return nil, false, err
	}
	history := selection.History{Composition: comp, Revisions: ours, Compile: func(rev *v1.CompositionRevision) error {
		_, err := r.storedRecipe(all[rev.Name]).program()
		return err
	}}
	rev := cmp.Or(history.Newest(matching), selection.Latest(matching))
	if staged {
		held, err := history.Choose(matching, c.Revision)
		// Once the engine's wait is over, the latest is the stable one.
		if err != nil && !errors.Is(err, selection.ErrPending) {
			return nil, false, err
		}
		rev = cmp.Or(held, rev)
	}
	stored := r.storedRecipe(all[rev.Name])
	if _, invalid := stored.program(); invalid != nil && !unrevised && unfit == nil && selection.Invalid(rev) {
		return newest, false, nil // With no valid revision, the edit's own mistakes are the ones to show.
	}
	return stored, !staged || !unrevised || rev.Name != comp.Status.CurrentRevision, nil
}

// Check says why the engine would not run a Composition among the documents.
func (r *Renderer) Check(comp *v1.Composition) error {
	_, err := pipeline.Compile(&comp.Spec, r.functions)
	return err
}

// loadRevisions returns the revisions by name.
func (r *Renderer) loadRevisions(ctx context.Context) (map[string]*v1.CompositionRevision, error) {
	objects, err := r.source.kind(ctx, v1.CompositionGVK.GroupVersion().WithKind("CompositionRevision"))
	if err != nil {
		return nil, err
	}
	all := map[string]*v1.CompositionRevision{}
	for _, id := range slices.Sorted(maps.Keys(objects)) {
		rev := &v1.CompositionRevision{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(objects[id], rev); err != nil {
			return nil, errors.Wrapf(err, "cannot read %s", object.RefTo(objects[id]))
		}
		all[rev.Name] = rev
	}
	return all, nil
}
