package v1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The annotations of a Function.
const (
	// AnnotationRuntime, set to RuntimeImage, runs a built-in package's image.
	AnnotationRuntime = "tenon.dev/runtime"
	// RuntimeImage is the one value of AnnotationRuntime.
	RuntimeImage = "image"

	// AnnotationEndpoint holds the host:port of a server that is already running.
	AnnotationEndpoint = "tenon.dev/endpoint"
	// AnnotationInsecure says whether the endpoint is called in plain text. It
	// defaults to true for a loopback address, and to false for any other.
	AnnotationInsecure = "tenon.dev/insecure"
	// AnnotationTimeout holds how long one call may take.
	AnnotationTimeout = "tenon.dev/timeout"
)

// The conditions of a Function.
const (
	// TypeInstalled says that whatever runs the function is set up.
	TypeInstalled xpv2.ConditionType = "Installed"
	// TypeHealthy says that the function can be called.
	TypeHealthy xpv2.ConditionType = "Healthy"
)

// The reasons of Installed and Healthy.
const (
	ReasonActive    xpv2.ConditionReason = "ActivePackageRevision"
	ReasonInactive  xpv2.ConditionReason = "InactivePackageRevision"
	ReasonHealthy   xpv2.ConditionReason = "HealthyPackageRevision"
	ReasonUnhealthy xpv2.ConditionReason = "UnhealthyPackageRevision"
)

// A Runtime is what runs a function.
type Runtime string

// The runtimes.
const (
	RuntimeInProcess  Runtime = "InProcess"
	RuntimeEndpoint   Runtime = "Endpoint"
	RuntimeCrossplane Runtime = "Crossplane"
	RuntimeDeployment Runtime = "Deployment"
)

// A Function is a program that the steps of a pipeline can call.
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories={crossplane,pkg}
// +kubebuilder:printcolumn:name="INSTALLED",type=string,JSONPath=".status.conditions[?(@.type=='Installed')].status"
// +kubebuilder:printcolumn:name="HEALTHY",type=string,JSONPath=".status.conditions[?(@.type=='Healthy')].status"
// +kubebuilder:printcolumn:name="PACKAGE",type=string,JSONPath=".spec.package"
// +kubebuilder:printcolumn:name="RUNTIME",type=string,JSONPath=".status.runtime"
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type Function struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec FunctionSpec `json:"spec,omitempty"`
	// +optional
	Status FunctionStatus `json:"status,omitzero"`
}

// FunctionList is a list of Functions.
// +kubebuilder:object:root=true
type FunctionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Function `json:"items"`
}

// FunctionSpec says which function to run, and how.
type FunctionSpec struct {
	// Package is the function's image: registry/repository:tag, or @digest.
	Package string `json:"package"`

	// PackagePullPolicy is the image's pull policy.
	// +kubebuilder:default=IfNotPresent
	PackagePullPolicy *corev1.PullPolicy `json:"packagePullPolicy,omitempty"`

	// PackagePullSecrets name Secrets, in the namespace of the function's pods,
	// that give access to the image.
	PackagePullSecrets []corev1.LocalObjectReference `json:"packagePullSecrets,omitempty"`

	// RuntimeConfigRef names the DeploymentRuntimeConfig of the function's pods.
	// +kubebuilder:default={name: default}
	RuntimeConfigRef *RuntimeConfigReference `json:"runtimeConfigRef,omitempty"`

	// RevisionActivationPolicy, when Manual, keeps a runtime that Crossplane
	// made even after the package changes.
	// +kubebuilder:default=Automatic
	RevisionActivationPolicy *string `json:"revisionActivationPolicy,omitempty"`

	// RevisionHistoryLimit is stored for Crossplane, and has no effect.
	// +kubebuilder:default=1
	RevisionHistoryLimit *int64 `json:"revisionHistoryLimit,omitempty"`

	// IgnoreCrossplaneConstraints is stored for Crossplane, and has no effect.
	// +kubebuilder:default=false
	IgnoreCrossplaneConstraints *bool `json:"ignoreCrossplaneConstraints,omitempty"`

	// SkipDependencyResolution is stored for Crossplane, and has no effect.
	// +kubebuilder:default=false
	SkipDependencyResolution *bool `json:"skipDependencyResolution,omitempty"`

	// CommonLabels is stored for Crossplane, and has no effect.
	CommonLabels map[string]string `json:"commonLabels,omitempty"`

	// CommonAnnotations is stored for Crossplane, and has no effect.
	CommonAnnotations map[string]string `json:"commonAnnotations,omitempty"`

	// ControllerConfigRef is stored for Crossplane. Use RuntimeConfigRef.
	ControllerConfigRef *ControllerConfigReference `json:"controllerConfigRef,omitempty"`
}

// A RuntimeConfigReference names a DeploymentRuntimeConfig.
type RuntimeConfigReference struct {
	// APIVersion of the object.
	// +kubebuilder:default="pkg.crossplane.io/v1beta1"
	APIVersion *string `json:"apiVersion,omitempty"`

	// Kind of the object.
	// +kubebuilder:default=DeploymentRuntimeConfig
	Kind *string `json:"kind,omitempty"`

	// Name of the object.
	Name string `json:"name"`
}

// A ControllerConfigReference names a ControllerConfig.
type ControllerConfigReference struct {
	// Name of the object.
	Name string `json:"name"`
}

// FunctionStatus says where a function runs, and whether it can be called.
type FunctionStatus struct {
	xpv2.ConditionedStatus `json:",inline"`

	// Runtime is what runs the function: InProcess, Endpoint, Crossplane (pods
	// that Crossplane made) or Deployment.
	Runtime Runtime `json:"runtime,omitempty"`

	// CurrentRevision is the last FunctionRevision that Crossplane made.
	CurrentRevision string `json:"currentRevision,omitempty"`

	// CurrentIdentifier is the package of that revision.
	CurrentIdentifier string `json:"currentIdentifier,omitempty"`

	// ResolvedPackage is that package after Crossplane's ImageConfig rewrites.
	ResolvedPackage string `json:"resolvedPackage,omitempty"`

	// AppliedImageConfigRefs lists the ImageConfigs that Crossplane used.
	AppliedImageConfigRefs []ImageConfigReference `json:"appliedImageConfigRefs,omitempty"`
}

// An ImageConfigReference names an ImageConfig, and what it was used for.
type ImageConfigReference struct {
	// Name of the object.
	Name string `json:"name"`

	// Reason is what it was used for.
	Reason string `json:"reason"`
}
