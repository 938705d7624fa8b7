// Package policy enforces ClaimPolicies. Its controller generates admission
// policies and quotas, and its Registry tells the claim and composite
// controllers which policies hold for an object.
package policy

import (
	"context"
	"slices"
	"sync"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/lru"
	ctrl "sigs.k8s.io/controller-runtime"
	crcache "sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/tenon-dev/tenon/apis/tenon/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/policy"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// Bounds on what a Registry remembers.
const (
	maxSchemas   = 256
	maxTolerated = 4096
)

var namespaces = cache.Query{GVK: corev1.SchemeGroupVersion.WithKind("Namespace")}

// A Registry holds the compiled policies.
type Registry struct {
	mgr   ctrl.Manager
	cache crcache.Cache
	hub   *cache.Manager
	// informer has the ClaimPolicies, which every pass asks for.
	informer toolscache.SharedInformer

	definitions *lru.Cache
	tolerated   *lru.Cache
	census      census

	mu       sync.Mutex
	compiled map[types.UID]*policy.Policy
}

// NewRegistry returns a Registry that answers from the manager's cache, which
// has loaded before any claim is looked at.
func NewRegistry(ctx context.Context, mgr ctrl.Manager, hub *cache.Manager) (*Registry, error) {
	informer, err := mgr.GetCache().GetInformer(ctx, &v1alpha1.ClaimPolicy{})
	if err != nil {
		return nil, errors.Wrap(err, "cannot watch ClaimPolicies")
	}
	shared, ok := informer.(toolscache.SharedInformer)
	if !ok {
		return nil, errors.New("the cache of ClaimPolicies is divided by namespace")
	}
	r := &Registry{
		mgr: mgr, cache: mgr.GetCache(), hub: hub, informer: shared,
		definitions: lru.New(maxSchemas), tolerated: lru.New(maxTolerated), compiled: map[types.UID]*policy.Policy{},
	}
	return r, r.indexDefinitions(ctx)
}

// A Set is some policies. Its methods watch namespaces only if a selector needs
// it, and wake the reader when its namespace changes.
type Set []*policy.Policy

// All returns the policies in force.
func (r *Registry) All() (Set, error) {
	if !r.informer.HasSynced() {
		return nil, loop.ErrStale
	}
	var all Set
	for _, item := range r.informer.GetStore().List() {
		if source, ok := item.(*v1alpha1.ClaimPolicy); ok && source.DeletionTimestamp == nil {
			all = append(all, r.compile(source))
		}
	}
	return all, nil
}

func (r *Registry) compile(source *v1alpha1.ClaimPolicy) *policy.Policy {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.compiled[source.UID]
	if p == nil || p.ResourceVersion != source.ResourceVersion {
		p = policy.Compile(source.DeepCopy())
		r.compiled[source.UID] = p
	}
	return p
}

func (r *Registry) forget(uid types.UID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.compiled, uid)
}

// A Scope is where a claim or composite is, and of which kind.
type Scope struct {
	Kind      schema.GroupKind
	Namespace string
}

// ForClaim returns the policies whose deny, rules and maxClaims hold in a scope.
func (s Set) ForClaim(ctx context.Context, reads *loop.Reads, scope Scope) (Set, error) {
	return s.within(ctx, reads, (*policy.Policy).Judges, scope)
}

// ForResources returns the policies whose resourceRules hold in any of the scopes.
func (s Set) ForResources(ctx context.Context, reads *loop.Reads, scopes []Scope) (Set, error) {
	return s.within(ctx, reads, (*policy.Policy).LimitsResourcesOf, scopes...)
}

// Names reports whether any policy judges the claims of a kind.
func (s Set) Names(kind schema.GroupKind) bool {
	return slices.ContainsFunc(s, func(p *policy.Policy) bool { return p.Judges(kind) })
}

// LimitsResources reports whether any policy has resourceRules.
func (s Set) LimitsResources() bool {
	return slices.ContainsFunc(s, (*policy.Policy).LimitsResources)
}

func (s Set) within(ctx context.Context, reads *loop.Reads, covers func(*policy.Policy, schema.GroupKind) bool, scopes ...Scope) (Set, error) {
	var out Set
	for _, scope := range scopes {
		labels := sync.OnceValues(func() (map[string]string, error) { return labelsOf(ctx, reads, scope.Namespace) })
		for _, p := range s {
			if !covers(p, scope.Kind) || slices.Contains(out, p) {
				continue
			}
			selected := p.Everywhere()
			if !selected && scope.Namespace != "" {
				values, err := labels()
				if err != nil {
					return nil, errors.Wrapf(err, "cannot read namespace %s, to tell which ClaimPolicies hold", scope.Namespace)
				}
				selected = p.Selects(values)
			}
			if selected {
				out = append(out, p)
			}
		}
	}
	return out, nil
}

func labelsOf(ctx context.Context, reads *loop.Reads, namespace string) (map[string]string, error) {
	key := types.NamespacedName{Name: namespace}
	stored, store, err := reads.Get(namespaces, key)
	if stored == nil && err == nil && cache.ValidKey(key) {
		// The cache may be behind a namespace that was made with its first claim.
		stored, err = store.Fetch(ctx, key)
	}
	if stored == nil {
		return map[string]string{corev1.LabelMetadataName: namespace}, err
	}
	return stored.Decode().GetLabels(), nil
}

// Tolerate remembers the values with which a composite may go on violating, or
// with nil that there are none. Once the composite has drifted, nothing else
// tells a repair from a new violation.
func (r *Registry) Tolerate(composite types.UID, values map[string]any) {
	if values == nil {
		r.tolerated.Remove(composite)
		return
	}
	r.tolerated.Add(composite, values)
}

// Tolerated returns what Tolerate was last given, if it is still known.
func (r *Registry) Tolerated(composite types.UID) (map[string]any, bool) {
	found, _ := r.tolerated.Get(composite)
	values, ok := found.(map[string]any)
	return values, ok
}
