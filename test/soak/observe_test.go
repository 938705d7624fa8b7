package soak

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// observed is an object in the cluster, or something that the broker holds.
type observed struct {
	unstructured.Unstructured
	key string
	// view is its kind, and says if it was read through the second of two versions.
	view string
}

// identity tells apart the objects, and the views of one object.
func (t *observed) identity() types.UID {
	return t.GetUID() + types.UID(strings.TrimPrefix(t.view, t.GetKind()))
}

func str(o object, path ...string) string {
	v, found, _ := unstructured.NestedFieldNoCopy(o, path...)
	if !found || v == nil {
		return ""
	}
	return fmt.Sprint(v)
}

func items(o object, path ...string) []object {
	v, _, _ := unstructured.NestedFieldNoCopy(o, path...)
	list, _ := v.([]any)
	var out []object
	for _, item := range list {
		if o, ok := item.(object); ok {
			out = append(out, o)
		}
	}
	return out
}

// A role is what the objects of a kind are to the model.
type role int

const (
	roleOther role = iota
	roleResource
	roleClass
	roleComposite
	roleClaim
)

func (t *observed) role() role {
	switch k := t.GetKind(); {
	case k == configMaps.Kind || k == widgets.Kind || k == leaves.Kind:
		return roleResource
	case t.GroupVersionKind().Group != group:
		return roleOther
	case strings.HasSuffix(k, "Class"):
		return roleClass
	case t.GetNamespace() == "":
		return roleComposite
	default:
		return roleClaim
	}
}

// identify returns nil for what belongs to Kubernetes or to Tenon's installation.
func identify(u unstructured.Unstructured) *observed {
	t := &observed{Unstructured: u}
	if ns := t.GetNamespace(); ns == "kube-system" || ns == "default" && t.GetName() == "kubernetes" ||
		(t.GetKind() == crds.Kind || t.GetKind() == roles.Kind) && !strings.Contains(t.GetName(), group) {
		return nil
	}
	t.view = kind{Kind: t.GetKind(), Version: t.GroupVersionKind().Version}.view()
	t.key = cmp.Or(t.extensionPurpose(), t.purpose(), key(t.view, t.GetNamespace(), t.GetName()))
	return t
}

// purpose is the key of an object whose name is the engine's choice, or is reused.
func (t *observed) purpose() string {
	payload := t.payload()
	id := payload["id"]
	switch role := t.role(); {
	case t.GetKind() == revisions.Kind:
		return revisionKey(t.GetLabels()["crossplane.io/composition-name"], t.GetLabels()[labelEdition])
	case t.isVault():
		name, _, _ := strings.Cut(t.GetName(), "-binding-")
		return key("vault", bindings.Kind, t.GetNamespace(), name)
	case id == "":
		return ""
	case role == roleResource:
		return key("resource", id, payload["slot"])
	case role == roleComposite:
		return key("composite", id)
	case role == roleClaim:
		return key("claim", id)
	default:
		return key("secret", id, t.GetNamespace(), when(t.GetNamespace() != platform, t.GetName()))
	}
}

func (t *observed) isVault() bool {
	return t.GetKind() == secrets.Kind && strings.Contains(t.GetName(), "-binding-")
}

// payload returns the plain values in data or spec.
func (t *observed) payload() facts {
	out := facts{}
	for _, field := range []string{"data", "spec"} {
		values, _ := t.Object[field].(object)
		for name, v := range values {
			switch v.(type) {
			case string, bool:
				out[name] = fmt.Sprint(v)
			}
		}
	}
	if t.GetKind() == secrets.Kind {
		for name, v := range out {
			decoded, _ := base64.StdEncoding.DecodeString(v) // The API server has checked it.
			out[name] = string(decoded)
		}
	}
	delete(out, "compositionUpdatePolicy")
	return out
}

func (t *observed) place() string { return key(t.GetKind(), t.GetNamespace(), t.GetName()) }

func (t *observed) externalName() string { return t.GetAnnotations()[annotationExternalName] }

// condition returns nil if the object has none of that type.
func (t *observed) condition(conditionType string) object {
	for _, c := range items(t.Object, "status", "conditions") {
		if c["type"] == conditionType {
			return c
		}
	}
	return nil
}

func byKey(all []*observed) map[string]*observed {
	out := make(map[string]*observed, len(all))
	for _, t := range all {
		out[t.key] = t
	}
	return out
}

// A directory finds an object's key by its UID, and by its kind, namespace and name.
type directory map[string]string

func newDirectory(present []*observed) directory {
	d := directory{"": ""}
	for _, t := range present {
		d[string(t.identity())], d[key(t.view, t.GetNamespace(), t.GetName())] = t.key, t.key
		if t.view == operationRuns.Kind {
			d.addOperation(t)
		}
	}
	return d
}

