// Package broker keeps each Broker's catalog in step with its ServiceClasses
// and ServicePlans.
package broker

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/dial"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/lifecycle"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/params"
	"github.com/tenon-dev/tenon/internal/catalog/osb"
	"github.com/tenon-dev/tenon/internal/catalog/osb/client"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

const (
	defaultRelist = 24 * time.Hour
	fetchSlot     = "catalog"
)

type reconciler struct {
	lifecycle.Controller
	// outdated holds the names of Brokers that said their catalog has changed.
	outdated sync.Map
}

// New returns the reconciler of Brokers.
func New(loop *loop.Loop, dialer *dial.Dialer, instances *lifecycle.Needs) loop.Reconciler {
	r := &reconciler{Controller: lifecycle.Controller{Loop: loop, Dialer: dialer, NeededBy: instances}}
	dialer.OnRelist(func(name string) {
		r.outdated.Store(name, true)
		loop.Enqueue(types.NamespacedName{Name: name})
	})
	return r
}

type pass struct {
	*lifecycle.Pass
	broker   v1alpha1.Broker
	outdated *sync.Map
}

func (r *reconciler) Reconcile(ctx context.Context, stored *cache.Object, reads *loop.Reads) (result loop.Result, err error) {
	p := &pass{outdated: &r.outdated}
	p.Pass, err = r.Begin(stored, reads, lifecycle.Subject{Object: &p.broker, Conditions: &p.broker.Status.Conditions, Describe: p.describe})
	if err != nil {
		return result, err
	}
	if stored.Deleting {
		return p.Finish(ctx, p.finalize(ctx))
	}
	return p.Finish(ctx, p.reconcile(ctx))
}

func (r *reconciler) Forget(key types.NamespacedName) {
	r.Controller.Forget(key)
	r.Dialer.Forget(key.Name)
	r.Loop.Telemetry().ForgetBroker(key.Name)
	r.outdated.Delete(key.Name)
}

func (p *pass) reconcile(ctx context.Context) error {
	// The finalizer must be there before anything can be ordered.
	if err := p.SaveMetadata(ctx); err != nil {
		return err
	}
	stored, err := p.entries()
	if err != nil {
		return err
	}
	if err := p.sweep(ctx, stored); err != nil {
		return err
	}
	conn, err := p.Dialer.Dial(p.Reads, &p.broker)
	if errors.As(err, &dial.SettingError{}) {
		p.Done(fetchSlot)
		return lifecycle.Problemf(v1alpha1.ReasonErrorFetchingCatalog, "%v", err)
	}
	if err != nil || !p.due(stored) {
		return err
	}
	turn := p.Turn(fetchSlot, fmt.Sprint(conn.Fingerprint, p.broker.Generation))
	if !turn.Due() {
		return lifecycle.ErrUnchanged
	}
	return p.relist(ctx, conn, turn)
}

// due reports whether the catalog should be fetched, and otherwise sets a timer.
func (p *pass) due(stored []entry) bool {
	status := &p.broker.Status
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	_, outdated := p.outdated.Load(p.broker.Name)
	if outdated || ready == nil || ready.Status != metav1.ConditionTrue || ready.ObservedGeneration != p.broker.Generation || status.LastCatalogRetrievalTime == nil {
		return true
	}
	// Someone may have deleted a class or plan.
	if classes, plans := count(stored); classes < status.Classes || plans < status.Plans {
		return true
	}
	next := lifecycle.After(*status.LastCatalogRetrievalTime, p.interval())
	p.WakeAt(next)
	return !time.Now().Before(next)
}

func (p *pass) interval() time.Duration {
	return ptr.Deref(p.broker.Spec.RelistDuration, metav1.Duration{Duration: defaultRelist}).Duration
}

func (p *pass) relist(ctx context.Context, conn *dial.Conn, turn lifecycle.Turn) error {
	filter, err := parseRestrictions(p.broker.Spec.CatalogRestrictions)
	if err != nil {
		return lifecycle.Problemf(v1alpha1.ReasonErrorSyncingCatalog, "%v", err)
	}
	p.outdated.Delete(p.broker.Name)
	var catalog osb.Catalog
	version := p.broker.Spec.APIVersion
	failure, err := p.Call(ctx, conn, func(c *client.Client) (err error) {
		if version == "" {
			catalog, version, err = c.Negotiate(ctx)
		} else {
			catalog, err = c.Catalog(ctx)
		}
		return err
	})
	if err != nil {
		p.outdated.Store(p.broker.Name, true)
		return err
	}
	if failure != nil {
		turn.Backoff(failure.RetryAfter)
		var redactor params.Redactor
		for _, secret := range conn.Secrets {
			redactor.Hide(secret)
		}
		return lifecycle.Problemf(v1alpha1.ReasonErrorFetchingCatalog, "cannot fetch the catalog: %s", lifecycle.Quote(failure, &redactor))
	}

	p.broker.Status.APIVersion = version
	if err := p.sync(ctx, catalog, filter); err != nil {
		turn.Backoff(0)
		if problem, _ := lifecycle.Explain(err); problem != nil {
			return lifecycle.Problemf(v1alpha1.ReasonErrorSyncingCatalog, "%v", err)
		}
		p.outdated.Store(p.broker.Name, true)
		return err
	}
	p.Done(fetchSlot)
	// However many Instances report a change, the broker is asked once a second.
	p.Hold(time.Second)
	p.broker.Status.LastCatalogRetrievalTime = ptr.To(lifecycle.Now())
	p.WakeAt(time.Now().Add(p.interval()))
	return nil
}

func (p *pass) describe(problem *lifecycle.Problem) {
	if problem != nil {
		p.Set(v1alpha1.ConditionReady, false, problem.Reason, problem.Message)
		return
	}
	p.Set(v1alpha1.ConditionReady, true, v1alpha1.ReasonFetchedCatalog, "")
}
