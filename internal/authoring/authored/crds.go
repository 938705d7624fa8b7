package authored

import (
	"slices"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/xrd"
)

// CRDs returns every CRD that the engine generates for an XRD, and a warning
// for each part of its schema that is left out of them.
func CRDs(def *v1.CompositeResourceDefinition) (crds []*extv1.CustomResourceDefinition, warnings []string, err error) {
	if err := checkNames(def); err != nil {
		return nil, nil, err
	}
	generators := objectGenerators(def)
	if def.Spec.OfferClasses {
		generators = append(generators, xrd.CompositeClassCRD, xrd.ClaimClassCRD)
	}
	for _, generate := range generators {
		crd, leftOut, err := generate(def)
		if err != nil {
			return nil, nil, err
		}
		crd.SetGroupVersionKind(extv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
		crds, warnings = append(crds, crd), append(warnings, leftOut...)
	}
	slices.Sort(warnings)
	return crds, slices.Compact(warnings), nil
}

// objectGenerators returns the generators of the composite and, if any, the claim.
func objectGenerators(def *v1.CompositeResourceDefinition) []generator {
	if def.OffersClaim() {
		return []generator{xrd.CompositeCRD, xrd.ClaimCRD}
	}
	return []generator{xrd.CompositeCRD}
}
