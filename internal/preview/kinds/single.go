package kinds

import (
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
)

// KindOf returns one version of a CRD that comes from no document.
func KindOf(crd *extv1.CustomResourceDefinition, version string) (*Kind, error) {
	return customKind(kschema.GroupVersionKind{Group: crd.Spec.Group, Version: version, Kind: crd.Spec.Names.Kind}, crd)
}
