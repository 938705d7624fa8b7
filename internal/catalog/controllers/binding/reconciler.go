// Package binding is the controller of the kind Binding. It obtains credentials from a broker,
// delivers them as a Secret, a Service and changes to workloads, renews them before they expire,
// and unbinds them.
package binding

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/base"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

type reconciler struct {
	*base.Controller
	// unsaved holds, by Binding, a response that could not be stored yet.
	unsaved sync.Map
}

// New returns the reconciler of Bindings.
func New(c *base.Controller) loop.Reconciler { return &reconciler{Controller: c} }

type pass struct {
	*base.Pass
	binding   v1alpha1.Binding
	spec      *v1alpha1.BindingSpec
	status    *v1alpha1.BindingStatus
	unsaved   *sync.Map
	responses responses
	findings
}

func (r *reconciler) Reconcile(ctx context.Context, stored *cluster.Object, reads *loop.Reads) (loop.Result, error) {
	p, err := r.load(stored, reads)
	if err != nil {
		return loop.Result{}, err
	}
	p.restore()
	p.LoadKey(ctx, p.spec.Order, p.asked())
	step := p.reconcile
	if stored.Deleting {
		step = p.finalize
	}
	result, err := p.Report(ctx, step(ctx))
	return result, cmp.Or(err, p.retry)
}

// Warm implements loop.Warmer.
func (r *reconciler) Warm(stored *cluster.Object, reads *loop.Reads) {
	if p, err := r.load(stored, reads); err == nil {
		p.NoteParent()
	}
}

func (r *reconciler) load(stored *cluster.Object, reads *loop.Reads) (p *pass, err error) {
	p = &pass{unsaved: &r.unsaved}
	p.spec, p.status = &p.binding.Spec, &p.binding.Status
	p.Pass, err = r.Load(stored, reads, base.Subject{
		Object: &p.binding, Conditions: &p.status.Conditions, Describe: p.conditions, Record: p.record, Parent: p.parent,
		OrderedBy: &p.status.OrderedBy,
	})
	return p, err
}

func (r *reconciler) Forget(ctx context.Context, key types.NamespacedName) {
	r.Controller.Forget(ctx, key)
	r.unsaved.Delete(key)
}

// reconcile has three parts: deliver the credentials, obtain new ones, and unbind old ones.
// Delivery comes first, so that a slow or broken broker cannot keep a deleted Secret from being
// restored. A failure in one part does not stop the others.
func (p *pass) reconcile(ctx context.Context) error {
	if err := p.loadResponses(ctx); err != nil {
		return err
	}
	if err := p.deliver(ctx); err != nil {
		return err
	}
	before := p.status.Current
	if err := p.collect(&p.obtaining, p.obtain(ctx)); err != nil {
		return err
	}
	if p.status.Current != before || !p.delivered && p.delivery.State == status.Done {
		if err := p.deliver(ctx); err != nil {
			return err
		}
	}
	return p.collect(&p.retiring, p.retire(ctx))
}

// collect keeps the outcome of one part of the pass for the conditions. It returns only an error that
// says nothing about the Binding, such as a stale cache, and that should end the pass.
func (p *pass) collect(into *status.Outcome, err error) error {
	outcome := base.OutcomeOf(err)
	if outcome.Silent {
		return err
	}
	*into, p.retry = outcome, cmp.Or(outcome.Err(), p.retry)
	return nil
}

// issued lists every binding that the broker may have.
func issued(r *v1alpha1.BindingRecord) []*v1alpha1.Credential {
	all := []*v1alpha1.Credential{r.Current, r.Pending}
	for i := range r.Retired {
		all = append(all, &r.Retired[i])
	}
	return slices.DeleteFunc(all, func(c *v1alpha1.Credential) bool { return c == nil })
}

// asked returns the properties of every request in the status.
func (p *pass) asked() []*v1alpha1.Properties {
	all := base.PropertiesIn(nil, p.status.LastFailure)
	for _, c := range issued(&p.status.BindingRecord) {
		all = append(append(all, &c.Properties), base.PropertiesIn(c.Operation, c.LastFailure)...)
	}
	return all
}

func (p *pass) record() any {
	record := p.status.BindingRecord.DeepCopy()
	all := issued(record)
	if len(all) == 0 {
		return nil
	}
	for _, c := range all {
		c.Operation, c.LastFailure = nil, nil
	}
	return record
}

// restore reads the record from its annotation if the Binding has lost its status. If the record
// has the IDs of another Binding, as in a copy of that one's manifest, it is ignored.
func (p *pass) restore() {
	var record v1alpha1.BindingRecord
	if !p.Restore(&record) || slices.ContainsFunc(issued(&record), func(c *v1alpha1.Credential) bool {
		return !p.Ref().Issued(c.ExternalID) && c.ExternalID != p.spec.ExternalID
	}) {
		return
	}
	// The pending bind may have been sent, so it is sent again under the same ID.
	if c := record.Pending; c != nil && !c.Adopted {
		c.Operation = &v1alpha1.Operation{Type: v1alpha1.OperationBind}
	}
	p.status.BindingRecord = record
}

func (p *pass) parent() base.Ref {
	key := types.NamespacedName{Namespace: p.Key.Namespace, Name: p.spec.InstanceRef.Name}
	return base.Ref{Kind: v1alpha1.InstanceGVK.Kind, Key: key}
}

// instance returns the Instance, once the broker has confirmed it.
func (p *pass) instance() (*v1alpha1.Instance, error) {
	name := p.spec.InstanceRef.Name
	i, err := base.Get[v1alpha1.Instance](p.Reads, v1alpha1.InstanceGVK, p.Key.Namespace, name)
	switch bound := len(issued(&p.status.BindingRecord)) > 0; {
	case err != nil:
		return nil, err
	case i == nil && !bound:
		return nil, status.Waitingf(v1alpha1.ReasonReferencesNonexistentInstance, "Instance %s does not exist", name)
	case bound && (i == nil || i.Status.Provisioned && i.Status.ExternalID != p.status.InstanceID):
		return nil, status.Waitingf(v1alpha1.ReasonReferencesNonexistentInstance,
			"the Instance %s that was bound is gone: restore it, or delete this Binding with spec.deletionPolicy set to Abandon",
			name)
	case !i.Status.Provisioned && (!bound || i.Status.ExternalID != p.status.InstanceID):
		return nil, status.Waitingf(v1alpha1.ReasonErrorInstanceNotReady, "waiting for Instance %s to be provisioned", name)
	}
	return i, nil
}

// open returns a Session about one binding. It hides all that the broker may quote: the Binding's
// parameters, its Instance's, and the credentials.
func (p *pass) open(c *v1alpha1.Credential) (*base.Session, error) {
	i, err := p.instance()
	if err != nil {
		return nil, err
	}
	session, err := p.Open(i, c.ExternalID)
	if err != nil {
		return nil, err
	}
	for _, response := range p.responses.byID {
		session.Redactor.Hide(response.Credentials)
	}
	return session, cmp.Or(
		session.HideSent(p.Key.Name, p.spec.Order, c.Properties),
		session.HideSent(i.Name, i.Spec.Order, ptr.Deref(i.Status.Accepted, v1alpha1.Properties{})))
}
