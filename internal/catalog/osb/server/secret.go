package server

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
)

// A watched is what a Secret holds now. Requests read it from memory, so that a
// stranger's cost the API server nothing.
type watched[T any] struct {
	value  atomic.Pointer[T]
	loaded chan struct{}
}

// watchSecret follows a Secret until ctx ends. The value is nil while the Secret
// is absent or unusable: deleting credentials revokes them.
func watchSecret[T any](ctx context.Context, hub *cache.Manager, log logr.Logger, key types.NamespacedName, parse func(connection.Details) (*T, error)) *watched[T] {
	w := &watched[T]{loaded: make(chan struct{})}
	changed := make(chan struct{}, 1)
	wake := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	store, release := hub.Subscribe(cache.Named(corev1.SchemeGroupVersion.WithKind("Secret"), key),
		&cache.Handler{Changed: func(_, _ *cache.Object) { wake() }, StateChanged: wake})
	markLoaded := sync.OnceFunc(func() { close(w.loaded) })
	go func() {
		defer release()
		defer markLoaded()
		for ctx.Err() == nil {
			if value, err := readSecret(store, key, parse); !errors.Is(err, cache.ErrLoading) {
				if err != nil {
					log.Info("The broker refuses all requests until its Secret is usable", "secret", key.String(), "error", err.Error())
				}
				w.value.Store(value)
				markLoaded()
			}
			select {
			case <-ctx.Done():
			case <-changed:
			}
		}
	}()
	return w
}

func readSecret[T any](store *cache.Store, key types.NamespacedName, parse func(connection.Details) (*T, error)) (*T, error) {
	if err := store.Err(); err != nil {
		return nil, err
	}
	secret := store.Get(key)
	if secret == nil {
		return nil, errors.New("it does not exist")
	}
	return parse(connection.DetailsOf(secret.Decode().Object))
}
