// Package broker is the controller of the kind Broker. It fetches each Broker's catalog, and stores
// it as ServiceClasses and ServicePlans. The broker that Tenon itself serves is in osb/server.
package broker

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/base"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/brokerpool"
	"github.com/tenon-dev/tenon/internal/catalog/entries"
	"github.com/tenon-dev/tenon/internal/catalog/osb"
	"github.com/tenon-dev/tenon/internal/catalog/osb/client"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

const (
	defaultRelist = 24 * time.Hour
	fetchSlot     = "catalog"
)

type reconciler struct{ *base.Controller }

// New returns the reconciler of Brokers.
func New(c *base.Controller) loop.Reconciler {
	c.Brokers.Store(c.Loop)
	return &reconciler{c}
}

type pass struct {
	*base.Pass
	broker v1alpha1.Broker
}

func (r *reconciler) Reconcile(ctx context.Context, stored *cluster.Object, reads *loop.Reads) (loop.Result, error) {
	p := &pass{}
	subject := base.Subject{Object: &p.broker, Conditions: &p.broker.Status.Conditions, Describe: conditions}
	var err error
	if p.Pass, err = r.Load(stored, reads, subject); err != nil {
		return loop.Result{}, err
	}
	if stored.Deleting {
		return p.Report(ctx, p.finalize(ctx))
	}
	return p.Report(ctx, p.reconcile(ctx))
}

func conditions(outcome status.Outcome) []object.Condition {
	ready := cmp.Or(outcome, status.Outcome{Reason: v1alpha1.ReasonFetchedCatalog})
	return []object.Condition{ready.Condition(v1alpha1.ConditionReady)}
}

func (r *reconciler) Forget(ctx context.Context, key types.NamespacedName) {
	r.Controller.Forget(ctx, key)
	r.Pool.Forget(key.Name)
	r.Loop.Telemetry().ForgetBroker(key.Name)
	r.Outdated.Delete(key.Name)
}

func (p *pass) reconcile(ctx context.Context) error {
	// The finalizer must be there before anything can be ordered.
	if err := p.SaveMetadata(ctx); err != nil {
		return err
	}
	stored, err := p.storedEntries()
	if err != nil {
		return err
	}
	if err := p.pruneRemoved(ctx, stored); err != nil {
		return err
	}
	session, err := p.Connect(&p.broker)
	if errors.As(err, &brokerpool.SettingError{}) {
		p.ResetBackoff(fetchSlot)
		return status.Terminalf(v1alpha1.ReasonErrorFetchingCatalog, "%v", err)
	}
	if err != nil || !p.relistDue(stored) {
		return err
	}
	return p.relist(ctx, session)
}

// relistDue reports whether the catalog should be fetched now. If not, it asks for a pass when it should.
func (p *pass) relistDue(stored []entry) bool {
	s := &p.broker.Status
	ready := meta.FindStatusCondition(s.Conditions, v1alpha1.ConditionReady)
	fetched := ready != nil && ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == p.broker.Generation
	if _, outdated := p.Outdated.Load(p.broker.Name); outdated || !fetched || s.LastCatalogRetrievalTime == nil {
		return true
	}
	// Someone may have deleted a class or plan.
	if classes, plans := count(stored); classes < s.Classes || plans < s.Plans {
		return true
	}
	return p.Reached(base.Deadline(s.LastCatalogRetrievalTime, p.interval()))
}

func (p *pass) interval() time.Duration {
	return ptr.Deref(p.broker.Spec.RelistDuration, metav1.Duration{Duration: defaultRelist}).Duration
}

// relist fetches the catalog and stores it.
func (p *pass) relist(ctx context.Context, session *base.Session) error {
	backoff := p.Backoff(fetchSlot, fmt.Sprint(session.Conn.Fingerprint, p.broker.Generation))
	if !backoff.Due() {
		return status.Unchanged()
	}
	restrictions, err := entries.ParseRestrictions(p.broker.Spec.CatalogRestrictions)
	if err != nil {
		return status.Terminalf(v1alpha1.ReasonErrorSyncingCatalog, "%v", err)
	}
	p.Outdated.Delete(p.broker.Name)
	var catalog osb.Catalog
	version := p.broker.Spec.APIVersion
	_, failure, err := session.Send(ctx, func(c *client.Client) (_ client.Reply, err error) {
		if version == "" {
			catalog, version, err = c.Negotiate(ctx)
		} else {
			catalog, err = c.Catalog(ctx)
		}
		return client.Reply{}, err
	})
	if err != nil {
		p.Outdated.Store(p.broker.Name, true)
		return err
	}
	if failure != nil {
		backoff.Delay(failure.RetryAfter)
		why := session.Failure(v1alpha1.ReasonErrorFetchingCatalog, failure)
		return status.Waitingf(why.Reason, "cannot fetch the catalog: %s", why.Message)
	}

	p.broker.Status.APIVersion = version
	if err := p.sync(ctx, catalog, restrictions); err != nil {
		backoff.Delay(0)
		if !status.Of(err).Silent {
			return status.Waitingf(v1alpha1.ReasonErrorSyncingCatalog, "%v", err)
		}
		p.Outdated.Store(p.broker.Name, true)
		return err
	}
	p.ResetBackoff(fetchSlot)
	// However many Instances report a change, the broker is asked at most once a second.
	p.Hold(time.Second)
	p.broker.Status.LastCatalogRetrievalTime = p.Timestamp()
	p.WakeAt(p.Now().Add(p.interval()))
	return nil
}
