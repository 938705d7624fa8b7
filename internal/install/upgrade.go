package install

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenon-dev/tenon/internal/resource"
)

// upgradedSpec returns the wanted spec of a CRD, with the versions and fields
// that only the live one has: objects may be stored with them. Conversion is
// always the server's own, since no webhook outlives Crossplane.
func upgradedSpec(want, live *unstructured.Unstructured) map[string]any {
	versions := versionsOf(want)
	for _, v := range versionsOf(live) {
		version, _ := v.(map[string]any)
		at := slices.IndexFunc(versions, hasField("name", version["name"]))
		if at < 0 {
			version["storage"] = false
			versions = append(versions, version)
			continue
		}
		ours, _ := versions[at].(map[string]any)
		keepFields(resource.Map(ours, "schema", "openAPIV3Schema"), resource.Map(version, "schema", "openAPIV3Schema"))
	}
	spec := map[string]any{"conversion": map[string]any{"strategy": "None"}}
	maps.Copy(spec, resource.Map(want.Object, "spec"))
	spec["versions"] = versions
	return spec
}

// keepFields adds to a schema the properties of the live one that it would prune.
func keepFields(schema, live map[string]any) {
	if schema == nil || live == nil {
		return
	}
	keepFields(resource.Map(schema, "items"), resource.Map(live, "items"))
	keepFields(resource.Map(schema, "additionalProperties"), resource.Map(live, "additionalProperties"))
	properties := resource.Map(schema, "properties")
	if properties == nil {
		return
	}
	for name, property := range resource.Map(live, "properties") {
		if _, known := properties[name]; known {
			keepFields(resource.Map(properties, name), resource.Map(live, "properties", name))
		} else {
			properties[name] = property
		}
	}
}
