package xrd

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kube-openapi/pkg/validation/strfmt"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/suggest"
)

// A Mistake is a keyword that has no effect, although its author must have meant it to have one.
type Mistake struct {
	// Version is the name of the version whose schema has the keyword.
	Version string
	// ID tells it from the version's other mistakes, and stays the same when the
	// schema is edited around it.
	ID string
	// Path is the keyword's, from the top of the XRD.
	Path string
	// Problem goes on from the Path, and includes the fix.
	Problem string
	// Suggestion is the keyword that was probably meant, if there is one.
	Suggestion string
}

func (m Mistake) String() string {
	if m.Suggestion == "" {
		return m.Path + " " + m.Problem
	}
	return fmt.Sprintf("%s %s: did you mean %q?", m.Path, m.Problem, m.Suggestion)
}

// Mistakes returns a valid XRD's keywords that are unknown, misplaced, or left
// out because the API server refuses them.
func Mistakes(xrd *v1.CompositeResourceDefinition) []Mistake {
	found := Misplaced(xrd)
	for i, v := range xrd.Spec.Versions {
		// The XRD is valid, so this cannot fail.
		_, omissions, _ := versionSchema(v.Schema.OpenAPIV3Schema.Raw, compositeVariant(xrd), schemaPath(i))
		for _, o := range omissions {
			m := Mistake{Version: v.Name, ID: idOf(o.Path, i), Path: o.Path}
			switch {
			case o.UnknownKeyword != "":
				m.Problem = "is not a keyword"
				if m.Suggestion = NearestKeyword(o.UnknownKeyword); m.Suggestion == "" {
					m.Problem += ": remove it or, if it is a field, put it under properties"
				}
			case o.required != nil && *o.required != "status":
				m.ID += " " + *o.required
				m.Problem = "names " + *o.required +
					", which is not a top-level field: move the list beside the properties that it names"
			case o.refused:
				m.Problem = "has no effect, as " + o.Reason + ": mend or remove it"
			default:
				continue
			}
			found = append(found, m)
		}
	}
	// A misplaced keyword may be refused as well.
	slices.SortStableFunc(found, func(a, b Mistake) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(found, func(a, b Mistake) bool { return a.Path == b.Path })
}

// Misplaced returns the keywords that are on a type to which they do not apply, and
// misspelt formats. A CRD takes them, and they check nothing.
func Misplaced(xrd *v1.CompositeResourceDefinition) []Mistake {
	var found []Mistake
	for i, v := range xrd.Spec.Versions {
		if v.Schema == nil {
			continue
		}
		doc, _, _ := parse(v.Schema.OpenAPIV3Schema.Raw, schemaPath(i)) // What cannot be read has no keywords.
		for _, m := range misplaced(doc, schemaPath(i)) {
			m.Version, m.ID = v.Name, idOf(m.Path, i)
			found = append(found, m)
		}
	}
	return found
}

// keywordsOf lists the keywords that apply to one type alone, its bounds first.
var keywordsOf = map[string][]string{
	"number": {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
	"string": {"minLength", "maxLength", "pattern"},
	"array":  {"minItems", "maxItems", "items", "uniqueItems"},
	"object": {"minProperties", "maxProperties", "properties", "additionalProperties", "required"},
}

// checkedFormats are the common ones among the formats that the API server checks.
var checkedFormats = []string{
	"byte", "cidr", "date", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "uri", "uuid",
}

func misplaced(node map[string]any, at *field.Path) []Mistake {
	var found []Mistake
	properties := object.Map(node, "properties")
	written, _ := node["type"].(string)
	if written == "" && properties != nil {
		written = "object"
	}
	is := strings.Replace(written, "integer", "number", 1)
	for _, other := range slices.Sorted(maps.Keys(keywordsOf)) {
		for i, keyword := range keywordsOf[other] {
			if _, has := node[keyword]; !has || is == other || is == "" {
				continue
			}
			m := Mistake{Path: at.Child(keyword).String(), Problem: "has no effect on type " + written}
			if bound := i < 2; bound && keywordsOf[is] != nil && properties == nil {
				m.Suggestion = keywordsOf[is][i]
			} else {
				m.Problem += ": move it to the " + other + " that it is for, or remove it"
			}
			found = append(found, m)
		}
	}
	// A format may be anything, so only one that is close to a checked one is a mistake.
	if format, _ := node["format"].(string); format != "" && is == "string" && !strfmt.Default.ContainsName(format) {
		if meant := suggest.Nearest(format, checkedFormats); meant != "" {
			found = append(found, Mistake{
				Path: at.Child("format").String(), Problem: "names no format that is checked", Suggestion: meant,
			})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		found = append(found, misplaced(object.Map(properties, name), at.Child("properties").Key(name))...)
	}
	for _, keyword := range []string{"items", "additionalProperties"} {
		if inner := object.Map(node, keyword); inner != nil {
			found = append(found, misplaced(inner, at.Child(keyword))...)
		}
	}
	return found
}

// NearestKeyword returns the keyword of which a word is a likely misspelling, or "".
func NearestKeyword(word string) string {
	keywords := object.JSONFields(reflect.TypeFor[extv1.JSONSchemaProps]())
	maps.Copy(keywords, object.JSONFields(reflect.TypeFor[extv1.ValidationRule]()))
	return suggest.Nearest(word, slices.Collect(maps.Keys(keywords)))
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

func idOf(path string, version int) string {
	return listIndex.ReplaceAllString(strings.TrimPrefix(path, schemaPath(version).String()), "")
}

func schemaPath(version int) *field.Path {
	return field.NewPath("spec", "versions").Index(version).Child("schema", "openAPIV3Schema")
}
