package inventory

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/jsonscan"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

var observation = deletion.Change{Cause: deletion.Observation}

func (j *judgement) specChanged() bool { return j.digest != j.origin.Digest }

// platformChange returns the change of the platform since the baseline, if there is one that needs no render to tell.
func (j *judgement) platformChange() (deletion.Change, bool) {
	change, b := deletion.Change{Cause: deletion.Platform, Source: deletion.SourceRevision}, &j.origin
	switch {
	case b.Content == "":
		change.Source = deletion.SourceUnknown
	case b.Composition != j.Composition.Name:
		change.Source, change.Detail = deletion.SourceSwitch, b.Composition
	case b.Via != "":
		change.Source, change.Detail = deletion.SourceSwitch, b.Via
	// A consent to the edit that made a revision does not cover a return to it, from either side.
	case j.rolledBack(b):
		change.Source, change.Detail = deletion.SourceRollback, strconv.FormatInt(b.Number, 10)
	case b.Content != j.Revision.Digest && b.Left.includes(j.Revision):
		change.Detail = strconv.FormatInt(b.Left.Number, 10)
	case b.Content != j.Revision.Digest:
		change.Unique = true
	case b.Conversion != j.conversion():
		change = j.schemaChange()
	// An edit that has reached only some resources may have made one, which a return to the baseline's spec drops.
	case (j.specChanged() || b.Edit != nil) && j.Edited && j.edit.Cause == deletion.Platform:
		return j.platformEdit()
	default:
		return deletion.Change{}, false
	}
	return change, true
}

// platformEdit returns the edit that a class or a parent has made of the spec. That stays on record while the XRD
// changes how the spec reads, and must not pass for the cause of it.
func (j *judgement) platformEdit() (deletion.Change, bool) {
	if j.origin.Spec == nil {
		return j.edit, true
	}
	_, read := encodeSpec(j.baselineSpec())
	switch {
	case read == j.origin.Digest:
		return j.edit, true
	case read == j.digest && j.origin.Edit == nil:
		return deletion.Change{}, false
	}
	both := j.edit
	if both.Detail = deletion.ChangeID(both.Detail, j.schemaChange().Detail); read == j.digest {
		both.Source = deletion.SourceXRD
	}
	return both, true
}

// baselineSpec returns the baseline's spec as it reads now. An edit of the XRD may have added a default, or dropped
// a field.
func (j *judgement) baselineSpec() map[string]any {
	return j.withSpec(j.AsStored(step.NewState(), "spec", jsonscan.Object(j.origin.Spec))).AuthorSpec()
}

// changeThatUndoes finds why the render is no longer as it was. asBefore tests for that in another render.
//
// An edit of the spec is the cause only if the baseline's spec, with all else as it is now, renders as before. So
// an unrelated edit does not let through what a missing lookup or an unready resource has removed.
func (j *judgement) changeThatUndoes(ctx context.Context, asBefore func(*step.State) bool) (deletion.Change, error) {
	if change, found := j.platformChange(); found {
		return change, nil
	}
	if !j.specChanged() {
		return observation, nil
	}
	if j.origin.Spec == nil {
		return deletion.Change{Cause: deletion.Platform, Source: deletion.SourceUnknown}, nil
	}
	stored, read := jsonscan.Object(j.origin.Spec), j.baselineSpec()
	byEdit, err := j.rendersAsBefore(ctx, read, asBefore)
	if err == nil && byEdit && (j.lostLookup(&j.origin) || j.lostReadiness(read)) {
		// The edit may be an old one, which did no harm for as long as all else was well.
		return observation, nil
	}
	if err != nil || byEdit && j.Edited {
		return j.edit, err
	}
	if byXRD, err := j.rendersAsBefore(ctx, stored, asBefore); byEdit || byXRD || err != nil {
		return j.schemaChange(), err
	}
	return observation, nil
}

// lostLookup reports whether the render asks for what a baseline's did, and finds less.
func (j *judgement) lostLookup(b *baseline) bool {
	return j.lookups.Digest == b.Lookups && j.lookups.Found < b.Found
}

// lostReadiness reports whether a resource of a ready composite has become unready, whatever the edit of its spec.
// The earlier spec must have been rendered.
func (j *judgement) lostReadiness(earlier map[string]any) bool {
	_, digest := encodeSpec(earlier)
	before := j.renders[digest].Resources
	return object.ConditionOf(j.Composite.Object, object.TypeReady).Status == object.True &&
		slices.ContainsFunc(j.targets, func(t *Desired) bool {
			return t.Existing != nil && t.Rendered.Readiness != step.Ready &&
				before[t.Name] != nil && before[t.Name].Readiness != step.Ready
		})
}

