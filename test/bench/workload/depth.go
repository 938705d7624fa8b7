package workload

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// Nested has depth composites, each of its own kind, and each composing only the next. The last composes one
// ConfigMap, whose tier goes up through all of them.
func Nested(name string, depth int) Workload {
	apiVersion := name + "." + GroupVersion.Group + "/" + GroupVersion.Version
	resource := part(0)
	var inner []*unstructured.Unstructured
	for level := depth; level > 1; level-- {
		kind := fmt.Sprint("XLevel", level)
		definitions := variant(name, pipeline(patchStep([]any{resource}))).Definitions
		xrd, composition, plural := definitions[0], definitions[1], strings.ToLower(kind)+"s"
		xrd.SetName(plural + "." + object.String(xrd.Object, "spec", "group"))
		object.Set(xrd.Object, document{"kind": kind, "plural": plural}, "spec", "names")
		unstructured.RemoveNestedField(xrd.Object, "spec", "claimNames")
		composition.SetName(fmt.Sprint(name, "-", level))
		object.Set(composition.Object, kind, "spec", "compositeTypeRef", "kind")
		inner = append(inner, definitions...)

		resource = document{"name": "inner", "base": document{"apiVersion": apiVersion, "kind": kind}, "patches": []any{
			fieldPatch("From", "spec.size", "spec.size"),
			fieldPatch("From", "spec.region", "spec.region"),
			fieldPatch("To", "status.tier", "status.tier"),
		}}
	}
	return variant(name, pipeline(patchStep([]any{resource})), inner...)
}

// Chain is a Graph of n ConfigMaps, each of which takes its tier from the one before.
func Chain(name string, n int) Workload {
	tier := func(i int) string {
		if i < 0 {
			return Tier
		}
		return fmt.Sprintf("${link%d.data.tier}", i)
	}
	link := func(i int) document {
		return document{"id": fmt.Sprint("link", i), "template": document{
			"apiVersion": "v1", "kind": "ConfigMap", "metadata": document{"namespace": Namespace},
			"data": document{"tier": tier(i - 1)},
		}}
	}
	return variant(name, pipeline(document{
		"step":        "links",
		"functionRef": document{"name": "function-graph"},
		"input": document{
			"apiVersion": "tenon.dev/v1alpha1", "kind": "Graph",
			"resources": each(n, link), "status": document{"tier": tier(n - 1)},
		},
	}))
}
