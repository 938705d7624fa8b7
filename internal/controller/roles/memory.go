package roles

import (
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
)

const (
	// After writeBurst passes that write, an XRD's roles are written once in each
	// contestedInterval: another writer wants them otherwise.
	writeBurst        = 10
	contestedInterval = 10 * time.Second
	// echoTime is the longest wait for the cache to show a write.
	echoTime = 2 * time.Second
)

// A memory is what one pass over an XRD leaves for the next. Losing it costs a
// few requests, never correctness.
type memory struct {
	uid       types.UID
	firstSeen time.Time
	writes    *rate.Limiter
	warning   string
	// sent holds the last writes, which ended at sentAt.
	sent   []change
	sentAt time.Time
}

// echoIn returns how much longer to wait for the cache to show the last writes.
// Without that, the event of each write would have the others sent again.
func (m *memory) echoIn(cached []rbacv1.ClusterRole) time.Duration {
	for _, c := range m.sent {
		at := slices.IndexFunc(cached, func(r rbacv1.ClusterRole) bool { return r.Name == c.name() })
		if c.before == nil && at < 0 || c.before != nil && at >= 0 && cached[at].ResourceVersion == c.before.ResourceVersion {
			return time.Until(m.sentAt.Add(echoTime))
		}
	}
	return 0
}

type memories struct {
	byName sync.Map
}

func (ms *memories) recall(xrd *v1.CompositeResourceDefinition) *memory {
	known, _ := ms.byName.Load(xrd.Name)
	if m, ok := known.(*memory); ok && m.uid == xrd.UID {
		return m
	}
	m := &memory{uid: xrd.UID, firstSeen: time.Now(), writes: rate.NewLimiter(rate.Every(contestedInterval), writeBurst)}
	ms.byName.Store(xrd.Name, m)
	return m
}

func (ms *memories) forget(name string) { ms.byName.Delete(name) }
