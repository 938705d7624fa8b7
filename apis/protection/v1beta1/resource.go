package v1beta1

// A Resource is an object, given by name or by a selector.
// +kubebuilder:validation:XValidation:rule="has(self.resourceRef) || has(self.resourceSelector)",message="set resourceRef or resourceSelector"
type Resource struct {
	// APIVersion of the object.
	APIVersion string `json:"apiVersion,omitempty"`

	// Kind of the object.
	Kind string `json:"kind,omitempty"`

	// ResourceRef names the object. It wins over resourceSelector.
	ResourceRef *ResourceRef `json:"resourceRef,omitempty"`

	// ResourceSelector chooses the object, once: the choice is written to
	// resourceRef.
	ResourceSelector *ResourceSelector `json:"resourceSelector,omitempty"`
}

// A ResourceRef names an object.
type ResourceRef struct {
	// Name of the object.
	Name string `json:"name"`
}

// A ResourceSelector chooses the first by name of the objects that match.
type ResourceSelector struct {
	// MatchLabels are labels that the object must have.
	MatchLabels map[string]string `json:"matchLabels,omitempty"`

	// MatchControllerRef admits only objects with the same controlling owner as
	// the Usage, such as the resources of the same composite.
	MatchControllerRef *bool `json:"matchControllerRef,omitempty"`
}

// A NamespacedResource is an object that may be in another namespace, given by
// name or by a selector.
// +kubebuilder:validation:XValidation:rule="has(self.resourceRef) || has(self.resourceSelector)",message="set resourceRef or resourceSelector"
type NamespacedResource struct {
	// APIVersion of the object.
	APIVersion string `json:"apiVersion,omitempty"`

	// Kind of the object.
	Kind string `json:"kind,omitempty"`

	// ResourceRef names the object. It wins over resourceSelector.
	ResourceRef *NamespacedResourceRef `json:"resourceRef,omitempty"`

	// ResourceSelector chooses the object, once: the choice is written to
	// resourceRef.
	ResourceSelector *NamespacedResourceSelector `json:"resourceSelector,omitempty"`
}

// A NamespacedResourceRef names an object and its namespace.
type NamespacedResourceRef struct {
	ResourceRef `json:",inline"`

	// Namespace of the object, if not that of the Usage. That namespace must
	// allow it with the annotation tenon.dev/allow-usages-from.
	Namespace *string `json:"namespace,omitempty"`
}

// A NamespacedResourceSelector chooses the first by name of the objects that
// match in one namespace.
type NamespacedResourceSelector struct {
	ResourceSelector `json:",inline"`

	// Namespace to look in, if not that of the Usage. That namespace must allow
	// it with the annotation tenon.dev/allow-usages-from.
	Namespace *string `json:"namespace,omitempty"`
}
