package object

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// Machinery fields of the spec of a claim or composite.
const (
	FieldComposition         = "compositionRef"
	FieldCompositionSelector = "compositionSelector"
	FieldRevision            = "compositionRevisionRef"
	FieldRevisionSelector    = "compositionRevisionSelector"
	FieldUpdatePolicy        = "compositionUpdatePolicy"
	FieldResourceRefs        = "resourceRefs"
	FieldClaimRef            = "claimRef"
	FieldResourceRef         = "resourceRef"
	FieldDeletePolicy        = "compositeDeletePolicy"
	FieldSecretRef           = "writeConnectionSecretToRef"
	FieldPublishTo           = "publishConnectionDetailsTo"
	// Only the claims of an XRD that offers classes have these two.
	FieldClass         = "classRef"
	FieldClassSelector = "classSelector"
)

// Machinery fields of the status.
const (
	FieldConditions          = "conditions"
	FieldConnectionDetails   = "connectionDetails"
	FieldClaimConditionTypes = "claimConditionTypes"
)

// PolicyManual is the update policy that pins a revision.
const PolicyManual = "Manual"

// A Composite is a composite resource.
type Composite struct {
	*unstructured.Unstructured
	// Modern composites keep their machinery under spec.crossplane, and have
	// neither claims nor connection Secrets.
	Modern bool
}

// Path returns the path of a machinery field of the spec.
func (c Composite) Path(field ...string) []string {
	if c.Modern {
		return slices.Concat([]string{"spec", "crossplane"}, field)
	}
	return slices.Concat([]string{"spec"}, field)
}

// Choice returns what the composite asks for.
func (c Composite) Choice() Choice { return ChoiceIn(Map(c.Object, c.Path()...)) }

// ResourceRefs returns the inventory. A namespaced composite's resources are in
// its own namespace, whatever the references say.
func (c Composite) ResourceRefs() []Ref {
	items := Slice(c.Object, c.Path(FieldResourceRefs)...)
	refs := make([]Ref, len(items))
	for i, item := range items {
		m, _ := item.(map[string]any)
		refs[i], _ = RefAt(m)
		if ns := c.GetNamespace(); ns != "" {
			refs[i].Namespace = ns
		}
	}
	return refs
}

// ClaimRef returns the claim that the composite is bound to.
func (c Composite) ClaimRef() (Ref, bool) {
	if c.Modern {
		return Ref{}, false
	}
	return RefAt(c.Object, "spec", FieldClaimRef)
}

// SecretRef returns the connection Secret that an object names. That of a
// namespaced object is in its own namespace.
func SecretRef(obj map[string]any) (types.NamespacedName, bool) {
	ref, ok := RefAt(obj, "spec", FieldSecretRef)
	if ns := KeyOf(obj).Namespace; ns != "" {
		ref.Namespace = ns
	}
	return ref.Key(), ok && ref.Namespace != ""
}

// SecretKey returns where the composite's connection Secret belongs. One that names
// none keeps the details for its claim in that claim's namespace.
func (c Composite) SecretKey() (types.NamespacedName, bool) {
	if key, named := SecretRef(c.Object); named || c.Modern {
		return key, !c.Modern
	}
	claim, claimed := c.ClaimRef()
	// The name outlasts a restore, and differs between kinds.
	sum := sha256.Sum256([]byte(RefTo(c.Object).ID()))
	return types.NamespacedName{Namespace: claim.Namespace, Name: fmt.Sprintf("%.200s-details-%x", c.GetName(), sum[:3])}, claimed
}

// MayHavePublished reports whether the composite names a connection Secret, or has
// ever written one. If not, there is no need to look for one.
func (c Composite) MayHavePublished() bool {
	_, named := SecretRef(c.Object)
	return !c.Modern && (named || Value(c.Object, "status", FieldConnectionDetails) != nil)
}

// AuthorStatus returns the status without its machinery. It shares values with
// obj.
func AuthorStatus(obj map[string]any) map[string]any {
	status := map[string]any{}
	maps.Copy(status, Map(obj, "status"))
	delete(status, FieldConditions)
	delete(status, FieldConnectionDetails)
	delete(status, FieldClaimConditionTypes)
	return status
}

// A Choice is what a claim or composite says about its Composition.
type Choice struct {
	Composition string
	// Selector is nil when there is none; an empty one matches everything.
	Selector         map[string]string
	Revision         string
	RevisionSelector map[string]string
	UpdatePolicy     string
}

// ChoiceIn reads the machinery fields of a spec.
func ChoiceIn(spec map[string]any) Choice {
	selector, _, _ := unstructured.NestedStringMap(spec, FieldCompositionSelector, "matchLabels")
	revisionSelector, _, _ := unstructured.NestedStringMap(spec, FieldRevisionSelector, "matchLabels")
	return Choice{
		Composition:      String(spec, FieldComposition, "name"),
		Selector:         selector,
		Revision:         String(spec, FieldRevision, "name"),
		RevisionSelector: revisionSelector,
		UpdatePolicy:     String(spec, FieldUpdatePolicy),
	}
}

// CarryPublishTime sets connectionDetails.lastPublishedTime in a new status of
// obj: to now if its Secret changed, or is published and has no time yet, and
// otherwise to what it was. A claim that asks for no Secret has no such time.
func CarryPublishTime(status, obj map[string]any, published, changed bool, now time.Time) {
	if _, named := SecretRef(obj); !named && KeyOf(obj).Namespace != "" {
		return
	}
	at := String(obj, "status", FieldConnectionDetails, "lastPublishedTime")
	if changed || published && at == "" {
		at = now.UTC().Format(time.RFC3339)
	}
	if at != "" {
		Set(status, at, FieldConnectionDetails, "lastPublishedTime")
	}
}
