package v1

import (
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	patch "github.com/tenon-dev/tenon/apis/patch/v1beta1"
)

// An Environment is data that the patches of one composite share.
type Environment struct {
	// DefaultData is what the environment holds before any config is merged in.
	DefaultData map[string]extv1.JSON `json:"defaultData,omitempty"`

	// EnvironmentConfigs are merged in order; later ones win.
	EnvironmentConfigs []EnvironmentSource `json:"environmentConfigs,omitempty"`

	// Patches run between the composite and the environment, before any
	// resource is rendered.
	Patches []patch.Patch `json:"patches,omitempty"`

	// Policy says how the EnvironmentConfigs are looked up.
	Policy *EnvironmentPolicy `json:"policy,omitempty"`
}

// An EnvironmentPolicy says how EnvironmentConfigs are looked up.
type EnvironmentPolicy struct {
	// Resolution says whether a missing config is an error.
	// +kubebuilder:validation:Enum=Required;Optional
	// +kubebuilder:default=Required
	Resolution string `json:"resolution,omitempty"`

	// Resolve is ignored: configs are selected again whenever they change.
	// +kubebuilder:validation:Enum=Always;IfNotPresent
	Resolve string `json:"resolve,omitempty"`
}

// An EnvironmentSource chooses EnvironmentConfigs by name or by labels.
type EnvironmentSource struct {
	// Type says whether ref or selector applies.
	// +kubebuilder:validation:Enum=Reference;Selector
	// +kubebuilder:default=Reference
	Type string `json:"type,omitempty"`

	// Ref names one config.
	Ref *EnvironmentReference `json:"ref,omitempty"`

	// Selector chooses configs by their labels.
	Selector *EnvironmentSelector `json:"selector,omitempty"`
}

// An EnvironmentReference names an EnvironmentConfig.
type EnvironmentReference struct {
	// Name of the EnvironmentConfig.
	Name string `json:"name"`
}

// An EnvironmentSelector chooses EnvironmentConfigs by their labels.
type EnvironmentSelector struct {
	// Mode Single needs exactly one match; Multiple merges all of them.
	// +kubebuilder:validation:Enum=Single;Multiple
	// +kubebuilder:default=Single
	Mode string `json:"mode,omitempty"`

	// MaxMatch is the most configs to use, in mode Multiple.
	MaxMatch *uint64 `json:"maxMatch,omitempty"`

	// MinMatch is the fewest configs that must match, in mode Multiple.
	MinMatch *uint64 `json:"minMatch,omitempty"`

	// SortByFieldPath is the field by which matches are ordered.
	// +kubebuilder:default="metadata.name"
	SortByFieldPath string `json:"sortByFieldPath,omitempty"`

	// MatchLabels are the labels that a config must have.
	MatchLabels []EnvironmentLabelMatcher `json:"matchLabels,omitempty"`
}

// An EnvironmentLabelMatcher is one label of a selector.
type EnvironmentLabelMatcher struct {
	// Type says where the label's value comes from.
	// +kubebuilder:validation:Enum=FromCompositeFieldPath;Value
	// +kubebuilder:default=FromCompositeFieldPath
	Type string `json:"type,omitempty"`

	// Key of the label.
	Key string `json:"key"`

	// ValueFromFieldPath is the composite's field that holds the value.
	ValueFromFieldPath *string `json:"valueFromFieldPath,omitempty"`

	// FromFieldPathPolicy says whether a missing field is an error, or drops
	// this label from the selector.
	// +kubebuilder:validation:Enum=Optional;Required
	// +kubebuilder:default=Required
	FromFieldPathPolicy string `json:"fromFieldPathPolicy,omitempty"`

	// Value is the label's value, for type Value.
	Value *string `json:"value,omitempty"`
}
