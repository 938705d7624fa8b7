// Package v1alpha1 holds the catalog.tenon.dev/v1alpha1 kinds.
// +kubebuilder:object:generate=true
// +groupName=catalog.tenon.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of the kinds in this package.
var GroupVersion = schema.GroupVersion{Group: "catalog.tenon.dev", Version: "v1alpha1"}

// The kinds in this package.
var (
	BrokerGVK       = GroupVersion.WithKind("Broker")
	ServiceClassGVK = GroupVersion.WithKind("ServiceClass")
	ServicePlanGVK  = GroupVersion.WithKind("ServicePlan")
	InstanceGVK     = GroupVersion.WithKind("Instance")
	BindingGVK      = GroupVersion.WithKind("Binding")
)

// AddToScheme registers the kinds in this package.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion,
		&Broker{}, &BrokerList{},
		&ServiceClass{}, &ServiceClassList{},
		&ServicePlan{}, &ServicePlanList{},
		&Instance{}, &InstanceList{},
		&Binding{}, &BindingList{},
	)
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
