package binding

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/lifecycle"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

const defaultGrace = 10 * time.Minute

func (p *pass) grace() time.Duration {
	return ptr.Deref(p.spec.RotationGracePeriod, metav1.Duration{Duration: defaultGrace}).Duration
}

// retire unbinds orphans, and replaced bindings whose grace period is over.
func (p *pass) retire(ctx context.Context) error {
	s := p.status
	var first error
	for i := 0; i < len(s.Retired); i++ {
		if !p.dueToGo(&s.Retired[i]) {
			continue
		}
		gone, err := p.unbind(ctx, &s.Retired[i])
		if first = cmp.Or(first, err); gone {
			s.Retired = slices.Delete(s.Retired, i, i+1)
			i--
		}
	}
	return first
}

// dueToGo also starts the grace period, and sets a timer for its end.
func (p *pass) dueToGo(c *v1alpha1.Credential) bool {
	if c.Orphan || c.Operation != nil || p.binding.DeletionTimestamp != nil {
		return true
	}
	// Until the successor is delivered, the workloads depend on this one.
	if c.RetiredAt == nil && !p.delivered {
		return false
	}
	if c.RetiredAt == nil {
		c.RetiredAt = ptr.To(lifecycle.Now())
	}
	end := lifecycle.After(*c.RetiredAt, p.grace())
	if time.Now().Before(end) {
		p.WakeAt(end)
		return false
	}
	return true
}

func (p *pass) unbind(ctx context.Context, c *v1alpha1.Credential) (gone bool, err error) {
	i, err := p.instance()
	if err != nil {
		return false, err
	}
	x, err := p.open(i, c)
	if err != nil {
		return false, err
	}
	if c.Operation == nil {
		c.Operation = &v1alpha1.Operation{Type: v1alpha1.OperationUnbind}
	}
	reason := v1alpha1.ReasonUnbindCallFailed
	if c.Orphan {
		reason = v1alpha1.ReasonOrphanMitigationFailed
	}
	end, err := x.Delete(ctx, c.Operation, reason, &c.LastFailure)
	return end != nil && end.Failure == nil, err
}

// CleanUp implements loop.OrphanCleaner, for the bindings that this object ordered.
// The garbage collector takes its Secrets.
func (r *reconciler) CleanUp(ctx context.Context, last *cache.Object, reads *loop.Reads) error {
	p, err := r.begin(last, reads)
	if err != nil || p.spec.DeletionPolicy == v1alpha1.DeletionAbandon || p.spec.ExternalID != "" {
		return err
	}
	for _, c := range issued(&p.status.BindingRecord) {
		i, err := p.instance()
		if problem := (*lifecycle.Problem)(nil); errors.As(err, &problem) {
			return nil // Its bindings go with the instance.
		}
		var x *lifecycle.Exchange
		if err == nil {
			x, err = p.Open(i, c.ExternalID)
		}
		if err == nil {
			err = x.Discard(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// finalize frees the workloads, unbinds, and only then deletes the Secrets. A
// workload that cannot be edited does not keep the credentials valid.
func (p *pass) finalize(ctx context.Context) error {
	s := p.status
	// The vault only tells what to redact, so one that is another's is no obstacle.
	if err := p.note(new(*lifecycle.Problem), p.readVault()); err != nil {
		return err
	}
	p.dropPending()
	if s.Current != nil {
		s.Retired, s.Current = append(s.Retired, *s.Current), nil
	}
	for i := range s.Retired {
		s.Retired[i].Orphan = false
	}
	if err := p.note(&p.undelivered, p.inject(ctx, nil)); err != nil {
		return err
	}
	if p.spec.DeletionPolicy != v1alpha1.DeletionAbandon {
		if err := p.retire(ctx); err != nil || len(s.Retired) > 0 {
			return err
		}
	}
	if p.undelivered != nil {
		return nil //nolint:nilerr // The conditions report it, and the Binding waits.
	}
	for _, gvk := range []schema.GroupVersionKind{sliceGVK, serviceGVK, secretGVK} {
		if err := p.prune(ctx, gvk); err != nil {
			return err
		}
	}
	return p.Release(ctx)
}
