package live

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
)

const (
	firstRetry = 100 * time.Millisecond
	lastRetry  = 30 * time.Second
	// loadDeadline is how long a first list may take before those who wait for
	// it are told so. The list itself goes on.
	loadDeadline = 20 * time.Second
)

// follow keeps the store in step with the server until ctx ends.
func (s *Store) follow(ctx context.Context, k *kinds) {
	slow := time.AfterFunc(loadDeadline, func() {
		if errors.Is(s.Err(), ErrLoading) {
			s.setErr(errors.Errorf("the API server has not listed kind %s after %s", s.query.GVK.GroupKind(), loadDeadline))
		}
	})
	defer slow.Stop()

	delay := firstRetry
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
			if err != nil && ctx.Err() == nil {
				s.fail(ctx, k, err)
			}
		}

		if time.Since(began) > lastRetry {
			delay = firstRetry
		}
		select {
		case <-ctx.Done():
		case <-s.restart:
			delay = firstRetry
		case <-time.After(wait.Jitter(delay, 0.2)):
			delay = min(2*delay, lastRetry)
		}
	}
}

func (s *Store) fail(ctx context.Context, k *kinds, err error) {
	var notServed *NotServedError
	var status *apierrors.StatusError
	switch {
	case errors.As(err, &notServed):
		s.setErr(err)
		s.clear()
		return
	case apierrors.IsNotFound(err):
		// The kind is coming or going; the next attempt tells which.
		k.forget(s.query.GVK)
		return
	case errors.As(err, &status) && (apierrors.IsForbidden(err) || s.Err() != nil):
		s.setErr(errors.Wrapf(status, "cannot watch kind %s", s.query.GVK.GroupKind()))
	}
	// Through a passing fault, a loaded store goes on serving what it has.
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

	f := &feed{store: s, client: s.resource(s.query.Namespace)}
	lw := &cache.ListWatch{ListWithContextFunc: f.list, WatchFuncWithContext: f.watch}
	log := logr.FromContextOrDiscard(ctx)
	return cache.NewReflectorWithOptions(lw, &unstructured.Unstructured{}, f, cache.ReflectorOptions{
		Name:    s.query.GVK.String(),
		Logger:  &log,
		Backoff: &wait.Backoff{Duration: firstRetry, Cap: 5 * time.Second, Factor: 2, Jitter: 0.2, Steps: 10},
	}).ListAndWatchWithContext(ctx)
}

// A feed passes what one Reflector sees to a Store. The store is ready once it
// has both a list and a watch, in whichever order they come.
type feed struct {
	store            *Store
	client           dynamic.ResourceInterface
	listed, watching bool
}

func (f *feed) list(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
	// Any other version lets a lagging server answer, and miss recent objects.
	o.ResourceVersion = ""
	o.LabelSelector, o.FieldSelector = f.store.query.Labels, f.store.query.Fields
	return f.client.List(ctx, o)
}

func (f *feed) watch(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
	o.LabelSelector, o.FieldSelector = f.store.query.Labels, f.store.query.Fields
	w, err := f.client.Watch(ctx, o)
	f.watching = err == nil
	f.announce()
	return w, err
}

func (f *feed) announce() {
	if f.listed && f.watching {
		f.store.setErr(nil)
	}
}

func (f *feed) compact(item any) (*Object, error) {
	switch item := item.(type) {
	case listed:
		return item.Object, nil
	case *unstructured.Unstructured:
		return compact(item, f.store.query.Index)
	}
	return nil, errors.Errorf("unexpected %T in a watch", item)
}

// listed is an Object in the form in which a Reflector can key it.
type listed struct{ *Object }

func (l listed) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: l.Key.Namespace, Name: l.Key.Name}
}

// Transformer compacts a streamed list as it arrives, not after.
func (f *feed) Transformer() cache.TransformFunc {
	return func(item any) (any, error) {
		o, err := f.compact(item)
		return listed{o}, err
	}
}

func (f *feed) Add(item any) error { return f.Update(item) }

func (f *feed) Update(item any) error {
	o, err := f.compact(item)
	if err == nil {
		f.store.observe(o)
	}
	return err
}

func (f *feed) Delete(item any) error {
	u, ok := item.(*unstructured.Unstructured)
	if !ok {
		return errors.Errorf("unexpected %T in a watch", item)
	}
	f.store.observeDeletion(types.NamespacedName{Namespace: u.GetNamespace(), Name: u.GetName()}, u.GetResourceVersion())
	return nil
}

func (f *feed) Replace(items []any, version string) error {
	list := make([]*Object, len(items))
	for i, item := range items {
		var err error
		if list[i], err = f.compact(item); err != nil {
			return err
		}
	}
	f.store.observeList(list, version)
	f.listed = true
	f.announce()
	return nil
}

func (f *feed) Resync() error { return nil }
