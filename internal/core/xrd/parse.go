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

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// maxDepth limits the nesting of a schema's JSON, because the time to decode
// and validate one grows with the square of its depth.
const maxDepth = 200

// parse returns the author's schema as a document of known keywords, and a
// warning for each keyword that no CRD can hold.
func parse(raw []byte, path *field.Path) (map[string]any, []Omission, error) {
	var written map[string]any
	if err := kjson.Unmarshal(raw, &written); err != nil {
		return nil, nil, errors.Wrap(err, path.String())
	}
	if budget.MeasureJSON(raw).Depth > maxDepth {
		return nil, nil, errors.Errorf("%s: is nested more than %d levels deep", path, maxDepth)
	}
	// encoding/json takes a keyword in any case, as Crossplane does.
	var typed extv1.JSONSchemaProps
	if err := json.Unmarshal(raw, &typed); err != nil {
		return nil, nil, errors.Wrap(wrapWithProperty(written, err), path.String())
	}
	var known map[string]any
	if err := recode(&typed, &known); err != nil {
		return nil, nil, errors.Wrap(err, path.String())
	}
	return known, unknownKeywords(written, known, path), nil
}

// wrapWithProperty prefixes a decoding error with the innermost property that causes it,
// since the decoder's own path leaves out the names of properties.
func wrapWithProperty(node map[string]any, err error) error {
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
func unknownKeywords(written, known any, path *field.Path) []Omission {
	var warnings []Omission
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
			case value == int64(0) || value == 0.0 || !object.IsEmpty(value):
				// Encoding drops the other empty values of known keywords too, so their absence proves nothing.
				warnings = append(warnings,
					Omission{Path: path.Child(key).String(), Reason: "a CRD has no such keyword", UnknownKeyword: key})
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

func recode(from, to any) error {
	raw, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return kjson.Unmarshal(raw, to)
}
