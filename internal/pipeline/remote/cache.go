package remote

import (
	"sync"
	"time"

	"k8s.io/utils/lru"
)

const (
	maxCacheBytes = 32 << 20
	// cacheEntryOverhead is about what an entry costs beside its response.
	cacheEntryOverhead = 512
)

// A callKey identifies one call of one step for one composite. Only its last response is cached.
type callKey struct {
	client          uint64
	composite, step string
	call            int
}

// A cachedResponse is held encoded, which is compact, and shares nothing with a State.
type cachedResponse struct {
	tag      string
	response []byte
	expires  time.Time
}

func (a *cachedResponse) size() int { return len(a.response) + cacheEntryOverhead }

// A responseCache holds responses for their TTL, and evicts the least recently used.
type responseCache struct {
	mu          sync.Mutex
	held        *lru.Cache
	size, limit int
}

func newResponseCache(limit int) *responseCache {
	as := &responseCache{limit: limit}
	as.held = lru.NewWithEvictionFunc(0, func(_ lru.Key, value any) {
		a, _ := value.(*cachedResponse)
		as.size -= a.size()
	})
	return as
}

func (as *responseCache) get(at callKey, tag string, now time.Time) (response []byte, left time.Duration) {
	value, _ := as.held.Get(at)
	a, ok := value.(*cachedResponse)
	if !ok || a.tag != tag || !now.Before(a.expires) {
		return nil, 0
	}
	return a.response, a.expires.Sub(now)
}

func (as *responseCache) put(at callKey, tag string, response []byte, expires time.Time) {
	a := &cachedResponse{tag: tag, response: response, expires: expires}
	as.mu.Lock()
	defer as.mu.Unlock()
	as.held.Remove(at)
	as.held.Add(at, a)
	for as.size += a.size(); as.size > as.limit; {
		as.held.RemoveOldest()
	}
}
