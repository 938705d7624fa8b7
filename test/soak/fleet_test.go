package soak

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/tenon-dev/tenon/test/account"
	"github.com/tenon-dev/tenon/test/rig"
)

// A fleet is every replica of the controller that a trial has had.
type fleet struct {
	trial     *trial
	path, dir string
	// account is the chart's, as is that of the role manager.
	account *rest.Config
	manager *member

	mu      sync.Mutex
	members []*member
	// restarts counts the processes that were started in place of one that ended.
	restarts atomic.Int32
	// stopped is locked while no process is to be started again.
	stopped sync.RWMutex
	// checked is what the Leases were at some earlier audit.
	checked leaseHistory
}

type member struct {
	*rig.Replica
	shard, shards int
	// generation numbers the sets of replicas that have replaced each other.
	generation int
}

func (m *member) lease() string {
	return "tenon-controller" + when(m.shard > 0, fmt.Sprint("-", m.shard))
}

func newFleet(t testing.TB, tr *trial, path, dir string) *fleet {
	t.Helper()
	accounts, err := account.Install(t.Context(), tr.server.Config())
	must(t, err)
	must(t, accounts.Grant(t.Context(), "soak", configMaps.Plural, widgets.crdName()))
	manager, err := rig.StartReplica(path, filepath.Join(dir, "role-manager"), accounts.RoleManager, "rbac")
	must(t, err)
	f := &fleet{trial: tr, path: path, dir: dir, account: accounts.Engine, manager: &member{Replica: manager}}
	t.Cleanup(func() {
		for _, m := range append(f.all(), f.manager) {
			if err := m.Close(); err != nil {
				t.Error(err)
			}
		}
	})
	return f
}

func (f *fleet) all() []*member {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.members)
}

func (f *fleet) running() []*member {
	return filter(f.all(), func(m *member) bool { return !m.Process().Exited() })
}

// start adds a generation of replicas.
func (f *fleet) start(shards, replicas int) ([]*member, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	first := len(f.members)
	for i := range shards * replicas {
		m := &member{shard: i % shards, shards: shards, generation: first}
		dir := filepath.Join(f.dir, fmt.Sprintf("replica-%d-shard-%d-of-%d", len(f.members), m.shard, shards))
		var err error
		m.Replica, err = rig.StartReplica(f.path, dir, f.account, "--leader-elect", "--shards", strconv.Itoa(shards),
			"--shard", strconv.Itoa(m.shard))
		if err != nil {
			return nil, err
		}
		f.members = append(f.members, m)
	}
	return slices.Clone(f.members[first:]), nil
}

// supervise restarts whatever ends, as a kubelet would, until stop is called.
func (f *fleet) supervise(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var supervising sync.WaitGroup
	for _, m := range append(f.all(), f.manager) {
		supervising.Go(func() {
			wait.UntilWithContext(ctx, func(ctx context.Context) {
				f.stopped.RLock()
				defer f.stopped.RUnlock()
				if m.Process().Exited() && f.expire(ctx, m) == nil && m.Restart() == nil {
					f.trial.note("%s is started again", m)
					f.restarts.Add(1)
				}
			}, 100*time.Millisecond)
		})
	}
	return func() {
		cancel()
		supervising.Wait()
	}
}

// whileStopped kills every replica, and lets supervise start them again once do has returned.
func (f *fleet) whileStopped(do func() error) error {
	f.stopped.Lock()
	defer f.stopped.Unlock()
	for _, m := range f.running() {
		m.Process().Kill()
	}
	return do()
}

// expire frees the Lease of a dead process, or a soak would spend its time
// waiting for that. The test of failover does wait.
func (f *fleet) expire(ctx context.Context, m *member) error {
	client := f.trial.client.Resource(leases.resource()).Namespace(account.Namespace)
	list, err := client.List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + m.lease()})
	if err != nil || len(list.Items) == 0 {
		return err
	}
	lease := &list.Items[0]
	holder := str(lease.Object, "spec", "holderIdentity")
	if holder == "" || !slices.ContainsFunc(m.Requests(m.Process().Started),
		func(r rig.Request) bool { return r.Holder == holder }) {
		return nil
	}
	unstructured.RemoveNestedField(lease.Object, "spec", "holderIdentity")
	_, err = client.Update(ctx, lease, metav1.UpdateOptions{})
	return err
}

// leader returns the replica of a shard that last wrote its Lease.
func (f *fleet) leader(shard int) *member {
	const lease = 15 * time.Second
	candidates := filter(f.all(), func(m *member) bool { return m.shard == shard })
	leader := candidates[0]
	for _, r := range f.requests(time.Now().Add(-lease)) {
		if r.by.shard == shard && r.takesLease() {
			leader = r.by
		}
	}
	return leader
}

// hits returns how many requests and watches a type of fault has hit.
func (f *fleet) hits(faultType rig.FaultType) (n int) {
	for _, m := range f.all() {
		n += m.Hits()[faultType]
	}
	return n
}
