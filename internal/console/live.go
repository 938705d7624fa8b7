package console

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/kube"
)

const (
	eventStream = "text/event-stream"
	// minPause is the least time between two renders of a live page.
	minPause = 300 * time.Millisecond
	// refreshInterval is how often a live page is rendered anyway, for its ages and for what is not watched.
	refreshInterval = 20 * time.Second
	// rewatchInterval is how soon a watch that ended is replaced. What may not be watched is in effect polled.
	rewatchInterval = 3 * time.Second
)

// A feed calls update whenever a page may have changed, until ctx ends. It may do so from any goroutine.
type feed func(ctx context.Context, update func())

// together returns a feed that runs several.
func together(feeds ...feed) feed {
	return func(ctx context.Context, update func()) {
		var wg sync.WaitGroup
		for _, f := range feeds {
			wg.Go(func() { f(ctx, update) })
		}
		wg.Wait()
	}
}

// onChange returns a feed that updates a page when an object that one of the queries selects changes.
func (s *Server) onChange(queries ...kube.Query) feed {
	feeds := make([]feed, len(queries))
	for i, q := range queries {
		feeds[i] = func(ctx context.Context, update func()) {
			for ctx.Err() == nil {
				s.watch(ctx, q, update)
				pause(ctx, rewatchInterval)
			}
		}
	}
	return together(feeds...)
}

// watch calls changed once it has its starting point, so that no change is missed, and then for each change.
func (s *Server) watch(ctx context.Context, q kube.Query, changed func()) {
	client := s.kube.Metadata.Resource(q.Resource).Namespace(q.Namespace)
	list, err := client.List(ctx, metav1.ListOptions{LabelSelector: q.Labels, FieldSelector: q.Fields, Limit: 1})
	if changed(); err != nil {
		return
	}
	events, err := client.Watch(ctx,
		metav1.ListOptions{LabelSelector: q.Labels, FieldSelector: q.Fields, ResourceVersion: list.ResourceVersion})
	if err != nil {
		return
	}
	defer events.Stop()
	for range events.ResultChan() {
		changed()
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// stream sends a page's content whenever it differs from what was last sent. The event "content" has HTML,
// "problem" says why the page is not current, and "reload" that it has become another page.
func (s *Server) stream(w http.ResponseWriter, r *request, h handler) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	w.Header().Set("Content-Type", eventStream)
	send := func(event, data string) {
		encoded, _ := json.Marshal(data) // A string can be encoded, and is then one line.
		_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event, encoded)
		if http.NewResponseController(w).Flush() != nil {
			cancel()
		}
	}

	updates := make(chan struct{}, 1)
	update := func() {
		select {
		case updates <- struct{}{}:
		default: // A render is due already.
		}
	}

	var sent []byte
	for started := false; ctx.Err() == nil; {
		began := time.Now()
		var content []byte
		v, err := h.call(r)
		if err == nil && v.location == "" {
			content, err = s.pages.render(v.Template, "content", v.Data)
		}
		switch {
		case err != nil && statusOf(err) >= http.StatusInternalServerError:
			sent = nil
			send("problem", err.Error())
			pause(ctx, rewatchInterval)
			continue
		case err != nil, v.location != "", !started && v.Live == nil:
			send("reload", "")
			return
		case !bytes.Equal(content, sent):
			sent = content
			send("content", string(content))
		}
		if !started {
			started = true
			go v.Live(ctx, update)
		}
		// A page that is costly to make is made less often.
		pause(ctx, max(minPause, 2*time.Since(began)))
		select {
		case <-ctx.Done():
		case <-updates:
		case <-time.After(refreshInterval):
		}
	}
}
