package validate

import (
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/apis/patch/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/suggest"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/pipeline/patch"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
)

// maxPatches bounds the work for one step, which patch sets multiply. The
// compiler refuses far fewer.
const maxPatches = 100_000

// A locatedPatch is a patch, with its path in the Composition.
type locatedPatch struct {
	*v1beta1.Patch
	at *field.Path
}

func locatePatches(patches []v1beta1.Patch, at *field.Path) []locatedPatch {
	out := make([]locatedPatch, len(patches))
	for i := range patches {
		out[i] = locatedPatch{&patches[i], at.Index(i)}
	}
	return out
}

func (c *composition) checkTemplates(s stage, later []stage) {
	in := s.templates
	readLater := slices.ContainsFunc(later, stage.opaque)
	check := patchCheck{composition: c, dialect: s.dialect, severity: Error, readLater: readLater}
	if in.Environment != nil {
		check.patches(locatePatches(in.Environment.Patches, s.at.Child("environment", "patches")))
	}
	check.ofResource = true
	if in.WriteConnectionSecretToRef != nil {
		check.patches(locatePatches(in.WriteConnectionSecretToRef.Patches,
			s.at.Child("writeConnectionSecretToRef", "patches")))
	}

	patchSets, used, total := map[string][]locatedPatch{}, sets.New[string](), 0
	for i, set := range in.PatchSets {
		patchSets[set.Name] = locatePatches(set.Patches, s.at.Child("patchSets").Index(i).Child("patches"))
	}
	for i := range in.Resources {
		t, at := &in.Resources[i], s.at.Child("resources").Index(i)
		var patches []locatedPatch
		for _, p := range locatePatches(t.Patches, at.Child("patches")) {
			next := []locatedPatch{p}
			if name := ptr.Deref(p.PatchSetName, ""); patch.Includes(p.Patch) {
				next = patchSets[name]
				used.Insert(name)
			}
			if total += len(next); total > maxPatches {
				return
			}
			patches = append(patches, next...)
		}
		name := ptr.Deref(t.Name, "")
		if t.Base != nil {
			unfinished := amends(in.Resources[i+1:], name) ||
				slices.ContainsFunc(later, func(l stage) bool { return l.mayPatch(name) })
			c.earlier[name] = c.checkBase(t.Base.Raw, targetsOf(patches), unfinished, s.dialect, at.Child("base"))
		}
		c.addBase(s.at.Child("resources"), i, name, targetsOf(patches))
		check.resource = c.earlier[name]
		check.patches(patches)
		c.checkReadiness(check.resource, t.ReadinessChecks, at.Child("readinessChecks"))
		c.checkDetails(check.resource, t.ConnectionDetails, at.Child("connectionDetails"))
	}

	check.resource, check.severity = nil, Warning
	for name, patches := range patchSets {
		if !used.Has(name) {
			check.patches(patches)
		}
	}
}

// opaque reports whether there is no telling what a step reads and changes.
func (s stage) opaque() bool { return s.templates == nil && !slices.Contains(readOnly, s.builtin) }

func (s stage) mayPatch(name string) bool {
	return s.opaque() || s.templates != nil && amends(s.templates.Resources, name)
}

// amends reports whether one of the templates patches an earlier resource of that name.
func amends(templates []v1beta1.ComposedTemplate, name string) bool {
	return slices.ContainsFunc(templates, func(t v1beta1.ComposedTemplate) bool {
		return t.Base == nil && ptr.Deref(t.Name, "") == name
	})
}

// targetsOf returns the fields of a resource that its patches write.
func targetsOf(patches []locatedPatch) []fieldpath.Segments {
	var targets []fieldpath.Segments
	for _, p := range patches {
		text, _ := p.target()
		if _, to, _ := patch.Endpoints(p.Patch, true); to == patch.OnResource {
			if target, err := fieldpath.Parse(text); err == nil && len(target) > 0 {
				targets = append(targets, target)
			}
		}
	}
	return targets
}

