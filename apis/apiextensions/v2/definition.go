package v2

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
)

// A CompositeResourceDefinition (XRD) defines a kind of composite resource. Its
// name is <plural>.<group>. This version differs from v1 only in the default of
// spec.scope, so any XRD can be read, edited and restored through either.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=crossplane,shortName=xrd;xrds
// +kubebuilder:printcolumn:name="ESTABLISHED",type=string,JSONPath=".status.conditions[?(@.type=='Established')].status"
// +kubebuilder:printcolumn:name="OFFERED",type=string,JSONPath=".status.conditions[?(@.type=='Offered')].status"
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type CompositeResourceDefinition struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   CompositeResourceDefinitionSpec      `json:"spec,omitempty"`
	Status v1.CompositeResourceDefinitionStatus `json:"status,omitempty"`
}

// CompositeResourceDefinitionList is a list of XRDs.
// +kubebuilder:object:root=true
type CompositeResourceDefinitionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []CompositeResourceDefinition `json:"items"`
}

// CompositeResourceDefinitionSpec describes the kinds to serve.
// +kubebuilder:validation:XValidation:rule="self.scope == 'LegacyCluster' || !has(self.claimNames)",message="claimNames needs scope LegacyCluster",fieldPath=".claimNames"
// +kubebuilder:validation:XValidation:rule="self.scope == 'LegacyCluster' || !has(self.connectionSecretKeys)",message="connectionSecretKeys needs scope LegacyCluster",fieldPath=".connectionSecretKeys"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.claimNames) || has(self.claimNames)",message="Value is immutable: claimNames cannot be removed once set",fieldPath=".claimNames"
// +kubebuilder:validation:XValidation:rule="!has(self.offerClasses) || !self.offerClasses || has(self.claimNames)",message="offerClasses needs claimNames",fieldPath=".offerClasses"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.offerClasses) || !oldSelf.offerClasses || (has(self.offerClasses) && self.offerClasses)",message="offerClasses cannot be turned off, since composites would lose the values of their classes",fieldPath=".offerClasses"
type CompositeResourceDefinitionSpec struct {
	// Group is the API group of the composite and the claim.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="Value is immutable"
	Group string `json:"group"`

	// Names are the names of the composite kind, as in a CRD.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="Value is immutable"
	// +kubebuilder:validation:XValidation:rule="self.plural == self.plural.lowerAscii()",message="plural must be lowercase"
	// +kubebuilder:validation:XValidation:rule="!has(self.singular) || self.singular == self.singular.lowerAscii()",message="singular must be lowercase"
	Names extv1.CustomResourceDefinitionNames `json:"names"`

	// Scope says where composites live. Only LegacyCluster composites have
	// claims and connection secrets; the others keep their machinery fields
	// under spec.crossplane.
	// +kubebuilder:validation:Enum=LegacyCluster;Namespaced;Cluster
	// +kubebuilder:default=Namespaced
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="Value is immutable"
	Scope v1.Scope `json:"scope,omitempty"`

	// ClaimNames are the names of a namespaced kind through which composites
	// are requested. They can be added later, but never changed or removed.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="Value is immutable"
	// +kubebuilder:validation:XValidation:rule="self.plural == self.plural.lowerAscii()",message="plural must be lowercase"
	// +kubebuilder:validation:XValidation:rule="!has(self.singular) || self.singular == self.singular.lowerAscii()",message="singular must be lowercase"
	ClaimNames *extv1.CustomResourceDefinitionNames `json:"claimNames,omitempty"`

	// OfferClasses adds the kinds <CompositeKind>Class and <ClaimKind>Class,
	// through which claims get their Composition and preset values. It needs
	// claimNames. It can be turned on later, but never off.
	OfferClasses bool `json:"offerClasses,omitempty"`

	// ConnectionSecretKeys limits the keys of connection Secrets. An empty
	// list allows every key.
	ConnectionSecretKeys []string `json:"connectionSecretKeys,omitempty"`

	// DefaultCompositeDeletePolicy is the default of a claim's
	// spec.compositeDeletePolicy.
	// +kubebuilder:default=Background
	DefaultCompositeDeletePolicy xpv2.CompositeDeletePolicy `json:"defaultCompositeDeletePolicy,omitempty"`

	// DefaultCompositionRef names the Composition of composites that have
	// neither a reference nor a selector.
	DefaultCompositionRef *v1.CompositionReference `json:"defaultCompositionRef,omitempty"`

	// EnforcedCompositionRef names the Composition of every composite,
	// whatever the composite asks for.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="Value is immutable"
	EnforcedCompositionRef *v1.CompositionReference `json:"enforcedCompositionRef,omitempty"`

	// DefaultCompositionRevisionSelector selects the revisions that a
	// composite follows when it has no selector of its own.
	DefaultCompositionRevisionSelector *metav1.LabelSelector `json:"defaultCompositionRevisionSelector,omitempty"`

	// DefaultCompositionUpdatePolicy is the default of a composite's
	// compositionUpdatePolicy.
	// +kubebuilder:default=Automatic
	DefaultCompositionUpdatePolicy xpv2.UpdatePolicy `json:"defaultCompositionUpdatePolicy,omitempty"`

	// Versions are the API versions of both kinds. Exactly one is referenceable.
	Versions []v1.CompositeResourceDefinitionVersion `json:"versions"`

	// Conversion says how objects are converted between versions, as in a CRD.
	// +kubebuilder:validation:XValidation:rule="self.strategy != 'Webhook' || has(self.webhook)",message="strategy Webhook needs webhook"
	Conversion *extv1.CustomResourceConversion `json:"conversion,omitempty"`

	// Metadata is put on the generated CRDs.
	Metadata *v1.GeneratedMetadata `json:"metadata,omitempty"`
}
