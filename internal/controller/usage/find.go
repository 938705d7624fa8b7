package usage

import (
	"context"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	protection "github.com/tenon-dev/tenon/apis/protection/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// marked selects the protected objects of a kind.
func marked(gvk schema.GroupVersionKind) cluster.Query {
	return cluster.Query{GVK: gvk, Labels: protection.LabelInUse + "=true"}
}

// open returns a store of ref's kind, and ref at a version that is served.
func (p *pass) open(ref object.Ref) (cluster.Store, object.Ref, error) {
	store, err := p.reads.Store(marked(ref.GVK()))
	if moved := (*cluster.NotServedError)(nil); errors.As(err, &moved) && moved.Alternative != "" {
		ref.APIVersion = schema.GroupVersion{Group: ref.GVK().Group, Version: moved.Alternative}.String()
		store, err = p.reads.Store(marked(ref.GVK()))
	}
	return store, ref, err
}

func isNotServed(err error) bool { return errors.As(err, new(*cluster.NotServedError)) }

// find returns an object, or nil, and wakes the Usage when that changes. Only
// an object that no shared watch covers gets a watch of its own.
func (p *pass) find(ref object.Ref) (*cluster.Object, cluster.Store, error) {
	store, ref, err := p.open(ref)
	if err != nil {
		return nil, nil, err
	}
	if !store.Kind().Namespaced {
		ref.Namespace = ""
	} else if ref.Namespace == "" {
		return nil, store, nil
	}
	shared := []cluster.Query{marked(ref.GVK())}
	if p.composed() {
		shared = append(shared, cluster.Composed(ref.GVK()))
	}
	for _, q := range shared {
		if o, store, err := p.reads.Get(q, ref.Key()); o != nil || err != nil {
			return o, store, err
		}
	}
	return p.reads.Get(cluster.Named(ref.GVK(), ref.Key()), ref.Key())
}

// confirm is like find, but asks the server. It is for a decision that cannot be undone.
func (p *pass) confirm(ctx context.Context, ref object.Ref) (*cluster.Object, error) {
	if !cluster.ValidKey(ref.Key()) {
		return nil, nil
	}
	_, store, err := p.find(ref)
	if err != nil {
		return nil, err
	}
	if store.Kind().Namespaced && ref.Namespace == "" {
		return nil, nil
	}
	o, err := store.Fetch(ctx, ref.Key())
	return o, errors.Wrapf(err, "cannot read %s", ref)
}

// namespace returns a Namespace, or nil.
func (p *pass) namespace(name string) (*cluster.Object, error) {
	ref := object.Ref{APIVersion: "v1", Kind: "Namespace", Name: name}
	o, _, err := p.reads.Get(cluster.Named(ref.GVK(), ref.Key()), ref.Key())
	return o, err
}
