package v1

import "k8s.io/apimachinery/pkg/runtime"

// A PipelineStep is one call of a function.
type PipelineStep struct {
	// Step is a name that is unique within the pipeline.
	Step string `json:"step"`

	// FunctionRef names the function to call.
	FunctionRef FunctionReference `json:"functionRef"`

	// Input is handed to the function. It has an apiVersion and a kind.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +kubebuilder:validation:EmbeddedResource
	Input *runtime.RawExtension `json:"input,omitempty"`

	// Credentials name the Secrets whose data is handed to the function.
	// +listType=map
	// +listMapKey=name
	Credentials []FunctionCredentials `json:"credentials,omitempty"`

	// Requirements name objects and schemas that Tenon fetches for the function before it first calls it.
	Requirements *FunctionRequirements `json:"requirements,omitempty"`
}

// A FunctionReference names a Function.
type FunctionReference struct {
	// Name of the Function.
	Name string `json:"name"`
}

// A CredentialsSource says where a function's credentials come from.
type CredentialsSource string

// The sources of credentials.
const (
	CredentialsSourceNone   CredentialsSource = "None"
	CredentialsSourceSecret CredentialsSource = "Secret"
)

// FunctionCredentials are secret data that a function needs.
// +kubebuilder:validation:XValidation:rule="self.source != 'Secret' || has(self.secretRef)",message="source Secret needs secretRef"
type FunctionCredentials struct {
	// Name is the key under which the function receives the data.
	Name string `json:"name"`

	// Source says where the data comes from.
	// +kubebuilder:validation:Enum=None;Secret
	Source CredentialsSource `json:"source"`

	// SecretRef names the Secret, for source Secret.
	SecretRef *SecretReference `json:"secretRef,omitempty"`
}

// A SecretReference names a Secret in any namespace.
type SecretReference struct {
	// Name of the Secret.
	Name string `json:"name"`

	// Namespace of the Secret.
	Namespace string `json:"namespace"`
}

// FunctionRequirements lists what a function needs from the API server.
type FunctionRequirements struct {
	// RequiredResources selects objects to hand to the function.
	// +listType=map
	// +listMapKey=requirementName
	RequiredResources []RequiredResourceSelector `json:"requiredResources,omitempty"`

	// RequiredSchemas selects OpenAPI schemas to hand to the function.
	// +listType=map
	// +listMapKey=requirementName
	RequiredSchemas []RequiredSchemaSelector `json:"requiredSchemas,omitempty"`
}

// A RequiredResourceSelector selects objects by name or by labels.
// +kubebuilder:validation:XValidation:rule="!(has(self.name) && has(self.matchLabels))",message="set name or matchLabels, not both"
type RequiredResourceSelector struct {
	// RequirementName is the key under which the function receives the objects.
	RequirementName string `json:"requirementName"`

	// APIVersion of the objects.
	APIVersion string `json:"apiVersion"`

	// Kind of the objects.
	Kind string `json:"kind"`

	// Namespace to look in, for a namespaced kind.
	Namespace string `json:"namespace,omitempty"`

	// Name selects one object.
	Name string `json:"name,omitempty"`

	// MatchLabels selects every object that has these labels.
	MatchLabels map[string]string `json:"matchLabels,omitempty"`
}

// A RequiredSchemaSelector selects the schema of one type.
type RequiredSchemaSelector struct {
	// RequirementName is the key under which the function receives the schema.
	RequirementName string `json:"requirementName"`

	// APIVersion of the type.
	APIVersion string `json:"apiVersion"`

	// Kind of the type.
	Kind string `json:"kind"`
}
