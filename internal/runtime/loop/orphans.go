package loop

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/cluster"
)

// The API server looks for finalizers only as a delete begins. An object that gets
// its first one just then is removed in spite of it, while the pass that added it
// goes on to create what the finalizer was to clean up.
const (
	// finalizerRaceWindow bounds the age of such an object. An older one that goes with its
	// finalizer on was stripped of it on purpose, while the watch was down.
	finalizerRaceWindow = time.Minute
	// A cleanup that fails is repeated every cleanupRetry, until the object is cleanupDeadline old.
	cleanupRetry    = 5 * time.Second
	cleanupDeadline = time.Hour
)

// An OrphanCleaner is a Reconciler that cleans up after an object which was removed
// in spite of its finalizer.
type OrphanCleaner interface {
	// CleanUp gets the object's last version. An error is retried.
	CleanUp(ctx context.Context, last *cluster.Object, reads *Reads) error
}

// removedObjects holds the new objects that were removed although they had a finalizer.
type removedObjects struct {
	mu    sync.Mutex
	byKey map[types.NamespacedName][]*cluster.Object
}

// noteRemoval takes a change of one of the loop's objects. A standby cannot know what the leader has
// done meanwhile, so it keeps a removal only if it saw that, and only until the name is used again.
func (l *Loop) noteRemoval(before, after *cluster.Object) {
	switch leading := l.leading(); {
	case after == nil && (leading || !before.Unwatched):
		l.removed.note(before)
	case before == nil && !leading:
		l.removed.take(after.Key)
	}
}

// note takes the last version of an object that has left the store.
func (r *removedObjects) note(last *cluster.Object) {
	if last.Deleting {
		return
	}
	if u := last.Decode(); len(u.GetFinalizers()) == 0 || time.Since(u.GetCreationTimestamp().Time) > finalizerRaceWindow {
		return
	}
	r.add(last)
}

func (r *removedObjects) add(last *cluster.Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byKey == nil {
		r.byKey = map[types.NamespacedName][]*cluster.Object{}
	}
	r.byKey[last.Key] = append(r.byKey[last.Key], last)
}

func (r *removedObjects) take(key types.NamespacedName) []*cluster.Object {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer delete(r.byKey, key)
	return r.byKey[key]
}

// trim forgets the objects of a key that are past cleanupDeadline, and returns the rest.
func (r *removedObjects) trim(key types.NamespacedName, now time.Time) []*cluster.Object {
	r.mu.Lock()
	defer r.mu.Unlock()
	rest := slices.DeleteFunc(slices.Clone(r.byKey[key]), func(o *cluster.Object) bool { return pastDeadline(o, now) })
	if len(rest) == 0 {
		delete(r.byKey, key)
	} else {
		r.byKey[key] = rest
	}
	return rest
}

func pastDeadline(last *cluster.Object, now time.Time) bool {
	return now.Sub(last.Decode().GetCreationTimestamp().Time) > cleanupDeadline
}

// cleanUpOrphans cleans up after the removed objects of a key. It reports whether it must be called again.
func (l *Loop) cleanUpOrphans(ctx context.Context, key types.NamespacedName) (again bool) {
	if l.cleaner != nil && !l.leading() {
		return l.keepOrphans(key)
	}
	removed := l.removed.take(key)
	if l.cleaner == nil {
		return false
	}
	for _, last := range removed {
		err := l.cleanUpOrphan(ctx, last)
		if err == nil {
			continue
		}
		if pastDeadline(last, l.Clock().Now()) {
			l.log.Error(err, "Cannot clean up after an object that was deleted as it was created; giving up",
				"object", key.String())
			continue
		}
		l.removed.add(last)
		again = true
	}
	return again
}

// keepOrphans is for a standby, whose leader may be killed before it has cleaned up.
func (l *Loop) keepOrphans(key types.NamespacedName) (kept bool) {
	for _, last := range l.removed.trim(key, l.Clock().Now()) {
		l.standBy(last)
		kept = true
	}
	return kept
}

func (l *Loop) cleanUpOrphan(ctx context.Context, last *cluster.Object) error {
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
	return l.cleaner.CleanUp(ctx, last, &Reads{dependencies: l.dependencies, reader: last.Key})
}
