package cluster

import (
	"slices"
	"strings"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// An Operation is a part of a JSON patch.
type Operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

// RefusedForEmptying reports whether an apply of intent was refused only in a way that
// Store.Apply gets past.
func RefusedForEmptying(err error, intent map[string]any) bool { return Curable(err, intent, nil) }

// Curable is RefusedForEmptying for an apply before which the planned operations are yet to be
// sent. Those also reach maps in the items of lists, which Cures does not.
func Curable(err error, intent map[string]any, planned []Operation) bool {
	var refusal *apierrors.StatusError
	if !apierrors.IsInvalid(err) || !errors.As(err, &refusal) || refusal.Status().Details == nil {
		return false
	}
	cured := false
	for _, cause := range refusal.Status().Details.Causes {
		_, direct := cureFor(cause, intent)
		// Indexes may differ between the merged list and the stored one, so the last name has to do.
		name := fieldset.Pointer(cause.Field[strings.LastIndex(cause.Field, ".")+1:])
		reaches := func(op Operation) bool { return strings.HasSuffix(op.Path, name) }
		switch {
		case direct, isNull(cause) && slices.ContainsFunc(planned, reaches):
			cured = true
		case cause.Field != "<nil>": // A cause without a field only says that the validation rules were not checked.
			return false
		}
	}
	return cured
}

// Cures returns the operations that get intent past such a refusal, if err is one.
func Cures(err error, intent map[string]any) []Operation {
	var refusal *apierrors.StatusError
	if !apierrors.IsInvalid(err) || !errors.As(err, &refusal) || refusal.Status().Details == nil {
		return nil
	}
	var ops []Operation
	for _, cause := range refusal.Status().Details.Causes {
		if op, ok := cureFor(cause, intent); ok {
			ops = append(ops, op)
		}
	}
	return ops
}

// cureFor returns the operation that removes one cause of a refusal, if there is one.
func cureFor(cause metav1.StatusCause, intent map[string]any) (Operation, bool) {
	// An index is one in the merged list, and may be another in the stored one.
	if !isNull(cause) || strings.Contains(cause.Field, "[") {
		return Operation{}, false
	}
	path := strings.Split(cause.Field, ".")
	if _, mentioned := object.Map(intent, path[:len(path)-1]...)[path[len(path)-1]]; !mentioned {
		return Operation{Op: "remove", Path: fieldset.Pointer(path...)}, true
	}
	value := object.Value(intent, path...)
	return Operation{Op: "replace", Path: fieldset.Pointer(path...), Value: value}, isEmpty(value)
}

func isNull(cause metav1.StatusCause) bool { return strings.HasSuffix(cause.Message, `: "null"`) }

func isEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return false
}
