package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/tenon-dev/tenon/internal/kube"
)

// pruneUnknownFields removes the fields that a dry run of a create warns of, and
// reports whether there were any.
func pruneUnknownFields(
	ctx context.Context, resource dynamic.ResourceInterface, object *unstructured.Unstructured, warn func(string),
) bool {
	unknown := map[string]bool{}
	ctx = kube.WithWarnings(ctx, func(message string) {
		if path, err := strconv.Unquote(strings.TrimPrefix(message, "unknown field ")); err == nil {
			unknown[path] = true
		}
	})
	// The warnings come whether or not the create would succeed.
	_, _ = resource.Create(ctx, object,
		metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationWarn})

	removed := prune(object.Object, "", func(path string, _ any) bool { return unknown[path] })
	for _, path := range removed {
		warn(fmt.Sprintf("unknown field %q is ignored", path))
	}
	return len(removed) > 0
}

// pruneRefusedNulls removes the keys with no value that err complains of, and
// reports whether there were any. A create would drop them; an apply does not.
func pruneRefusedNulls(object *unstructured.Unstructured, err error) bool {
	var refusal *kerrors.StatusError
	if !errors.As(err, &refusal) || refusal.ErrStatus.Details == nil {
		return false
	}
	refused := map[string]bool{}
	for _, cause := range refusal.ErrStatus.Details.Causes {
		refused[cause.Field] = true
	}
	return len(prune(object.Object, "", func(path string, value any) bool { return value == nil && refused[path] })) > 0
}

// prune removes the unwanted fields, and returns their paths. It builds each field's
// path for the comparison, because a key may contain dots, so the server's paths
// cannot be parsed.
func prune(value any, path string, unwanted func(path string, value any) bool) (removed []string) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			child := strings.TrimPrefix(path+"."+key, ".")
			if unwanted(child, value[key]) {
				delete(value, key)
				removed = append(removed, child)
				continue
			}
			removed = append(removed, prune(value[key], child, unwanted)...)
		}
	case []any:
		for i, item := range value {
			removed = append(removed, prune(item, fmt.Sprintf("%s[%d]", path, i), unwanted)...)
		}
	}
	return removed
}