func (j *judgement) schemaChange() deletion.Change {
	edit := deletion.LastEdit(string(j.Definition.UID), j.Definition.Generation)
	return deletion.Change{Cause: deletion.Platform, Source: deletion.SourceXRD, Detail: edit, Unique: edit != ""}
}

// recentRevision returns the change of revision that the composite, or one above it, has had since some time.
// A revision can take effect late, as through a provider's status or a nested composite's labels.
func recentRevision(ancestors []*unstructured.Unstructured, since time.Time) (deletion.Change, bool) {
	for i, obj := range ancestors {
		var b baseline
		note := object.Annotation(obj.Object, object.AnnotationBaseline)
		if json.Unmarshal([]byte(note), &b) != nil || b.Revised.Before(since) {
			continue
		}
		if i == 0 {
			return b.RevisedBy.Or(deletion.Change{Cause: deletion.Platform, Source: deletion.SourceUnknown}), true
		}
		return deletion.Change{
			Cause: deletion.Platform, Source: deletion.SourceParent, Detail: b.RevisedID, Unique: b.RevisedBy.Unique,
		}, true
	}
	return deletion.Change{}, false
}

// withSpec returns the composite as steps see it, with other values in its spec.
func (j *judgement) withSpec(values map[string]any) object.Composite {
	xr := object.Composite{Unstructured: &unstructured.Unstructured{}, Modern: j.Composite.Modern}
	xr.Object = maps.Clone(j.request.Composite)
	spec := object.Without(object.Map(xr.Object, "spec"), slices.Collect(maps.Keys(xr.AuthorSpec()))...)
	maps.Copy(spec, values)
	xr.Object["spec"] = spec
	return xr
}

// rendersAsBefore tests the render of another spec. A template may read a value of the spec from a resource that
// has it, so a second render sees the resources as that spec would have them. Their statuses stay as they are.
func (j *judgement) rendersAsBefore(
	ctx context.Context, spec map[string]any, asBefore func(*step.State) bool,
) (bool, error) {
	_, digest := encodeSpec(spec)
	observed := j.observed()
	state, err := j.renderOnce(ctx, digest, spec, observed)
	if state == nil || asBefore(state) {
		return state != nil, err
	}
	differs := false
	for name, r := range state.Resources {
		values, now := object.Without(r.Object, "metadata", "status"), j.state.Resources[name]
		if observed[name] != nil && now != nil && !fieldset.Equal(values, object.Without(now.Object, "metadata", "status")) {
			observed[name], differs = object.Merge(observed[name], values, object.MergeRules{}), true
		}
	}
	if !differs {
		return false, nil
	}
	state, err = j.renderOnce(ctx, digest+" again", spec, observed)
	return state != nil && asBefore(state), err
}

// renderOnce keeps each render under a key. It returns nil if the spec does not render.
func (j *judgement) renderOnce(
	ctx context.Context, key string, spec map[string]any, observed map[string]step.Object,
) (*step.State, error) {
	if state, known := j.renders[key]; known {
		return state, nil
	}
	req := *j.request
	req.Composite, req.Resources, req.Explanation = j.withSpec(spec).Object, observed, nil
	state, err := j.Rerender(ctx, &req)
	if j.renders == nil {
		j.renders = map[string]*step.State{}
	}
	j.renders[key] = state
	return state, err
}

// explainEdit tells a nested composite or claim why its spec changes, so that it can judge its own resources.
func (j *judgement) explainEdit(ctx context.Context, t *Desired) error {
	digestIn := func(obj step.Object) string {
		_, digest := encodeSpec(object.Map(obj, "spec"))
		return digest
	}
	edit := deletion.Edit{Digest: digestIn(t.Intent)}
	if t.Existing == nil {
		edit.Apply(t.Intent)
		return nil
	}
	last := deletion.EditOf(t.Existing.Object)
	if last.Digest == edit.Digest {
		last.Apply(t.Intent)
		return nil
	}
	change, err := j.changeThatUndoes(ctx, func(state *step.State) bool {
		r := state.Resources[t.Name]
		return r != nil && digestIn(r.Object) == last.Digest
	})
	if edit.Change = change; change.Cause == deletion.Platform {
		edit.Source, edit.Detail = deletion.SourceParent, j.changeID(change)
	}
	j.editsNested = true
	edit.After(t.Existing.Object).Apply(t.Intent)
	return err
}

func (inv *Inventory) changeID(c deletion.Change) string { return c.ID(inv.Revision.Edit) }
