package policy

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/internal/core/policy"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// A Candidate is a claim, or a namespaced composite, to be judged.
type Candidate struct {
	Stored *cache.Object
	// Values is the object as rules should see it.
	Values map[string]any
	// Query selects all objects of its kind.
	Query cache.Query
	// Served reports whether one of those already has its infrastructure.
	Served func(*cache.Object) bool
}

// Judge returns the candidate's violations of deny, rules and maxClaims.
func (r *Registry) Judge(ctx context.Context, reads *loop.Reads, all Set, c Candidate) ([]policy.Violation, error) {
	scope := Scope{c.Query.GVK.GroupKind(), c.Stored.Key.Namespace}
	policies, err := all.ForClaim(ctx, reads, scope)
	if err != nil {
		return nil, err
	}
	var violations []policy.Violation
	var limit *int64
	for _, p := range policies {
		violations = append(violations, p.JudgeClaim(ctx, c.Values)...)
		if p.Waits && !c.Served(c.Stored) {
			violations = append(violations, p.JudgeNew(scope.Kind)...)
		}
		if n := p.Spec.MaxClaims; n != nil {
			limit = ptr.To(min(*n, ptr.Deref(limit, *n)))
		}
	}
	if limit == nil {
		return violations, nil
	}

	store, err := reads.Store(c.Query)
	if err != nil {
		return nil, err
	}
	ahead := r.census.ahead(scope, store, c, *limit, len(violations) == 0)
	for _, p := range policies {
		violations = append(violations, p.JudgePlace(len(ahead))...)
	}
	if int64(len(ahead)) < *limit {
		return violations, nil
	}
	// No place comes free unless one of these goes.
	for _, o := range ahead[:*limit] {
		if now, _, _ := reads.Get(c.Query, o.key); now == nil {
			return nil, loop.ErrStale
		}
	}
	return violations, nil
}

// A census orders the claims that count against maxClaims. The quota refuses
// most that are too many; this finds those that came before it was in force.
type census struct {
	mu      sync.Mutex
	byScope map[Scope]map[types.UID]*member
}

type member struct {
	key     types.NamespacedName
	created time.Time
	// placed is set before the claim has its composite, so that two claims that
	// are judged at once cannot both take the last place.
	placed bool
}

// ahead returns the members that come before the candidate: those that have a
// place, and then the oldest. If that leaves it a place and it may, it takes it.
func (s *census) ahead(scope Scope, store *cache.Store, c Candidate, limit int64, mayTake bool) []member {
	s.mu.Lock()
	defer s.mu.Unlock()
	members := s.refresh(scope, store, c)
	own := members[c.Stored.UID]
	var ahead []member
	for _, m := range members {
		if m.compare(*own) < 0 {
			ahead = append(ahead, *m)
		}
	}
	if int64(len(ahead)) < limit {
		own.placed = own.placed || mayTake
	} else {
		slices.SortFunc(ahead, member.compare)
	}
	return ahead
}

func (s *census) refresh(scope Scope, store *cache.Store, c Candidate) map[types.UID]*member {
	known, members := s.byScope[scope], map[types.UID]*member{}
	for _, o := range append(store.List(), c.Stored) {
		if o.Key.Namespace != scope.Namespace || members[o.UID] != nil {
			continue
		}
		m := known[o.UID]
		if m == nil {
			m = &member{key: o.Key, created: o.Decode().GetCreationTimestamp().Time}
		}
		m.placed = m.placed || c.Served(o)
		members[o.UID] = m
	}
	if s.byScope == nil {
		s.byScope = map[Scope]map[types.UID]*member{}
	}
	s.byScope[scope] = members
	return members
}

// retain forgets the namespaces that are gone.
func (s *census) retain(exists func(namespace string) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.byScope, func(scope Scope, _ map[types.UID]*member) bool { return !exists(scope.Namespace) })
}

func (m member) compare(other member) int {
	switch {
	case m.placed && !other.placed:
		return -1
	case !m.placed && other.placed:
		return 1
	case !m.created.Equal(other.created):
		return m.created.Compare(other.created)
	}
	return strings.Compare(m.key.Name, other.key.Name)
}
