package binding

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/catalog/osb"
)

const (
	// maxLead is how long before the broker's date a renewal may begin.
	maxLead = time.Hour
	// restAfterStale keeps a broker that only issues what is due for renewal
	// from being asked without end.
	restAfterStale = 5 * time.Minute
)

// schedule says when credentials expire, and when to replace them: a tenth of
// their life before the broker's date, else a fifth before their expiry.
func schedule(metadata *osb.BindingMetadata, now time.Time, successor bool) (expires, renew *metav1.Time) {
	if metadata == nil {
		return nil, nil
	}
	stored := func(t time.Time) *metav1.Time { return &metav1.Time{Time: t.Truncate(time.Second)} }
	var at time.Time
	if t, err := time.Parse(time.RFC3339, metadata.ExpiresAt); err == nil {
		expires, at = stored(t), t.Add(-t.Sub(now)/5)
	}
	if t, err := time.Parse(time.RFC3339, metadata.RenewBefore); err == nil && (expires == nil || t.Before(expires.Time)) && (t.After(now) || !successor || expires == nil) {
		at = t.Add(-min(t.Sub(now)/10, maxLead))
	}
	switch {
	case at.IsZero():
		return expires, nil
	case successor && !at.After(now):
		at = now.Add(restAfterStale)
	}
	return expires, stored(at)
}
