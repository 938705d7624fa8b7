package usage

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// maxReason bounds the characters of a reason that are quoted in a mark.
const maxReason = 200

// A side is spec.of or spec.by. It reads the same in every kind of Usage.
type side struct {
	field string
	// ref has no name until the selector is resolved, and no kind if the
	// field is absent.
	ref            object.Ref
	set            bool
	labels         map[string]string
	sameController bool
	// sibling is set for a user in another namespace, which the Usage's composite must control.
	sibling bool
}

func sideOf(usage map[string]any, field string) side {
	m := object.Map(usage, "spec", field)
	s := side{field: field, set: m != nil}
	s.labels, _, _ = unstructured.NestedStringMap(m, "resourceSelector", "matchLabels")
	s.sameController, _ = object.Value(m, "resourceSelector", "matchControllerRef").(bool)
	s.ref, s.sibling = deletion.UsageRef(usage, field)
	return s
}

// named returns the object of a name, among those that the side's selector chooses from.
func (s side) named(name string) object.Ref {
	s.ref.Name = name
	return s.ref
}

// details returns the summary that kubectl get shows.
func details(usage map[string]any) string {
	of, by := sideOf(usage, deletion.UsageOf), sideOf(usage, deletion.UsageBy)
	if reason := object.String(usage, "spec", "reason"); reason != "" || !by.set {
		return reason
	}
	return fmt.Sprintf("%s uses %s", by, of)
}

// String returns the side's kind, and its name once it has one.
func (s side) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%.63s/%.253s", s.ref.Kind, s.ref.Name), "/")
}

// describe names a Usage and its cause, in one short line: the API server
// drops a policy's message that is long or has a line break.
func describe(usage map[string]any) string {
	text := nameInMark(object.RefTo(usage))
	if by := sideOf(usage, deletion.UsageBy); by.set {
		text += " by resource " + by.String()
	}
	if reason := object.String(usage, "spec", "reason"); reason != "" {
		text += fmt.Sprintf(` with reason: "%.*s"`, maxReason, reason)
	}
	return strings.Join(strings.Fields(text), " ")
}

func nameInMark(usage object.Ref) string {
	return fmt.Sprintf("%s %q", usage.Kind, strings.TrimPrefix(usage.Key().String(), "/"))
}

// formatRef returns a reference as AnnotationProtects holds it.
func formatRef(r object.Ref) string {
	return r.APIVersion + " " + r.Kind + " " + r.Key().String()
}

func parseRef(text string) (object.Ref, bool) {
	parts := strings.SplitN(text, " ", 3)
	if len(parts) != 3 {
		return object.Ref{}, false
	}
	namespace, name, _ := strings.Cut(parts[2], "/")
	return object.Ref{APIVersion: parts[0], Kind: parts[1], Namespace: namespace, Name: name}, name != ""
}
