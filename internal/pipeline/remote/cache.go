package remote

import (
	"sync"
	"time"

	"k8s.io/utils/lru"
)

const (
	maxAnswerBytes = 32 << 20
	// answerOverhead is about what an entry costs beside its response.
	answerOverhead = 512
)

// A seat is one call of one step for one composite. Only its last answer is kept.
type seat struct {
	client          uint64
	composite, step string
	call            int
}

// An answer is held encoded, which is compact, and shares nothing with a State.
type answer struct {
	tag      string
	response []byte
	expires  time.Time
}

func (a *answer) size() int { return len(a.response) + answerOverhead }

// answers holds responses within their TTL, dropping the least recently used.
type answers struct {
	mu          sync.Mutex
	held        *lru.Cache
	size, limit int
}

func newAnswers(limit int) *answers {
	as := &answers{limit: limit}
	as.held = lru.NewWithEvictionFunc(0, func(_ lru.Key, value any) {
		a, _ := value.(*answer)
		as.size -= a.size()
	})
	return as
}

func (as *answers) get(at seat, tag string, now time.Time) (response []byte, left time.Duration) {
	value, _ := as.held.Get(at)
	a, ok := value.(*answer)
	if !ok || a.tag != tag || !now.Before(a.expires) {
		return nil, 0
	}
	return a.response, a.expires.Sub(now)
}

func (as *answers) put(at seat, tag string, response []byte, expires time.Time) {
	a := &answer{tag: tag, response: response, expires: expires}
	as.mu.Lock()
	defer as.mu.Unlock()
	as.held.Remove(at)
	as.held.Add(at, a)
	for as.size += a.size(); as.size > as.limit; {
		as.held.RemoveOldest()
	}
}
