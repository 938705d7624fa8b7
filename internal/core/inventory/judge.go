package inventory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// A judgement finds what one render would delete or replace, and holds what may not go yet.
type judgement struct {
	*Inventory
	state   *step.State
	targets []*Desired
	now     time.Time
	lookups Lookups

	// spec is the author's part of the composite's, encoded, and digest is that of spec.
	spec   []byte
	digest string
	// edit is the cause of the spec's last change, and editID the Detail that it is on record with.
	edit   deletion.Change
	editID string
	// renders holds those of other specs.
	renders map[string]*step.State
	consent deletion.Consent
	// succeeded says that a resource which is held or protected may have a successor.
	succeeded bool

	// These are what the composite is to record.
	removals map[string]deletion.Removal
	serial   int
	restored string
	// undecided says that an existing resource has not rendered, so that an edit may yet turn out to remove it.
	// nests says that there are nested composites or claims, and editsNested that one is to get another spec.
	undecided, nests, editsNested bool
}

// Lookups sums up what a render has asked for. Found counts the lookups that had a result.
type Lookups struct {
	Digest string
	Found  int
}

// Judge decides on each resource that a planned render deletes or replaces, and edits the targets accordingly.
func (inv *Inventory) Judge(
	ctx context.Context, state *step.State, targets []*Desired, lookups Lookups, now time.Time,
) error {
	spec, digest := encodeSpec(inv.Composite.AuthorSpec())
	if inv.origin.Content == "" {
		inv.origin = inv.baseline
	}
	b := &inv.origin
	j := &judgement{
		Inventory: inv, state: state, targets: targets, now: now, lookups: lookups, serial: inv.baseline.Serial,
		spec: spec, digest: digest, edit: deletion.EditOf(inv.Composite.Object).Change,
		removals: map[string]deletion.Removal{},
	}
	// An edit stays on record after it was rendered. A consent to it must not cover what changes the spec later.
	if j.editID = j.edit.Detail; j.editID != "" && j.editID == b.Rendered {
		j.edit = deletion.Change{Cause: deletion.Platform, Source: deletion.SourceUnknown}
	}
	if b.Edit != nil {
		j.edit = j.edit.Or(*b.Edit)
	}
	inv.judgement, inv.Holds, inv.GraceEnds, inv.KeepsRestored = j, nil, time.Time{}, false
	for _, t := range targets {
		if err := j.judgeTarget(ctx, t); err != nil {
			return err
		}
	}
	for _, c := range inv.leftovers(targets) {
		if _, withheld := state.Withheld[c.Name]; withheld {
			j.postpone(c)
		} else if _, err := j.judge(ctx, c, deletion.Case{Object: c.Object}, nil); err != nil {
			return err
		}
	}
	j.keepComposedSecrets()
	j.warnOfHolds()
	if inv.baseline.Restored != digest {
		return nil // Its spec was edited, or it was never restored.
	}
	return j.keepRestoredValues()
}

// postpone leaves a resource's record as it is.
func (j *judgement) postpone(c *Observed) {
	j.undecided = true
	if r, known := j.Inventory.removals[c.Ref.ID()]; known {
		j.removals[c.Ref.ID()] = r
	}
}

func (j *judgement) judgeTarget(ctx context.Context, t *Desired) error {
	j.nests = j.nests || t.Composes
	if t.Err != nil {
		if t.Existing != nil {
			j.postpone(t.Existing)
		}
		return nil
	}
	if t.Composes {
		if err := j.explainEdit(ctx, t); err != nil {
			return err
		}
	}
	if t.Existing == nil {
		return nil
	}
	changed := j.changedIdentifiers(t.Existing, t.Intent)
	// If the template is as it was applied, someone else has changed the object, and that is repaired as drift.
	if len(changed) == 0 || t.Unchanged() {
		return nil
	}
	template := t.Rendered.Object
	if j.overridden(t) {
		template = t.Existing.Object
	}
	held, err := j.judge(ctx, t.Existing, deletion.Case{Object: template, Replaces: true}, changed)
	if held {
		for _, id := range changed {
			id.keep(t.Intent, j.Applied(t.Existing))
		}
	}
	return err
}

// judge decides on one resource, and reports whether it is held. changed holds what would replace it.
func (j *judgement) judge(
	ctx context.Context, c *Observed, question deletion.Case, changed []identifier,
) (held bool, err error) {
	question.Cause, question.CompositeProtected = deletion.Observation, j.Protected
	if j.Offline || deletion.Decide(question) == deletion.Proceed {
		return false, nil // The cause does not matter.
	}
	if err := j.loadConsent(); err != nil {
		return false, err
	}
	r, err := j.removalOf(ctx, c, question.Replaces)
	if err != nil || r.Cause == deletion.Observation && j.isFirstNaming(c, changed) {
		return false, err
	}
	if question.GraceOver, err = j.graceOver(&r); err != nil {
		return false, err
	}
	// A hold keeps its ID until the platform changes again, even if a restore has lost the Composition's history.
	if r.Cause == deletion.Platform && r.PlatformID == "" {
		r.Identify(j.changeID(r.Change), r.Unique, j.now, j.consent)
	}
	change := cmp.Or(r.PlatformID, j.changeID(r.Change))
	// Serials start again in each composite, and in one that has lost its baseline.
	own := deletion.ChangeID(deletion.Undated(change), fmt.Sprint(j.Composite.FirstUID(), " ", j.baseline.Began, r.Serial))
	question.Cause, question.Succeeded, r.Awaits = r.Cause, r.Succeeded, ""
	question.Consented = j.consent.Covers(r.Name, change, own)

	verdict := deletion.Decide(question)
	if verdict == deletion.AwaitConsent {
		r.Awaits = change
	}
	j.removals[c.Ref.ID()], j.serial = r, max(j.serial, r.Serial)
	j.succeeded = j.succeeded || r.Succeeded && verdict != deletion.Proceed
	// A resource that is protected by its own policy stops the prune, which then says so.
	if verdict == deletion.Proceed || !question.Replaces && deletion.Protected(c.Object) {
		return false, nil
	}
	j.Holds = append(j.Holds, Hold{Removal: r, Ref: c.Ref, Verdict: verdict, Own: own, changed: changed})
	return true, nil
}

