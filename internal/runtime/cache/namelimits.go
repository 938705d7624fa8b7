package cache

import (
	"encoding/json"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// annotationNameLimits is only ever on a cache's copy of a CRD.
const annotationNameLimits = object.TenonPrefix + "name-limits"

// KeepNameLimits notes on a CRD what its schemas say of names, so that a cache can drop them.
func KeepNameLimits(crd *extv1.CustomResourceDefinition) {
	if limits := nameLimits(crd); len(limits) > 0 {
		note, _ := json.Marshal(limits) //nolint:errchkjson // Texts and numbers always encode.
		metav1.SetMetaDataAnnotation(&crd.ObjectMeta, annotationNameLimits, string(note))
	}
}

// nameLimits returns the limits of the versions that have any.
func nameLimits(crd *extv1.CustomResourceDefinition) map[string]object.NameLimits {
	limits := map[string]object.NameLimits{}
	_ = json.Unmarshal([]byte(crd.Annotations[annotationNameLimits]), &limits) // Most CRDs have no note.
	for _, v := range crd.Spec.Versions {
		if l := object.NameLimitsOf(v.Schema); l != (object.NameLimits{}) {
			limits[v.Name] = l
		}
	}
	return limits
}
