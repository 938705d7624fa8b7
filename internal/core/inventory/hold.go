package inventory

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// ReasonHeld marks the warning that a resource is kept although the render deletes or replaces it.
const ReasonHeld = "DeletionHeld"

// A Hold is a resource that is kept although the render deletes or replaces it.
type Hold struct {
	deletion.Removal
	Ref     object.Ref
	Verdict deletion.Verdict
	// Own is the ID of the change for this composite alone.
	Own string
	// changed holds what would replace the resource.
	changed []identifier
}

func (inv *Inventory) isWaiting(c *Observed) bool {
	return slices.ContainsFunc(inv.Holds, func(h Hold) bool { return !h.Replaces && h.Ref.ID() == c.Ref.ID() })
}

// mayHaveSuccessor reports whether a new resource may be meant to take the place of one that is held or
// protected. Until that ends, applications must not be moved to it.
func (inv *Inventory) mayHaveSuccessor() bool { return inv.judgement != nil && inv.judgement.succeeded }

// KeepsDetails reports whether the published connection details must outlast a render.
func (inv *Inventory) KeepsDetails() bool { return len(inv.Holds) > 0 || inv.mayHaveSuccessor() }

// KeepDetails returns the connection details to publish, given those that are published. While anything is held,
// no key is dropped.
func KeepDetails[V any](inv *Inventory, published, rendered map[string]V) map[string]V {
	layers := []map[string]V{published, rendered}
	if inv.mayHaveSuccessor() {
		slices.Reverse(layers)
	}
	kept := map[string]V{}
	for _, layer := range layers {
		maps.Copy(kept, layer)
	}
	return kept
}

// keepComposedSecrets applies KeepDetails to the connection Secrets that are among the resources.
func (j *judgement) keepComposedSecrets() {
	for _, t := range j.targets {
		if j.KeepsDetails() && t.Err == nil && t.Existing != nil && object.IsSecret(t.Intent) &&
			t.Intent["type"] == connection.SecretType {
			t.Intent["data"] = KeepDetails(j.Inventory, object.Map(t.Existing.Object, "data"), object.Map(t.Intent, "data"))
		}
	}
}

// Action says what the render would do to the resource.
func (h Hold) Action() string {
	if !h.Replaces {
		return "delete it"
	}
	var names []string
	for _, id := range h.changed {
		names = append(names, id.name)
	}
	return "replace it, by changing its " + strings.Join(names, " and ")
}

// Trigger names what has caused the removal.
func (h Hold) Trigger(composition string) string {
	switch h.Source {
	case deletion.SourceRevision:
		return fmt.Sprintf("another revision of Composition %q", composition)
	case deletion.SourceRollback:
		return fmt.Sprintf("the return from revision %s of Composition %q", h.Detail, composition)
	case deletion.SourceSwitch:
		return fmt.Sprintf("the switch from Composition %q to %q", h.Detail, composition)
	case deletion.SourceClass:
		return "a change of the claim's class"
	case deletion.SourceXRD:
		return "an edit of the XRD"
	case deletion.SourceParent:
		return "a change of the platform that reached the parent composite"
	case deletion.SourceUnknown:
		return "a change of unknown origin"
	}
	if h.Cause == deletion.Requested {
		return "an edit of the spec"
	}
	return "a change in what the Composition observes or looks up"
}

// warnOfHolds adds a warning for the resources that wait for the same thing.
func (j *judgement) warnOfHolds() {
	groups := map[string][]Hold{}
	for _, h := range j.Holds {
		key := h.Own + string(h.Verdict) + h.Action()
		groups[key] = append(groups[key], h)
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		j.state.Results = append(j.state.Results,
			step.Result{Warning: true, ToClaim: true, Reason: ReasonHeld, Message: j.describe(groups[key])})
	}
}

var plural = strings.NewReplacer(" its ", " their ", " it", " them", " name", " names", " config", " configs")

func (j *judgement) describe(holds []Hold) string {
	var names []string
	consent := deletion.Consent{}
	for _, h := range holds {
		names = append(names, fmt.Sprintf("%s (%s)", h.Name, h.Ref))
		consent.Add(h.Own, h.Name)
	}
	h := holds[0]
	subject, action := "resource "+names[0]+" is kept as it is", h.Action()
	if len(holds) > 1 {
		subject = "resources " + text.Series(names, "and", maxDetailed) + " are kept as they are"
		action = plural.Replace(action)
	}
	message := fmt.Sprintf("%s: %s would %s, and data may be lost. ", subject, h.Trigger(j.Composition.Name), action)
	if h.Succeeded {
		message += "Meanwhile the connection Secret keeps its values. "
	}
	switch h.Verdict {
	case deletion.AwaitLifting:
		return message + "That is refused while there is protection. To lift it for one resource, run: " +
			deletion.LiftCommand(h.Ref)
	case deletion.AwaitGrace:
		grace, _ := deletion.GraceOf(j.Composition.Annotations) // The Composition reports a mistake.
		message += fmt.Sprintf("That happens once it has lasted %s with every other resource ready. To allow it now",
			duration.HumanDuration(grace))
	default:
		message += "To allow that for all claims, see the Composition's status. To allow it here"
	}
	return message + ", " + j.adviseConsent(consent)
}

func (inv *Inventory) adviseConsent(c deletion.Consent) string {
	owner := "composite"
	if object.Label(inv.Composite.Object, object.LabelClaimName) != "" {
		owner = "claim"
	}
	return "annotate the " + owner + " with " + c.Line()
}

// HeldCondition returns the condition DeletionHeld after a render, or the zero Condition. It covers nested
// composites and claims too.
func (inv *Inventory) HeldCondition(state *step.State, targets []*Desired) object.Condition {
	var messages, reasons []string
	for _, r := range state.Results {
		if r.Reason == ReasonHeld {
			messages = append(messages, inv.Secrets.Redact(r.Message))
		}
	}
	for _, h := range inv.Holds {
		reasons = append(reasons, string(h.Verdict))
	}
	for _, t := range targets {
		if t.Existing == nil || !t.Composes {
			continue
		}
		if nested := object.ConditionOf(t.Existing.Object, object.TypeDeletionHeld); nested.Status == object.True {
			messages = append(messages, fmt.Sprintf("in resource %q, %s", t.Name, nested.Message))
			reasons = append(reasons, nested.Reason)
		}
	}
	if len(reasons) == 0 {
		return object.Condition{}
	}
	// The need for consent sorts first.
	return object.Condition{
		Type: object.TypeDeletionHeld, Status: object.True, Reason: slices.Min(reasons),
		Message: strings.Join(messages, "; "),
	}
}
