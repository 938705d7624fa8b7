package cluster

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// The server has no reason code for an intent that does not fit the kind's
// schema, only these words.
const (
	schemaMismatch = "failed to create typed patch object"
	unknownField   = "field not declared in schema"
)

// uncheckedRules is a remark that the server adds to the real causes.
const uncheckedRules = "some validation rules were not checked"

// offendingValue is the server's dump of a value of the wrong type.
var offendingValue = regexp.MustCompile(`(?m), got .*$`)

// ErrUnknownField is the cause of a preview's refusal of a field that the kind does not have.
var ErrUnknownField = errors.New("has no such field")

// IsUnknownField reports whether an apply was refused for a field that the kind
// does not have.
func IsUnknownField(err error) bool {
	return err != nil && (errors.Is(err, ErrUnknownField) || strings.Contains(err.Error(), unknownField))
}

// ValidKey reports whether key, which may be a user's text, can be requested.
func ValidKey(key types.NamespacedName) bool {
	return len(content.IsPathSegmentName(key.Name))+len(content.IsPathSegmentName(key.Namespace)) == 0
}

// Explain rewords the server's refusal to write the object at ref, for a
// condition: in a stable order, and without the values of a Secret. The result
// still answers to errors.As.
func Explain(err error, ref object.Ref) error {
	if denial := (*Denial)(nil); errors.As(err, &denial) {
		return denial
	}
	var refusal *apierrors.StatusError
	if !errors.As(err, &refusal) {
		return err
	}
	secret := ref.APIVersion == "v1" && ref.Kind == "Secret"
	status := refusal.Status()

	var causes []string
	switch {
	case strings.Contains(status.Message, schemaMismatch):
		_, list, _ := strings.Cut(status.Message, "): ")
		for line := range strings.Lines(offendingValue.ReplaceAllString(strings.TrimPrefix(list, "errors:\n"), "")) {
			if line = strings.TrimSpace(line); strings.HasPrefix(line, ".") {
				causes = append(causes, line[1:])
			}
		}
	case apierrors.IsInvalid(err) && status.Details != nil:
		for _, c := range status.Details.Causes {
			if strings.Contains(c.Message, uncheckedRules) {
				continue
			}
			if secret && strings.HasPrefix(c.Field, "data") {
				c.Message = "invalid value"
			}
			causes = append(causes, strings.TrimPrefix(strings.TrimPrefix(c.Field, "<nil>")+": "+c.Message, ": "))
		}
	}
	if len(causes) == 0 {
		return refusal
	}
	slices.Sort(causes)
	status.Message = strings.Join(slices.Compact(causes), ", ")
	return &apierrors.StatusError{ErrStatus: status}
}
