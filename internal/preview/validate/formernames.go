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
	"github.com/tenon-dev/tenon/internal/core/rollout"
)

// A written resource is a patch template's base, or a graph's template.
type written struct {
	name   string
	object map[string]any
	at     *field.Path
	// targets are the fields that its patches write.
	targets []fieldpath.Segments
	// optional says that some composites go without it.
	optional bool
}

// annotation returns where an annotation is, and whether its value is final.
func (w written) annotation(key string) (at *field.Path, final bool) {
	path := fieldpath.Segments{fieldpath.Field("metadata"), fieldpath.Field("annotations"), fieldpath.Field(key)}
	patched := slices.ContainsFunc(w.targets, func(target fieldpath.Segments) bool { return len(target) == len(path) && overlap(target, path) })
	return w.at.Child("metadata", "annotations").Key(key), !patched && !strings.Contains(object.Annotation(w.object, key), "${")
}

// noteBase takes the template at index i of a list, for checkLifecycle.
func (c *composition) noteBase(list *field.Path, i int, name string, targets []fieldpath.Segments) {
	at := list.Index(i).Child("base")
	if base := c.objectAt(at); base != nil {
		c.note(written{name: cmp.Or(name, fmt.Sprint("#", i)), object: base, at: at, targets: targets})
	} else if earlier := c.writtenAs(name); earlier >= 0 {
		c.written[earlier].targets = append(c.written[earlier].targets, targets...)
	}
}

func (c *composition) noteGraph(list *field.Path) {
	for i, node := range c.objectsAt(list) {
		if template := object.Map(node, "template"); template != nil {
			c.note(written{
				name: object.String(node, "id"), object: template, at: list.Index(i).Child("template"),
				optional: node["includeWhen"] != nil || node["forEach"] != nil,
			})
		}
	}
}

// note lets a resource replace an earlier one of its name.
func (c *composition) note(w written) {
	if earlier := c.writtenAs(w.name); earlier >= 0 {
		c.written = slices.Delete(c.written, earlier, earlier+1)
	}
	c.written = append(c.written, w)
}

func (c *composition) writtenAs(name string) int {
	return slices.IndexFunc(c.written, func(w written) bool { return w.name == name })
}

// checkLifecycle checks the former names of resources.
func (c *composition) checkLifecycle() {
	claimants := map[string]written{}
	for _, w := range c.written {
		at, final := w.annotation(object.AnnotationFormerName)
		if !final {
			continue
		}
		for _, former := range deletion.FormerNames(w.object) {
			if other, taken := claimants[former]; taken {
				c.fault(clash(w, other), at, problemf("resource %q also has the former name %q: remove it from one of them", other.name, former))
			} else if user := c.writtenAs(former); user >= 0 {
				c.fault(clash(w, c.written[user]), at, problemf("the former name %q is still in use: remove that resource, or the name from here", former))
			}
			claimants[former] = w
		}
	}
}

// clash is mild if the two resources may never be rendered together.
func clash(a, b written) Severity {
	if a.name != b.name && (a.optional || b.optional) {
		return Warning
	}
	return Error
}

func (c *composition) checkRollout() {
	if c.spec.Rollout == nil {
		return
	}
	for _, p := range rollout.NewPlan(c.spec.Rollout).Problems {
		c.reportNew(c.doc, Error, p.Path, problem{message: p.Message})
	}
}
