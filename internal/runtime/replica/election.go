// Package replica decides what one of several processes does: which shard it
// serves, and whether it leads that shard or stands by.
package replica

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenon-dev/tenon/internal/core/shard"
)

// A leader renews its Lease every renewInterval. It stops once renewing has failed for
// renewDeadline, and in any case maxTerm after it sent its last successful renewal.
//
// A standby reads the Lease every 0.4 to 0.9 s, and takes it over headStart before it
// expires. The leader has stopped by then, and the head start makes up for two reads.
const (
	leaseDuration = 15 * time.Second
	renewInterval = 2 * time.Second
	renewDeadline = 9 * time.Second
	maxTerm       = 11 * time.Second
	retryPeriod   = 400 * time.Millisecond
	headStart     = 2 * time.Second
)

const podNamespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

// PodNamespace returns the namespace of the pod that this process runs in.
func PodNamespace() (string, error) {
	name, err := os.ReadFile(podNamespaceFile)
	return strings.TrimSpace(string(name)), err
}

// Elect makes a manager lead only while it holds its shard's Lease, in the given
// namespace or else the pod's. The manager must be made from o and cfg, which
// are both changed, and be given what is returned.
func Elect(o *manager.Options, cfg *rest.Config, share shard.Share, namespace string) (manager.Runnable, error) {
	if namespace == "" {
		var err error
		if namespace, err = PodNamespace(); err != nil {
			return nil, errors.Wrap(err, "cannot tell the pod's namespace: give --leader-election-namespace")
		}
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, errors.Wrap(err, "cannot tell the host's name")
	}
	// One request that hangs must not use up the deadline.
	limited := rest.CopyConfig(cfg)
	limited.Timeout = renewDeadline / 2
	client, err := coordination.NewForConfig(limited)
	if err != nil {
		return nil, errors.Wrap(err, "cannot create a client for Leases")
	}
	o.LeaderElection, o.LeaderElectionReleaseOnCancel, o.LeaderElectionID = true, true, leaseName(share)
	o.LeaseDuration, o.RenewDeadline, o.RetryPeriod = new(leaseDuration), new(renewDeadline), new(retryPeriod)
	l := &lock{
		leases: client.Leases(namespace), namespace: namespace, share: share, log: o.Logger, fence: newFence(),
		identity: host + "_" + string(uuid.NewUUID()) + layoutSuffix(share),
	}
	o.LeaderElectionResourceLockInterface = l
	cfg.Wrap(l.fence.wrap)
	return manager.RunnableFunc(l.enforceMaxTerm), nil
}

// enforceMaxTerm stops the manager of a leader that has not renewed in time. The
// elector counts from the start of a try, so after a slow reply, or a pause of the
// whole process, it would go on beyond the Lease.
func (l *lock) enforceMaxTerm(ctx context.Context) error {
	for {
		left := time.Until(*l.until.Load())
		if left <= 0 {
			return errors.Errorf("leader election lost: the Lease %s was not renewed for %s", l.Describe(), maxTerm)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(left):
		}
	}
}

// Leading reports whether a manager's Elected channel is closed. Nil stands for no election.
func Leading(elected <-chan struct{}) bool {
	select {
	case <-elected:
		return true
	default:
		return elected == nil
	}
}

// Options say which part of the claims and composites a replica serves. The zero value is all of it.
type Options struct {
	shard.Share
}

// AddFlags adds the options to a command.
func (o *Options) AddFlags(cmd *cobra.Command) {
	cmd.Flags().IntVar(&o.Count, "shards", 1,
		"number of shards that divide the claims and composites; each needs a replica")
	cmd.Flags().IntVar(&o.Index, "shard", 0, "the shard that this replica serves, from 0")
}

// Validate checks the flags.
func (o *Options) Validate() error {
	if o.Count < 1 || o.Count > shard.Buckets {
		return errors.Errorf("--shards is %d: give a number from 1 to %d", o.Count, shard.Buckets)
	}
	if o.Index < 0 || o.Index >= o.Count {
		return errors.Errorf("--shard is %d, but --shards is %d: give a number from 0 to %d", o.Index, o.Count, o.Count-1)
	}
	return nil
}
