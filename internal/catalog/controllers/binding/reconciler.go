// Package binding obtains credentials for Bindings, delivers them, replaces
// them before they expire, and gives them back.
package binding

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/dial"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/lifecycle"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/offer"
	"github.com/tenon-dev/tenon/internal/catalog/osb"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

type reconciler struct {
	lifecycle.Controller
	// unsaved holds, by Binding, an answer that is not in its vault yet.
	unsaved sync.Map
}

// New returns the reconciler of Bindings.
func New(loop *loop.Loop, dialer *dial.Dialer, recorder events.EventRecorder, needs *lifecycle.Needs) loop.Reconciler {
	return &reconciler{Controller: lifecycle.Controller{Loop: loop, Dialer: dialer, Events: recorder, Needs: needs}}
}

type pass struct {
	*lifecycle.Pass
	binding v1alpha1.Binding
	spec    *v1alpha1.BindingSpec
	status  *v1alpha1.BindingStatus
	unsaved *sync.Map
	vault   vault
	findings
}

func (r *reconciler) Reconcile(ctx context.Context, stored *cache.Object, reads *loop.Reads) (result loop.Result, err error) {
	p, err := r.begin(stored, reads)
	if err != nil {
		return result, err
	}
	p.restore()
	p.LoadKey(ctx, p.spec.Order, p.asked())
	step := p.reconcile
	if stored.Deleting {
		step = p.finalize
	}
	result, err = p.Finish(ctx, step(ctx))
	return result, cmp.Or(err, p.retry)
}

func (r *reconciler) begin(stored *cache.Object, reads *loop.Reads) (p *pass, err error) {
	p = &pass{unsaved: &r.unsaved}
	p.spec, p.status = &p.binding.Spec, &p.binding.Status
	p.Pass, err = r.Begin(stored, reads, lifecycle.Subject{
		Object: &p.binding, Conditions: &p.status.Conditions, Describe: p.describe, Record: p.record, Needed: p.instanceKey,
	})
	return p, err
}

func (r *reconciler) Forget(key types.NamespacedName) {
	r.Controller.Forget(key)
	r.unsaved.Delete(key)
}

// reconcile delivers first, so that a broker which is down or slow never keeps
// a Secret from being restored. No part's problem holds up another part.
func (p *pass) reconcile(ctx context.Context) error {
	if err := p.openVault(ctx); err != nil {
		return err
	}
	if err := p.deliver(ctx); err != nil {
		return err
	}
	before := p.status.Current
	if err := p.note(&p.unobtained, p.obtain(ctx)); err != nil {
		return err
	}
	if p.status.Current != before || !p.delivered && p.undelivered == nil {
		if err := p.deliver(ctx); err != nil {
			return err
		}
	}
	return p.note(&p.unretired, p.retire(ctx))
}

// note keeps what a part of the pass has to report. It returns only an error
// that says nothing about the Binding, and ends the pass.
func (p *pass) note(into **lifecycle.Problem, err error) error {
	problem, retry := lifecycle.Explain(err)
	if problem == nil && err != nil {
		return err
	}
	*into = problem
	if retry != nil {
		p.retry = retry
	}
	return nil
}

func (p *pass) owner() lifecycle.Owner {
	return lifecycle.Owner{Kind: v1alpha1.BindingGVK.Kind, Key: p.Key}
}

// issued lists every binding that the broker may have.
func issued(r *v1alpha1.BindingRecord) []*v1alpha1.Credential {
	all := []*v1alpha1.Credential{r.Current, r.Pending}
	for i := range r.Retired {
		all = append(all, &r.Retired[i])
	}
	return slices.DeleteFunc(all, func(c *v1alpha1.Credential) bool { return c == nil })
}

// asked returns the properties of every request that the status tells of.
func (p *pass) asked() []*v1alpha1.Properties {
	all := lifecycle.Asked(nil, p.status.LastFailure)
	for _, c := range issued(&p.status.BindingRecord) {
		all = append(append(all, &c.Properties), lifecycle.Asked(c.Operation, c.LastFailure)...)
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

// restore takes up the record of a Binding that has lost its status. The copy
// of another Binding starts afresh.
func (p *pass) restore() {
	var record v1alpha1.BindingRecord
	if !p.Restore(&record) || slices.ContainsFunc(issued(&record), func(c *v1alpha1.Credential) bool {
		return !p.owner().Issued(c.ExternalID) && c.ExternalID != p.spec.ExternalID
	}) {
		return
	}
	// It may have been sent, so it is sent again under the same ID.
	if c := record.Pending; c != nil && !c.Adopted {
		c.Operation = &v1alpha1.Operation{Type: v1alpha1.OperationBind}
	}
	p.status.BindingRecord = record
}

func (p *pass) instanceKey() types.NamespacedName {
	return types.NamespacedName{Namespace: p.Key.Namespace, Name: p.spec.InstanceRef.Name}
}

// instance returns the Instance, once the broker has confirmed it.
func (p *pass) instance() (*v1alpha1.Instance, error) {
	name := p.spec.InstanceRef.Name
	i, err := offer.Get[v1alpha1.Instance](p.Reads, v1alpha1.InstanceGVK, p.instanceKey())
	switch bound := len(issued(&p.status.BindingRecord)) > 0; {
	case err != nil:
		return nil, err
	case i == nil && !bound:
		return nil, lifecycle.Problemf(v1alpha1.ReasonReferencesNonexistentInstance, "Instance %s does not exist", name)
	case bound && (i == nil || i.Status.Provisioned && i.Status.ExternalID != p.status.InstanceID):
		return nil, lifecycle.Problemf(v1alpha1.ReasonReferencesNonexistentInstance,
			"the Instance %s that was bound is gone: restore it, or delete this Binding with spec.deletionPolicy set to Abandon", name)
	case !i.Status.Provisioned && (!bound || i.Status.ExternalID != p.status.InstanceID):
		return nil, lifecycle.Problemf(v1alpha1.ReasonErrorInstanceNotReady, "waiting for Instance %s to be provisioned", name)
	}
	return i, nil
}

// open prepares to talk about one binding. Whatever the broker says of it may
// quote its parameters, its instance's, or credentials.
func (p *pass) open(i *v1alpha1.Instance, c *v1alpha1.Credential) (*lifecycle.Exchange, error) {
	x, err := p.Open(i, c.ExternalID)
	if err != nil {
		return nil, err
	}
	for _, answer := range p.vault.answers {
		x.Redactor.Hide(answer.Credentials)
	}
	var accepted v1alpha1.Properties
	if i.Status.Accepted != nil {
		accepted = *i.Status.Accepted
	}
	return x, cmp.Or(x.HideSent(p.Key.Name, p.spec.Order, c.Properties), x.HideSent(i.Name, i.Spec.Order, accepted))
}

// An answer is what a broker gave for one ID.
type answer struct {
	id      string
	binding osb.Binding
}
