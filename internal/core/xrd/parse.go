package xrd

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// maxDepth limits the nesting of a schema's JSON, because the time to decode
// and validate one grows with the square of its depth.
const maxDepth = 200

// parse returns the author's schema as a document of known keywords, and a
// warning for each keyword that no CRD can hold.
func parse(raw []byte, path *field.Path) (map[string]any, []string, error) {
	var written map[string]any
	if err := kjson.Unmarshal(raw, &written); err != nil {
		return nil, nil, errors.Wrap(err, path.String())
	}
	if depth(written) > maxDepth {
		return nil, nil, errors.Errorf("%s: is nested more than %d levels deep", path, maxDepth)
	}
	// encoding/json takes a keyword in any case, as Crossplane does.
	var typed extv1.JSONSchemaProps
	if err := json.Unmarshal(raw, &typed); err != nil {
		return nil, nil, errors.Wrap(locate(written, err), path.String())
	}
	var known map[string]any
	if err := recode(&typed, &known); err != nil {
		return nil, nil, errors.Wrap(err, path.String())
	}
	return known, unknownKeywords(written, known, path), nil
}

// locate prefixes a decoding error with the innermost property that causes it,
// since the decoder's own path leaves out the names of properties.
func locate(node map[string]any, err error) error {
	var trail []string
	for {
		name, child := undecodableChild(node)
		if name == "" {
			break
		}
		trail = append(trail, name)
		node, _ = child.(map[string]any)
	}
	if len(trail) == 0 {
		return err
	}
	return errors.Wrap(err, strings.Join(trail, "."))
}

func undecodableChild(node map[string]any) (name string, child any) {
	properties, _ := node["properties"].(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		if recode(properties[key], &extv1.JSONSchemaProps{}) != nil {
			return "properties[" + key + "]", properties[key]
		}
	}
	if items, ok := node["items"].(map[string]any); ok && recode(items, &extv1.JSONSchemaProps{}) != nil {
		return "items", items
	}
	return "", nil
}

// unknownKeywords finds what decoding lost.
func unknownKeywords(written, known any, path *field.Path) []string {
	var warnings []string
	switch w := written.(type) {
	case []any:
		k, _ := known.([]any)
		for i := range min(len(w), len(k)) {
			warnings = append(warnings, unknownKeywords(w[i], k[i], path.Index(i))...)
		}
	case map[string]any:
		k, _ := known.(map[string]any)
		for key, value := range w {
			kept, ok := lookupFold(k, key)
			switch {
			case ok:
				warnings = append(warnings, unknownKeywords(value, kept, childPath(path, key))...)
			case !isEmpty(value):
				warnings = append(warnings, leftOut(path.Child(key), noSuchKeyword))
			}
		}
	}
	return warnings
}

func lookupFold(m map[string]any, key string) (any, bool) {
	if value, ok := m[key]; ok {
		return value, true
	}
	for k, value := range m {
		if strings.EqualFold(k, key) {
			return value, true
		}
	}
	return nil, false
}

// childPath writes the name of a property in brackets, as the API server does.
func childPath(parent *field.Path, key string) *field.Path {
	if strings.HasSuffix(parent.String(), ".properties") {
		return parent.Key(key)
	}
	return parent.Child(key)
}

// The parts of warnings by which Mistakes tells them apart.
const (
	isLeftOut       = " is left out: "
	noSuchKeyword   = "a CRD has no such keyword"
	noTopLevelField = "a new object cannot have the top-level field "
	serverRefuses   = "the API server refuses it"
)

func leftOut(path *field.Path, why string) string {
	return path.String() + isLeftOut + why
}

// isEmpty reports whether encoding omits the value even of a known keyword.
func isEmpty(value any) bool {
	switch v := value.(type) {
	case []any:
		return len(v) == 0
	case map[string]any:
		return len(v) == 0
	default:
		return v == nil || v == false || v == ""
	}
}

func depth(value any) int {
	deepest := 0
	switch v := value.(type) {
	case []any:
		for _, child := range v {
			deepest = max(deepest, depth(child))
		}
	case map[string]any:
		for _, child := range v {
			deepest = max(deepest, depth(child))
		}
	}
	return deepest + 1
}

func recode(from, to any) error {
	raw, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return kjson.Unmarshal(raw, to)
}
