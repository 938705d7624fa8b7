package validate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

// A resourceTemplate is a patch template's base, or a graph's template.
type resourceTemplate struct {
	name   string
	object map[string]any
	at     *field.Path
	// targets are the fields that its patches write.
	targets []fieldpath.Segments
	// optional says that some composites go without it.
	optional bool
}

// annotation returns where an annotation is, and whether its value is final.
func (w resourceTemplate) annotation(key string) (at *field.Path, final bool) {
	path := fieldpath.Segments{fieldpath.Field("metadata"), fieldpath.Field("annotations"), fieldpath.Field(key)}
	patched := slices.ContainsFunc(w.targets, func(target fieldpath.Segments) bool {
		return len(target) == len(path) && overlap(target, path)
	})
	final = !patched && !strings.Contains(object.Annotation(w.object, key), "${")
	return w.at.Child("metadata", "annotations").Key(key), final
}

// addBase takes the template at index i of a list, for checkFormerNames.
func (c *composition) addBase(list *field.Path, i int, name string, targets []fieldpath.Segments) {
	at := list.Index(i).Child("base")
	_, value, rest := manifest.Follow(c.doc.Object.Object, at.String())
	if base, _ := value.(map[string]any); base != nil && rest == "" {
		c.addTemplate(resourceTemplate{name: cmp.Or(name, fmt.Sprint("#", i)), object: base, at: at, targets: targets})
	} else if earlier := c.templateIndex(name); earlier >= 0 {
		c.templates[earlier].targets = append(c.templates[earlier].targets, targets...)
	}
}

// addTemplate lets a resource replace an earlier one of its name.
func (c *composition) addTemplate(w resourceTemplate) {
	c.templates = slices.DeleteFunc(c.templates, func(earlier resourceTemplate) bool { return earlier.name == w.name })
	c.templates = append(c.templates, w)
}

func (c *composition) templateIndex(name string) int {
	return slices.IndexFunc(c.templates, func(w resourceTemplate) bool { return w.name == name })
}

// checkFormerNames checks the former names of resources.
func (c *composition) checkFormerNames() {
	claimants := map[string]resourceTemplate{}
	for _, w := range c.templates {
		at, final := w.annotation(object.AnnotationFormerName)
		if !final {
			continue
		}
		for _, former := range deletion.FormerNames(w.object) {
			if other, taken := claimants[former]; taken {
				c.reportAt(conflictSeverity(w, other), at,
					problemf("resource %q also has the former name %q: remove it from one of them", other.name, former))
			} else if user := c.templateIndex(former); user >= 0 {
				c.reportAt(conflictSeverity(w, c.templates[user]), at,
					problemf("the former name %q is still in use: remove that resource, or the name from here", former))
			}
			claimants[former] = w
		}
	}
}

// conflictSeverity is Warning if the two resources may never be rendered together.
func conflictSeverity(a, b resourceTemplate) Severity {
	if a.name != b.name && (a.optional || b.optional) {
		return Warning
	}
	return Error
}
