package composite

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	policies "github.com/tenon-dev/tenon/internal/controller/policy"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/policy"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// maxLookAhead bounds the nested composites that one review renders.
const maxLookAhead = 64

// futureUID stands in for the UID of a composite that does not exist yet.
const futureUID = "00000000-0000-0000-0000-000000000000"

// lookAhead renders the composite that a target would create or change, so that
// its parent applies nothing if it would be refused. What cannot be rendered
// yet is let through: every composite is judged when it renders for itself.
func (p *pass) lookAhead(ctx context.Context, r *review, at level, t *target) error {
	if t.Intent == nil || r.renders >= maxLookAhead {
		return nil
	}
	kind := t.Ref.GVK().GroupKind()
	xrd, err := p.policies.XRD(ctx, kind)
	if xrd == nil || unchanged(t) {
		return err
	}
	below := level{scopes: append(slices.Clip(at.scopes), policies.Scope{Kind: kind, Namespace: t.Ref.Namespace}), path: at.path + t.Name + "/"}
	if limits, err := r.all.ForResources(ctx, p.reads, below.scopes); len(limits) == 0 {
		return err
	}
	r.renders++
	nested, targets, err := p.rehearse(ctx, xrd, t)
	switch {
	case errors.Is(err, cache.ErrLoading) || loop.IsTransient(err):
		return err
	case nested == nil:
		return nil
	}
	return nested.reviewTargets(ctx, r, below, targets)
}

// rehearse renders a nested composite in a pass that writes nothing. That pass
// is nil if there is no telling what the composite would render.
func (p *pass) rehearse(ctx context.Context, xrd *v1.CompositeResourceDefinition, t *target) (*pass, []*target, error) {
	def, err := p.policies.Definition(xrd)
	if err != nil {
		return nil, nil, err
	}
	n := &pass{reconciler: p.reconciler, def: def, reads: p.reads}
	n.reader = &reader{pass: n}
	if n.xr, err = n.foresee(t); err != nil {
		return nil, nil, err
	}
	if _, n.revision, err = p.library.Select(ctx, xrd, n.xr.Choice()); err != nil {
		return nil, nil, err
	}
	if n.program, err = p.library.Program(n.revision); err != nil {
		return nil, nil, err
	}
	if err := n.observe(ctx); err != nil {
		return nil, nil, err
	}
	watched := &watchedReader{Reader: n.reader}
	state, err := n.program.Run(ctx, n.ledger.Request(watched))
	if watched.loading {
		return nil, nil, cache.ErrLoading
	}
	if err != nil {
		return nil, nil, err
	}
	return n, n.sketch(state), nil
}

// foresee returns the composite as it will be once its parent's target, which
// is that composite or its claim, has been applied.
func (p *pass) foresee(t *target) (object.Composite, error) {
	kind := v1.TypeReferenceTo(p.def.CompositeGVK())
	intent, ref := t.Intent, object.Ref{APIVersion: kind.APIVersion, Kind: kind.Kind, Namespace: t.Ref.Namespace, Name: t.Ref.Name}
	exists := t.Existing != nil
	if t.Ref.Kind != kind.Kind {
		if p.def.Spec.OfferClasses {
			return object.Composite{}, errors.New("the claim's class is not known yet")
		}
		ref.Namespace, ref.Name = "", object.NameLimitsIn(p.def.Schema).Fit(object.CompositeName(t.Ref.Name, futureUID, 0))
		if exists {
			ref.Name = cmp.Or(object.String(t.Existing.Object, "spec", object.FieldResourceRef, "name"), ref.Name)
		}
		intent = object.CompositeFor(&unstructured.Unstructured{Object: intent}, ref)
		object.InheritMarks(intent, t.Intent, nil, object.ComposedByCluster)
	}
	xr := object.Composite{
		Unstructured: &unstructured.Unstructured{Object: policy.Defaulted(intent, p.def.Schema)},
		Modern:       p.def.EffectiveScope() != v1.ScopeLegacyCluster,
	}
	xr.SetAPIVersion(ref.APIVersion)
	xr.SetUID(futureUID)
	if !exists {
		return xr, nil
	}
	stored, _, err := p.reads.Get(loop.Composites(p.def.CompositeResourceDefinition), ref.Key())
	if stored != nil {
		carryOver(xr, stored.Decode().Object)
	}
	return xr, err
}

// carryOver adds to a composite what the server and the engine have given it.
func carryOver(xr object.Composite, stored map[string]any) {
	for _, path := range [][]string{
		xr.Path(object.FieldComposition), xr.Path(object.FieldRevision), xr.Path(object.FieldResourceRefs),
		{"spec", object.FieldSecretRef}, {"metadata", "annotations", object.AnnotationResources}, {"status"},
	} {
		if value := object.Value(stored, path...); value != nil && object.Value(xr.Object, path...) == nil {
			object.Set(xr.Object, value, path...)
		}
	}
	xr.SetUID(types.UID(object.String(stored, "metadata", "uid")))
}

// sketch is plan without its watches of kinds that may never be composed.
func (p *pass) sketch(state *step.State) []*target {
	var targets []*target
	for _, name := range slices.Sorted(maps.Keys(state.Resources)) {
		t := &target{Name: name, Desired: state.Resources[name]}
		t.Ref = object.RefTo(t.Desired.Object)
		t.Ref.Namespace = cmp.Or(p.xr.GetNamespace(), t.Ref.Namespace)
		t.Ref.Name = cmp.Or(t.Ref.Name, p.ledger.DerivedName(name, t.Desired.Object, object.NameLimits{}))
		if c := p.ledger.ByName[name]; c != nil && c.Ref.GVK().GroupKind() == t.Ref.GVK().GroupKind() {
			t.Existing, t.Ref = c, c.Ref
		}
		if t.Desired.Err == nil {
			t.Intent, t.Err = p.xr.Intent(t.Desired.Object, t.Ref, p.ledger.AnnotatedName(name))
		}
		targets = append(targets, t)
	}
	return targets
}

// A watchedReader notes a wait for a watch, whose end wakes the parent. The end
// of a wait for a function wakes only the composites that call it.
type watchedReader struct {
	step.Reader
	loading bool
}

func (w *watchedReader) Objects(ctx context.Context, s step.Selector) ([]step.Object, error) {
	objects, err := w.Reader.Objects(ctx, s)
	w.loading = w.loading || errors.Is(err, step.ErrPending)
	return objects, err
}

func (w *watchedReader) ConnectionDetails(ctx context.Context, of step.Object) (map[string][]byte, error) {
	details, err := w.Reader.ConnectionDetails(ctx, of)
	w.loading = w.loading || errors.Is(err, step.ErrPending)
	return details, err
}
