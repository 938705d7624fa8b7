package render

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/compose"
	"github.com/tenon-dev/tenon/internal/controller/revision"
	"github.com/tenon-dev/tenon/internal/resource"
)

// A recipe is one revision of a Composition.
type recipe struct {
	spec *v1.CompositionSpec
	// name is the revision's.
	name    func() string
	program func() (*compose.Program, error)
}

func (r *Renderer) recipe(spec *v1.CompositionSpec, name func() string) *recipe {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.recipes[spec] == nil {
		r.recipes[spec] = &recipe{
			spec: spec, name: sync.OnceValue(name),
			program: sync.OnceValues(func() (*compose.Program, error) { return compose.Compile(spec, r.functions) }),
		}
	}
	return r.recipes[spec]
}

func (r *Renderer) hasComposition(gk schema.GroupKind) bool {
	for _, c := range r.cluster.Compositions {
		if c.Value.Spec.CompositeTypeRef.GroupVersionKind().GroupKind() == gk {
			return true
		}
	}
	return false
}

// composition chooses as the engine does, among the documents. A selector passes
// over those that are not allowed, if any other is.
func (r *Renderer) composition(xrd *v1.CompositeResourceDefinitionSpec, want v1.TypeReference, c resource.Choice, allowed func(name string) bool) (*v1.Composition, error) {
	switch {
	case xrd.EnforcedCompositionRef != nil:
		return r.named(want, xrd.EnforcedCompositionRef.Name, "the XRD's spec.enforcedCompositionRef")
	case c.Composition != "":
		return r.named(want, c.Composition, resource.FieldComposition)
	case c.Selector == nil && xrd.DefaultCompositionRef != nil:
		return r.named(want, xrd.DefaultCompositionRef.Name, "the XRD's spec.defaultCompositionRef")
	}
	matches := map[string]*v1.Composition{}
	for _, doc := range r.cluster.Compositions {
		comp := doc.Value
		delete(matches, comp.Name) // A later document replaces an earlier one.
		if comp.Spec.CompositeTypeRef == want && comp.DeletionTimestamp == nil && labels.SelectorFromValidatedSet(c.Selector).Matches(labels.Set(comp.Labels)) {
			matches[comp.Name] = comp
		}
	}
	switch {
	case len(matches) > 0:
		names := slices.Sorted(maps.Keys(matches))
		return matches[names[max(0, slices.IndexFunc(names, allowed))]], nil
	case len(c.Selector) > 0:
		return nil, errors.Errorf("no Composition for %s in %s has the labels %s of %s: add one, or change the selector", want.Kind, want.APIVersion, labels.Set(c.Selector), resource.FieldCompositionSelector)
	}
	return nil, errors.Errorf("there is no Composition for %s in %s: add one with that spec.compositeTypeRef", want.Kind, want.APIVersion)
}

func anyComposition(string) bool { return true }

func (r *Renderer) named(want v1.TypeReference, name, source string) (*v1.Composition, error) {
	doc := r.cluster.Composition(name)
	if doc == nil {
		return nil, errors.Errorf("%s names Composition %q, which does not exist: add it, or name another", source, name)
	}
	if is := doc.Value.Spec.CompositeTypeRef; is != want {
		return nil, errors.Errorf("%s names Composition %q, which is for %s in %s: name one whose spec.compositeTypeRef is %s in %s", source, name, is.Kind, is.APIVersion, want.Kind, want.APIVersion)
	}
	return doc.Value, nil
}

