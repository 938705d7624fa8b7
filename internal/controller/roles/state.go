package roles

import (
	"slices"
	"time"

	"golang.org/x/time/rate"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
)

const (
	// After writeBurst passes that write, an XRD's roles are written once in each
	// throttledInterval: another writer wants them otherwise.
	writeBurst        = 10
	throttledInterval = 10 * time.Second
	// cacheTimeout is the longest wait for the cache to show a write.
	cacheTimeout = 2 * time.Second
)

// A state is what one pass over an XRD leaves for the next. Losing it costs a
// few requests, never correctness.
type state struct {
	uid       types.UID
	firstSeen time.Time
	writes    *rate.Limiter
	warning   string
	// sent holds the last writes, which ended at sentAt.
	sent   []change
	sentAt time.Time
}

// cacheWait returns how much longer to wait for the cache to show the last writes.
// Without that, the event of each write would have the others sent again.
func (m *state) cacheWait(cached []rbacv1.ClusterRole) time.Duration {
	for _, c := range m.sent {
		at := slices.IndexFunc(cached, func(r rbacv1.ClusterRole) bool { return r.Name == c.name() })
		if c.before == nil && at < 0 || c.before != nil && at >= 0 && cached[at].ResourceVersion == c.before.ResourceVersion {
			return time.Until(m.sentAt.Add(cacheTimeout))
		}
	}
	return 0
}

func (r *reconciler) stateOf(xrd *v1.CompositeResourceDefinition) *state {
	known, _ := r.states.Load(xrd.Name)
	if m, ok := known.(*state); ok && m.uid == xrd.UID {
		return m
	}
	m := &state{uid: xrd.UID, firstSeen: time.Now(), writes: rate.NewLimiter(rate.Every(throttledInterval), writeBurst)}
	r.states.Store(xrd.Name, m)
	return m
}
