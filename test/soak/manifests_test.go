package soak

import (
	"maps"
	"strconv"
)

const (
	// platform is the namespace of composites' Secrets.
	platform        = "platform"
	bystander       = "bystander"
	defaultTier     = "basic"
	leafComposition = "leaf"
	labelEdition    = group + "/edition"
	// lookup is the ConfigMap that Compositions look up, by its name or by labelLookup.
	lookup      = "lookup"
	labelLookup = group + "/lookup"

	annotationExternalName = "crossplane.io/external-name"
)

// The model cannot know these values, but a restore must keep them.
const (
	// fieldOrigin is a resource's copy of its composite's UID.
	fieldOrigin = "origin"
	// fieldRandom is a connection detail that is made once, as a password is.
	fieldRandom = "random"
)

var teams = []string{"team-a", "team-b", "team-c", "team-d", "team-e", "team-f", "team-g"}

type object = map[string]any

var text = object{"type": "string"}

// present drops the empty strings.
func present(o object) object {
	maps.DeleteFunc(o, func(_ string, v any) bool { return v == "" })
	return o
}

func named(name string) object { return object{"name": name} }

func fields(properties object) object { return object{"type": "object", "properties": properties} }

// apply returns the step that applies body, whose metadata needs no name.
func apply(k kind, namespace, name string, body object) step {
	metadata := present(object{"namespace": namespace, "name": name})
	if more, ok := body["metadata"].(object); ok {
		maps.Copy(metadata, more)
	}
	body["apiVersion"], body["kind"], body["metadata"] = k.apiVersion(), k.Kind, metadata
	return step{Verb: verbApply, Kind: k, Namespace: namespace, Name: name, Body: body}
}

func names(k kind) object { return object{"kind": k.Kind, "plural": k.Plural} }

func definition(k kind, spec, status object) object {
	return object{"group": k.Group, "names": names(k), "versions": []object{xrdVersion(v1, true, spec, status)}}
}

func xrdVersion(name string, referenceable bool, spec, status object) object {
	return object{
		"name": name, "served": true, "referenceable": referenceable,
		"schema": object{"openAPIV3Schema": fields(object{"spec": fields(spec), "status": fields(status)})},
	}
}

func crdSpec(k kind, properties object) object {
	return object{"group": k.Group, "names": names(k), "scope": "Cluster", "versions": []object{{
		"name": k.Version, "served": true, "storage": true, "schema": object{"openAPIV3Schema": fields(properties)},
	}}}
}

func ofEdition(edition int) object {
	return object{"labels": object{labelEdition: strconv.Itoa(edition)}}
}

func (f *family) applyXRD(annotations object) step {
	properties := object{
		"id": text, "size": text, "extra": object{"type": "boolean"}, slotReplica: text, slotArchive: text,
		"tier": object{"type": "string", "default": defaultTier},
	}
	for n := range f.fields {
		properties[fieldName(n+1)] = text
	}
	spec := definition(f.composites(), properties, object{"size": text})
	spec["claimNames"], spec["offerClasses"] = names(f.claimKind()), f.offersClasses
	if f.restrictedKeys {
		spec["connectionSecretKeys"] = []string{"id", fieldRandom}
	}
	return apply(xrds, "", f.composites().crdName(), object{"spec": spec, "metadata": object{
		"labels": object{labelEdition: strconv.Itoa(f.edition)}, "annotations": annotations,
	}})
}

func (f *family) applyClass(cl *class) step {
	spec := object{}
	for field, values := range map[string]object{
		"defaults": {"tier": cl.tier}, "overrides": {"tier": cl.override, slotArchive: cl.archive},
	} {
		if len(present(values)) > 0 {
			spec[field] = values
		}
	}
	if cl.parent == nil {
		spec["compositionRef"] = named(cl.composition.name)
	} else {
		spec["compositeClassRef"] = named(cl.parent.name)
	}
	return apply(f.kindOf(cl), cl.namespace, cl.name, object{"spec": spec})
}

