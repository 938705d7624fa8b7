// Package v1 holds the apiextensions.crossplane.io/v1 kinds. Their fields are
// the union of Crossplane v1.20's and v2.3's, so that nothing either of them
// has stored is lost.
// +kubebuilder:object:generate=true
// +groupName=apiextensions.crossplane.io
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of the kinds in this package.
var GroupVersion = schema.GroupVersion{Group: "apiextensions.crossplane.io", Version: "v1"}

// The kinds in this package.
var (
	CompositeResourceDefinitionGVK = GroupVersion.WithKind("CompositeResourceDefinition")
	CompositionGVK                 = GroupVersion.WithKind("Composition")
)

// AddToScheme registers the kinds in this package.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion,
		&CompositeResourceDefinition{}, &CompositeResourceDefinitionList{},
		&Composition{}, &CompositionList{},
		&CompositionRevision{}, &CompositionRevisionList{},
	)
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
