package loop

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/runtime/cache"
)

// The API server looks for finalizers only as a delete begins. An object that gets
// its first one just then is removed in spite of it, while the pass that added it
// goes on to create what the finalizer was to clean up.
const (
	// finalizerRaceWindow bounds the age of such an object. An older one that goes with its
	// finalizer on was stripped of it on purpose, while the watch was down.
	finalizerRaceWindow = time.Minute
	// Cleaning up is tried every burialRetry, for as long as mourning.
	burialRetry     = 5 * time.Second
	cleanupDeadline = time.Hour
)

// An OrphanCleaner is a Reconciler that cleans up after an object which was removed
// in spite of its finalizer.
type OrphanCleaner interface {
	// CleanUp gets the object's last version. An error is retried.
	CleanUp(ctx context.Context, last *cache.Object, reads *Reads) error
}

// vanished holds the young objects that went with a finalizer on.
type vanished struct {
	mu    sync.Mutex
	byKey map[types.NamespacedName][]*cache.Object
}

// note takes the last version of an object that has left the store.
func (v *vanished) note(last *cache.Object, now time.Time) {
	if last.Deleting {
		return
	}
	if u := last.Decode(); len(u.GetFinalizers()) == 0 || now.Sub(u.GetCreationTimestamp().Time) > finalizerRaceWindow {
		return
	}
	v.add(last)
}

func (v *vanished) add(last *cache.Object) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.byKey == nil {
		v.byKey = map[types.NamespacedName][]*cache.Object{}
	}
	v.byKey[last.Key] = append(v.byKey[last.Key], last)
}

func (v *vanished) take(key types.NamespacedName) []*cache.Object {
	v.mu.Lock()
	defer v.mu.Unlock()
	defer delete(v.byKey, key)
	return v.byKey[key]
}

// bury reports whether it must be called again for the key.
func (l *Loop) bury(ctx context.Context, key types.NamespacedName) (again bool) {
	lasts := l.vanished.take(key)
	if l.undertaker == nil || !l.leading() {
		return false
	}
	for _, last := range lasts {
		err := l.buryOne(ctx, last)
		if err == nil {
			continue
		}
		if l.Clock().Since(last.Decode().GetCreationTimestamp().Time) > cleanupDeadline {
			l.log.Error(err, "Cannot clean up after an object that was deleted as it was created; giving up", "object", key.String())
			continue
		}
		l.vanished.add(last)
		again = true
	}
	return again
}

func (l *Loop) buryOne(ctx context.Context, last *cache.Object) error {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	// A store also loses the objects of a kind that is gone, or of another shard.
	if l.Objects.Err() != nil {
		return nil
	}
	now, err := l.Objects.Fetch(ctx, last.Key)
	if err != nil || now != nil && now.UID == last.UID {
		return err
	}
	return l.undertaker.CleanUp(ctx, last, &Reads{interests: l.interests, reader: last.Key})
}
