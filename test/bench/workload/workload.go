// Package workload defines what the benchmark asks of an engine: a claim that
// becomes one composite and five patched ConfigMaps.
package workload

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-dev/tenon/internal/core/object"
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

type document = map[string]any

// XRD returns the definition of the claim and the composite.
func XRD() *unstructured.Unstructured {
	text := func() document { return document{"type": "string"} }
	return &unstructured.Unstructured{Object: document{
		"apiVersion": "apiextensions.crossplane.io/v1",
		"kind":       "CompositeResourceDefinition",
		"metadata":   document{"name": Composites.GroupResource().String()},
		"spec": document{
			"group":      GroupVersion.Group,
			"names":      document{"kind": CompositeKind.Kind, "plural": Composites.Resource},
			"claimNames": document{"kind": ClaimKind.Kind, "plural": Claims.Resource},
			"versions": []any{document{
				"name":          GroupVersion.Version,
				"served":        true,
				"referenceable": true,
				"schema": document{"openAPIV3Schema": document{
					"type": "object",
					"properties": document{
						"spec": document{
							"type":     "object",
							"required": []any{"size", "region"},
							"properties": document{
								"size":   document{"type": "string", "enum": []any{"small", "large"}},
								"region": text(),
							},
						},
						"status": document{"type": "object", "properties": document{"tier": text()}},
					},
				}},
			}},
		},
	}}
}

// Composition returns a pipeline of one patch-and-transform step.
func Composition() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: document{
		"apiVersion": "apiextensions.crossplane.io/v1",
		"kind":       "Composition",
		"metadata":   document{"name": "stack"},
		"spec": document{
			"compositeTypeRef": document{"apiVersion": GroupVersion.String(), "kind": CompositeKind.Kind},
			"mode":             "Pipeline",
			"pipeline":         []any{patchStep(each(Resources, part))},
		},
	}}
}

func patchStep(resources []any) document {
	return document{
		"step":        "parts",
		"functionRef": document{"name": Function},
		"input":       document{"apiVersion": "pt.fn.crossplane.io/v1beta1", "kind": "Resources", "resources": resources},
	}
}

func each(n int, build func(i int) document) []any {
	all := make([]any, n)
	for i := range all {
		all[i] = build(i)
	}
	return all
}

func part(i int) document {
	patches := []any{
		document{"type": "FromCompositeFieldPath", "fromFieldPath": "spec.region", "toFieldPath": "data.region"},
		document{
			"type": "FromCompositeFieldPath", "fromFieldPath": "spec.size", "toFieldPath": "data.tier",
			"transforms": []any{document{"type": "map", "map": document{"small": Tier, "large": "t2"}}},
		},
		document{"type": "CombineFromComposite", "toFieldPath": "data.id", "combine": document{
			"strategy":  "string",
			"variables": []any{document{"fromFieldPath": "spec.region"}, document{"fromFieldPath": "spec.size"}},
			"string":    document{"fmt": fmt.Sprintf("%%s-%%s-%d", i)},
		}},
	}
	if i == 0 {
		patches = append(patches,
			document{"type": "ToCompositeFieldPath", "fromFieldPath": "data.tier", "toFieldPath": "status.tier"})
	}
	return document{
		"name":            fmt.Sprintf("part-%d", i),
		"base":            document{"apiVersion": "v1", "kind": "ConfigMap", "metadata": document{"namespace": Namespace}},
		"patches":         patches,
		"readinessChecks": []any{document{"type": "None"}},
	}
}

// Claim returns a claim with the given name.
func Claim(name string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: document{
		"apiVersion": GroupVersion.String(),
		"kind":       ClaimKind.Kind,
		"metadata":   document{"name": name, "namespace": Namespace},
		"spec":       document{"size": "small", "region": "eu"},
	}}
}

// Done reports whether a claim is ready and shows the tier of its first ConfigMap.
func Done(claim *unstructured.Unstructured) bool {
	return object.String(claim.Object, "status", "tier") == Tier &&
		object.ConditionsOf(claim.Object).Get("Ready").Status == "True"
}
