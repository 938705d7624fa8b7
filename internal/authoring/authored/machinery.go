package authored

import (
	"maps"
	"slices"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/xrd"
)

type generator func(*v1.CompositeResourceDefinition) (*extv1.CustomResourceDefinition, []string, error)

// Reserved holds the names that Tenon defines under "spec" and under "status".
type Reserved map[string][]string

// ReservedBy returns the names that Tenon adds to either kind of an XRD,
// whatever the XRD's versions.
func ReservedBy(def *v1.CompositeResourceDefinition) (Reserved, error) {
	reserved, generators := Reserved{}, []generator{xrd.CompositeCRD}
	if def.OffersClaim() {
		generators = append(generators, xrd.ClaimCRD)
	}
	for _, generate := range generators {
		added, err := addedBy(generate, def)
		if err != nil {
			return nil, err
		}
		for _, parent := range []string{"spec", "status"} {
			reserved[parent] = slices.AppendSeq(reserved[parent], maps.Keys(added[parent].Properties))
		}
	}
	return reserved, nil
}

// addedBy returns the top-level properties that an empty schema gains, so that
// no second list of the machinery has to be kept.
func addedBy(generate generator, xrd *v1.CompositeResourceDefinition) (map[string]extv1.JSONSchemaProps, error) {
	blank := *xrd
	blank.Spec.Conversion = nil
	blank.Spec.Versions = []v1.CompositeResourceDefinitionVersion{{
		Name: "v1", Served: true, Referenceable: true,
		Schema: &v1.CompositeResourceValidation{OpenAPIV3Schema: runtime.RawExtension{Raw: []byte(`{"type":"object"}`)}},
	}}
	crd, _, err := generate(&blank)
	if err != nil {
		return nil, err
	}
	return crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties, nil
}
