package claim

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/memory"
	"github.com/tenon-dev/tenon/internal/core/platform"
)

// Classes holds the classes of one XRD. The engine keeps an index of them, which wakes
// only the claims that a change concerns.
type Classes interface {
	// Offer returns the classes as a namespace sees them.
	Offer(ctx context.Context, namespace string) (*class.Set, error)
	// CompositeClass returns the class of that name, or nil.
	CompositeClass(name string) (*cluster.Object, error)
	// Guarded reports whether a choice's classes have their finalizers.
	Guarded(c class.Choice) bool
	// Deciding begins a claim's choice, and Decided says that only its own classes
	// concern it now. No class is let go until done has been called.
	Deciding(claim types.NamespacedName) (done func())
	Decided(claim types.NamespacedName)
}

// InMemory returns the Env for a pass whose writes stay in memory.
func InMemory(c *memory.Cluster, pl *platform.Platform, def *cluster.Definition, now clock.PassiveClock) (*Env, error) {
	env := &Env{Cluster: c, Platform: pl, Clock: now, Def: def, ListMetadata: c.ListMetadata}
	if def.Spec.OfferClasses {
		env.Classes = listedClasses{env}
	}
	var err error
	if env.Claims, err = c.Store(cluster.Claims(env.xrd())); err == nil {
		env.Composites, err = c.Store(cluster.Composites(env.xrd()))
	}
	return env, err
}

// listedClasses reads the classes afresh for each claim. Nothing deletes one meanwhile.
type listedClasses struct{ *Env }

func (l listedClasses) Offer(ctx context.Context, namespace string) (*class.Set, error) {
	namespaceLabels, err := platform.NamespaceLabels(ctx, l.Cluster, namespace)
	own, ownErr := l.Cluster.List(cluster.Query{GVK: l.Def.ClaimClassGVK()})
	shared, sharedErr := l.Cluster.List(cluster.Query{GVK: l.Def.CompositeClassGVK()})
	offer := &class.Set{
		XRD: l.xrd(), Namespace: namespace, NamespaceLabels: namespaceLabels,
		Claims: map[string]*class.Claim{}, Composites: map[string]*class.Composite{},
	}
	for _, o := range own {
		if o.Key.Namespace == namespace {
			offer.Claims[o.Key.Name] = class.ClaimFrom(o.Decode().Object)
		}
	}
	for _, o := range shared {
		offer.Composites[o.Key.Name] = class.CompositeFrom(o.Decode().Object)
	}
	return offer, cmp.Or(err, ownErr, sharedErr)
}

func (l listedClasses) CompositeClass(name string) (*cluster.Object, error) {
	stored, _, err := l.Cluster.Get(cluster.Query{GVK: l.Def.CompositeClassGVK()}, types.NamespacedName{Name: name})
	return stored, err
}

func (listedClasses) Guarded(class.Choice) bool            { return true }
func (listedClasses) Deciding(types.NamespacedName) func() { return func() {} }
func (listedClasses) Decided(types.NamespacedName)         {}
