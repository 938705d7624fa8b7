package operation

import (
	"cmp"
	"context"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"

	ops "github.com/tenon-dev/tenon/apis/ops/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// maxRaces is how often an apply is tried while others create or delete its object.
const maxRaces = 3

// A write is a resource that is about to be applied.
type write struct {
	name   string
	ref    object.Ref
	intent step.Object
	store  cluster.Store
	// read is the object as a step has read it, if one has.
	read *cluster.Object
}

// RefOf returns the object that a status names.
func RefOf(r ops.AppliedResourceRef) object.Ref {
	return object.Ref{APIVersion: r.APIVersion, Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
}

// apply applies the named resources in order. It applies none if it can tell beforehand that one cannot be.
func (p *pass) apply(ctx context.Context, state *step.State, names []string, read map[string]*cluster.Object) error {
	writes, nameOf := make([]write, len(names)), map[string]string{}
	for _, applied := range p.status.AppliedResourceRefs {
		if p.program.Waits() {
			nameOf[RefOf(applied).ID()] = applied.ResourceName
		}
	}
	for i, name := range names {
		w, err := p.plan(name, state.Resources[name].Object)
		if other, taken := nameOf[w.ref.ID()]; err == nil && taken {
			// Both have one field manager, so the second would remove the fields of the first.
			err = errors.Errorf("resource %q is %s too: merge the two", other, w.ref)
		}
		if err != nil {
			return errors.Wrapf(p.secrets.Refused(err), "cannot apply resource %q", name)
		}
		w.read = read[w.ref.ID()]
		writes[i], nameOf[w.ref.ID()] = w, name
	}
	if len(p.status.AppliedResourceRefs)+len(writes) > 2*step.MaxResources {
		return finalf(ops.ReasonError, "the pipeline keeps asking for new resources: give them stable resource names")
	}
	for _, w := range writes {
		if err := p.hold(ctx); err != nil {
			return err
		}
		if err := p.send(ctx, w); err != nil {
			return errors.Wrapf(p.secrets.Refused(cluster.Explain(err, w.ref)), "cannot apply resource %q", w.name)
		}
		if !p.hasApplied(w.ref) {
			p.status.AppliedResourceRefs = append(p.status.AppliedResourceRefs, ops.AppliedResourceRef{
				APIVersion: w.ref.APIVersion, Kind: w.ref.Kind, Namespace: w.ref.Namespace, Name: w.ref.Name,
				ResourceName: w.name,
			})
		}
	}
	return nil
}

func (p *pass) hasApplied(ref object.Ref) bool {
	return slices.ContainsFunc(p.status.AppliedResourceRefs, func(r ops.AppliedResourceRef) bool {
		return RefOf(r).ID() == ref.ID()
	})
}

func (p *pass) manager() string { return ops.ManagerPrefix + string(p.GetUID()) }

// manages reports whether an earlier try has applied an object. The status lacks one whose apply got no answer.
func (p *pass) manages(o *cluster.Object) bool {
	entries, _ := object.Map(o.Document(), "metadata")["managedFields"].([]any)
	return slices.ContainsFunc(entries, func(e any) bool {
		entry, _ := e.(map[string]any)
		return entry["manager"] == p.manager()
	})
}

func (p *pass) plan(name string, rendered step.Object) (write, error) {
	gvk, key := p.cluster.Served(object.RefTo(rendered).GVK()), object.KeyOf(rendered)
	switch {
	case key.Name == "":
		return write{}, errors.New("it has no metadata.name, and an operation generates none: set one")
	case !cluster.ValidKey(key):
		return write{}, errors.New("its name or its namespace is not valid")
	}
	if own := p.target.namespace(); key.Namespace == "" {
		key.Namespace = own
	}
	// No object has this name, so one empty watch serves all the writes to a kind.
	store, err := p.cluster.Store(cluster.Named(gvk, types.NamespacedName{Namespace: key.Namespace, Name: "-"}))
	if err != nil {
		return write{}, err
	}
	switch kind := store.Kind(); {
	case kind.Undefined:
	case !kind.Namespaced:
		key.Namespace = ""
	case key.Namespace == "":
		return write{}, errors.Errorf("a %s is namespaced: set metadata.namespace", gvk.Kind)
	}
	if own := p.target.namespace(); own != "" && key.Namespace != own {
		return write{}, errors.Errorf("an action on a composite in namespace %s can write only there", own)
	}
	if p.program.Waits() {
		// The watch that observes the object then has the response at once.
		store, err = p.cluster.Store(cluster.Named(gvk, key))
	}
	ref := object.NewRef(gvk, key)
	intent := object.UnownedIntent(rendered, ref)
	return write{name: name, ref: ref, intent: intent, store: store}, cmp.Or(err, object.CheckSettings(rendered, intent))
}

func (p *pass) send(ctx context.Context, w write) (err error) {
	for range maxRaces {
		var existing, applied *cluster.Object
		if existing, err = w.store.Fetch(ctx, w.ref.Key()); err != nil {
			return err
		}
		if w.read != nil && (existing == nil || existing.UID != w.read.UID) {
			return errors.Errorf("%s was deleted after the pipeline had read it", w.ref)
		}
		if existing != nil && !p.hasApplied(w.ref) && !p.manages(existing) {
			if err := p.target.mayChange(existing, w); err != nil {
				return err
			}
		}
		if existing != nil {
			if p.secrets.NoteExisting(existing.Decode().Object); existing.AppliedByOperation(w.intent) {
				return nil
			}
		}
		applied, err = w.store.Apply(ctx, w.intent, p.manager(), cluster.IfSame(existing))
		if err == nil {
			// The work is done whether or not this succeeds, and the next operation tries again.
			_, _ = cluster.HandOver(ctx, w.store, applied)
		}
		if !cluster.IsStale(err) {
			break
		}
	}
	return err
}
