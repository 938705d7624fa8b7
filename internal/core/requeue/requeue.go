// Package requeue works out when a decision that depends on time must be made again.
package requeue

import (
	"cmp"
	"time"
)

// At reports whether t is yet to come. If so, it shortens the wait in after to end by
// then. A wait of zero stands for no requeue.
func At(after *time.Duration, t, now time.Time) bool {
	left := t.Sub(now)
	if left > 0 {
		*after = min(cmp.Or(*after, left), left)
	}
	return left > 0
}
