package credentials

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/catalog/osb"
)

const (
	// maxLead is how long before the broker's date a renewal may begin.
	maxLead = time.Hour
	// minLifetime delays the renewal of new credentials that are already due for one. Otherwise a
	// broker that always issues such credentials would be asked in a tight loop.
	minLifetime = 5 * time.Minute
)

// Lifetime returns when credentials expire, and when to renew them. Either may be nil. A successor
// is a binding that replaces an earlier one.
//
// Renewal starts when a tenth of the time until the broker's renew_before is left. Without that
// date, it starts when a fifth of the time until expiry is left.
func Lifetime(metadata *osb.BindingMetadata, now time.Time, successor bool) (expires, renew *metav1.Time) {
	if metadata == nil {
		return nil, nil
	}
	stored := func(t time.Time) *metav1.Time { return &metav1.Time{Time: t.Truncate(time.Second)} }
	var at time.Time
	if t, err := time.Parse(time.RFC3339, metadata.ExpiresAt); err == nil {
		expires, at = stored(t), t.Add(-t.Sub(now)/5)
	}
	if t, err := time.Parse(time.RFC3339, metadata.RenewBefore); err == nil &&
		(expires == nil || t.Before(expires.Time)) && (t.After(now) || !successor || expires == nil) {
		at = t.Add(-min(t.Sub(now)/10, maxLead))
	}
	switch {
	case at.IsZero():
		return expires, nil
	case successor && !at.After(now):
		at = now.Add(minLifetime)
	}
	return expires, stored(at)
}
