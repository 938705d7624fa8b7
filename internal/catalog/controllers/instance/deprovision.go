package instance

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/lifecycle"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/offer"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// orphan turns a failed provision into a deprovision, unless the instance is
// older than this object.
func (p *pass) orphan() {
	s := p.status
	if s.Adopted {
		s.Operation = nil
		return
	}
	s.Operation = &v1alpha1.Operation{Type: v1alpha1.OperationDeprovision, Properties: s.Operation.Properties}
}

// mitigate deletes an orphan. The provision's failure stays on show meanwhile.
func (p *pass) mitigate(ctx context.Context) error {
	op := p.status.Operation
	x, err := p.open(op.Properties)
	if err != nil {
		return err
	}
	var failure *v1alpha1.Failure
	end, err := x.Delete(ctx, op, v1alpha1.ReasonOrphanMitigationFailed, &failure)
	if failure != nil {
		op.Description = failure.Message
	}
	if end != nil && end.Failure == nil {
		p.reset()
	}
	return err
}

// reset forgets an instance that the broker does not have. The next provision
// gets a new ID.
func (p *pass) reset() {
	*p.status = v1alpha1.InstanceStatus{Conditions: p.status.Conditions, LastFailure: p.status.LastFailure}
}

func (p *pass) finalize(ctx context.Context) error {
	s := p.status
	if err := p.awaitBindings(); err != nil {
		return err
	}
	if p.spec.DeletionPolicy == v1alpha1.DeletionAbandon || !p.mayExist() {
		return p.Release(ctx)
	}
	// Whatever else is under way, the delete is sent at once.
	if !p.doing(v1alpha1.OperationDeprovision) {
		sent := ptr.Deref(s.Accepted, ptr.Deref(s.Operation, v1alpha1.Operation{}).Properties)
		s.Operation, s.LastFailure = &v1alpha1.Operation{Type: v1alpha1.OperationDeprovision, Properties: sent}, nil
	}
	x, err := p.open(s.Operation.Properties)
	if err == nil {
		err = p.hideEarlier(x)
	}
	if err != nil {
		return err
	}
	end, err := x.Delete(ctx, s.Operation, v1alpha1.ReasonDeprovisionCallFailed, &s.LastFailure)
	switch {
	case end == nil:
		return err
	case end.Failure != nil:
		s.Unusable = s.Unusable || end.Unusable
		return nil
	}
	s.LastFailure = nil
	p.reset()
	return p.Release(ctx)
}

// CleanUp implements loop.OrphanCleaner, for an instance that this object ordered.
func (r *reconciler) CleanUp(ctx context.Context, last *cache.Object, reads *loop.Reads) error {
	p, err := r.begin(last, reads)
	if err != nil || p.spec.DeletionPolicy == v1alpha1.DeletionAbandon || p.status.Adopted || p.spec.ExternalID != "" || !p.mayExist() {
		return err
	}
	x, err := p.Open(&p.instance, "")
	if err != nil {
		return err
	}
	return x.Discard(ctx)
}

// mayExist reports whether the broker may have an instance that is this object's
// to delete. One whose adoption never succeeded is not.
func (p *pass) mayExist() bool {
	switch s := p.status; {
	case s.ExternalID == "":
		return false
	case s.Provisioned:
		return true
	case p.spec.ExternalID != "":
		return s.Accepted != nil || p.doing(v1alpha1.OperationDeprovision) || s.Operation != nil && s.Operation.AcceptedTime != nil
	default:
		return p.owner().Issued(s.ExternalID) && (s.Adopted || s.Operation != nil)
	}
}

func (p *pass) awaitBindings() error {
	bindings, err := offer.List[v1alpha1.Binding](p.Reads, v1alpha1.BindingGVK, func(key types.NamespacedName) bool {
		return key.Namespace == p.Key.Namespace
	})
	var names []string
	for _, b := range bindings {
		if b.Spec.InstanceRef.Name == p.Key.Name {
			names = append(names, b.Name)
		}
	}
	if len(names) == 0 {
		for _, key := range p.Departed() {
			names = append(names, key.Name)
		}
	}
	if len(names) == 0 {
		return err
	}
	return lifecycle.Problemf(v1alpha1.ReasonDeprovisionBlockedByExistingCredentials, "waiting for these Bindings to be deleted: %s", lifecycle.Enumerate(names))
}
