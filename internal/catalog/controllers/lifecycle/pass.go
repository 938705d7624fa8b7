// Package lifecycle is what the controllers of Brokers, Instances and Bindings
// share: saving an intent before it is sent, pacing, polling and deleting.
package lifecycle

import (
	"context"
	"encoding/json"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/dial"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/offer"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/params"
	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// A Controller is what outlasts the passes over one kind.
type Controller struct {
	Loop   *loop.Loop
	Dialer *dial.Dialer
	// Events, if set, hears of each change of state.
	Events events.EventRecorder
	// Needs, if set, is for the objects of this kind, and NeededBy for their dependents.
	Needs, NeededBy *Needs

	pacer pacer
}

// Forget drops what is remembered of an object that is gone.
func (c *Controller) Forget(key types.NamespacedName) {
	c.pacer.forget(key)
	if c.Needs != nil {
		c.Needs.forget(key)
	}
}

// A Subject is the typed object of a pass.
type Subject struct {
	Object     metav1.Object
	Conditions *[]metav1.Condition
	// Describe derives the conditions from the status, and from what stopped
	// the pass, if anything did.
	Describe func(*Problem)
	// Record, if set, returns the part of the status that must outlast it, or
	// nil while there is none.
	Record func() any
	// Needed, if set, names the object that this one cannot be cleaned up without.
	Needed func() types.NamespacedName
}

// A Pass is one reconciliation. It edits the status in memory, and makes at
// most one request to a broker.
type Pass struct {
	*Controller
	Reads *loop.Reads
	Key   types.NamespacedName

	subject  Subject
	stored   *cache.Object
	status   any    // As it is stored.
	state    string // The stored reason of Ready.
	result   loop.Result
	called   bool
	released bool

	digestKey params.Key
	keyErr    error
}

// Begin decodes the stored object into the subject.
func (c *Controller) Begin(stored *cache.Object, reads *loop.Reads, s Subject) (*Pass, error) {
	if err := offer.Decode(stored, s.Object); err != nil {
		return nil, err
	}
	p := &Pass{Controller: c, Reads: reads, Key: stored.Key, subject: s, stored: stored}
	p.state = p.readyReason()
	var err error
	p.status, err = statusOf(s.Object)
	return p, err
}

// Finish reports how the pass ended, and returns what the engine should do.
func (p *Pass) Finish(ctx context.Context, outcome error) (loop.Result, error) {
	if p.released {
		return loop.Result{}, nil
	}
	problem, retry := Explain(outcome)
	silent := outcome != nil && problem == nil
	if !silent {
		p.subject.Describe(problem)
	}
	// A broker's answer is saved whatever went wrong after it.
	if !silent || p.called {
		if err := p.save(ctx, p.called); err != nil {
			return p.result, err
		}
	}
	return p.result, retry
}

// Commit saves an intent. It fails if the object has changed since the pass
// began, so that nothing is sent on the strength of a stale cache.
func (p *Pass) Commit(ctx context.Context) error {
	p.subject.Describe(nil)
	return p.save(ctx, false)
}

// Remember saves the status, and leaves the conditions as they are.
func (p *Pass) Remember(ctx context.Context) error { return p.save(ctx, p.called) }

// Release lets a deleted object go.
func (p *Pass) Release(ctx context.Context) error {
	// The object lingers in the cache, or under another finalizer, and a further
	// pass must find nothing left to ask.
	if p.called {
		if err := p.Remember(ctx); err != nil {
			return err
		}
	}
	draft := p.Loop.Objects.Edit(p.stored)
	draft.SetFinalizer(v1alpha1.Finalizer, false)
	_, err := draft.Save(ctx)
	p.released = err == nil
	return errors.Wrap(loop.StaleIfGone(err), "cannot remove the finalizer")
}

// Restore fills record from the annotation, if the object has lost its status.
func (p *Pass) Restore(record any) bool {
	saved := p.subject.Object.GetAnnotations()[v1alpha1.AnnotationRecord]
	return len(*p.subject.Conditions) == 0 && p.subject.Record() == nil && json.Unmarshal([]byte(saved), record) == nil
}

// Wrote counts a write to another object against this one's rate.
func (p *Pass) Wrote() { p.result.Wrote = true }

// Hold keeps the next pass from starting sooner than d from now.
func (p *Pass) Hold(d time.Duration) { p.result.Hold = d }

// WakeAt asks for another pass, no later than t.
func (p *Pass) WakeAt(t time.Time) {
	if d := max(time.Until(t), time.Millisecond); p.result.After == 0 || d < p.result.After {
		p.result.After = d
	}
}

// Set sets a condition at the object's generation.
func (p *Pass) Set(conditionType string, status bool, reason, message string) {
	c := metav1.Condition{Type: conditionType, Status: metav1.ConditionFalse, Reason: reason, Message: clip(message), ObservedGeneration: p.subject.Object.GetGeneration()}
	if status {
		c.Status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(p.subject.Conditions, c)
}

// Flag sets a condition that is there only while it is True.
func (p *Pass) Flag(conditionType string, why *Problem) {
	if why == nil {
		meta.RemoveStatusCondition(p.subject.Conditions, conditionType)
		return
	}
	p.Set(conditionType, true, why.Reason, why.Message)
}

// save writes the status first: it is the authority, and the annotation its copy.
func (p *Pass) save(ctx context.Context, insist bool) error {
	if p.subject.Needed != nil {
		p.Needs.set(p.Key, p.subject.Needed())
	}
	if err := p.saveStatus(ctx, insist); err != nil {
		return errors.Wrap(loop.StaleIfGone(err), "cannot update the status")
	}
	return p.SaveMetadata(ctx)
}

// SaveMetadata adds the finalizer, and brings the record's annotation up to date.
func (p *Pass) SaveMetadata(ctx context.Context) error {
	draft := p.Loop.Objects.Edit(p.stored)
	if !p.stored.Deleting {
		draft.SetFinalizer(v1alpha1.Finalizer, true)
	}
	if p.subject.Record != nil {
		var note any
		if record := p.subject.Record(); record != nil {
			data, err := json.Marshal(record)
			if err != nil {
				return errors.Wrap(err, "cannot encode the record")
			}
			note = string(data)
		}
		draft.Set(note, "metadata", "annotations", v1alpha1.AnnotationRecord)
	}
	wrote, err := draft.Save(ctx)
	p.stored, p.result.Wrote = draft.Stored, p.result.Wrote || wrote
	return errors.Wrap(loop.StaleIfGone(err), "cannot update the metadata")
}

// saveStatus, if told to insist, writes past edits of the spec and metadata,
// which may well come while a broker takes its time.
func (p *Pass) saveStatus(ctx context.Context, insist bool) error {
	status, err := statusOf(p.subject.Object)
	if err != nil || fieldset.Equal(status, p.status) {
		return err
	}
	for base := p.stored; ; {
		u := base.Decode()
		u.Object["status"] = status
		saved, err := p.Loop.Objects.Update(ctx, u, "status")
		if err == nil {
			p.stored, p.status, p.result.Wrote = saved, status, true
			p.announce()
			return nil
		}
		if !insist || !loop.IsStale(err) {
			return err
		}
		if base, err = p.Loop.Objects.Fetch(ctx, p.Key); err != nil {
			return err
		}
		if base == nil || base.UID != p.stored.UID || !fieldset.Equal(base.Decode().Object["status"], p.stored.Decode().Object["status"]) {
			return loop.ErrStale
		}
	}
}

func statusOf(obj any) (any, error) {
	u, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	return object.Value(u, "status"), errors.Wrap(err, "cannot encode the status")
}
