package lifecycle

import (
	"context"
	"sync"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenon-dev/tenon/internal/catalog/controllers/dial"
	"github.com/tenon-dev/tenon/internal/catalog/osb/client"
)

const (
	firstDelay    = 500 * time.Millisecond
	maxRetryDelay = 10 * time.Minute
	maxPollDelay  = 30 * time.Second
)

// pacer remembers when each request may be sent again. Passes come whenever
// something changes, and must not hurry a broker.
type pacer struct {
	mu    sync.Mutex
	turns map[types.NamespacedName]map[string]*turn
}

type turn struct {
	request string
	next    time.Time
	delay   time.Duration
}

func (p *pacer) forget(key types.NamespacedName) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.turns, key)
}

// A Turn paces one of an object's requests. Only its pass may use it.
type Turn struct {
	pass *Pass
	*turn
}

// Turn returns the pace of the request in a slot. A request that differs from
// the slot's last starts afresh.
func (p *Pass) Turn(slot, request string) Turn {
	request = string(p.stored.UID) + request
	p.pacer.mu.Lock()
	defer p.pacer.mu.Unlock()
	if p.pacer.turns == nil {
		p.pacer.turns = map[types.NamespacedName]map[string]*turn{}
	}
	if p.pacer.turns[p.Key] == nil {
		p.pacer.turns[p.Key] = map[string]*turn{}
	}
	slots := p.pacer.turns[p.Key]
	if slots[slot] == nil || slots[slot].request != request {
		slots[slot] = &turn{request: request}
	}
	return Turn{pass: p, turn: slots[slot]}
}

// Done forgets the pace of slots whose requests have succeeded.
func (p *Pass) Done(slots ...string) {
	p.pacer.mu.Lock()
	defer p.pacer.mu.Unlock()
	for _, slot := range slots {
		delete(p.pacer.turns[p.Key], slot)
	}
}

// Due reports whether the request may be sent now. If not, a pass will come
// when it may.
func (t Turn) Due() bool {
	if !t.pass.called && !time.Now().Before(t.next) {
		return true
	}
	t.pass.WakeAt(t.next)
	return false
}

// Backoff delays the next try by more each time, and by no less than atLeast.
func (t Turn) Backoff(atLeast time.Duration) {
	t.delay = min(max(2*t.delay, firstDelay), maxRetryDelay)
	t.until(time.Now().Add(max(wait.Jitter(t.delay, 0.2), atLeast)))
}

// pollAgain waits as long as the broker asks, but not past the deadline.
func (t Turn) pollAgain(retryAfter time.Duration, deadline time.Time) {
	t.delay = min(max(t.delay*3/2, firstDelay), maxPollDelay)
	if retryAfter == 0 {
		retryAfter = t.delay
	}
	t.until(time.Now().Add(min(retryAfter, time.Until(deadline))))
}

func (t Turn) until(next time.Time) {
	t.next = next
	t.pass.WakeAt(next)
}

// Call makes the pass's request. A request that the engine's own stop cut short
// is no failure of the broker's: it returns an error, and is sent again.
func (p *Pass) Call(ctx context.Context, conn *dial.Conn, request func(*client.Client) error) (failure *client.Error, err error) {
	err = conn.Call(ctx, request)
	p.called = true
	if ctx.Err() != nil {
		return nil, errors.Wrap(context.Canceled, "the request to the broker was cut short")
	}
	if errors.As(err, &failure) {
		return failure, nil
	}
	return nil, err
}
