// Package v2 holds the apiextensions.crossplane.io/v2 kinds.
// +kubebuilder:object:generate=true
// +groupName=apiextensions.crossplane.io
package v2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of the kinds in this package.
var GroupVersion = schema.GroupVersion{Group: "apiextensions.crossplane.io", Version: "v2"}

// CompositeResourceDefinitionGVK is the kind of an XRD.
var CompositeResourceDefinitionGVK = GroupVersion.WithKind("CompositeResourceDefinition")

// AddToScheme registers the kinds in this package.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &CompositeResourceDefinition{}, &CompositeResourceDefinitionList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
