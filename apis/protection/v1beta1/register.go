// Package v1beta1 holds the protection.crossplane.io/v1beta1 kinds.
// +kubebuilder:object:generate=true
// +groupName=protection.crossplane.io
package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of the kinds in this package.
var GroupVersion = schema.GroupVersion{Group: "protection.crossplane.io", Version: "v1beta1"}

// The kinds in this package.
var (
	UsageGVK        = GroupVersion.WithKind("Usage")
	ClusterUsageGVK = GroupVersion.WithKind("ClusterUsage")
)

// AddToScheme registers the kinds in this package.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &Usage{}, &UsageList{}, &ClusterUsage{}, &ClusterUsageList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
