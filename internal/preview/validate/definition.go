package validate

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/breaking"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/suggest"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/core/xrd"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
)

var (
	// nextProblem matches the start of each but the first problem of a summary.
	nextProblem = regexp.MustCompile(`; (spec|metadata)\.`)
	// fieldProblem splits a problem into its field, the rest of that field's path
	// if it is given apart, and the message without the server's preamble.
	fieldProblem = regexp.MustCompile(`(?s)^((?:spec|metadata)\S*): (?:((?:properties\[|items)\S*): ` +
		`)?(?:(?:Invalid value(?:: "(?:[^"\\]|\\.)*")?|Forbidden): )?(.*)`)
	// wrongKeyword matches the decoder's error for a keyword of the wrong type.
	wrongKeyword = regexp.MustCompile(`^json: cannot unmarshal (\w+).* field \S+\.([\w-]+) of type \*?(\[\]|\w*)`)
)

// jsonTypes translates the names of types in the decoder's errors.
var jsonTypes = map[string]string{
	"float64": typeNumber, "int64": typeInteger, "bool": typeBoolean, "[]": typeArray, "map": typeObject,
	typeString: typeString,
}

func splitProblem(line string) (path, message string) {
	m := fieldProblem.FindStringSubmatch(line)
	if m == nil {
		return "", line
	}
	path, message = strings.TrimSuffix(m[1]+"."+m[2], "."), strings.Replace(m[3], "Required value", "is required", 1)
	if m := wrongKeyword.FindStringSubmatch(message); m != nil && jsonTypes[m[3]] != "" {
		return path + "." + m[2], typeProblem(jsonTypes[m[3]], cmp.Or(jsonTypes[m[1]], m[1])).message
	}
	return path, message
}

func (r *run) checkDefinition(def *kinds.XRD) {
	problems, omissions := xrd.Problems(def.Value)
	for _, summary := range problems {
		for line := range strings.SplitSeq(nextProblem.ReplaceAllString(summary, "\x00$1."), "\x00") {
			path, message := splitProblem(line)
			r.reportNew(def.Document, Error, path, fromMessage(def.Document, path, message))
		}
	}
	for _, o := range omissions {
		p := problemf("is left out: %s", o.Reason)
		if _, written, rest := manifest.Follow(def.Object.Object, o.Path); rest == "" && o.UnknownKeyword != "" {
			if inner, _ := written.(map[string]any); object.JSONType(inner["type"]) == typeString {
				p.message += "; if it is a field, put it under properties"
			}
			p.suggestion = xrd.NearestKeyword(o.UnknownKeyword)
		}
		r.report(def.Document, Warning, o.Path, p)
	}
	for _, m := range xrd.Misplaced(def.Value) {
		r.reportNew(def.Document, Warning, m.Path, problemf("%s", m.Problem).suggesting(m.Suggestion))
	}
	r.checkVersions(def)

	spec := field.NewPath("spec")
	for i, item := range object.Slice(def.Object.Object, "spec", "versions") {
		version, _ := item.(map[string]any)
		root := object.Map(version, "schema", "openAPIV3Schema", "properties")
		at := spec.Child("versions").Index(i).Child("schema", "openAPIV3Schema", "properties")
		for name := range root {
			r.checkRequired(def.Document, object.Map(root, name), at.Key(name))
		}
	}
	for name, ref := range map[string]*v1.CompositionReference{
		"defaultCompositionRef":  def.Value.Spec.DefaultCompositionRef,
		"enforcedCompositionRef": def.Value.Spec.EnforcedCompositionRef,
	} {
		if ref != nil {
			r.checkCompositionName(def.Document, spec.Child(name, "name").String(), ref.Name, def.Value)
		}
	}
}

// checkVersions finds the fields that one version erases for another, for which the
// engine holds an XRD back until it has consent.
func (r *run) checkVersions(def *kinds.XRD) {
	if len(def.Value.Spec.Versions) < 2 {
		return
	}
	crd, _, err := xrd.CompositeCRD(def.Value)
	if err != nil {
		return // It is reported as a problem.
	}
	losses := xrd.Losses(&crd.Spec)
	consent := breaking.LossConsent(losses)
	if len(losses) == 0 || def.Value.Annotations[breaking.AnnotationAllow] == consent {
		return
	}
	r.report(def.Document, Error, "spec.versions", problemf("%s: %s; to accept that, annotate the XRD with %s=%s",
		xrd.Summary(losses), xrd.LossAdvice, breaking.AnnotationAllow, consent))
}

// checkRequired finds the required fields that a schema does not declare. The
// server takes such a schema, then prunes the field and misses it.
func (r *run) checkRequired(doc manifest.Document, node map[string]any, at *field.Path) {
	properties := object.Map(node, "properties")
	open := node["x-kubernetes-preserve-unknown-fields"] == true || node["x-kubernetes-embedded-resource"] == true ||
		node["additionalProperties"] != nil
	for i, entry := range object.Slice(node, "required") {
		name, _ := entry.(string)
		if _, declared := properties[name]; !declared && !open && !object.IsMachinery(name) && node["type"] == typeObject {
			p := problemf("%q is not among the properties, so no object can have it: declare it", name)
			p.suggestion = suggest.Likeliest(name, slices.Collect(maps.Keys(properties)))
			r.report(doc, Warning, at.Child("required").Index(i).String(), p)
		}
	}
	for name := range properties {
		r.checkRequired(doc, object.Map(properties, name), at.Child("properties").Key(name))
	}
	for _, keyword := range []string{"items", "additionalProperties"} {
		if inner := object.Map(node, keyword); inner != nil {
			r.checkRequired(doc, inner, at.Child(keyword))
		}
	}
}

// compositionsOf returns the Compositions among the files for an XRD's composite.
func (r *run) compositionsOf(xrd *v1.CompositeResourceDefinition) []*v1.Composition {
	var found []*v1.Composition
	for _, c := range r.cluster.Compositions {
		if c.Value.Spec.CompositeTypeRef.GroupVersionKind().GroupKind() == xrd.CompositeGVK().GroupKind() {
			found = append(found, c.Value)
		}
	}
	return found
}

// checkCompositionName is silent if the files have no Composition for the kind:
// then they are kept elsewhere.
func (r *run) checkCompositionName(doc manifest.Document, path, name string, xrd *v1.CompositeResourceDefinition) {
	if named := r.cluster.Composition(name); named != nil {
		if is := named.Value.Spec.CompositeTypeRef.GroupVersionKind(); is.GroupKind() != xrd.CompositeGVK().GroupKind() {
			r.report(doc, Error, path, problemf("Composition %q is for %s: name one for %s",
				name, is.GroupKind(), xrd.CompositeGVK().GroupKind()))
		}
		return
	}
	var names []string
	for _, c := range r.compositionsOf(xrd) {
		names = append(names, c.Name)
	}
	r.missing(doc, path, "Composition", name, names)
}

// missing warns of a name that the files lack, if they have other objects of its kind.
func (r *run) missing(doc manifest.Document, path, kind, name string, names []string) {
	if name == "" || len(names) == 0 {
		return
	}
	p := problemf("%s %q is not among the files", kind, name).suggesting(suggest.Likeliest(name, names))
	if p.suggestion == "" {
		p.message += ", which have " + listed(text.Unique(names), "and")
	}
	r.reportNew(doc, Warning, path, p)
}

func (r *run) namespaceOf(doc manifest.Document) string {
	return cmp.Or(doc.Object.GetNamespace(), r.namespace, "default")
}
