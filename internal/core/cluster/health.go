package cluster

import (
	"encoding/binary"
	"time"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// A State sums up an object's conditions.
type State uint8

// The states. Of those that apply to an object, it is in the last.
const (
	Ready State = iota
	Unready
	Failing
	Paused
	Deleting
	// States is the number of states.
	States
)

func (s State) String() string {
	return [...]string{"ready", "unready", "failing", "paused", "deleting"}[s]
}

// Health is read when an object arrives, so that counting decodes nothing. It
// is small enough to fit in an Object's padding.
type Health struct {
	State State
	// New says that the object has no Ready condition yet.
	New bool
	// since is a Unix time.
	since [4]byte
}

// Since returns when an object that is not Ready entered its state, or when one
// that is New and not Deleting was created.
func (h Health) Since() time.Time { return time.Unix(int64(binary.LittleEndian.Uint32(h.since[:])), 0) }

func healthOf(conditions []any, created, deleted string) Health {
	var ready, unsynced, verdict map[string]any
	for _, item := range conditions {
		c, _ := item.(map[string]any)
		switch c["type"] {
		case object.TypeReady:
			ready = c
		case object.TypeHealthy:
			verdict = c
		case object.TypeSynced, object.TypeCompositeSynced:
			if c["status"] == object.False && unsynced["reason"] != object.ReasonPaused {
				unsynced = c
			}
		case v1alpha1.ConditionFailed:
			if c["status"] == object.True && unsynced == nil {
				unsynced = c
			}
		}
	}

	h, cause := Health{State: Unready, New: ready == nil}, ready
	switch {
	case unsynced["reason"] == object.ReasonPaused:
		h.State, cause = Paused, unsynced
	case verdict != nil:
		h.State, cause = stateOf(verdict), verdict
	case unsynced != nil:
		h.State, cause = Failing, unsynced
	case ready["status"] == object.True:
		h.State = Ready
	}
	since, _ := cause["lastTransitionTime"].(string)
	if deleted != "" {
		h.State, since = Deleting, deleted
	} else if h.New || since == "" {
		since = created
	}
	if at, err := time.Parse(time.RFC3339, since); err == nil {
		binary.LittleEndian.PutUint32(h.since[:], uint32(at.Unix())) //nolint:gosec // It lasts until 2106.
	}
	return h
}

// stateOf reads the condition Healthy, which claims and composites have.
func stateOf(verdict map[string]any) State {
	switch {
	case verdict["status"] == object.True:
		return Ready
	case verdict["status"] == object.False:
		return Failing
	case verdict["reason"] == object.ReasonPaused:
		return Paused
	}
	return Unready
}
