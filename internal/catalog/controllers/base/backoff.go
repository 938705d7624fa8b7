package base

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	firstDelay    = 500 * time.Millisecond
	maxRetryDelay = 10 * time.Minute
	maxPollDelay  = 30 * time.Second
)

// A Backoff says when one of an object's requests may be sent again. The queue's own backoff is not
// enough, since any change that a pass has watched starts another at once.
type Backoff struct {
	pass *Pass
	*backoff
}

type backoff struct {
	request string
	next    time.Time
	delay   time.Duration
}

// Backoff returns the backoff in one of the object's slots. It starts over if the request differs
// from the last one in that slot.
func (p *Pass) Backoff(slot, request string) Backoff {
	request = string(p.stored.UID) + request
	held, _ := p.backoffs.LoadOrStore(p.Key, map[string]*backoff{})
	slots, _ := held.(map[string]*backoff)
	if slots[slot] == nil || slots[slot].request != request {
		slots[slot] = &backoff{request: request}
	}
	return Backoff{p, slots[slot]}
}

// ResetBackoff forgets the backoff in a slot.
func (p *Pass) ResetBackoff(slot string) {
	held, _ := p.backoffs.Load(p.Key)
	slots, _ := held.(map[string]*backoff)
	delete(slots, slot)
}

// Due reports whether the request may be sent in this pass. If not, it asks for a pass when it may.
func (b Backoff) Due() bool {
	if b.pass.called {
		b.pass.WakeAt(b.next)
		return false
	}
	return b.pass.Reached(b.next)
}

// Delay schedules the next try after a failure. The delay doubles each time, and is no less than atLeast.
func (b Backoff) Delay(atLeast time.Duration) {
	b.delay = min(max(2*b.delay, firstDelay), maxRetryDelay)
	b.wait(max(wait.Jitter(b.delay, 0.2), atLeast))
}

// delayPoll schedules the next poll. It waits as long as the broker asks, but not past the deadline.
func (b Backoff) delayPoll(retryAfter time.Duration, deadline time.Time) {
	b.delay = min(max(b.delay*3/2, firstDelay), maxPollDelay)
	b.wait(min(cmp.Or(retryAfter, b.delay), deadline.Sub(b.pass.Now())))
}

func (b Backoff) wait(d time.Duration) {
	b.next = b.pass.Now().Add(d)
	b.pass.WakeAt(b.next)
}
