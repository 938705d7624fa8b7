package pipeline

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// keepDependencies adds to each resource the dependencies that earlier steps gave it, and
// records its new ones in known. Most steps know nothing of them, and replace a resource whole.
func keepDependencies(state *step.State, known map[string][]string) {
	for name, r := range state.Resources {
		if earlier := known[name]; len(earlier) > 0 && !slices.Equal(earlier, r.DependsOn) {
			r.DependsOn = text.Unique(earlier, r.DependsOn)
		}
		if len(r.DependsOn) > 0 {
			known[name] = r.DependsOn
		}
	}
}

// A lifecycle holds the annotations that keep a resource's object from being deleted.
type lifecycle struct {
	policy, formerNames string
	kind                schema.GroupKind
}

// keepLifecycles gives each resource the deletion policy and former names that an earlier step gave it, unless it
// has its own, and records them in known. Former names do not pass to another kind, which could not take the object.
func keepLifecycles(state *step.State, known map[string]lifecycle) {
	for name, r := range state.Resources {
		keep := func(key, earlier string) string {
			if earlier != "" && r.Object != nil && object.Value(r.Object, "metadata", "annotations", key) == nil {
				r.Object = object.WithAnnotation(r.Object, key, earlier)
			}
			return object.Annotation(r.Object, key)
		}
		was, kind := known[name], object.RefTo(r.Object).GVK().GroupKind()
		if was.kind != kind {
			was.formerNames = ""
		}
		policy := keep(object.AnnotationDeletionPolicy, was.policy)
		formerNames := keep(object.AnnotationFormerName, was.formerNames)
		if policy != "" || formerNames != "" {
			known[name] = lifecycle{policy, formerNames, kind}
		}
	}
}
