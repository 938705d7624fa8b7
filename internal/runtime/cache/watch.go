package cache

import (
	"cmp"
	"context"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"

	"github.com/tenon-dev/tenon/internal/core/cluster"
)

const (
	firstRetry = 100 * time.Millisecond
	maxRetry   = 30 * time.Second
	// loadDeadline is how long a first list may take before those who wait for
	// it are told so. The list itself goes on.
	loadDeadline = 20 * time.Second
	// roleGrace is how long a denied watch counts as loading, since a new kind's
	// role comes a moment after its CRD.
	roleGrace = 2 * time.Second
	// maxDeniedRetry bounds how long a grant goes unnoticed.
	maxDeniedRetry = 4 * time.Second
)

// run keeps the store in step with the server until ctx ends.
func (s *Store) run(ctx context.Context, k *kinds) {
	slow := time.AfterFunc(loadDeadline, func() {
		if errors.Is(s.Err(), cluster.ErrLoading) {
			s.setErr(errors.Errorf("the API server has not listed kind %s after %s", s.query.GVK.GroupKind(), loadDeadline))
		}
	})
	defer slow.Stop()

	delay := firstRetry
	var deniedSince time.Time
	for ctx.Err() == nil {
		began := time.Now()
		attempt, cancel := context.WithCancel(ctx)
		done := make(chan error, 1)
		go func() { done <- s.listAndWatch(attempt, k) }()

		select {
		case <-s.restart:
			cancel()
			<-done
			delay = firstRetry
			continue
		case err := <-done:
			cancel()
			if time.Since(began) > maxRetry {
				delay, deniedSince = firstRetry, time.Time{}
			}
			if denial, _ := s.denialOf(err); denial != nil {
				deniedSince = cmp.Or(deniedSince, time.Now())
				delay = s.deny(ctx, denial, time.Since(deniedSince))
			} else if deniedSince = (time.Time{}); err != nil && ctx.Err() == nil {
				s.fail(ctx, k, err)
			}
		}

		select {
		case <-ctx.Done():
		case <-s.restart:
			delay = firstRetry
		case <-time.After(wait.Jitter(delay, 0.2)):
			delay = min(2*delay, maxRetry)
		}
	}
}

// deny reports a denial that has lasted, and returns the wait for the next try.
func (s *Store) deny(ctx context.Context, d *cluster.Denial, lasted time.Duration) time.Duration {
	err := errors.Wrapf(d, "cannot watch kind %s", s.query.GVK.GroupKind())
	if was := s.Err(); lasted >= roleGrace && (was == nil || was.Error() != err.Error()) {
		s.setErr(err)
		logr.FromContextOrDiscard(ctx).Info("Cannot watch; will retry", "kind", s.query.GVK.String(), "error", d.Error())
	}
	if lasted >= roleGrace {
		s.tracked.Loaded(err)
	}
	return min(max(lasted/4, firstRetry), maxDeniedRetry)
}

func (s *Store) fail(ctx context.Context, k *kinds, err error) {
	var notServed *cluster.NotServedError
	var status *apierrors.StatusError
	switch {
	case errors.As(err, &notServed):
		known := errors.As(s.Err(), &notServed)
		s.setErr(err)
		s.clear()
		if f := k.unserved.Load(); f != nil && !known {
			(*f)()
		}
		return
	case apierrors.IsNotFound(err):
		// The kind is coming or going; the next attempt tells which.
		k.forget(s.query.GVK)
		return
	case errors.As(err, &status) && (apierrors.IsForbidden(err) || s.Err() != nil):
		s.setErr(errors.Wrapf(status, "cannot watch kind %s", s.query.GVK.GroupKind()))
	}
	// During a transient fault, a loaded store goes on serving what it has.
	logr.FromContextOrDiscard(ctx).Info("Cannot watch; will retry", "kind", s.query.GVK.String(), "error", err.Error())
}

func (s *Store) listAndWatch(ctx context.Context, k *kinds) error {
	kind, err := k.resolve(ctx, s.query.GVK)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.kind = kind
	s.mu.Unlock()

	if name := s.query.Name(); name != "" {
		shared, leave := s.named.join(s, name)
		defer leave()
		if shared != nil && shared.await(ctx) {
			return s.relistOnChange(ctx, shared)
		}
	}
	f := &listWatcher{store: s}
	lw := &cache.ListWatch{ListWithContextFunc: f.list, WatchFuncWithContext: f.watch}
	log := logr.FromContextOrDiscard(ctx)
	return cache.NewReflectorWithOptions(lw, nil, f, cache.ReflectorOptions{
		Name:    s.query.GVK.String(),
		Logger:  &log,
		Backoff: &wait.Backoff{Duration: firstRetry, Cap: 5 * time.Second, Factor: 2, Jitter: 0.2, Steps: 10},
	}).ListAndWatchWithContext(ctx)
}
