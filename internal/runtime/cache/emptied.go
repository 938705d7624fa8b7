package cache

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// When an apply takes the last member from a map or list that stays owned, the
// server leaves null in its place. In a free-form field it stores that, and in
// a typed one it refuses its own result. The way round is to empty or remove
// that container first, with a JSON patch.

type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

// emptying returns the operations for the maps that ownership shows intent to empty.
func (s *Store) emptying(o *Object, intent map[string]any, manager string, subresource ...string) []operation {
	decoded := sync.OnceValue(func() map[string]any { return o.Decode().Object })
	var ops []operation
	for _, m := range o.Ownership(s.Kind(), manager, strings.Join(subresource, "/")).Emptied(intent, decoded) {
		// An apply may be made at any version, and another writer may have added a member since.
		ops = append(ops,
			operation{Op: "test", Path: m.Pointer, Value: m.Members},
			operation{Op: "replace", Path: m.Pointer, Value: map[string]any{}})
	}
	return ops
}

// prepare sends the operations, if any, and returns the precondition for the apply that follows.
// If the server refuses them, it is left to that apply to succeed or to say why not.
func (s *Store) prepare(ctx context.Context, p Precondition, ops []operation, subresource ...string) (_ Precondition, done bool, _ error) {
	if len(ops) == 0 {
		return p, false, nil
	}
	o, err := s.patch(ctx, p.Object.Key, types.JSONPatchType, append(tests(p), ops...), object.ManagerEngine, subresource...)
	switch {
	case apierrors.IsInvalid(err), apierrors.IsForbidden(err), apierrors.IsBadRequest(err), apierrors.IsNotFound(err):
		return p, false, nil
	case err != nil:
		return p, false, err
	case p.Unchanged:
		p = IfUnchanged(o)
	}
	return p, true, nil
}

// RefusedForEmptying reports whether an apply of intent was refused only in a way that
// Store.Apply gets past.
func RefusedForEmptying(err error, intent map[string]any) bool { return curable(err, intent, nil) }

// curable is RefusedForEmptying for an apply before which the planned operations are yet to be
// sent. Those also reach maps in the items of lists, which emptied does not.
func curable(err error, intent map[string]any, planned []operation) bool {
	var refusal *apierrors.StatusError
	if !apierrors.IsInvalid(err) || !errors.As(err, &refusal) || refusal.Status().Details == nil {
		return false
	}
	cured := false
	for _, cause := range refusal.Status().Details.Causes {
		_, direct := cureFor(cause, intent)
		// Indexes may differ between the merged list and the stored one, so the last name has to do.
		name := fieldset.Pointer(cause.Field[strings.LastIndex(cause.Field, ".")+1:])
		switch {
		case direct, isNull(cause) && slices.ContainsFunc(planned, func(op operation) bool { return strings.HasSuffix(op.Path, name) }):
			cured = true
		case cause.Field != "<nil>": // A cause without a field only says that the validation rules were not checked.
			return false
		}
	}
	return cured
}

// emptied returns the operations that get intent past such a refusal, if err is one.
func emptied(err error, intent map[string]any) []operation {
	var refusal *apierrors.StatusError
	if !apierrors.IsInvalid(err) || !errors.As(err, &refusal) || refusal.Status().Details == nil {
		return nil
	}
	var ops []operation
	for _, cause := range refusal.Status().Details.Causes {
		if op, ok := cureFor(cause, intent); ok {
			ops = append(ops, op)
		}
	}
	return ops
}

// cureFor returns the operation that removes one cause of a refusal, if there is one.
func cureFor(cause metav1.StatusCause, intent map[string]any) (operation, bool) {
	// An index is one in the merged list, and may be another in the stored one.
	if !isNull(cause) || strings.Contains(cause.Field, "[") {
		return operation{}, false
	}
	path := strings.Split(cause.Field, ".")
	if _, mentioned := object.Map(intent, path[:len(path)-1]...)[path[len(path)-1]]; !mentioned {
		return operation{Op: "remove", Path: fieldset.Pointer(path...)}, true
	}
	value := object.Value(intent, path...)
	return operation{Op: "replace", Path: fieldset.Pointer(path...), Value: value}, isEmpty(value)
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

// tests returns the precondition as part of a JSON patch.
func tests(p Precondition) []operation {
	ops := []operation{{Op: "test", Path: "/metadata/uid", Value: p.Object.UID}}
	if p.Unchanged {
		ops = append(ops, operation{Op: "replace", Path: "/metadata/resourceVersion", Value: p.Object.ResourceVersion})
	}
	return ops
}
