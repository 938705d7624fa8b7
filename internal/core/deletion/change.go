package deletion

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// A Change is what has made a render come out differently. The zero Change is the author's own edit.
type Change struct {
	Cause Cause `json:"cause"`
	// Source says which part of the platform has changed, and Detail tells one such change from another.
	Source Source `json:"source,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Unique says that no later change is described alike, as holds for an edit of a Composition, a class or an XRD.
	// A switch or a rollback can happen again.
	Unique bool `json:"unique,omitempty"`
}

// A Source is a part of the platform.
type Source string

// The sources.
const (
	SourceRevision Source = "Revision"
	SourceRollback Source = "Rollback"
	SourceSwitch   Source = "Switch"
	SourceClass    Source = "Class"
	SourceXRD      Source = "XRD"
	SourceParent   Source = "Parent"
	// SourceUnknown is for a composite that has no record of its earlier renders.
	SourceUnknown Source = "Unknown"
)

// Or returns the more careful of two changes, and c if they have the same cause.
func (c Change) Or(other Change) Change {
	if other.Cause > c.Cause {
		return other
	}
	return c
}

// ID takes the edit that made the composite's revision. It is the same for every composite that one change of the
// platform reaches.
func (c Change) ID(edit string) string { return ChangeID(edit, string(c.Source), c.Detail) }

// LastEdit tells the last edit of a class or an XRD from every other, also from those of an object that has had its
// name. It is empty for one that was only created, since a plan cannot know the UID.
func LastEdit(uid string, generation int64) string {
	if generation <= 1 {
		return ""
	}
	return ChangeID(uid, strconv.FormatInt(generation, 10))
}

// An Edit is the last change of the spec of a composite or nested claim, as told by the claim or parent that
// made it. Without one, the spec is its author's.
type Edit struct {
	Change
	// Digest is that of the spec which a parent applied.
	Digest string `json:"digest,omitempty"`
}

// EditOf reads an object's annotation.
func EditOf(obj map[string]any) (e Edit) {
	if note := object.Annotation(obj, object.AnnotationEditCause); note != "" && json.Unmarshal([]byte(note), &e) != nil {
		return Edit{Change: Change{Cause: Platform, Source: SourceUnknown}}
	}
	return e
}

// After returns the edit to record on an existing object. One that it has yet to render still counts.
func (e Edit) After(existing map[string]any) Edit {
	if Unrendered(existing) {
		e.Change = e.Or(EditOf(existing).Change)
	}
	return e
}

// Apply puts the edit on an intent, whose annotations it changes.
func (e Edit) Apply(intent map[string]any) {
	if object.TakeAnnotation(intent, object.AnnotationEditCause); e != (Edit{}) {
		note, _ := json.Marshal(e) //nolint:errchkjson // Texts always encode.
		object.Set(intent, string(note), "metadata", "annotations", object.AnnotationEditCause)
	}
}

// Unrendered reports whether a claim or composite has yet to apply all of its present spec.
func Unrendered(obj map[string]any) bool {
	synced := object.ConditionOf(obj, object.TypeSynced)
	return synced.Status != object.True || synced.ObservedGeneration != object.Int(obj, "metadata", "generation") ||
		object.ConditionOf(obj, object.TypeCompositeSynced).Status == object.False
}

// A Removal is the record of a resource that a render deletes or replaces. Its cause is found once, when the
// render first does so, and later edits of the spec do not alter it.
type Removal struct {
	Change
	Name  string    `json:"name"`
	Since time.Time `json:"since"`
	// Serial counts the times that the composite has found new removals.
	Serial int `json:"serial"`
	// Replaces says that the object stays, and gets another external name or provider config.
	Replaces bool `json:"replaces,omitempty"`
	// Succeeded says that a new resource came with the removal, and may be meant to take this one's place.
	Succeeded bool `json:"succeeded,omitempty"`
	// PlatformID is the ID of a change of the platform, and Awaits is that too while it needs consent.
	PlatformID string `json:"id,omitempty"`
	Awaits     string `json:"awaits,omitempty"`
}

// Identify gives the removal the ID of a change of the platform. Unless the change is unique, the ID also gets the
// time at which the removal first had it. Whatever the clock says, that is after the consent which is given by then.
func (r *Removal) Identify(id string, unique bool, now time.Time, given Consent) {
	if Undated(r.PlatformID) == id {
		return
	}
	if r.PlatformID = id; !unique {
		r.PlatformID = given.dateAfter(id, now)
	}
}

// RemovalsOf returns a composite's removals, by the ID of the object. Those of a damaged record are found again,
// and count as the platform's.
func RemovalsOf(composite map[string]any) (removals map[string]Removal, intact bool) {
	note := object.Annotation(composite, object.AnnotationRemovals)
	if note != "" && json.Unmarshal([]byte(note), &removals) != nil {
		return nil, false
	}
	return removals, true
}

// AddAwaited adds what a composite waits for to the consent that its Composition needs.
func (c Consent) AddAwaited(composite map[string]any) {
	removals, _ := RemovalsOf(composite)
	for _, r := range removals {
		if r.Awaits != "" {
			c.AddRemoval(r, composite)
		}
	}
}

// AddRemoval is AddAwaited for one removal.
func (c Consent) AddRemoval(r Removal, composite map[string]any) {
	c.Add(r.Awaits, r.Name, object.KeyOf(composite).Name, object.Label(composite, object.LabelClaimName))
}
