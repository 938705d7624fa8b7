package install

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// upgradedSpec returns the wanted spec of a CRD, with the versions and fields
// that only the live one has: objects may be stored with them. The conversion
// strategy is None, since Crossplane's conversion webhook goes with Crossplane.
func upgradedSpec(want, live *unstructured.Unstructured) map[string]any {
	versions := versionsOf(want)
	for _, v := range versionsOf(live) {
		version, _ := v.(map[string]any)
		at := slices.IndexFunc(versions, func(v any) bool { return versionName(v) == versionName(version) })
		if at < 0 {
			version["storage"] = false
			versions = append(versions, version)
			continue
		}
		ours, _ := versions[at].(map[string]any)
		keepFields(object.Map(ours, "schema", "openAPIV3Schema"), object.Map(version, "schema", "openAPIV3Schema"))
	}
	spec := map[string]any{"conversion": map[string]any{"strategy": "None"}}
	maps.Copy(spec, object.Map(want.Object, "spec"))
	spec["versions"] = versions
	return spec
}

// keepFields adds to a schema the properties of the live one that it would prune.
func keepFields(schema, live map[string]any) {
	if schema == nil || live == nil {
		return
	}
	keepFields(object.Map(schema, "items"), object.Map(live, "items"))
	keepFields(object.Map(schema, "additionalProperties"), object.Map(live, "additionalProperties"))
	properties := object.Map(schema, "properties")
	if properties == nil {
		return
	}
	for name, property := range object.Map(live, "properties") {
		if _, known := properties[name]; known {
			keepFields(object.Map(properties, name), object.Map(live, "properties", name))
		} else {
			properties[name] = property
		}
	}
}

// versionsOf returns a copy of the versions of a CRD.
func versionsOf(crd *unstructured.Unstructured) []any {
	versions, _, _ := unstructured.NestedSlice(crd.Object, "spec", "versions")
	return versions
}

func versionName(version any) string {
	fields, _ := version.(map[string]any)
	return object.String(fields, "name")
}
