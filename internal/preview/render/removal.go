package render

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/inventory"
	"github.com/tenon-dev/tenon/internal/core/memory"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// finishRemoval notes what a composite's pass has released and deleted. It then plays the
// providers and the garbage collector, which let each deleted object go.
func (t *tree) finishRemoval(ctx context.Context, n *compositeNode) {
	for _, m := range n.result.Removal.Release {
		n.pruned[m.Ref.ID()] = t.removed(ctx, m)
		n.pruned[m.Ref.ID()].Released = true
	}
	for _, deleted := range n.result.Deleted {
		r := t.removed(ctx, deleted.Member())
		r.Beneath = t.finishDeletion(ctx, deleted.Ref)
		t.collectSecret(deleted.Object)
		n.pruned[r.Ref.ID()] = cmp.Or(n.pruned[r.Ref.ID()], r)
	}
}

func (t *tree) removed(ctx context.Context, m deletion.Member) *Resource {
	// An object that was replaced has lost its resource name, but not its annotation.
	name := cmp.Or(m.Name, object.Annotation(m.Object, object.AnnotationResourceName))
	return &Resource{Name: name, Ref: m.Ref, Existing: t.original(ctx, m.Ref)}
}

// prunedOf returns what has been removed of the objects that existed before, and what cannot be.
func (t *tree) prunedOf(ctx context.Context, n *compositeNode) []*Resource {
	pruned := maps.Clone(n.pruned)
	maps.DeleteFunc(pruned, func(_ string, r *Resource) bool { return r.Existing == nil })
	for _, desired := range n.result.Resources {
		delete(pruned, desired.Ref.ID())
	}
	hold := func(m deletion.Member, err error) {
		pruned[m.Ref.ID()] = t.removed(ctx, m)
		pruned[m.Ref.ID()].Err = err
	}
	for _, m := range n.result.Removal.Protected {
		hold(m, errors.Errorf("cannot prune %s: it is protected by the annotation %s, its own or one beneath it",
			m.Ref, object.AnnotationDeletionPolicy))
	}
	for _, k := range n.result.Removal.Kept {
		if err := inventory.NoteKept(step.NewState(), k); err != nil {
			hold(k.Member, err)
		}
	}
	return slices.SortedFunc(maps.Values(pruned), func(a, b *Resource) int {
		return strings.Compare(a.Ref.ID(), b.Ref.ID())
	})
}

// finishDeletion has an object go, after the passes of a claim or composite. It returns
// what those passes have released and deleted.
func (t *tree) finishDeletion(ctx context.Context, ref object.Ref) (beneath []*Resource) {
	obj := t.current(ref.GVK(), ref.Key())
	if obj != nil && t.Composes(ref.GVK().GroupKind()) {
		deleting := object.WithMetadata(obj, map[string]string{"deletionTimestamp": memory.Epoch.Format(time.RFC3339)})
		t.memory.Put(deleting)
		if def, err := t.definitionOf(ref); err == nil && isClaim(def.CompositeResourceDefinition, ref.GVK().GroupKind()) {
			beneath = t.deleteClaim(ctx, def, ref)
		} else if err == nil {
			beneath = t.deleteComposite(ctx, def, ref)
		}
	}
	t.memory.Remove(ref)
	return beneath
}

// deleteClaim returns the claim's composite, which has no resource name.
func (t *tree) deleteClaim(ctx context.Context, def *cluster.Definition, ref object.Ref) (beneath []*Resource) {
	result := t.passClaim(ctx, def, ref).result
	for i, xr := range slices.Concat(result.Released, result.Deleted) {
		r := &Resource{Ref: object.RefTo(xr.Decode().Object), Released: i < len(result.Released)}
		if r.Existing = t.original(ctx, r.Ref); !r.Released {
			r.Beneath = t.finishDeletion(ctx, r.Ref)
			t.collectSecret(xr.Decode().Object)
		}
		beneath = append(beneath, r)
	}
	return beneath
}

// deleteComposite runs one pass for each wave of deletions.
func (t *tree) deleteComposite(ctx context.Context, def *cluster.Definition, ref object.Ref) (beneath []*Resource) {
	for before := -1; before != t.memory.Changes() && t.stopped(ctx) == nil; {
		before = t.memory.Changes()
		if n := t.passComposite(ctx, def, ref, ""); n.result != nil {
			beneath = t.prunedOf(ctx, n)
		}
	}
	return beneath
}

// collectSecret removes the connection Secret of a deleted claim or composite, which its
// replacement may be waiting for.
func (t *tree) collectSecret(owner Object) {
	key, named := object.SecretRef(owner)
	if !named || !t.Composes(object.RefTo(owner).GVK().GroupKind()) {
		return
	}
	// A pass that needs the Secret reports a failure to read it.
	if secret, _ := connection.Published(t.memory, key); secret != nil && string(secret.Controller) == uidOf(owner) {
		t.memory.Remove(object.RefTo(secret.Decode().Object))
	}
}