// removalOf returns the record of a resource, with its cause.
func (j *judgement) removalOf(ctx context.Context, c *Observed, replaces bool) (deletion.Removal, error) {
	known, isKnown := j.Inventory.removals[c.Ref.ID()]
	if isKnown && known.Replaces == replaces {
		// What an observation or a request has hidden may since have been taken out of the Composition, and a later
		// edit may bring the successor.
		if change, found := j.platformChange(); found {
			j.meet(&known, change)
			known.Succeeded = known.Succeeded || !replaces && j.createsData()
		}
		// The author may take the edit back, and a missing lookup would then hide that.
		if known.Cause == deletion.Requested && j.lostLookup(&j.origin) {
			known.Change, known.Since = observation, j.now.UTC().Truncate(time.Second)
		}
		return known, nil
	}
	// An object that was replaced has lost its resource name, but not its annotation.
	name := cmp.Or(c.Name, object.Annotation(c.Object, object.AnnotationResourceName))
	change, err := j.changeThatUndoes(ctx, func(state *step.State) bool {
		if r := state.Resources[name]; r != nil {
			return deletion.SameKind(r.Object, c.Object) && len(j.changedIdentifiers(c, r.Object)) == 0
		}
		_, withheld := state.Withheld[name]
		return withheld
	})
	return deletion.Removal{
		Change: change.Or(known.Change), Name: name, Replaces: replaces, Since: j.now.UTC().Truncate(time.Second),
		Serial: j.baseline.Serial + 1, Succeeded: !replaces && j.createsData(),
	}, err
}

// meet gives a removal another ID for a later change of the platform, which may have altered what it does.
func (j *judgement) meet(r *deletion.Removal, change deletion.Change) {
	id := j.changeID(change)
	switch {
	case r.Cause != deletion.Platform, r.Source == change.Source,
		change.Source == deletion.SourceSwitch, change.Source == deletion.SourceRollback:
		r.Change = change
		r.Identify(id, change.Unique, j.now, j.consent)
	// Other values in the spec can alter a replacement, but not a deletion. A consent to either change is not enough.
	case r.Replaces, change.Source == deletion.SourceRevision:
		r.Identify(deletion.ChangeID(j.changeID(r.Change), id), r.Unique && change.Unique, j.now, j.consent)
	}
}

// createsData reports whether the render adds a resource that may hold data.
func (j *judgement) createsData() bool {
	for name := range j.state.Withheld {
		if j.ByName[name] == nil {
			return true
		}
	}
	return slices.ContainsFunc(j.targets, func(t *Desired) bool {
		return t.Existing == nil && deletion.MayHoldData(t.Rendered.Object)
	})
}

func (j *judgement) consented(name, id string) (bool, error) {
	err := j.loadConsent()
	return j.consent.Covers(name, id), err
}

func (j *judgement) loadConsent() (err error) {
	if j.consent == nil {
		j.consent, err = j.readConsent()
	}
	return err
}

// readConsent takes that of the Composition, the composite, and the claims and composites above it.
func (inv *Inventory) readConsent() (deletion.Consent, error) {
	values := []string{inv.Composition.Annotations[object.AnnotationAllowDataLoss]}
	ancestors, err := inv.Ancestors()
	for _, obj := range ancestors {
		values = append(values, object.Annotation(obj.Object, object.AnnotationAllowDataLoss))
	}
	return deletion.ParseConsent(strings.Join(values, " ")), err
}

// graceOver reports whether an observation has left a resource out for the whole grace, with all others ready. The
// others include those of the composites above, which may have passed on what they observe. If a revision came
// about when the resource went, the grace ends with that as the cause.
func (j *judgement) graceOver(r *deletion.Removal) (bool, error) {
	if r.Cause != deletion.Observation || !j.allReady() {
		return false, nil
	}
	ancestors, err := j.Ancestors()
	if err != nil {
		return false, err
	}
	starts := []time.Time{r.Since}
	for _, obj := range ancestors {
		ready := object.ConditionOf(obj.Object, object.TypeReady)
		if ready.Status != object.True {
			return false, nil
		}
		starts = append(starts, ready.Since())
	}
	grace, _ := deletion.GraceOf(j.Composition.Annotations) // The Composition reports a mistake.
	end := slices.MaxFunc(starts, time.Time.Compare).Add(grace)
	if j.now.Before(end) {
		if j.GraceEnds.IsZero() || end.Before(j.GraceEnds) {
			j.GraceEnds = end
		}
		return false, nil
	}
	if change, found := recentRevision(ancestors, r.Since.Add(-grace)); found {
		r.Change = change
	}
	return r.Cause == deletion.Observation, nil
}

func (j *judgement) allReady() bool {
	return len(j.state.Withheld) == 0 && !slices.ContainsFunc(j.targets, func(t *Desired) bool {
		_, unready := t.Unready()
		return unready
	})
}
