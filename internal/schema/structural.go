package schema

import (
	"encoding/json"
	"maps"

	"github.com/pkg/errors"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
)

// Structural returns the schema by which the API server prunes and defaults a
// composite at the referenceable version. It shares parts with others, and must not
// be changed.
func Structural(xrd *v1.CompositeResourceDefinition) (*structuralschema.Structural, error) {
	crd, _, err := CompositeCRD(xrd)
	if err != nil {
		return nil, err
	}
	version, err := apihelpers.GetSchemaForVersion(crd, xrd.CompositeGVK().Version)
	if err != nil {
		return nil, errors.Wrap(err, "cannot find the referenceable version")
	}
	root := &apiextensions.JSONSchemaProps{}
	if err := extv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(version.OpenAPIV3Schema, root, nil); err != nil {
		return nil, errors.Wrap(err, "cannot convert the schema")
	}
	s, err := structuralschema.NewStructural(root)
	if err != nil {
		return nil, errors.Wrap(err, "the schema is not structural")
	}
	machineryStructurals.share(s.Properties["spec"].Properties, s.Properties["status"].Properties)
	return s, nil
}

// AsServed returns a copy of the XRD with the versions that its composite CRD
// serves. That is the last valid definition, which outlives a bad edit and a
// restart because the API server holds it.
func AsServed(xrd *v1.CompositeResourceDefinition, composite *extv1.CustomResourceDefinition) (*v1.CompositeResourceDefinition, error) {
	served := xrd.DeepCopy()
	// The content follows the CRD's generation. The sign keeps it apart from
	// every generation of the XRD itself.
	served.Generation = -composite.Generation
	served.Spec.Conversion = composite.Spec.Conversion.DeepCopy()
	served.Spec.Metadata = &v1.GeneratedMetadata{Annotations: maps.Clone(composite.Annotations)}
	served.Spec.Versions = nil
	for _, v := range composite.Spec.Versions {
		if v.Schema == nil {
			return nil, errors.Errorf("version %s of CRD %s has no schema", v.Name, composite.Name)
		}
		raw, err := json.Marshal(v.Schema.OpenAPIV3Schema)
		if err != nil {
			return nil, errors.Wrapf(err, "cannot encode version %s of CRD %s", v.Name, composite.Name)
		}
		served.Spec.Versions = append(served.Spec.Versions, v1.CompositeResourceDefinitionVersion{
			Name:          v.Name,
			Served:        v.Served,
			Referenceable: v.Storage,
			Schema:        &v1.CompositeResourceValidation{OpenAPIV3Schema: runtime.RawExtension{Raw: raw}},
		})
	}
	return served, nil
}
