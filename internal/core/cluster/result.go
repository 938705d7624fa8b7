package cluster

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
)

// A Result is what a pass leaves for its controller to act on.
type Result struct {
	// Wrote says that the pass changed something.
	Wrote bool
	// Progressed says that it got further in a long task, as no fight with another writer could.
	Progressed bool
	// After, if positive, asks for another pass even if nothing changes. Hold, if
	// positive, keeps the next pass from starting any sooner.
	After, Hold time.Duration
	// Incomplete says that the pass stopped before it had read all that it needs.
	Incomplete bool
	Events     []Event
	// Skipped counts the writes that would have changed nothing, and Deferred the
	// repairs of drift that were put off.
	Skipped, Deferred int
}

// An Event is something to tell about an object.
type Event struct {
	About           runtime.Object
	Warning         bool
	Reason, Message string
}

// NoteWrite records a write, if there was one.
func (r *Result) NoteWrite(wrote bool) { r.Wrote = r.Wrote || wrote }

// Announce adds a normal Event.
func (r *Result) Announce(about runtime.Object, reason, format string, args ...any) {
	r.Events = append(r.Events, Event{About: about, Reason: reason, Message: fmt.Sprintf(format, args...)})
}

// Warn adds a warning Event.
func (r *Result) Warn(about runtime.Object, reason, message string) {
	r.Events = append(r.Events, Event{About: about, Warning: true, Reason: reason, Message: message})
}
