package platform

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/cluster"
)

// A claimCounter orders the claims that count against maxClaims. The quota refuses
// most that are too many; this finds those that came before it was in force.
type claimCounter struct {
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
func (cc *claimCounter) ahead(scope Scope, store cluster.Store, c Candidate, limit int64, mayTake bool) []member {
	cc.mu.Lock()
	defer cc.mu.Unlock()
	members := cc.refresh(scope, store, c)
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

func (cc *claimCounter) refresh(scope Scope, store cluster.Store, c Candidate) map[types.UID]*member {
	known, members := cc.byScope[scope], map[types.UID]*member{}
	for _, o := range append(store.OfTenant(scope.Namespace), c.Stored) {
		if members[o.UID] != nil {
			continue
		}
		m := known[o.UID]
		if m == nil {
			m = &member{key: o.Key, created: o.Decode().GetCreationTimestamp().Time}
		}
		m.placed = m.placed || c.Served(o)
		members[o.UID] = m
	}
	if cc.byScope == nil {
		cc.byScope = map[Scope]map[types.UID]*member{}
	}
	cc.byScope[scope] = members
	return members
}

// ForgetNamespaces drops the count of claims in the namespaces that are gone.
func (pl *Platform) ForgetNamespaces(exists func(namespace string) bool) {
	cc := pl.claimCounter
	cc.mu.Lock()
	defer cc.mu.Unlock()
	maps.DeleteFunc(cc.byScope, func(scope Scope, _ map[types.UID]*member) bool { return !exists(scope.Namespace) })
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
