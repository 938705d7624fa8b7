package trace

import (
	"context"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/core/object"
)

const (
	// retryInterval is how often what cannot be watched or read is asked for again.
	retryInterval = 2 * time.Second
	// gathering lets a burst of changes become one result.
	gathering = 200 * time.Millisecond
)

// A change names an object that changed. Without a name, the source's watch has
// ended, and any may have.
type change struct {
	source *source
	name   string
}

// Watch calls show with the tree, and again whenever it may have changed. It
// returns nil when ctx ends or the root is deleted, after calling show with a
// root that is Missing. Once the root has been read, failures go to warn.
func (c *Client) Watch(ctx context.Context, root object.Ref, show func(*Result) error, warn func(string)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c.sources, c.changes = map[sourceKey]*source{}, make(chan change)
	defer func() { c.changes = nil }()

	retry := time.NewTicker(retryInterval)
	defer retry.Stop()

	warned := ""
	for first := true; ; first = false {
		result, err := c.trace(ctx, root)
		select {
		case <-ctx.Done():
			return nil
		default:
		}
		switch {
		case err == nil:
			if err := show(result); err != nil {
				return err
			}
			warned = ""
		case first:
			return err
		case errors.As(err, &notFoundError{}):
			return show(gone(c.kinds.byGVK[root.GVK()].role, root))
		case err.Error() != warned:
			warned = err.Error()
			warn(warned)
		}
		c.dropUnused()
		c.awaitChange(ctx, retry.C)
	}
}

func gone(role Role, ref object.Ref) *Result {
	root := newNode(ref)
	root.Role, root.State, root.Message = role, StateMissing, "it was deleted"
	return &Result{Tree: root, Causes: causesOf(root), Unread: []Unread{}}
}

// dropUnused ends the watches of kinds that have left the tree.
func (c *Client) dropUnused() {
	for _, s := range c.sources {
		if !s.used {
			c.drop(s)
		}
		s.used = false
	}
}

func (c *Client) drop(s *source) {
	s.stop()
	delete(c.sources, s.sourceKey)
}

// awaitChange returns once something that was read has been forgotten.
func (c *Client) awaitChange(ctx context.Context, retry <-chan time.Time) {
	var due <-chan time.Time
	for {
		forgot := false
		select {
		case <-ctx.Done():
			return
		case <-due:
			return
		case ch := <-c.changes:
			forgot = c.forget(ch)
		case <-retry:
			forgot = c.forgetFailures()
		}
		if forgot && due == nil {
			due = time.After(gathering)
		}
	}
}

func (c *Client) forget(ch change) bool {
	s := ch.source
	if c.sources[s.sourceKey] != s {
		return false
	}
	if ch.name == "" {
		c.drop(s)
		return true
	}
	known := s.objects[ch.name] != nil || s.all != nil
	delete(s.objects, ch.name)
	s.all = nil
	return known
}

func (c *Client) forgetFailures() bool {
	forgot := c.kinds.missed
	c.kinds.missed = false
	for _, s := range c.sources {
		for name, r := range s.objects {
			if r.err != nil && !absent(r.err) {
				forgot = c.forget(change{s, name})
			}
		}
		if s.all != nil && s.all.err != nil {
			s.all, forgot = nil, true
		}
	}
	return forgot
}

// follow starts a source's watch, during Watch. That comes before any read of
// the source, so that no change is missed. A watch that fails is replaced after
// a pause, so a kind that may not be watched is in effect polled.
func (c *Client) follow(ctx context.Context, s *source) {
	changes := c.changes
	if changes == nil {
		return
	}
	s.follow.Do(func() {
		ctx, stop := context.WithCancel(ctx)
		s.stop = stop
		send := func(name string) {
			select {
			case changes <- change{s, name}:
			case <-ctx.Done():
			}
		}
		version, err := c.version(ctx, s)
		go func() {
			if err == nil {
				c.relay(ctx, s, version, send)
			}
			select {
			case <-time.After(retryInterval):
				send("")
			case <-ctx.Done():
			}
		}()
	})
}

// version returns the source's present resource version.
func (c *Client) version(ctx context.Context, s *source) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list, err := c.metadata.Resource(s.kind.resource).Namespace(s.namespace).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return "", err
	}
	return list.ResourceVersion, nil
}

// relay sends the name of each object that changes, until the watch ends.
func (c *Client) relay(ctx context.Context, s *source, version string, send func(name string)) {
	w, err := c.metadata.Resource(s.kind.resource).Namespace(s.namespace).Watch(ctx, metav1.ListOptions{ResourceVersion: version})
	if err != nil {
		return
	}
	defer w.Stop()
	for event := range w.ResultChan() {
		object, ok := event.Object.(*metav1.PartialObjectMetadata)
		if !ok {
			return
		}
		send(object.Name)
	}
}
