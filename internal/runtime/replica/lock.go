package replica

import (
	"context"
	"encoding/json"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/internal/core/shard"
)

var (
	shardLease = regexp.MustCompile(`^` + shard.LeaseName + `(-\d+)?$`)
	layout     = regexp.MustCompile(`_of-\d+-shards$`)
)

func leaseName(s shard.Share) string {
	if s.First() {
		return shard.LeaseName
	}
	return shard.LeaseName + "-" + strconv.Itoa(s.Index)
}

// layoutSuffix ends a holder's identity, and tells among how many shards it
// divides the objects.
func layoutSuffix(s shard.Share) string {
	if !s.Partial() {
		return ""
	}
	return "_of-" + strconv.Itoa(s.Count) + "-shards"
}

// A lock is a shard's Lease, for client-go's elector. It also counts as held
// while a replica with another number of shards leads, because that replica's
// share overlaps with every share of ours.
type lock struct {
	leases    coordination.LeaseInterface
	namespace string
	share     shard.Share
	identity  string
	log       logr.Logger
	fence     *fence

	// own is this shard's Lease as it was last read, or nil if there is none. overlapping
	// holds those that replicas with another number of shards hold.
	own         *coordinationv1.Lease
	overlapping []coordinationv1.Lease
	// renewed is zero unless this replica leads.
	renewed time.Time
	// until is when the leader must have stopped. It is set before anything runs.
	until atomic.Pointer[time.Time]
}

func (l *lock) Identity() string { return l.identity }
func (l *lock) Describe() string { return l.namespace + "/" + leaseName(l.share) }
func (*lock) RecordEvent(string) {}

// Get returns the record of a Lease that keeps this replica from leading, or else its own.
// Its raw form changes whenever any such record does, so the elector waits until all of them have lapsed.
func (l *lock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	// Before it reports that it has lost, the elector tries to release the Lease.
	// The engine would run on while that request hangs.
	if !l.renewed.IsZero() && time.Since(l.renewed) > renewDeadline {
		return nil, nil, errors.Errorf("the Lease has not been renewed for %s", renewDeadline)
	}
	if err := l.read(ctx); err != nil {
		return nil, nil, err
	}
	if l.own != nil && holder(l.own) != l.identity {
		l.renewed = time.Time{}
	}
	var specs []*coordinationv1.LeaseSpec
	if l.renewed.IsZero() {
		for i := range l.overlapping {
			specs = append(specs, &l.overlapping[i].Spec)
		}
	}
	if l.own != nil {
		specs = append(specs, &l.own.Spec)
	}
	if len(specs) == 0 {
		return nil, nil, apierrors.NewNotFound(coordinationv1.Resource("leases"), leaseName(l.share))
	}
	record := resourcelock.LeaseSpecToLeaderElectionRecord(specs[0])
	if record.HolderIdentity != l.identity {
		record.LeaseDurationSeconds -= int(headStart / time.Second)
	}
	raw, err := json.Marshal(specs)
	return record, raw, err
}

func (l *lock) read(ctx context.Context) error {
	list, err := l.leases.List(ctx, metav1.ListOptions{})
	if apierrors.IsForbidden(err) && !l.share.Partial() {
		// A role for one shard need not allow more than its own Lease.
		own, err := l.leases.Get(ctx, leaseName(l.share), metav1.GetOptions{})
		if err == nil {
			l.own = own
		} else if apierrors.IsNotFound(err) {
			l.own, err = nil, nil
		}
		return err
	}
	if err != nil {
		return err
	}
	waiting := len(l.overlapping) > 0
	l.own, l.overlapping = nil, nil
	for i := range list.Items {
		switch lease := &list.Items[i]; {
		case lease.Name == leaseName(l.share):
			l.own = lease
		case shardLease.MatchString(lease.Name) && holder(lease) != "" &&
			layout.FindString(holder(lease)) != layoutSuffix(l.share):
			l.overlapping = append(l.overlapping, *lease)
		}
	}
	if !waiting && len(l.overlapping) > 0 {
		l.log.Info("Waiting for the replicas with another number of shards to stop",
			"lease", l.overlapping[0].Name, "holder", holder(&l.overlapping[0]))
	}
	return nil
}

func (l *lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.Update(ctx, record)
}

func (l *lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	began := time.Now()
	var err error
	switch {
	case record.HolderIdentity != l.identity:
		if err := l.fence.close(ctx); err != nil {
			return err
		}
		return l.release(ctx, record)
	case l.renewed.IsZero():
		err = l.acquire(ctx, record)
	case began.Sub(l.renewed) < renewInterval:
		// The elector renews as often as a standby looks, which is more than is needed.
		return nil
	default:
		err = l.write(ctx, record)
	}
	if err == nil {
		l.renewed = began
		l.until.Store(new(began.Add(maxTerm)))
	}
	return err
}

// acquire looks for overlapping Leases after its write, so that of two that start at once
// at least one sees the other.
func (l *lock) acquire(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	// The elector has seen these lapse. Each update fails if one was renewed since.
	for _, lapsed := range l.overlapping {
		lapsed.Spec.HolderIdentity = nil
		if _, err := l.leases.Update(ctx, &lapsed, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	if err := l.write(ctx, record); err != nil {
		return err
	}
	if err := l.read(ctx); err != nil {
		return err
	}
	if l.own == nil || holder(l.own) != l.identity {
		return errors.New("the Lease was taken again at once")
	}
	if len(l.overlapping) == 0 {
		return nil
	}
	_ = l.release(ctx, record) // If not, it lapses.
	return errors.Errorf("%s, which has another number of shards, took Lease %s first",
		holder(&l.overlapping[0]), l.overlapping[0].Name)
}

func (l *lock) release(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	l.renewed, record.HolderIdentity = time.Time{}, ""
	if l.own == nil || holder(l.own) != l.identity {
		return nil
	}
	return l.write(ctx, record)
}

func (l *lock) write(ctx context.Context, record resourcelock.LeaderElectionRecord) (err error) {
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: leaseName(l.share)}, Spec: resourcelock.LeaderElectionRecordToLeaseSpec(&record),
	}
	if l.own == nil {
		lease, err = l.leases.Create(ctx, lease, metav1.CreateOptions{})
	} else {
		lease.ObjectMeta = l.own.ObjectMeta
		lease, err = l.leases.Update(ctx, lease, metav1.UpdateOptions{})
	}
	if err == nil {
		l.own = lease
	}
	return err
}

func holder(lease *coordinationv1.Lease) string { return ptr.Deref(lease.Spec.HolderIdentity, "") }
