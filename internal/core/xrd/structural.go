package xrd

import (
	"github.com/pkg/errors"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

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
	s, err := structuralOf(version.OpenAPIV3Schema)
	if err != nil {
		return nil, err
	}
	machineryStructurals.share(s.Properties["spec"].Properties, s.Properties["status"].Properties)
	return s, nil
}

func structuralOf(schema *extv1.JSONSchemaProps) (*structuralschema.Structural, error) {
	root := &apiextensions.JSONSchemaProps{}
	if err := extv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(schema, root, nil); err != nil {
		return nil, errors.Wrap(err, "cannot convert the schema")
	}
	s, err := structuralschema.NewStructural(root)
	return s, errors.Wrap(err, "the schema is not structural")
}
