package soak

import (
	"cmp"
	"fmt"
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
		spec = graphOf(graphed(c.slots()))
	}
	spec["writeConnectionSecretsToNamespace"] = platform
	return applyEdition(f.composites(), c.name, c.current, spec)
}

func applyEdition(of kind, name string, edition int, spec object) step {
	spec["compositeTypeRef"] = object{"apiVersion": of.apiVersion(), "kind": of.Kind}
	return apply(compositions, "", name, object{"spec": spec, "metadata": ofEdition(edition)})
}

func pipeline(steps ...object) object { return object{"mode": "Pipeline", "pipeline": steps} }

// graphOf returns the spec of a pipeline with one Graph.
func graphOf(graph object) object {
	graph["apiVersion"], graph["kind"] = "tenon.dev/v1alpha1", "Graph"
	return pipeline(call("function-graph", graph))
}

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

func externalName(id, slotName, ending string) string { return id + "-" + slotName + "-" + ending }

// resource returns a slot's object. refer spells a reference to a field of the
// composite, or is empty where a patch will follow.
func (s slot) resource(refer func(path string) string, annotations object) object {
	apiVersion, metadata := widgets.apiVersion(), object{}
	payload := object{
		"id": refer("spec.id"), "size": refer("spec.size"), "tier": refer("spec.tier"), fieldOrigin: refer("metadata.uid"),
		"slot": s.name, "value": s.value, "note": s.note,
	}
	switch {
	case s.kind == configMaps.Kind:
		apiVersion, metadata["namespace"] = "v1", refer("spec.claimRef.namespace")
	case s.kind == leaves.Kind:
		payload[slotStore] = s.external
	case s.name == slotReplica || s.name == slotArchive:
		annotations[annotationExternalName] = externalName(refer("spec.id"), s.name, refer("spec."+s.name))
	default:
		annotations[annotationExternalName] = externalName(refer("spec.id"), s.name, s.external)
	}
	if len(present(annotations)) > 0 {
		metadata["annotations"] = annotations
	}
	return object{
		"apiVersion": apiVersion, "kind": s.kind, "metadata": present(metadata), payloadField(s.kind): present(payload),
	}
}

func patch(from, to string) object { return object{"fromFieldPath": from, "toFieldPath": to} }

var readyAtOnce = []object{{"type": "None"}}

func patched(slots []slot) []object {
	var out []object
	for _, s := range slots {
		r := object{"name": s.name, "base": s.resource(func(string) string { return "" }, object{})}
		patches := []object{patch("metadata.uid", payloadField(s.kind)+"."+fieldOrigin)}
		for _, field := range []string{"id", "size", "tier"} {
			patches = append(patches, patch("spec."+field, payloadField(s.kind)+"."+field))
		}
		if s.kind == configMaps.Kind {
			patches = append(patches, patch("spec.claimRef.namespace", "metadata.namespace"))
		}
		if s.kind == widgets.Kind {
			name := patch("spec.id", "metadata.annotations["+annotationExternalName+"]")
			name["transforms"] = []object{{"type": "string", "string": object{"fmt": externalName("%s", s.name, s.external)}}}
			patches = append(patches, name)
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

// templateHead makes a password that no later render could make again.
const templateHead = `{{ $xr := .observed.composite.resource }}{{ $spec := $xr.spec }}
{{ $password := dig "connectionDetails" "random" (b64enc (randAlphaNum 8)) .observed.composite }}
{{ $up := ne (dig "resources" "top" "resource" "status" "state" "" .observed) "down" }}
{{ $topReady := ternary "True" "False" $up }}
apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1
kind: ExtraResources
requirements: {lookup: {apiVersion: v1, kind: ConfigMap, namespace: platform, matchName: lookup}}
---
apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1
kind: CompositeConnectionDetails
data: {id: "{{ b64enc $spec.id }}", size: "{{ b64enc $spec.size }}", random: "{{ $password }}"}
---
apiVersion: %s
kind: %s
status: {size: "{{ $spec.size }}"}
`

// conditions says when each conditional slot is rendered, as a go template and as a Graph spell it.
var conditions = map[string]struct{ template, graph string }{
	slotExtra:   {"$spec.extra", "composite.spec.extra"},
	slotReplica: {`hasKey $spec "replica"`, "has(composite.spec.replica)"},
	slotArchive: {`hasKey $spec "archive"`, "has(composite.spec.archive)"},
	slotMirror:  {`getExtraResources $ "lookup"`, "size(lookup) > 0"},
	slotStandby: {"$up", "top.?status.?state.orValue('') != 'down'"},
}

func templated(f *family, slots []slot) object {
	var template strings.Builder
	fmt.Fprintf(&template, templateHead, f.composites().apiVersion(), f.composites().Kind)
	for _, s := range slots {
		ready := cmp.Or(when(s.name == slotTop, "{{$topReady}}"), when(s.kind == widgets.Kind, "True"))
		doc, _ := yaml.Marshal(s.resource( // It holds only strings.
			func(path string) string { return "{{$xr." + path + "}}" },
			object{
				"gotemplating.fn.crossplane.io/composition-resource-name": s.name,
				"gotemplating.fn.crossplane.io/ready":                     ready,
			}))
		if condition, ok := conditions[s.name]; ok {
			fmt.Fprintf(&template, "{{ if %s }}\n---\n%s{{ end }}\n", condition.template, doc)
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
	resources := []object{{"id": lookup, "externalRef": object{"apiVersion": "v1", "kind": configMaps.Kind,
		"metadata": object{"namespace": platform, "selector": object{"matchLabels": object{labelLookup: "true"}}},
	}}}
	for _, s := range slots {
		r := object{"id": s.name, "template": s.resource(func(path string) string {
			return "${composite." + path + "}"
		}, object{})}
		if s.name == slotTop {
			r["dependsOn"], r["readyWhen"] = []string{slotBase}, []string{"${" + conditions[slotStandby].graph + "}"}
		}
		if condition, ok := conditions[s.name]; ok {
			r["includeWhen"] = []string{"${" + condition.graph + "}"}
		}
		resources = append(resources, r)
	}
	return object{
		"resources":         resources,
		"status":            object{"size": "${base.data.size}"},
		"connectionDetails": object{"id": "${base.data.id}", "size": "${base.data.size}"},
	}
}

// applyLeafComposition gives each nested composite a ConfigMap and, if its parent asks, a Widget.
func applyLeafComposition() step {
	payload := func(name string) object {
		return object{"id": "${composite.spec.id}", "size": "${composite.spec.size}", "slot": name}
	}
	name := externalName("${composite.spec.id}", slotStore, "${composite.spec.store}")
	return applyEdition(leaves, leafComposition, 0, graphOf(object{
		"resources": []object{
			{"id": slotInner, "template": object{
				"apiVersion": "v1", "kind": configMaps.Kind, "metadata": object{"namespace": platform},
				"data": payload(slotInner),
			}},
			{"id": slotStore, "includeWhen": []string{"${has(composite.spec.store)}"}, "template": object{
				"apiVersion": widgets.apiVersion(), "kind": widgets.Kind, "spec": payload(slotStore),
				"metadata": object{"annotations": object{annotationExternalName: name}},
			}},
		},
	}))
}