// revision returns the Composition as it is given, which stands for its newest
// revision, unless the choice pins or selects an older one.
func (r *Renderer) revision(ctx context.Context, xrd *v1.CompositeResourceDefinitionSpec, comp *v1.Composition, c resource.Choice) (_ *recipe, pinned bool, _ error) {
	newest := r.recipe(&comp.Spec, func() string { return comp.Name + "-" + revision.Hash(comp)[:7] })
	selector, err := revisionSelector(xrd, c)
	if err != nil {
		return nil, false, err
	}
	manual := c.UpdatePolicy == resource.PolicyManual
	ownLabels := labels.Merge(comp.Labels, labels.Set{v1.LabelCompositionName: v1.CompositionNameLabel(comp.Name)})
	if !manual && r.options.Staged[comp.Name] {
		if rev, err := r.staged(ctx, comp, selector, c.Revision); err != nil {
			return nil, false, err
		} else if rev != nil {
			return r.recipe(&rev.Spec.CompositionSpec, rev.GetName), true, nil
		}
	}
	if manual && (c.Revision == "" || c.Revision == newest.name()) || !manual && selector.Matches(ownLabels) {
		return newest, false, nil
	}

	all, err := r.revisions.get(func() ([]*v1.CompositionRevision, error) { return r.loadRevisions(ctx) })
	if err != nil {
		return nil, false, err
	}
	for _, rev := range all {
		ours := rev.Labels[v1.LabelCompositionName] == ownLabels[v1.LabelCompositionName]
		switch {
		case manual && rev.Name != c.Revision:
		case manual && !ours:
			return newest, false, nil // A pin left over from another Composition decides nothing.
		case manual || ours && selector.Matches(labels.Set(rev.Labels)):
			return r.recipe(&rev.Spec.CompositionSpec, rev.GetName), true, nil
		}
	}
	if manual {
		return nil, false, errors.Errorf("%s names CompositionRevision %q, which does not exist: add it, or remove the field to use the Composition as it is", resource.FieldRevision, c.Revision)
	}
	return nil, false, errors.Errorf("no revision of Composition %q has the labels %s of %s: label the Composition, or change the selector", comp.Name, selector, resource.FieldRevisionSelector)
}

// staged returns the revision on which an unfinished rollout holds a composite,
// or nil.
func (r *Renderer) staged(ctx context.Context, comp *v1.Composition, selector labels.Selector, current string) (*v1.CompositionRevision, error) {
	status := comp.Status.Rollout
	if comp.Spec.Rollout == nil || status == nil || status.Phase == v1.RolloutComplete {
		return nil, nil
	}
	all, err := r.revisions.get(func() ([]*v1.CompositionRevision, error) { return r.loadRevisions(ctx) })
	names := []string{current, status.StableRevision}
	if status.Reverts() {
		names = names[1:]
	}
	for _, name := range names {
		for _, rev := range all {
			if rev.Name == name && rev.Labels[v1.LabelCompositionName] == v1.CompositionNameLabel(comp.Name) && selector.Matches(labels.Set(rev.Labels)) {
				return rev, nil
			}
		}
	}
	return nil, err
}

// Check says why the engine would not run a Composition among the documents.
func (r *Renderer) Check(comp *v1.Composition) error {
	_, err := compose.Compile(&comp.Spec, r.functions)
	return err
}

// loadRevisions returns the newest first.
func (r *Renderer) loadRevisions(ctx context.Context) ([]*v1.CompositionRevision, error) {
	objects, err := r.source.kind(ctx, v1.CompositionGVK.GroupVersion().WithKind("CompositionRevision"))
	if err != nil {
		return nil, err
	}
	var all []*v1.CompositionRevision
	for _, id := range slices.Sorted(maps.Keys(objects)) {
		rev := &v1.CompositionRevision{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(objects[id], rev); err != nil {
			return nil, errors.Wrapf(err, "cannot read %s", resource.RefTo(objects[id]))
		}
		all = append(all, rev)
	}
	slices.SortFunc(all, func(a, b *v1.CompositionRevision) int {
		return cmp.Or(cmp.Compare(b.Spec.Revision, a.Spec.Revision), cmp.Compare(b.Name, a.Name))
	})
	return all, nil
}

func revisionSelector(xrd *v1.CompositeResourceDefinitionSpec, c resource.Choice) (labels.Selector, error) {
	if c.RevisionSelector != nil || xrd.DefaultCompositionRevisionSelector == nil {
		return labels.SelectorFromValidatedSet(c.RevisionSelector), nil
	}
	selector, err := metav1.LabelSelectorAsSelector(xrd.DefaultCompositionRevisionSelector)
	return selector, errors.Wrap(err, "the XRD's spec.defaultCompositionRevisionSelector is not valid")
}
