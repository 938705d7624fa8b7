package live

import (
	"strings"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenon-dev/tenon/internal/resource"
)

// When an apply takes the last member from a map or list that stays owned, the
// server leaves null in its place, and then refuses its own result. The way
// round is to empty or remove that container first, with a JSON patch.

type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// emptied returns the operations that get intent past such a refusal, if err is one.
func emptied(err error, intent map[string]any) []operation {
	var refusal *apierrors.StatusError
	if !apierrors.IsInvalid(err) || !errors.As(err, &refusal) || refusal.Status().Details == nil {
		return nil
	}
	var ops []operation
	for _, cause := range refusal.Status().Details.Causes {
		// An index is one in the merged list, and may be another in the stored one.
		if !strings.HasSuffix(cause.Message, `: "null"`) || strings.Contains(cause.Field, "[") {
			continue
		}
		path := strings.Split(cause.Field, ".")
		pointer := ""
		for _, name := range path {
			pointer += "/" + pointerEscapes.Replace(name)
		}
		_, mentioned := resource.Map(intent, path[:len(path)-1]...)[path[len(path)-1]]
		switch value := resource.Value(intent, path...); {
		case !mentioned:
			ops = append(ops, operation{Op: "remove", Path: pointer})
		case isEmpty(value):
			ops = append(ops, operation{Op: "replace", Path: pointer, Value: value})
		}
	}
	return ops
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return false
}

// operations returns the precondition as part of a JSON patch.
func (p Precondition) operations() []operation {
	ops := []operation{{Op: "test", Path: "/metadata/uid", Value: p.uid}}
	if p.version != "" {
		ops = append(ops, operation{Op: "replace", Path: "/metadata/resourceVersion", Value: p.version})
	}
	return ops
}
