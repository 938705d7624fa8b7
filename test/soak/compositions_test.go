package soak

import (
	"fmt"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"
)

// applyComposition says the same thing in each style: see wants.addClaim.
func (f *family) applyComposition(c *composition) step {
	order := call("function-sequencer", object{
		"apiVersion": "sequencer.fn.crossplane.io/v1beta1", "kind": "Input",
		"resetCompositeReadiness": true, "rules": []object{{"sequence": []string{slotBase, slotTop}}},
	})
	var spec object
	switch c.style {
	case styleResources:
		spec = object{"mode": "Resources", "resources": patched(c.slots())}
	case stylePatches:
		input := object{"apiVersion": "pt.fn.crossplane.io/v1beta1", "kind": "Resources", "resources": patched(c.slots())}
		spec = pipeline(call("function-patch-and-transform", input), order)
	case styleTemplate:
		spec = pipeline(call("function-go-templating", templated(f, c.slots())), call("function-auto-ready", nil), order)
	case styleGraph:
		spec = pipeline(call("function-graph", graphed(c.slots())))
	}
	spec["writeConnectionSecretsToNamespace"] = platform
	return applyEdition(f.composites(), c.name, c.current, spec)
}

func applyEdition(of kind, name string, edition int, spec object) step {
	spec["compositeTypeRef"] = object{"apiVersion": of.apiVersion(), "kind": of.Kind}
	return apply(compositions, "", name,
		object{"spec": spec, "metadata": object{"labels": object{labelEdition: strconv.Itoa(edition)}}})
}

func pipeline(steps ...object) object { return object{"mode": "Pipeline", "pipeline": steps} }

func call(function string, input object) object {
	out := object{"step": function, "functionRef": named(function)}
	if input != nil {
		out["input"] = input
	}
	return out
}

func payloadField(kindName string) string {
	if kindName == configMaps.Kind {
		return "data"
	}
	return "spec"
}

// resource returns a slot's object. refer spells a reference to a field of the
// composite's spec, or is empty where a patch will follow.
func (s slot) resource(refer func(field string) string, metadata object) object {
	apiVersion := widgets.apiVersion()
	if s.kind == configMaps.Kind {
		apiVersion, metadata["namespace"] = "v1", refer("claimRef.namespace")
	}
	return object{"apiVersion": apiVersion, "kind": s.kind, "metadata": present(metadata),
		payloadField(s.kind): present(object{
			"id": refer("id"), "size": refer("size"), "tier": refer("tier"), "slot": s.name, "value": s.value, "note": s.note,
		})}
}

func patch(from, to string) object { return object{"fromFieldPath": from, "toFieldPath": to} }

var readyAtOnce = []object{{"type": "None"}}

func patched(slots []slot) []object {
	var out []object
	for _, s := range slots {
		r := object{"name": s.name, "base": s.resource(func(string) string { return "" }, object{})}
		var patches []object
		for _, field := range []string{"id", "size", "tier"} {
			patches = append(patches, patch("spec."+field, payloadField(s.kind)+"."+field))
		}
		if s.kind == configMaps.Kind {
			patches = append(patches, patch("spec.claimRef.namespace", "metadata.namespace"))
		}
		if s.kind != leaves.Kind {
			r["readinessChecks"] = readyAtOnce
		}
		if s.name == slotBase {
			patches = append(patches,
				object{"type": "ToCompositeFieldPath", "fromFieldPath": "data.size", "toFieldPath": "status.size"})
			r["connectionDetails"] = []object{
				{"name": "id", "type": "FromFieldPath", "fromFieldPath": "data.id"},
				{"name": "size", "type": "FromFieldPath", "fromFieldPath": "data.size"},
			}
		}
		r["patches"] = patches
		out = append(out, r)
	}
	return out
}

const templateHead = `{{ $spec := .observed.composite.resource.spec }}
apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1
kind: CompositeConnectionDetails
data: {id: "{{ b64enc $spec.id }}", size: "{{ b64enc $spec.size }}"}
---
apiVersion: %s
kind: %s
status: {size: "{{ $spec.size }}"}
`

func templated(f *family, slots []slot) object {
	var template strings.Builder
	fmt.Fprintf(&template, templateHead, f.composites().apiVersion(), f.composites().Kind)
	for _, s := range slots {
		doc, _ := yaml.Marshal(s.resource( // It holds only strings.
			func(field string) string { return "{{ $spec." + field + " }}" },
			object{"annotations": present(object{
				"gotemplating.fn.crossplane.io/composition-resource-name": s.name,
				"gotemplating.fn.crossplane.io/ready":                     when(s.kind == widgets.Kind, "True"),
			})}))
		if s.name == slotExtra {
			fmt.Fprintf(&template, "{{ if $spec.extra }}\n---\n%s{{ end }}\n", doc)
		} else {
			fmt.Fprintf(&template, "---\n%s", doc)
		}
	}
	return object{
		"apiVersion": "gotemplating.fn.crossplane.io/v1beta1",
		"kind":       "GoTemplate", "source": "Inline", "inline": object{"template": template.String()},
	}
}

func graphed(slots []slot) object {
	var resources []object
	for _, s := range slots {
		r := object{"id": s.name, "template": s.resource(func(field string) string {
			return "${composite.spec." + field + "}"
		}, object{})}
		switch s.name {
		case slotTop:
			r["dependsOn"] = []string{slotBase}
		case slotExtra:
			r["includeWhen"] = []string{"${composite.spec.extra}"}
		}
		resources = append(resources, r)
	}
	return object{
		"apiVersion": "tenon.dev/v1alpha1", "kind": "Graph", "resources": resources,
		"status":            object{"size": "${base.data.size}"},
		"connectionDetails": object{"id": "${base.data.id}", "size": "${base.data.size}"},
	}
}

// applyLeafComposition gives each nested composite one ConfigMap.
func applyLeafComposition() step {
	name := patch("spec.slot", "data.slot")
	name["transforms"] = []object{{"type": "string", "string": object{"fmt": "%s" + innerSuffix}}}
	return applyEdition(leaves, leafComposition, 0, object{"resources": []object{{
		"name":            "inner",
		"base":            object{"apiVersion": "v1", "kind": configMaps.Kind, "metadata": object{"namespace": platform}},
		"patches":         []object{patch("spec.id", "data.id"), patch("spec.size", "data.size"), name},
		"readinessChecks": readyAtOnce,
	}}})
}
