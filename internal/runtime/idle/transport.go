package idle

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// Transport has the engine's watches await the writes that are sent through next. The
// engine uses it, and a test must too, for its own clients. Only JSON responses are read.
func (t *Tracker) Transport(next http.RoundTripper) http.RoundTripper {
	if t == nil {
		return next
	}
	return transport{t, next}
}

type transport struct {
	tracker *Tracker
	next    http.RoundTripper
}

// WrappedRoundTripper lets client-go reach the connections underneath.
func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(req)
	if err != nil || req.Method == http.MethodGet || isDryRun(req) {
		return response, err
	}
	_, path, _ := strings.Cut(req.URL.Path, "/namespaces/")
	if parts := strings.Split(path, "/"); len(parts) > 1 && parts[1] == "events" {
		t.tracker.eventSent(parts[0])
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return response, nil
	}
	defer func(body io.Closer) { _ = body.Close() }(response.Body)
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	t.tracker.noteWrite(body)
	return response, nil
}

// isDryRun also reads the body of a delete, which has its options there.
func isDryRun(req *http.Request) bool {
	var options metav1.DeleteOptions
	if req.Method == http.MethodDelete && req.GetBody != nil {
		if body, err := req.GetBody(); err == nil {
			_ = json.NewDecoder(body).Decode(&options) // It may have none.
		}
	}
	return len(options.DryRun) > 0 || req.URL.Query().Has("dryRun")
}

func (t *Tracker) noteWrite(response []byte) {
	var reply struct {
		Written
		// Details is in the Status that answers a delete which took effect at once.
		Details metav1.StatusDetails `json:"details"`
	}
	if json.Unmarshal(response, &reply) != nil {
		return
	}
	write := &reply.Written
	if write.Kind == "Status" {
		write.Name, write.UID, write.gone = reply.Details.Name, reply.Details.UID, true
	} else if write.DeletionTimestamp != nil && len(write.Finalizers) == 0 && write.Kind != "Namespace" {
		write.gone = true // A Namespace has further finalizers in its spec.
	}
	t.locked(func() {
		for w := range t.watches {
			w.expect(write)
		}
	})
}

// eventTimeout is how long an Event is awaited. client-go drops repeated Events, and
// does not tell.
const eventTimeout = 5 * time.Second

type unsentEvent struct {
	object   types.NamespacedName
	recorded time.Time
}

// EventRecorded counts an Event about an object as pending until it is sent.
func (t *Tracker) EventRecorded(about runtime.Object) {
	if t == nil {
		return
	}
	e := unsentEvent{recorded: time.Now()}
	switch o := about.(type) {
	case metav1.Object:
		e.object = types.NamespacedName{Namespace: o.GetNamespace(), Name: o.GetName()}
	case *corev1.ObjectReference:
		e.object = types.NamespacedName{Namespace: o.Namespace, Name: o.Name}
	}
	t.locked(func() { t.events = append(t.events, e) })
}

func (t *Tracker) eventSent(namespace string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unsentEvents() // The request is not for one that was dropped.
	if i := slices.IndexFunc(t.events, func(e unsentEvent) bool {
		return cmp.Or(e.object.Namespace, metav1.NamespaceDefault) == namespace
	}); i >= 0 {
		t.events = slices.Delete(t.events, i, i+1)
	}
}

// unsentEvents drops the Events that have timed out, and returns the others.
func (t *Tracker) unsentEvents() []Work {
	t.events = slices.DeleteFunc(t.events, func(e unsentEvent) bool { return time.Since(e.recorded) > eventTimeout })
	var pending []Work
	for _, e := range t.events {
		pending = append(pending, Work{What: "unsent Event", Key: e.object})
	}
	return pending
}
