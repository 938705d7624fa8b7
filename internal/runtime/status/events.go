package status

import (
	"context"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
)

const (
	// component is the source of the engine's Events.
	component = "tenon"
	// maxNote is the most bytes that the API server takes in an Event's note.
	maxNote = 1024
	// eventMemory is how many recent Events are remembered, so that a repeated one is
	// counted instead of created. The default of 4096 takes several megabytes.
	eventMemory = 512
)

// An Event is something to tell about an object.
type Event struct {
	Warning bool
	// Action is required by the events.k8s.io API, and ignored by the core one.
	Reason, Action, Message string
}

func (e Event) eventType() string {
	if e.Warning {
		return corev1.EventTypeWarning
	}
	return corev1.EventTypeNormal
}

// NewReporter returns a Reporter on the engine's clock, whose Events go to events.k8s.io.
func NewReporter(mgr manager.Manager, watches *cache.Manager) Reporter {
	send := Events(mgr.GetEventRecorder(component))
	return Reporter{Clock: watches.Clock, Record: func(about runtime.Object, e Event) {
		watches.Idle.EventRecorded(about)
		send(about, e)
	}}
}

// NewCoreReporter returns the Reporter for claims and composites, whose Events go to the
// core API. It runs until ctx ends.
func NewCoreReporter(ctx context.Context, mgr manager.Manager, watches *cache.Manager) (Reporter, error) {
	binary := rest.CopyConfig(mgr.GetConfig())
	binary.ContentType = runtime.ContentTypeProtobuf
	core, err := corev1client.NewForConfigAndClient(binary, mgr.GetHTTPClient())
	if err != nil {
		return Reporter{}, errors.Wrap(err, "cannot create a client for events")
	}
	correlator := record.WithCorrelatorOptions(record.CorrelatorOptions{LRUCacheSize: eventMemory})
	broadcaster := record.NewBroadcaster(record.WithContext(ctx), correlator)
	broadcaster.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: core.Events("")})
	recorder := broadcaster.NewRecorder(mgr.GetScheme(), corev1.EventSource{Component: component})
	return Reporter{Clock: watches.Clock, Record: func(about runtime.Object, e Event) {
		watches.Idle.EventRecorded(about)
		recorder.Event(about, e.eventType(), e.Reason, e.Message)
	}}, nil
}

// Events returns a function that sends Events to the events.k8s.io API.
func Events(recorder events.EventRecorder) func(runtime.Object, Event) {
	return func(about runtime.Object, e Event) {
		recorder.Eventf(about, nil, e.eventType(), e.Reason, e.Action, "%s", Note(e.Message))
	}
}

// Note shortens a message to fit in an Event.
func Note(message string) string { return text.Truncate(message, maxNote, "...") }
