package kube

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"

	"github.com/tenon-dev/tenon/internal/core/object"
)

const (
	// retryInterval is how often what cannot be watched or read is asked for again.
	retryInterval = 2 * time.Second
	// debounce lets a burst of changes become one result.
	debounce = 200 * time.Millisecond
)

// A change names an object that changed. An empty name means that the source's
// watch has ended, so any of its objects may have changed.
type change struct {
	source *source
	name   string
}

// Watch calls visit with the tree under an object, and again whenever the tree may
// have changed. It ends when ctx does, or when visit returns false.
func (w *Walker) Watch(ctx context.Context, root object.Ref, visit func(*Node) bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w.sources, w.changes = map[sourceKey]*source{}, make(chan change)
	defer func() { w.changes = nil }()

	retry := time.NewTicker(retryInterval)
	defer retry.Stop()
	for ctx.Err() == nil {
		if tree := w.Walk(ctx, root); ctx.Err() != nil || !visit(tree) {
			return
		}
		w.dropUnused()
		w.awaitChange(ctx, retry.C)
	}
}

// dropUnused ends the watches of kinds that have left the tree.
func (w *Walker) dropUnused() {
	for _, s := range w.sources {
		if !s.used {
			w.drop(s)
		}
		s.used = false
	}
}

func (w *Walker) drop(s *source) {
	s.stop()
	delete(w.sources, s.sourceKey)
}

// awaitChange returns once a cached read has been invalidated.
func (w *Walker) awaitChange(ctx context.Context, retry <-chan time.Time) {
	var due <-chan time.Time
	for {
		stale := false
		select {
		case <-ctx.Done():
			return
		case <-due:
			return
		case ch := <-w.changes:
			stale = w.invalidate(ch)
		case <-retry:
			stale = w.invalidateFailures()
		}
		if stale && due == nil {
			due = time.After(debounce)
		}
	}
}

// invalidate drops what a change makes stale, and reports whether any of that was cached.
func (w *Walker) invalidate(ch change) bool {
	s := ch.source
	if w.sources[s.sourceKey] != s {
		return false
	}
	if ch.name == "" {
		w.drop(s)
		return true
	}
	known := s.objects[ch.name] != nil || s.all != nil
	delete(s.objects, ch.name)
	s.all = nil
	return known
}

func (w *Walker) invalidateFailures() bool {
	stale := w.missedKind
	w.missedKind = false
	for _, s := range w.sources {
		for name, r := range s.objects {
			if r.err != nil && !IsAbsent(r.err) {
				stale = w.invalidate(change{s, name})
			}
		}
		if s.all != nil && s.all.err != nil {
			s.all, stale = nil, true
		}
	}
	return stale
}

// startWatch starts a source's watch, if Watch is running. It is called before any
// read of the source, so that no change is missed. A watch that fails is replaced
// after a pause, so a kind that the user may not watch is in effect polled.
func (w *Walker) startWatch(ctx context.Context, s *source) {
	changes := w.changes
	if changes == nil {
		return
	}
	s.watch.Do(func() {
		ctx, stop := context.WithCancel(ctx)
		s.stop = stop
		send := func(name string) {
			select {
			case changes <- change{s, name}:
			case <-ctx.Done():
			}
		}
		// Only the list's resource version is needed.
		listCtx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		client := w.client.Metadata.Resource(s.resource).Namespace(s.namespace)
		list, err := client.List(listCtx, metav1.ListOptions{Limit: 1})
		go func() {
			if err == nil {
				relay(ctx, client, list.ResourceVersion, send)
			}
			select {
			case <-time.After(retryInterval):
				send("")
			case <-ctx.Done():
			}
		}()
	})
}

// relay sends the name of each object that changes, until the watch ends.
func relay(ctx context.Context, client metadata.ResourceInterface, version string, send func(name string)) {
	events, err := client.Watch(ctx, metav1.ListOptions{ResourceVersion: version})
	if err != nil {
		return
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		object, ok := event.Object.(*metav1.PartialObjectMetadata)
		if !ok {
			return
		}
		send(object.Name)
	}
}
