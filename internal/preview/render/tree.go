package render

import (
	"context"
	"maps"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/policy"
	"github.com/tenon-dev/tenon/internal/core/redact"
)

// maxObjects bounds one tree, which nesting could otherwise multiply without end.
const maxObjects = 20000

// A tree is one call of Render, and the API server that it writes to. Its maps
// go by object ID, and an object in them is replaced, never changed.
type tree struct {
	*Renderer
	input Input

	// given holds the Input's objects.
	given map[string]Object
	// written holds what the render has stored; nil is a deleted object.
	written map[string]Object
	applied map[string]*application
	// paths holds the path of each composed resource.
	paths map[string]string
	// pruned holds, for each composite, what existed before and has been deleted.
	pruned map[string]map[string]*Resource
	// writes counts the changes to written.
	writes int
	// allSecrets holds the Secrets that any composite of the tree has seen.
	allSecrets redact.Secrets

	ownPolicies once[[]*policy.Policy]
	// owners holds the claims and composites above the one being rendered, and that one.
	owners []object.Ref
}

// An application is the last apply to an object, and what came of it.
type application struct {
	// asked is the intent as rendered, and sent what the server took of it.
	asked, sent Object
	ignored     []string
	nested      *Composite
	err         error
}

func (r *Renderer) newTree(in Input) *tree {
	t := &tree{
		Renderer: r, input: in, allSecrets: redact.Secrets{Placeholder: Random}, given: map[string]Object{}, written: map[string]Object{},
		applied: map[string]*application{}, paths: map[string]string{}, pruned: map[string]map[string]*Resource{},
	}
	for _, obj := range in.Objects {
		obj = r.asStored(obj)
		t.given[object.RefTo(obj).ID()] = obj
	}
	return t
}

func (t *tree) renderInput(ctx context.Context) *Composite {
	ref := object.RefTo(t.input.Object)
	gk := ref.GVK().GroupKind()
	if !t.Composes(gk) {
		return &Composite{Err: errors.Errorf("no XRD defines %s as a claim or composite, and no Composition is for it: add the XRD", gk)}
	}
	obj := t.asStored(t.input.Object)
	unknown, err := t.admit(obj, t.options.Strict)
	if err != nil {
		return &Composite{Err: errors.Wrap(err, "the API server would refuse it")}
	}
	c := t.renderObject(ctx, t.identified(obj), nil, "")
	for _, path := range unknown {
		c.warn("%s is dropped, because kind %s has no such field", path, ref.Kind)
	}
	return c
}

// renderObject renders a stored claim or composite. above is what its parent
// applies to it, and prefix starts the paths of its resources.
func (t *tree) renderObject(ctx context.Context, obj, above Object, prefix string) *Composite {
	gk := object.RefTo(obj).GVK().GroupKind()
	if xrd := t.cluster.Definition(gk); xrd != nil && isClaim(xrd.Value, gk) {
		return t.renderClaim(ctx, xrd.Value, obj, prefix)
	}
	return t.renderComposite(ctx, obj, above, nil, prefix)
}

// original returns an object as it was before the render, or nil.
func (t *tree) original(ctx context.Context, ref object.Ref) (Object, error) {
	if obj, ok := t.given[ref.ID()]; ok {
		return atVersion(obj, ref.GVK()), nil
	}
	all, err := t.source.kind(ctx, ref.GVK())
	return all[ref.ID()], err
}

// get returns an object as it now is, or nil.
func (t *tree) get(ctx context.Context, ref object.Ref) (Object, error) {
	if obj, ok := t.written[ref.ID()]; ok {
		return atVersion(obj, ref.GVK()), nil
	}
	return t.original(ctx, ref)
}

// list returns the objects of a kind that match, by namespace and name.
func (t *tree) list(ctx context.Context, gvk schema.GroupVersionKind, match func(Object) bool) ([]Object, error) {
	all, err := t.source.kind(ctx, gvk)
	if err != nil {
		return nil, err
	}
	found := map[string]Object{}
	for _, layer := range []map[string]Object{all, t.given, t.written} {
		for id, obj := range layer {
			delete(found, id)
			if obj != nil && match(obj) && object.RefTo(obj).GVK().GroupKind() == gvk.GroupKind() {
				found[id] = atVersion(obj, gvk)
			}
		}
	}
	var out []Object
	for _, id := range slices.Sorted(maps.Keys(found)) {
		out = append(out, found[id])
	}
	return out, nil
}

// put stores an object that was before as given, or did not exist.
func (t *tree) put(before, obj Object) {
	t.written[object.RefTo(obj).ID()] = obj
	if !fieldset.Equal(before, obj) {
		t.writes++
	}
}

func (t *tree) delete(ref object.Ref) {
	t.written[ref.ID()] = nil
	delete(t.applied, ref.ID())
	t.writes++
}
