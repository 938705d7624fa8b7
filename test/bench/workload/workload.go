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

	// LargeTier is what a claim of the size large reports.
	LargeTier = "t2"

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

const compositionAPI = "apiextensions.crossplane.io/v1"

type document = map[string]any

func newObject(apiVersion, kind, name string, spec document) *unstructured.Unstructured {
	fields := document{"apiVersion": apiVersion, "kind": kind, "metadata": document{"name": name}, "spec": spec}
	return &unstructured.Unstructured{Object: fields}
}

// XRD returns the definition of the claim and the composite.
func XRD() *unstructured.Unstructured {
	spec := document{"type": "object", "required": []any{"size", "region"}, "properties": document{
		"size":   document{"type": "string", "enum": []any{"small", "large"}},
		"region": document{"type": "string"},
	}}
	status := document{"type": "object", "properties": document{"tier": document{"type": "string"}}}
	root := document{"type": "object", "properties": document{"spec": spec, "status": status}}
	return newObject(compositionAPI, "CompositeResourceDefinition", Composites.GroupResource().String(), document{
		"group":      GroupVersion.Group,
		"names":      document{"kind": CompositeKind.Kind, "plural": Composites.Resource},
		"claimNames": document{"kind": ClaimKind.Kind, "plural": Claims.Resource},
		"versions": []any{document{
			"name": GroupVersion.Version, "served": true, "referenceable": true, "schema": document{"openAPIV3Schema": root},
		}},
	})
}

// Composition returns a pipeline of one patch-and-transform step.
func Composition() *unstructured.Unstructured {
	spec := pipeline(patchStep(each(Resources, part)))
	spec["compositeTypeRef"] = document{"apiVersion": GroupVersion.String(), "kind": CompositeKind.Kind}
	return newObject(compositionAPI, "Composition", "stack", spec)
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

// fieldPatch copies a field. The direction is From or To the composite.
func fieldPatch(direction, from, to string) document {
	return document{"type": direction + "CompositeFieldPath", "fromFieldPath": from, "toFieldPath": to}
}

func part(i int) document {
	patches := []any{
		fieldPatch("From", "spec.region", "data.region"),
		document{
			"type": "FromCompositeFieldPath", "fromFieldPath": "spec.size", "toFieldPath": "data.tier",
			"transforms": []any{document{"type": "map", "map": document{"small": Tier, "large": LargeTier}}},
		},
		document{"type": "CombineFromComposite", "toFieldPath": "data.id", "combine": document{
			"strategy":  "string",
			"variables": []any{document{"fromFieldPath": "spec.region"}, document{"fromFieldPath": "spec.size"}},
			"string":    document{"fmt": fmt.Sprintf("%%s-%%s-%d", i)},
		}},
	}
	if i == 0 {
		patches = append(patches, fieldPatch("To", "data.tier", "status.tier"))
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
	claim := newObject(GroupVersion.String(), ClaimKind.Kind, name, document{"size": "small", "region": "eu"})
	claim.SetNamespace(Namespace)
	return claim
}

// Done reports whether a claim is ready and shows the tier of its first ConfigMap.
func Done(claim *unstructured.Unstructured) bool {
	return object.String(claim.Object, "status", "tier") == Tier &&
		object.ConditionsOf(claim.Object).Get("Ready").Status == "True"
}