func (d directory) find(reference ...string) string {
	if found, ok := d[key(reference...)]; ok {
		return found
	}
	return "the absent " + key(reference...)
}

func (d directory) follow(o object, path ...string) string {
	field := func(name string) string { return str(o, append(slices.Clone(path), name)...) }
	return d.find(field("kind"), field("namespace"), field("name"))
}

// facts describes an object in the terms that wants uses.
func (t *observed) facts(d directory) facts {
	f := t.extensionFacts(d)
	if f == nil {
		f = t.roleFacts(d)
	}
	if owner := metav1.GetControllerOfNoCopy(t); owner != nil {
		f["owner"] = d.find(string(owner.UID))
	}
	delete(f, fieldOrigin)
	delete(f, fieldRandom)
	f["deleting"] = when(t.GetDeletionTimestamp() != nil, "true")
	return f
}

func (t *observed) roleFacts(d directory) facts {
	switch t.role() {
	case roleClaim:
		return t.withConditions(facts{
			"composite": d.follow(t.Object, "spec", "resourceRef"), "status": str(t.Object, "status", "size"),
		}, "Ready", "Synced", "Healthy", "CompositeSynced", conditionHeld)
	case roleComposite:
		f := t.withResources(t.payload(), d)
		f["claim"], f["status"] = d.follow(t.Object, "spec", "claimRef"), str(t.Object, "status", "size")
		f["revision"] = d.find(revisions.Kind, str(t.Object, "spec", "compositionRevisionRef", "name"))
		return t.withConditions(f, "Ready", "Synced", "Healthy")
	case roleResource:
		f := t.payload()
		if f["id"] != "" {
			f["kind"], f["namespace"], f[factExternalName] = t.GetKind(), t.GetNamespace(), t.externalName()
		}
		if t.GetKind() == leaves.Kind {
			return t.withConditions(t.withResources(f, d), "Ready", "Synced")
		}
		return f
	case roleClass:
		return facts{"claims": cmp.Or(str(t.Object, "status", "claims"), "0")}
	default:
		return t.kindFacts(d)
	}
}

const factExternalName = "external name"

// factRecords names the fact of how often a composite's resourceRefs has a resource.
func factRecords(resource string) string { return "records of " + resource }

// withResources adds what a composite says of its resources.
func (t *observed) withResources(f facts, d directory) facts {
	records := map[string]int{}
	for _, ref := range items(t.Object, "spec", "resourceRefs") {
		records[d.follow(ref)]++
	}
	for resource, n := range records {
		f[factRecords(resource)] = fmt.Sprint(n)
	}
	for name, reason := range t.holds() {
		f[factHold(name)] = reason
	}
	return f
}

func (t *observed) kindFacts(d directory) facts {
	switch t.GetKind() {
	case secrets.Kind:
		f := t.payload()
		if t.isVault() {
			return facts{}
		}
		f["binding"] = d.find(f["binding"])
		return f
	case services.Kind:
		return facts{"externalName": str(t.Object, "spec", "externalName")}
	case crds.Kind:
		return facts{"edition": t.GetLabels()[labelEdition]}
	case xrds.Kind:
		inUse := t.GetName() != leaves.crdName() && t.GetAnnotations()["tenon.dev/has-instances"] != ""
		return t.withConditions(facts{"in use": when(inUse, "true")}, "Established", "Offered")
	case compositions.Kind:
		return t.withConditions(facts{}, "Valid")
	case instances.Kind:
		return t.withConditions(facts{"instance": d.find(str(t.Object, "status", "externalID"))}, "Ready", "Failed",
			"OrphanMitigation")
	case bindings.Kind:
		return t.withConditions(facts{}, "Ready", "Failed", "OrphanMitigation", "Rotating")
	case brokerInstance, brokerBinding:
		return t.payload()
	default:
		return facts{}
	}
}

// withConditions gives "True" only for a condition that is true of the latest spec.
func (t *observed) withConditions(f facts, conditionTypes ...string) facts {
	for _, c := range items(t.Object, "status", "conditions") {
		name, value := str(c, "type"), str(c, "status")
		if !slices.Contains(conditionTypes, name) {
			continue
		}
		if value != "True" {
			value += ", " + str(c, "reason") + ": " + str(c, "message")
		}
		if seen := str(c, "observedGeneration"); seen != fmt.Sprint(t.GetGeneration()) {
			value += fmt.Sprintf(" (of generation %q, not %d)", seen, t.GetGeneration())
		}
		f[name] = value
	}
	return f
}
