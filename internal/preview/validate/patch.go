package validate

import (
	"cmp"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/internal/pipeline/patch"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
)

// A patchCheck checks the patches of one place against the schemas at both ends.
type patchCheck struct {
	*composition
	dialect patch.Dialect
	// ofResource is false for the patches of the environment.
	ofResource bool
	// resource is nil if its kind is not known.
	resource *kinds.Kind
	// severity is that of a sure mistake: a warning where the patch is never run.
	severity Severity
	// readLater says that a later step may use what is written to the composite.
	readLater bool
}

func (c patchCheck) patches(list []locatedPatch) {
	for _, p := range list {
		from, to, combines := patch.Endpoints(p.Patch, c.ofResource)
		if from == "" {
			continue
		}
		values := c.source(p, c.kindOn(from), combines)
		for i := range p.Transforms {
			values = c.transform(&p.Transforms[i], values, p.at.Child("transforms").Index(i), i == len(p.Transforms)-1)
		}
		c.write(p, to, values)
	}
}

// kindOn returns nil for the environment, which has no schema.
func (c patchCheck) kindOn(e patch.Endpoint) *kinds.Kind {
	return map[patch.Endpoint]*kinds.Kind{patch.OnComposite: c.composite, patch.OnResource: c.resource}[e]
}

// read returns the shape at a path that is read, and reports a path that leads nowhere.
func (c *composition) read(kind *kinds.Kind, text string, at *field.Path, severity Severity) *shape {
	// The compiler reports a path that does not parse.
	if _, err := patch.ParsePath(text); err != nil {
		return nil
	}
	path, _ := fieldpath.Parse(text)
	s, p := resolve(kind, path, false)
	if p != nil {
		c.reportAt(severity, at, *p)
	}
	return s
}

func (c patchCheck) source(p locatedPatch, from *kinds.Kind, combines bool) []value {
	if !combines {
		text := ptr.Deref(p.FromFieldPath, "")
		return []value{{shape: c.read(from, text, p.at.Child("fromFieldPath"), c.severity), name: text}}
	}
	if p.Combine == nil {
		return nil
	}
	at := p.at.Child("combine")
	var args []value
	for i, v := range p.Combine.Variables {
		s := c.read(from, v.FromFieldPath, at.Child("variables").Index(i).Child("fromFieldPath"), c.severity)
		args = append(args, value{shape: s, name: v.FromFieldPath})
	}
	if p.Combine.String != nil && len(args) > 0 {
		c.format(p.Combine.String.Format, args, at.Child("string", "fmt"), len(p.Transforms) == 0)
	}
	return resultOf("combine", typeString)
}

// target returns the path that a patch writes, and the field that says so.
func (p locatedPatch) target() (string, *field.Path) {
	if to := ptr.Deref(p.ToFieldPath, ""); to != "" {
		return to, p.at.Child("toFieldPath")
	}
	return ptr.Deref(p.FromFieldPath, ""), p.at.Child("fromFieldPath")
}

func (c patchCheck) write(p locatedPatch, to patch.Endpoint, values []value) {
	text, at := p.target()
	if _, err := patch.ParsePath(text); err != nil {
		return
	}
	path, _ := fieldpath.Parse(text)
	if to == patch.OnComposite && c.dialect == patch.Function {
		// The compiler warns of any other write, which has no effect.
		if len(path) == 0 || path[0].Field != "status" {
			return
		}
		if c.readLater {
			c.severity = Warning
		}
	}
	kind := c.kindOn(to)
	target, wrong := resolve(kind, path, strings.Contains(text, "[*]"))
	if wrong != nil {
		c.reportAt(c.severity, at, *wrong)
	}
	if target == nil {
		return
	}
	for _, v := range values {
		c.fit(v, value{shape: target, name: text + " of " + kind.GVK.Kind}, cmp.Or(v.at, at))
	}
}