// checkBase validates what no patch changes of a base, and returns its kind if
// that is known. unfinished says that a later step may change any of it.
func (c *composition) checkBase(
	raw []byte, targets []fieldpath.Segments, unfinished bool, dialect patch.Dialect, at *field.Path,
) *kinds.Kind {
	var base map[string]any
	if kjson.Unmarshal(raw, &base) != nil {
		return nil
	}
	patched := func(path ...fieldpath.Segment) bool {
		return slices.ContainsFunc(targets, func(target fieldpath.Segments) bool { return overlap(target, path) })
	}
	ref := object.RefTo(base)
	if ref.APIVersion == "" || ref.Kind == "" || patched(fieldpath.Field("apiVersion")) ||
		patched(fieldpath.Field("kind")) {
		return nil
	}
	kind := c.kind(c.doc, ref.GVK(), at, Warning)
	if kind == nil {
		return nil
	}
	if _, sound := base["metadata"].(map[string]any); (sound || base["metadata"] == nil) &&
		(ref.Name == "" || dialect == patch.Legacy && kind.CRD != nil) {
		object.Set(base, "generated", "metadata", "name")
	}

	// A built-in kind's rules relate fields that lie far apart.
	settled := !unfinished && (kind.CRD != nil ||
		!slices.ContainsFunc(targets, func(t fieldpath.Segments) bool { return t[0].Field != "metadata" }))
	for _, e := range serverErrors(kind, base) {
		path, _, rest := manifest.Follow(base, e.Field)
		if more, err := fieldpath.Parse(rest); err == nil {
			path = append(path, more...)
		}
		local := e.Type == field.ErrorTypeTypeInvalid || e.Type == field.ErrorTypeNotSupported
		if kinds.IsUnknownField(e) || !patched(path...) && (settled || local && !unfinished) {
			c.report(c.doc, Error, strings.TrimSuffix(at.String()+"."+e.Field, "."), explain(kind, base, e))
		}
	}
	return kind
}

// overlap reports whether one path leads through, or to, the end of the other.
func overlap(target, path fieldpath.Segments) bool {
	for i := range min(len(target), len(path)) {
		if target[i] != path[i] && target[i].Field != wildcard {
			return false
		}
	}
	return true
}

var readinessTypes = map[v1beta1.ReadinessCheckType]string{
	v1beta1.ReadinessCheckTypeMatchString: typeString, v1beta1.ReadinessCheckTypeMatchInteger: typeInteger,
	v1beta1.ReadinessCheckTypeMatchTrue: typeBoolean, v1beta1.ReadinessCheckTypeMatchFalse: typeBoolean,
}

func (c *composition) checkReadiness(kind *kinds.Kind, checks []v1beta1.ReadinessCheck, at *field.Path) {
	for i, check := range checks {
		if check.Type == v1beta1.ReadinessCheckTypeNone || check.Type == v1beta1.ReadinessCheckTypeMatchCondition {
			continue
		}
		s, want := c.read(kind, check.FieldPath, at.Index(i).Child("fieldPath"), Error), readinessTypes[check.Type]
		switch enum := enumOf(s); {
		case want != "" && !accepts(s, want):
			c.reportAt(Error, at.Index(i).Child("type"), problemf("%s never passes, because %s of %s is %s: "+
				"use another type of check", check.Type, check.FieldPath, kind.GVK.Kind, describe(s)))
		case want == typeString && len(enum) > 0 && !slices.Contains(enum, check.MatchString):
			c.reportAt(Error, at.Index(i).Child("matchString"), notAllowed(check.MatchString, enum))
		}
	}
}

func (c *composition) checkDetails(kind *kinds.Kind, details []v1beta1.ConnectionDetail, at *field.Path) {
	for i, d := range details {
		if ptr.Deref(d.Type, v1beta1.ConnectionDetailTypeFromFieldPath) == v1beta1.ConnectionDetailTypeFromFieldPath {
			c.read(kind, ptr.Deref(d.FromFieldPath, ""), at.Index(i).Child("fromFieldPath"), Error)
		}
		// An XRD may leave a key out on purpose, but hardly one so like another.
		if name := ptr.Deref(d.Name, ""); c.xrd != nil && !slices.Contains(c.xrd.Spec.ConnectionSecretKeys, name) {
			if near := suggest.Nearest(name, c.xrd.Spec.ConnectionSecretKeys); near != "" {
				c.reportAt(Warning, at.Index(i).Child("name"),
					problemf("%q is not among the XRD's connectionSecretKeys, and is left out", name).suggesting(near))
			}
		}
	}
}
