package v1beta1

import (
	"k8s.io/apimachinery/pkg/runtime"
)

// Resources is the input of the patch-and-transform step. It is never stored
// as an object of its own.
type Resources struct {
	// APIVersion is pt.fn.crossplane.io/v1beta1.
	// +optional
	APIVersion string `json:"apiVersion,omitempty"`

	// Kind is Resources.
	// +optional
	Kind string `json:"kind,omitempty"`

	// Metadata is accepted and ignored.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Metadata *runtime.RawExtension `json:"metadata,omitempty"`

	// PatchSets are named lists of patches that resources can include.
	// +optional
	PatchSets []PatchSet `json:"patchSets,omitempty"`

	// Environment moves values between the composite and the environment,
	// before any resource is rendered.
	// +optional
	Environment *Environment `json:"environment,omitempty"`

	// Resources are the templates to render.
	// +optional
	Resources []ComposedTemplate `json:"resources,omitempty"`

	// WriteConnectionSecretToRef names the Secret that is composed for a
	// composite that has no connection Secret of its own.
	// +optional
	WriteConnectionSecretToRef *WriteConnectionSecretToRef `json:"writeConnectionSecretToRef,omitempty"`
}

// Environment holds the patches between the composite and the environment.
type Environment struct {
	// Patches run in order.
	// +optional
	Patches []Patch `json:"patches,omitempty"`
}

// WriteConnectionSecretToRef names a composed connection Secret.
type WriteConnectionSecretToRef struct {
	// Name defaults to the composite's name followed by "-connection".
	// +optional
	Name string `json:"name,omitempty"`

	// Namespace defaults to the composite's.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Patches set "name" or "namespace" from fields of the composite.
	// +optional
	Patches []Patch `json:"patches,omitempty"`
}

// A ComposedTemplate describes one composed resource.
type ComposedTemplate struct {
	// Name identifies the resource within its composite. A pipeline requires
	// it. In mode Resources, one unnamed template makes position the identity
	// of all of them, so that they can no longer be reordered.
	// +optional
	Name *string `json:"name,omitempty"`

	// Base is the resource before any patch. In a pipeline, a template without
	// one patches the resource of the same name from an earlier step.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	// +kubebuilder:validation:EmbeddedResource
	Base *runtime.RawExtension `json:"base,omitempty"`

	// Patches run in order.
	// +optional
	Patches []Patch `json:"patches,omitempty"`

	// ConnectionDetails are this resource's keys in the composite's connection
	// Secret.
	// +optional
	ConnectionDetails []ConnectionDetail `json:"connectionDetails,omitempty"`

	// ReadinessChecks must all pass for the resource to be ready. Without any,
	// it needs the condition Ready=True.
	// +optional
	ReadinessChecks []ReadinessCheck `json:"readinessChecks,omitempty"`
}

// A ReadinessCheckType says what a readiness check looks for.
type ReadinessCheckType string

// The kinds of readiness check.
const (
	ReadinessCheckTypeNone           ReadinessCheckType = "None"
	ReadinessCheckTypeNonEmpty       ReadinessCheckType = "NonEmpty"
	ReadinessCheckTypeMatchString    ReadinessCheckType = "MatchString"
	ReadinessCheckTypeMatchInteger   ReadinessCheckType = "MatchInteger"
	ReadinessCheckTypeMatchTrue      ReadinessCheckType = "MatchTrue"
	ReadinessCheckTypeMatchFalse     ReadinessCheckType = "MatchFalse"
	ReadinessCheckTypeMatchCondition ReadinessCheckType = "MatchCondition"
)

// A ReadinessCheck tests the live resource.
type ReadinessCheck struct {
	// Type is None, NonEmpty, MatchString, MatchInteger, MatchTrue, MatchFalse
	// or MatchCondition.
	// +optional
	Type ReadinessCheckType `json:"type"`

	// FieldPath is the field to test. None and MatchCondition do not use it.
	// +optional
	FieldPath string `json:"fieldPath,omitempty"`

	// MatchString is the text that the field must hold.
	// +optional
	MatchString string `json:"matchString,omitempty"`

	// MatchInteger is the number that the field must hold.
	// +optional
	MatchInteger int64 `json:"matchInteger,omitempty"`

	// MatchCondition is the condition that the resource must have.
	// +optional
	MatchCondition *MatchConditionReadinessCheck `json:"matchCondition,omitempty"`
}

// A MatchConditionReadinessCheck names a status condition.
type MatchConditionReadinessCheck struct {
	// Type defaults to Ready.
	// +optional
	Type string `json:"type"`

	// Status defaults to "True".
	// +optional
	Status string `json:"status"`
}

// A ConnectionDetailType says where a connection detail comes from.
type ConnectionDetailType string

// The sources of a connection detail.
const (
	ConnectionDetailTypeFromConnectionSecretKey ConnectionDetailType = "FromConnectionSecretKey"
	ConnectionDetailTypeFromFieldPath           ConnectionDetailType = "FromFieldPath"
	ConnectionDetailTypeFromValue               ConnectionDetailType = "FromValue"
)

// A ConnectionDetail is one key of the composite's connection Secret.
type ConnectionDetail struct {
	// Name is the key to write. It defaults to fromConnectionSecretKey.
	// +optional
	Name *string `json:"name,omitempty"`

	// Type is FromConnectionSecretKey, FromFieldPath or FromValue. When left
	// out, it follows from which of the other fields is set.
	// +optional
	Type *ConnectionDetailType `json:"type,omitempty"`

	// FromConnectionSecretKey is a key of the resource's own connection Secret.
	// +optional
	FromConnectionSecretKey *string `json:"fromConnectionSecretKey,omitempty"`

	// FromFieldPath is a field of the live resource. Anything but a string is
	// written as JSON.
	// +optional
	FromFieldPath *string `json:"fromFieldPath,omitempty"`

	// Value is fixed text.
	// +optional
	Value *string `json:"value,omitempty"`
}
