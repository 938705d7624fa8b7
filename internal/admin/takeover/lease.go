package takeover

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/pkg/errors"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/internal/core/shard"
)

// The names of the two engines' leader leases, in whatever namespace.
const (
	CrossplaneLease = "crossplane-leader-election-core"
	TenonLease      = shard.LeaseName
)

// renewalWait is how long to wait for a renewal. Both engines renew every 2 s.
const renewalWait = 5 * time.Second

// A Leader is the live holder of a lease.
type Leader struct{ Namespace, Name, Holder string }

func (l *Leader) String() string {
	return fmt.Sprintf("%q holds the Lease %s/%s", l.Holder, l.Namespace, l.Name)
}

// FindLeader returns the live holder of a lease of that name, or nil. It never reads
// the local clock. If the holder's clock may be behind, it waits a few seconds to see
// whether the lease is renewed.
func FindLeader(ctx context.Context, cfg *rest.Config, name string) (*Leader, error) {
	return findLeader(ctx, cfg, metav1.NamespaceAll, name)
}

func findLeader(ctx context.Context, cfg *rest.Config, namespace, name string) (*Leader, error) {
	leases, now, err := listLeases(ctx, cfg, namespace, name)
	if err != nil {
		return nil, err
	}
	lastRenewal := map[string]*metav1.MicroTime{}
	for i := range leases {
		switch lease := &leases[i]; stateOf(lease, now) {
		case held:
			return leaderOf(lease), nil
		case uncertain:
			lastRenewal[lease.Namespace] = lease.Spec.RenewTime
		case free:
		}
	}
	if len(lastRenewal) == 0 {
		return nil, nil
	}

	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(renewalWait):
	}
	if leases, _, err = listLeases(ctx, cfg, namespace, name); err != nil {
		return nil, err
	}
	for i := range leases {
		lease := &leases[i]
		if before, ok := lastRenewal[lease.Namespace]; ok && holderOf(lease) != "" && !before.Equal(lease.Spec.RenewTime) {
			return leaderOf(lease), nil
		}
	}
	return nil, nil
}

type leaseState int

const (
	free leaseState = iota
	held
	// uncertain is a lease that was written lately but reads as expired, as it
	// would if its holder's clock were behind.
	uncertain
)

// stateOf goes by the API server's clock, which also stamps each write. The
// renewal time is from the holder's clock, and may be far off either way.
func stateOf(lease *coordinationv1.Lease, now time.Time) leaseState {
	lapsed := now.Add(-time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second)
	var written time.Time
	for _, entry := range lease.ManagedFields {
		if entry.Time != nil && entry.Time.After(written) {
			written = entry.Time.Time
		}
	}
	switch {
	case holderOf(lease) == "", !written.IsZero() && written.Before(lapsed):
		return free
	case lease.Spec.RenewTime != nil && lease.Spec.RenewTime.After(lapsed):
		return held
	}
	return uncertain
}

func holderOf(lease *coordinationv1.Lease) string { return ptr.Deref(lease.Spec.HolderIdentity, "") }

func leaderOf(lease *coordinationv1.Lease) *Leader {
	return &Leader{Namespace: lease.Namespace, Name: lease.Name, Holder: holderOf(lease)}
}

// listLeases also returns the API server's time. That is in a response header, so
// it needs a client of its own.
func listLeases(
	ctx context.Context, cfg *rest.Config, namespace, name string,
) ([]coordinationv1.Lease, time.Time, error) {
	date := &dateReader{}
	cfg = rest.CopyConfig(cfg)
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper {
		date.next = next
		return date
	})
	client, err := coordination.NewForConfig(cfg)
	if err != nil {
		return nil, time.Time{}, errors.Wrap(err, "cannot create a client for leases")
	}
	list, err := client.Leases(namespace).List(ctx, metav1.ListOptions{FieldSelector: byName(name).String()})
	if err != nil {
		return nil, time.Time{}, errors.Wrapf(err, "cannot list the Leases named %s", name)
	}
	now, err := http.ParseTime(date.last)
	return list.Items, now, errors.Wrap(err, "cannot read the API server's time")
}

// A dateReader keeps the Date header of the last response.
type dateReader struct {
	next http.RoundTripper
	last string
}

func (d *dateReader) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := d.next.RoundTrip(req)
	if err == nil {
		d.last = resp.Header.Get("Date")
	}
	return resp, err
}

// byName selects one name, so that the engine needs no permission to get leases in other namespaces.
func byName(name string) fields.Selector {
	return fields.OneTermEqualSelector(metav1.ObjectNameField, name)
}
