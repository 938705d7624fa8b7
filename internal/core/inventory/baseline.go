package inventory

import (
	"cmp"
	"encoding/json"
	"maps"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/revision"
	"github.com/tenon-dev/tenon/internal/core/text"
)

// maxBaselineSpec is the largest spec that a baseline holds. All of an object's annotations may take 256 KiB.
const maxBaselineSpec = 64 << 10

// mixedContent is the Content or Conversion of a baseline whose resources may come from several. No digest equals it.
const mixedContent = "mixed"

// A baseline is a spec and a revision from which the composite's present resources were rendered. When a render
// drops a resource, rendering the baseline again tells whether an edit of the spec has done that.
//
// The spec need not be the latest. It is brought up to date along with other writes, so most edits cost none.
type baseline struct {
	// UID is the composite's, unless that has been restored and its resources have yet to be found.
	UID         types.UID `json:"uid"`
	Composition string    `json:"composition,omitempty"`
	// Content is the digest of the revision. It is empty if nothing is known of earlier renders.
	Content string `json:"content,omitempty"`
	// Number is that of the Composition's highest revision, and Via is the last other Composition, that may have
	// made resources.
	Number int64  `json:"number,omitempty"`
	Via    string `json:"via,omitempty"`
	// Left is the highest revision that the composite has been rolled back from, until it is there again.
	Left leftRevision `json:"left,omitzero"`
	// Conversion is the digest of how the composite is taken to its Composition's version, if that is another.
	Conversion string `json:"conversion,omitempty"`
	// Revised is when the composite last went from one revision or Composition to another. RevisedBy is that
	// change, and RevisedID its ID.
	Revised   time.Time       `json:"revised,omitzero"`
	RevisedBy deletion.Change `json:"revisedBy,omitzero"`
	RevisedID string          `json:"revisedID,omitempty"`
	// Templates has a digest of each template, if they go by position.
	Templates []string `json:"templates,omitempty"`
	// Spec is left out if it is too large. Digest is that of the spec, and Lookups that of what the render asked for.
	Spec    json.RawMessage `json:"spec,omitempty"`
	Digest  string          `json:"digest,omitempty"`
	Lookups string          `json:"lookups,omitempty"`
	// Found counts the lookups that had a result.
	Found int `json:"found,omitempty"`
	// Rendered is the Detail of the last edit by a class or a parent that the spec includes.
	Rendered string `json:"rendered,omitempty"`
	// Edit is the cause of a later spec that has yet to reach some resource.
	Edit *deletion.Change `json:"edit,omitempty"`
	// Serial is that of the latest deletion.Removal, counted since the composite's generation was Began.
	Serial int   `json:"serial,omitempty"`
	Began  int64 `json:"began,omitempty"`
	// Inherited says that a resource is protected from an earlier Composition, although its template would lift that.
	Inherited bool `json:"inherited,omitempty"`
	// Restored is the digest of the spec that the composite was restored with, until the restore is over.
	Restored string `json:"restored,omitempty"`
}

// A leftRevision has the Number and the Content that a baseline had before a rollback.
type leftRevision struct {
	Number  int64  `json:"number"`
	Content string `json:"content"`
}

// includes reports whether the composite may have had a revision's edit before. An edit of only the Composition's
// labels gives that edit a higher number.
func (l leftRevision) includes(rev *revision.Identity) bool {
	return l.Number > 0 && (rev.Number <= l.Number || l.Content == rev.Digest || l.Content == mixedContent)
}

// openBaseline reads the baseline and the removals.
func (inv *Inventory) openBaseline() {
	xr := inv.Composite
	identity := object.Annotation(xr.Object, object.AnnotationIdentity)
	copied := object.FirstUID(identity, object.KeyOf(xr.Object)) == ""
	removals, intact := deletion.RemovalsOf(xr.Object)
	note := object.Annotation(xr.Object, object.AnnotationBaseline)
	if !copied && json.Unmarshal([]byte(note), &inv.baseline) == nil && intact {
		inv.removals = removals
		return
	}
	inv.baseline, inv.removals = baseline{UID: xr.GetUID(), Began: xr.GetGeneration()}, nil
	// A backup made without a baseline is told by the references and the finalizer that it was created with.
	if identity == "" && xr.GetGeneration() == 1 && len(xr.ResourceRefs()) > 0 &&
		object.ConditionOf(xr.Object, object.TypeSynced).Type == "" &&
		meta.FinalizerExists(inv.Draft.Stored.Decode(), object.FinalizerComposite) {
		inv.baseline.UID = ""
	}
}

// encodeSpec returns the part of a spec that its author wrote, and its digest.
func encodeSpec(spec map[string]any) (data []byte, digest string) {
	data, _ = object.AppendJSON(make([]byte, 0, 256), spec) // A spec that came from JSON always encodes.
	return data, text.Digest(data, 4)
}

