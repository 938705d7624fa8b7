// Package workload defines what the benchmark asks of an engine: a claim that
// becomes one composite and five patched ConfigMaps.
package workload

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// Namespace holds the claims and the ConfigMaps.
	Namespace = "default"

	// Resources is the number of ConfigMaps that a claim becomes.
	Resources = 5

	// Tier is what a finished claim reports as status.tier.
	Tier = "t1"

	// Function is the name by which the Composition calls patch-and-transform.
	Function = "function-patch-and-transform"
)

// The workload's kinds and resources.
var (
	GroupVersion  = schema.GroupVersion{Group: "bench.example.org", Version: "v1"}
	ClaimKind     = GroupVersion.WithKind("Stack")
	CompositeKind = GroupVersion.WithKind("XStack")
	Claims        = GroupVersion.WithResource("stacks")
	Composites    = GroupVersion.WithResource("xstacks")
)

type object = map[string]any

// XRD returns the definition of the claim and the composite.
func XRD() *unstructured.Unstructured {
	text := func() object { return object{"type": "string"} }
	return &unstructured.Unstructured{Object: object{
		"apiVersion": "apiextensions.crossplane.io/v1",
		"kind":       "CompositeResourceDefinition",
		"metadata":   object{"name": Composites.GroupResource().String()},
		"spec": object{
			"group":      GroupVersion.Group,
			"names":      object{"kind": CompositeKind.Kind, "plural": Composites.Resource},
			"claimNames": object{"kind": ClaimKind.Kind, "plural": Claims.Resource},
			"versions": []any{object{
				"name":          GroupVersion.Version,
				"served":        true,
				"referenceable": true,
				"schema": object{"openAPIV3Schema": object{
					"type": "object",
					"properties": object{
						"spec": object{
							"type":     "object",
							"required": []any{"size", "region"},
							"properties": object{
								"size":   object{"type": "string", "enum": []any{"small", "large"}},
								"region": text(),
							},
						},
						"status": object{"type": "object", "properties": object{"tier": text()}},
					},
				}},
			}},
		},
	}}
}

// Composition returns a pipeline of one patch-and-transform step.
func Composition() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: object{
		"apiVersion": "apiextensions.crossplane.io/v1",
		"kind":       "Composition",
		"metadata":   object{"name": "stack"},
		"spec": object{
			"compositeTypeRef": object{"apiVersion": GroupVersion.String(), "kind": CompositeKind.Kind},
			"mode":             "Pipeline",
			"pipeline":         []any{patchStep(each(Resources, part))},
		},
	}}
}

func patchStep(resources []any) object {
	return object{
		"step":        "parts",
		"functionRef": object{"name": Function},
		"input":       object{"apiVersion": "pt.fn.crossplane.io/v1beta1", "kind": "Resources", "resources": resources},
	}
}

func each(n int, build func(i int) object) []any {
	all := make([]any, n)
	for i := range all {
		all[i] = build(i)
	}
	return all
}

func part(i int) object {
	patches := []any{
		object{"type": "FromCompositeFieldPath", "fromFieldPath": "spec.region", "toFieldPath": "data.region"},
		object{
			"type": "FromCompositeFieldPath", "fromFieldPath": "spec.size", "toFieldPath": "data.tier",
			"transforms": []any{object{"type": "map", "map": object{"small": Tier, "large": "t2"}}},
		},
		object{"type": "CombineFromComposite", "toFieldPath": "data.id", "combine": object{
			"strategy":  "string",
			"variables": []any{object{"fromFieldPath": "spec.region"}, object{"fromFieldPath": "spec.size"}},
			"string":    object{"fmt": fmt.Sprintf("%%s-%%s-%d", i)},
		}},
	}
	if i == 0 {
		patches = append(patches, object{"type": "ToCompositeFieldPath", "fromFieldPath": "data.tier", "toFieldPath": "status.tier"})
	}
	return object{
		"name":            fmt.Sprintf("part-%d", i),
		"base":            object{"apiVersion": "v1", "kind": "ConfigMap", "metadata": object{"namespace": Namespace}},
		"patches":         patches,
		"readinessChecks": []any{object{"type": "None"}},
	}
}

// Claim returns a claim with the given name.
func Claim(name string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: object{
		"apiVersion": GroupVersion.String(),
		"kind":       ClaimKind.Kind,
		"metadata":   object{"name": name, "namespace": Namespace},
		"spec":       object{"size": "small", "region": "eu"},
	}}
}

// Done reports whether a claim is ready and shows the tier of its first ConfigMap.
func Done(claim *unstructured.Unstructured) bool {
	status, _ := claim.Object["status"].(object)
	if status["tier"] != Tier {
		return false
	}
	conditions, _ := status["conditions"].([]any)
	for _, c := range conditions {
		if c, _ := c.(object); c["type"] == "Ready" {
			return c["status"] == "True"
		}
	}
	return false
}