func (f *family) applyClaim(c *claim) step {
	spec := present(object{
		"id": c.id, "size": c.size, "tier": c.tier, "extra": c.extra, slotReplica: c.replica,
		fieldName(c.field):      when(c.field > 0, c.size),
		"compositeDeletePolicy": when(c.foreground, "Foreground"),
	})
	annotations := object{}
	if c.class != nil {
		spec["classRef"], annotations["tenon.dev/allow-composition-change"] = named(c.class.name), c.class.name
	} else {
		spec["compositionRef"] = named(c.composition.name)
	}
	if c.secret != "" {
		spec["writeConnectionSecretToRef"] = named(c.secret)
	}
	s := apply(f.claimKind(), c.namespace, c.name, object{"spec": spec, "metadata": object{"annotations": annotations}})
	if c.restored {
		// An apply cannot remove a field that the restore has created, so the author patches it to null.
		s.Verb = verbPatch
		optional := object{"tier": nil, slotReplica: nil}
		for n := range f.fields {
			optional[fieldName(n+1)] = nil
		}
		maps.Copy(optional, spec)
		s.Body["spec"] = optional
	}
	return s
}

func applyLookup() step {
	return apply(configMaps, platform, lookup, object{"metadata": object{"labels": object{labelLookup: "true"}}})
}

func (i *instance) apply() step {
	return apply(instances, i.namespace, i.name, object{"spec": object{
		"serviceClassName": i.service, "planName": i.plan, "parameters": object{"name": i.name, "size": i.size},
	}})
}

func (i *instance) applyBinding(b *binding) step {
	return apply(bindings, i.namespace, b.name, object{"spec": object{
		"instanceRef": named(i.name), "secretName": b.name, "serviceName": b.name, "rotationGracePeriod": "1s",
		"parameters": object{"name": b.name, "role": b.role},
	}})
}

// fixtures are what no operation changes.
func fixtures(brokerURL string) []step {
	var steps []step
	for _, name := range append([]string{platform}, teams...) {
		steps = append(steps, apply(namespaces, "", name, object{}))
	}
	payload := object{
		"id": text, "slot": text, "size": text, "tier": text, "value": text, "note": text, fieldOrigin: text, slotStore: text,
	}
	widget := object{"spec": fields(payload), "status": fields(object{"state": text})}
	steps = append(steps,
		apply(crds, "", widgets.crdName(), object{"spec": crdSpec(widgets, widget)}),
		apply(xrds, "", leaves.crdName(), object{"spec": definition(leaves, payload, object{})}),
		applyLeafComposition(),
		apply(secrets, platform, brokerName,
			object{"stringData": object{"username": brokerName, "password": brokerPassword}}),
		apply(brokers, "", brokerName, object{"spec": object{
			"url":      brokerURL,
			"authInfo": object{"basic": object{"secretRef": object{"namespace": platform, "name": brokerName}}},
		}}))
	return append(steps, bystanders()...)
}

// bystanders bear every mark of belonging to a claim, but for an owner.
func bystanders() []step {
	marked := func(body object) object {
		body["metadata"] = object{
			"labels": object{
				"crossplane.io/composite": bystander, "catalog.tenon.dev/bound": "true",
				"crossplane.io/claim-namespace": teams[0], "crossplane.io/claim-name": claimName(0),
			},
			"annotations": object{"crossplane.io/composition-resource-name": slotBase},
		}
		return body
	}
	var steps []step
	for _, namespace := range []string{platform, teams[0]} {
		steps = append(steps,
			apply(configMaps, namespace, bystander, marked(object{"data": object{"value": bystander}})),
			apply(secrets, namespace, bystander,
				marked(object{"type": "connection.crossplane.io/v1alpha1", "stringData": object{"value": bystander}})))
	}
	return append(steps, apply(widgets, "", bystander, marked(object{"spec": object{"value": bystander}})))
}