// advanceBaseline records the last judgement, and moves the baseline to the present if it may and must.
func (inv *Inventory) advanceBaseline() error {
	j, b := inv.judgement, &inv.baseline
	if j == nil {
		return nil
	}
	if err := inv.recordRemovals(); err != nil {
		return err
	}
	b.Serial, b.Restored = j.serial, j.restored
	b.Inherited = inv.inherited || b.Inherited && (j.undecided || len(inv.removals) > 0)
	if inv.rolledBack(b) && b.Number > b.Left.Number {
		b.Left = leftRevision{b.Number, b.Content}
	}
	spec, digest := j.spec, j.digest
	// An old spec misleads if it looks up other objects, or if more than the author's edits have changed it since.
	misleads := j.lostLookup(b) ||
		digest != b.Digest && (j.lookups.Digest != b.Lookups || j.nests || j.edit.Cause == deletion.Platform)
	switch {
	case j.undecided && b.Content != "":
		edit := j.edit
		if j.lookups.Digest != b.Lookups {
			edit = edit.Or(observation)
		}
		if digest != b.Digest && edit.Cause != deletion.Requested {
			b.Edit = &edit
		}
	case j.editsNested && b.Content != "": // The next round finds that applied.
	case inv.Draft.Edited(), misleads, b.Edit != nil, inv.revised(), j.editID != "" && j.editID != b.Rendered:
		if len(spec) > maxBaselineSpec {
			spec = nil
		}
		if b.Content != "" && inv.revised() {
			b.RevisedBy, _ = j.platformChange()
			b.Revised, b.RevisedID = j.now.UTC().Truncate(time.Second), inv.changeID(b.RevisedBy)
		}
		if b.Composition != inv.Composition.Name || inv.Revision.Number >= b.Left.Number || inv.isCurrent() {
			b.Left = leftRevision{}
		}
		b.Composition, b.Content, b.Templates = inv.Composition.Name, inv.Revision.Digest, nil
		b.Number, b.Via, b.Conversion = inv.Revision.Number, "", inv.conversion()
		b.Rendered = cmp.Or(j.editID, b.Rendered)
		b.Spec, b.Digest, b.Lookups, b.Found, b.Edit = spec, digest, j.lookups.Digest, j.lookups.Found, nil
		if inv.Program.Positional() {
			b.Templates = inv.Revision.Templates
		}
	}
	// The baseline stays behind, but the new revision may create resources. A return to the old one is an edit too.
	switch {
	case b.Composition != inv.Composition.Name:
		b.Content, b.Via = mixedContent, inv.Composition.Name
	case b.Content != inv.Revision.Digest:
		b.Content, b.Number = mixedContent, max(b.Number, inv.Revision.Number)
	case b.Conversion != inv.conversion():
		b.Conversion = mixedContent
	}
	return inv.saveBaseline()
}

// revised reports whether the composite has another revision, Composition or conversion than its baseline.
func (inv *Inventory) revised() bool {
	b := &inv.baseline
	return b.Content != inv.Revision.Digest || b.Composition != inv.Composition.Name || b.Conversion != inv.conversion()
}

// rolledBack reports whether the composite has gone to an earlier revision than a baseline's. The numbers of a
// restored Composition may start again.
func (inv *Inventory) rolledBack(b *baseline) bool {
	return b.Composition == inv.Composition.Name && b.Content != inv.Revision.Digest &&
		b.Number > inv.Revision.Number && !inv.isCurrent()
}

func (inv *Inventory) isCurrent() bool {
	return inv.Revision.Name == inv.Composition.Status.CurrentRevision
}

func (inv *Inventory) conversion() string {
	if inv.Converter == nil {
		return ""
	}
	return inv.Converter.Digest(inv.Composite.GroupVersionKind().Version,
		object.Ref{APIVersion: inv.Spec.CompositeTypeRef.APIVersion}.GVK().Version)
}

func (inv *Inventory) saveBaseline() error {
	note, err := json.Marshal(inv.baseline)
	if err != nil {
		return errors.Wrap(err, "cannot encode the baseline")
	}
	xr := inv.Composite
	inv.Draft.Set(string(note), "metadata", "annotations", object.AnnotationBaseline)
	inv.Draft.Set(object.Identity(xr.FirstUID(), object.KeyOf(xr.Object)),
		"metadata", "annotations", object.AnnotationIdentity)
	return nil
}

func (inv *Inventory) recordRemovals() error {
	inv.removals = inv.judgement.removals
	maps.DeleteFunc(inv.removals, func(id string, _ deletion.Removal) bool { return inv.ByID[id] == nil })
	var note, label any
	if len(inv.removals) > 0 {
		encoded, err := json.Marshal(inv.removals)
		if err != nil {
			return errors.Wrap(err, "cannot encode the removals")
		}
		note = string(encoded)
	}
	for _, r := range inv.removals {
		if r.Awaits != "" {
			label = "true"
		}
	}
	inv.Draft.Set(note, "metadata", "annotations", object.AnnotationRemovals)
	inv.Draft.Set(label, "metadata", "labels", object.LabelAwaitsConsent)
	return nil
}
