package xrd

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// maxExtras limits the search for the extras that the API server refuses,
// which validates the schema once for each.
const maxExtras = 64

// A draft is one version's schema, to which extras can be added.
type draft struct {
	essential map[string]any
	shape     crdVariant
	path      *field.Path
}

// versionSchema returns the author's schema with the machinery fields added,
// and a warning for each part of it that had to be left out.
func versionSchema(raw []byte, s crdVariant, path *field.Path) (*extv1.JSONSchemaProps, []Omission, error) {
	doc, warnings, err := parse(raw, path)
	if err != nil {
		return nil, nil, err
	}
	warnings = slices.Concat(warnings, dropImpossibleRequired(doc, path), overridden(doc, s, path))

	var extras []extra
	for _, e := range takeExtras(doc) {
		if why := e.whyHarmful(); why != "" {
			warnings = append(warnings, leftOut(e.path(path), why))
			continue
		}
		extras = append(extras, e)
	}

	d := draft{essential: doc, shape: s, path: path}
	root, problems := d.with(extras)
	if len(problems) > 0 && len(extras) <= maxExtras {
		kept, refused := d.dropRefused(extras)
		warnings = append(warnings, refused...)
		root, problems = d.with(kept)
	}
	if len(problems) > 0 {
		return nil, nil, errors.New(Summary(problems))
	}
	refusing, err := allowConditions(root, path)
	return root, append(warnings, refusing...), err
}

// dropRefused keeps the extras that cause no new problem, and warns of the others.
func (d draft) dropRefused(extras []extra) (kept []extra, warnings []Omission) {
	_, before := d.with(nil)
	for _, e := range extras {
		_, after := d.with(append(slices.Clone(kept), e))
		if i := slices.IndexFunc(after, func(p string) bool { return !slices.Contains(before, p) }); i >= 0 {
			o := leftOut(e.path(d.path), "the API server refuses it ("+d.relative(after[i])+")")
			o.refused = true
			warnings = append(warnings, o)
			continue
		}
		kept, before = append(kept, e), after
	}
	return kept, warnings
}

// relative shortens the paths in a problem to start at the schema's root.
func (d draft) relative(problem string) string {
	root := d.path.String()
	return strings.NewReplacer(root+".", "", root+": ", "").Replace(problem)
}

// with returns the schema with these extras, and the API server's objections.
func (d draft) with(extras []extra) (*extv1.JSONSchemaProps, []string) {
	doc := runtime.DeepCopyJSON(d.essential)
	for _, e := range extras {
		if err := unstructured.SetNestedField(doc, e.value, e.keys...); err != nil {
			return nil, []string{e.path(d.path).String() + ": " + err.Error()}
		}
	}
	root := &extv1.JSONSchemaProps{}
	if err := recode(doc, root); err != nil {
		return nil, []string{d.path.String() + ": " + err.Error()}
	}
	inject(root, d.shape)
	return root, schemaErrors(root, d.path)
}

// inject adds what every composite or claim has.
func inject(root *extv1.JSONSchemaProps, s crdVariant) {
	root.Type = cmp.Or(root.Type, "object")
	if !slices.Contains(root.Required, "spec") {
		root.Required = append(root.Required, "spec")
	}
	editProperty(root, "apiVersion", "string", func(*extv1.JSONSchemaProps) {})
	editProperty(root, "kind", "string", func(*extv1.JSONSchemaProps) {})
	editProperty(root, "metadata", "object", func(metadata *extv1.JSONSchemaProps) {
		editProperty(metadata, "name", "string", limitName)
	})
	for parent, fields := range s.machinery {
		editProperty(root, parent, "object", func(p *extv1.JSONSchemaProps) {
			p.Type = "object"
			if p.Properties == nil {
				p.Properties = map[string]extv1.JSONSchemaProps{}
			}
			maps.Copy(p.Properties, fields)
		})
	}
}

// limitName keeps names short enough for the labels that hold them.
func limitName(name *extv1.JSONSchemaProps) {
	limit := int64(validation.LabelValueMaxLength)
	if name.MaxLength == nil || *name.MaxLength > limit {
		name.MaxLength = &limit
	}
}

func editProperty(parent *extv1.JSONSchemaProps, name, defaultType string, edit func(*extv1.JSONSchemaProps)) {
	if parent.Properties == nil {
		parent.Properties = map[string]extv1.JSONSchemaProps{}
	}
	p := parent.Properties[name]
	p.Type = cmp.Or(p.Type, defaultType)
	edit(&p)
	parent.Properties[name] = p
}

// overridden warns of what inject replaces.
func overridden(doc map[string]any, s crdVariant, path *field.Path) []Omission {
	var warnings []Omission
	for parent, fields := range s.machinery {
		at := path.Child("properties").Key(parent)
		node := object.Map(doc, "properties", parent)
		if t, ok := node["type"]; ok && t != "object" {
			warnings = append(warnings, leftOut(at.Child("type"), parent+" is always an object"))
		}
		for name := range fields {
			if _, ok := object.Map(node, "properties")[name]; ok {
				warnings = append(warnings, leftOut(at.Child("properties").Key(name), "Tenon defines this field"))
			}
		}
	}
	return warnings
}
