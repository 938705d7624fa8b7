package sequencer

import (
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	protection "github.com/tenon-dev/tenon/apis/protection/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// composeUsages protects each existing resource of a sequence for as long as
// one that follows it exists. Readiness plays no part: protection must not
// lapse when a resource falters.
func (s *sequencer) composeUsages(sequence []pattern, req *step.Request, state *step.State) error {
	existing := func(p pattern) []string {
		return slices.DeleteFunc(matching(p, req.Resources), func(name string) bool {
			return deletion.IsUsage(object.RefTo(req.Resources[name]))
		})
	}
	for i := 1; i < len(sequence); i++ {
		used := existing(sequence[i-1])
		for _, by := range existing(sequence[i]) {
			// An orphan never goes, so its Usage would never end.
			if policy, _ := deletion.PolicyOf(req.Resources[by]); policy == deletion.Orphan {
				continue
			}
			for _, of := range used {
				// A resource that leaves the Composition alone must be free to go.
				if of == by || state.Resources[of] == nil && state.Resources[by] != nil {
					continue
				}
				usage := s.usage(object.RefTo(req.Resources[of]), object.RefTo(req.Resources[by]))
				state.Resources[by+"-"+of+"-usage"] = &step.Resource{Object: usage, Readiness: step.Ready}
			}
			if len(state.Resources) > step.MaxResources {
				return errors.Errorf("the Usages between %s and %s take the composite above its limit of %d resources: "+
					"narrow the patterns, or set createOnly", sequence[i-1].text, sequence[i].text, step.MaxResources)
			}
		}
	}
	return nil
}

func (s *sequencer) usage(of, by object.Ref) step.Object {
	end := func(r object.Ref) step.Object {
		return step.Object{"apiVersion": r.APIVersion, "kind": r.Kind, "resourceRef": step.Object{"name": r.Name}}
	}
	usage := step.Object{
		"apiVersion": protection.GroupVersion.String(),
		"kind":       "Usage",
		"spec":       step.Object{"of": end(of), "by": end(by), "reason": "dependency", "replayDeletion": s.replayDeletion},
	}
	if name := usageName(of, by); len(validation.IsDNS1123Subdomain(name)) == 0 {
		object.Set(usage, name, "metadata", "name")
	}
	// A Usage protects only within its own scope, so it goes where its object is.
	switch {
	case of.Namespace != "":
		object.Set(usage, of.Namespace, "metadata", "namespace")
	case s.oldUsages:
		usage["apiVersion"] = "apiextensions.crossplane.io/v1beta1"
	default:
		usage["kind"] = "ClusterUsage"
	}
	if by.Namespace != "" && by.Namespace != of.Namespace {
		object.Set(usage, by.Namespace, "metadata", "annotations", protection.AnnotationByNamespace)
	}
	return usage
}

// usageName gives the name that the function does. It may be invalid, as the
// names of some kinds have characters that a Usage's cannot.
func usageName(of, by object.Ref) string {
	pair := strings.ToLower(strings.Join([]string{by.Kind, by.Name, of.Kind, of.Name}, "-"))
	suffix := "-" + text.Digest(pair, 3) + "-dependency"
	if room := validation.DNS1123LabelMaxLength - len(suffix); len(pair) > room {
		pair = strings.TrimSuffix(pair[:room], "-")
	}
	return pair + suffix
}
