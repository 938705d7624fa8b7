package breaking

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/core/xrd"
)

// AnnotationAllow is where an XRD has the consent to an edit that would be held back.
const AnnotationAllow = "tenon.dev/allow-breaking-change"

// AnyEdit is the value of AnnotationAllow that names no edit. It is for the next one.
const AnyEdit = "true"

// A Hold lists the reasons to hold back one edit of an XRD until someone consents.
type Hold struct {
	// From and To are the fingerprints of the definition in service and of the edit.
	From, To string
	// Changes is what the edit does to stored objects.
	Changes Changes
	// Mistakes describes the keywords without effect that the edit brings.
	Mistakes []string
	// NewLosses describes the fields that the edit lets one version erase for
	// another, and Losses all of them.
	NewLosses, Losses []string
	// Used lists the values of AnnotationAllow that were for an earlier edit.
	Used []string
}

// Empty reports whether the edit needs no consent.
func (h *Hold) Empty() bool { return len(h.Changes)+len(h.Mistakes)+len(h.NewLosses) == 0 }

// Consent returns the value of AnnotationAllow that lets the edit through.
func (h *Hold) Consent() string {
	if len(h.Changes)+len(h.Mistakes) == 0 {
		return LossConsent(h.Losses)
	}
	return h.editConsent()
}

// editConsent names the definition that is replaced too, so that an annotation
// that is left behind does not cover a later edit with the same result. An edit
// that was undone and is made again gets another value than the time before.
func (h *Hold) editConsent() string {
	first, again := h.editConsents()
	if slices.Contains(h.Used, first) {
		return again
	}
	return first
}

func (h *Hold) editConsents() (first, again string) {
	return "schema-" + digest(h.From, h.To), "schema-" + digest(h.From, h.To, "again")
}

func (h *Hold) namesEdit(consent string) bool {
	first, again := h.editConsents()
	return (consent == first || consent == again) && !slices.Contains(h.Used, consent)
}

// LossConsent returns the value of AnnotationAllow that accepts exactly these
// losses between versions. It depends on no cluster, so it can be kept in a file.
func LossConsent(losses []string) string { return "versions-" + digest(losses...) }

// Allows reports whether a value of AnnotationAllow covers the whole edit.
func (h *Hold) Allows(consent string) bool {
	return h.namesEdit(consent) || len(h.Mistakes) == 0 &&
		(len(h.Changes) == 0 || h.AllowsChanges(consent)) &&
		(len(h.NewLosses) == 0 || consent == LossConsent(h.Losses))
}

// AllowsChanges reports whether a value of AnnotationAllow covers whatever the
// edit does to stored objects. The value "true" covers that and nothing else.
func (h *Hold) AllowsChanges(consent string) bool {
	return consent == AnyEdit && !slices.Contains(h.Used, consent) || h.namesEdit(consent)
}

// UsedConsents returns Hold.Used for the next edit. consent is the XRD's AnnotationAllow,
// and edited says that an edit is being accepted now, whether or not it needed that.
//
// "true" stays used until the annotation is removed, even while another value replaces
// it: a manifest that still has "true" would bring it back with the next edit.
func UsedConsents(used []string, consent string, edited bool) []string {
	switch {
	case consent == "":
		return nil
	case !edited:
		return used
	}
	var next []string
	if consent == AnyEdit || slices.Contains(used, AnyEdit) {
		next = append(next, AnyEdit)
	}
	if strings.HasPrefix(consent, "schema-") {
		next = append(next, consent)
	}
	return next
}

// Lines describes each objection.
func (h *Hold) Lines() []string { return slices.Concat(h.Mistakes, h.NewLosses, h.Changes.Lines()) }

// Fixes says what to do about each kind of objection.
func (h *Hold) Fixes() []string {
	var fixes []string
	if len(h.Mistakes) > 0 {
		fixes = append(fixes, "correct those keywords")
	}
	if len(h.NewLosses) > 0 {
		fixes = append(fixes, xrd.LossAdvice)
	}
	if len(h.Changes) > 0 {
		fixes = append(fixes, "mend or delete those objects")
	}
	return fixes
}

// Explain lists the objections, and the ways past them for the XRD of that name.
func (h *Hold) Explain(name string) string {
	return fmt.Sprintf("%s. To go on, %s; or apply it all the same (kubectl annotate xrd %s --overwrite %s=%s)",
		xrd.Summary(h.Lines()), strings.Join(h.Fixes(), "; "), name, AnnotationAllow, h.Consent())
}

func digest(parts ...string) string { return text.Digest(strings.Join(parts, "\n"), 4) }
