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
	// uncached keeps the response out of the cache.
	uncached bool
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
	c := &responseCache{limit: limit}
	c.held = lru.NewWithEvictionFunc(0, func(_ lru.Key, value any) {
		a, _ := value.(*cachedResponse)
		c.size -= a.size()
	})
	return c
}

func (c *responseCache) get(at callKey, tag string, now time.Time) (response []byte, left time.Duration) {
	value, _ := c.held.Get(at)
	a, ok := value.(*cachedResponse)
	if !ok || a.tag != tag || !now.Before(a.expires) {
		return nil, 0
	}
	return a.response, a.expires.Sub(now)
}

func (c *responseCache) put(at callKey, tag string, response []byte, expires time.Time) {
	a := &cachedResponse{tag: tag, response: response, expires: expires}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held.Remove(at)
	c.held.Add(at, a)
	for c.size += a.size(); c.size > c.limit; {
		c.held.RemoveOldest()
	}
}
