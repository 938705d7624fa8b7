package workload

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// A Workload is what to apply, what to create copies of, and how to tell that a
// copy is finished.
type Workload struct {
	Definitions []*unstructured.Unstructured
	Template    *unstructured.Unstructured
	Done        func(*unstructured.Unstructured) bool
	// NamespaceOf, if set, gives each copy its namespace.
	NamespaceOf func(name string) string
}

// Claim returns a copy of the template. Its connection Secret, if it asks for
// one, has the same name.
func (w Workload) Claim(name string) *unstructured.Unstructured {
	claim := w.Template.DeepCopy()
	claim.SetName(name)
	if w.NamespaceOf != nil {
		claim.SetNamespace(w.NamespaceOf(name))
	}
	if secret := object.Map(claim.Object, "spec", "writeConnectionSecretToRef"); secret != nil {
		secret["name"] = name
	}
	return claim
}

// Reference returns the workload on which engines are compared.
func Reference() Workload {
	return Workload{Definitions: []*unstructured.Unstructured{XRD(), Composition()}, Template: Claim(""), Done: Done}
}

// variant is the reference with another Composition. It has an API group of its
// own, so that variants can share a cluster.
func variant(name string, composition document, more ...*unstructured.Unstructured) Workload {
	w, group := Reference(), name+"."+GroupVersion.Group
	xrd, comp, apiVersion := w.Definitions[0], w.Definitions[1], group+"/"+GroupVersion.Version
	xrd.SetName(Composites.Resource + "." + group)
	object.Set(xrd.Object, group, "spec", "group")
	comp.SetName(name)
	composition["compositeTypeRef"] = document{"apiVersion": apiVersion, "kind": CompositeKind.Kind}
	comp.Object["spec"] = composition
	w.Template.SetAPIVersion(apiVersion)
	w.Definitions = append(w.Definitions, more...)
	return w
}

func pipeline(steps ...any) document { return document{"mode": "Pipeline", "pipeline": steps} }

// Patched returns the reference under another name, with n ConfigMaps.
func Patched(name string, n int) Workload {
	return variant(name, pipeline(patchStep(each(n, part))))
}

// Edited is Patched with one more field in its last ConfigMap.
func Edited(name string, n int, value string) Workload {
	parts := each(n, part)
	last, _ := parts[n-1].(document)
	object.Set(last, value, "base", "data", "edit")
	return variant(name, pipeline(patchStep(parts)))
}

// Legacy does Patched's job in mode Resources.
func Legacy(name string, n int) Workload {
	return variant(name, document{"mode": "Resources", "resources": each(n, part)})
}

const template = `{{- $xr := .observed.composite.resource }}
{{- range $i := until COUNT }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: default
  annotations:
    {{ setResourceNameAnnotation (printf "part-%d" $i) }}
    gotemplating.fn.crossplane.io/ready: "True"
data:
  region: {{ quote $xr.spec.region }}
  tier: {{ get (dict "small" "t1" "large" "t2") $xr.spec.size }}
  id: {{ printf "%s-%s-%d" $xr.spec.region $xr.spec.size $i | quote }}
{{- end }}
{{- with getComposedResource . "part-0" }}
---
apiVersion: {{ $xr.apiVersion }}
kind: {{ $xr.kind }}
status:
  tier: {{ .data.tier }}
{{- end }}
`

// Templated does Patched's job with go-templating.
func Templated(name string, n int) Workload {
	return variant(name, pipeline(templateStep(strings.Replace(template, "COUNT", fmt.Sprint(n), 1))))
}

func templateStep(template string) document {
	return document{
		"step":        "parts",
		"functionRef": document{"name": "function-go-templating"},
		"input": document{
			"apiVersion": "gotemplating.fn.crossplane.io/v1beta1", "kind": "GoTemplate", "source": "Inline",
			"inline": document{"template": template},
		},
	}
}

// Graph does Patched's job with a graph.
func Graph(name string, n int) Workload {
	node := func(i int) document {
		return document{"id": fmt.Sprint("part", i), "template": document{
			"apiVersion": "v1", "kind": "ConfigMap", "metadata": document{"namespace": Namespace},
			"data": document{
				"region": "${composite.spec.region}",
				"tier":   "${{'small': 't1', 'large': 't2'}[composite.spec.size]}",
				"id":     fmt.Sprint("${composite.spec.region}-${composite.spec.size}-", i),
			},
		}}
	}
	return variant(name, pipeline(document{
		"step":        "parts",
		"functionRef": document{"name": "function-graph"},
		"input": document{
			"apiVersion": "tenon.dev/v1alpha1", "kind": "Graph",
			"resources": each(n, node), "status": document{"tier": "${part0.data.tier}"},
		},
	}))
}

// Classed is Patched with a default class. Only the class gives the size, so a
// claim cannot finish without it.
func Classed(name string, n int) Workload {
	w := Patched(name, n)
	object.Set(w.Definitions[0].Object, true, "spec", "offerClasses")
	unstructured.RemoveNestedField(w.Template.Object, "spec", "size")
	small := newObject(w.Template.GetAPIVersion(), CompositeKind.Kind+"Class", "small",
		document{"compositionRef": document{"name": name}, "defaults": document{"size": "small"}})
	standard := newObject(w.Template.GetAPIVersion(), ClaimKind.Kind+"Class", "standard",
		document{"compositeClassRef": document{"name": "small"}})
	standard.SetNamespace(Namespace)
	standard.SetLabels(map[string]string{"default": "true"})
	w.Definitions = append(w.Definitions, small, standard)
	return w
}

// WithSecret is Patched with a connection Secret for the composite and its copy
// for the claim.
func WithSecret(name string, n int) Workload {
	parts := each(n, part)
	first, _ := parts[0].(document)
	first["connectionDetails"] = []any{document{"name": "id", "type": "FromFieldPath", "fromFieldPath": "data.id"}}
	composition := pipeline(patchStep(parts))
	composition["writeConnectionSecretsToNamespace"] = Namespace
	w := variant(name, composition)
	object.Set(w.Template.Object, document{}, "spec", "writeConnectionSecretToRef")
	return w
}

// PartKind is the kind that stands in for a provider's, in a Provided
// workload's own API group.
const PartKind = "Part"

// Provided composes n Parts, which are ready once a provider says so. The first
// one's status.tier goes to the claim, and from there into the last one's spec.
// Each has its position as spec.index.
func Provided(name string, n int) Workload {
	group := name + "." + GroupVersion.Group
	apiVersion := group + "/" + GroupVersion.Version
	parts := each(n, func(i int) document {
		patches := []any{fieldPatch("From", "spec.region", "spec.region")}
		if i == 0 {
			patches = append(patches, fieldPatch("To", "status.tier", "status.tier"))
		}
		if i == n-1 {
			patches = append(patches, fieldPatch("From", "status.tier", "spec.tier"))
		}
		base := document{"apiVersion": apiVersion, "kind": PartKind, "spec": document{"index": int64(i)}}
		return document{"name": fmt.Sprint("part-", i), "base": base, "patches": patches}
	})
	crd := newObject("apiextensions.k8s.io/v1", "CustomResourceDefinition", "parts."+group, document{
		"group": group, "scope": "Cluster", "names": document{"kind": PartKind, "plural": "parts"},
		"versions": []any{document{
			"name": GroupVersion.Version, "served": true, "storage": true, "subresources": document{"status": document{}},
			"schema": document{"openAPIV3Schema": document{"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
		}},
	})
	return variant(name, pipeline(patchStep(parts)), crd)
}
