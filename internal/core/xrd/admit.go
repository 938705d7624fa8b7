package xrd

import (
	"context"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// admit puts a CRD through the API server's defaulting, validation and
// conversion, so that the result compares equal to what the server returns.
// Its errors name the XRD's fields.
func admit(crd *extv1.CustomResourceDefinition, namesPath string) (*extv1.CustomResourceDefinition, error) {
	internal, errs := validate(crd)
	// The server names what all versions share as if it were set once.
	inXRD := strings.NewReplacer(
		"spec.names", namesPath,
		"spec.additionalPrinterColumns", "spec.versions[0].additionalPrinterColumns",
		"spec.subresources", "spec.versions[0].subresources",
		"JSONPath", "jsonPath",
		"metadata.annotations", "spec.metadata.annotations",
		"metadata.labels", "spec.metadata.labels",
	)
	for _, e := range errs {
		e.Field = inXRD.Replace(e.Field)
	}
	if err := summarize(errs); err != nil {
		return nil, err
	}
	stored := &extv1.CustomResourceDefinition{}
	if err := extv1.Convert_apiextensions_CustomResourceDefinition_To_v1_CustomResourceDefinition(internal, stored,
		nil); err != nil {
		return nil, errors.Wrap(err, "cannot convert the CRD")
	}
	stored.Status = extv1.CustomResourceDefinitionStatus{}
	// The conversion gives equal versions one schema, and callers edit each.
	return stored.DeepCopy(), nil
}

// schemaErrors returns the API server's objections to one version's schema,
// which is at path in the XRD.
func schemaErrors(root *extv1.JSONSchemaProps, path *field.Path) []string {
	_, errs := validate(&extv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: "probes.tenon.dev"},
		Spec: extv1.CustomResourceDefinitionSpec{
			Group: "tenon.dev",
			Names: extv1.CustomResourceDefinitionNames{Kind: "Probe", Plural: "probes"},
			Scope: extv1.ClusterScoped,
			Versions: []extv1.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true,
				Schema:       &extv1.CustomResourceValidation{OpenAPIV3Schema: root},
				Subresources: &extv1.CustomResourceSubresources{Status: &extv1.CustomResourceSubresourceStatus{}},
			}},
		},
	})
	lines := describeAll(errs)
	for i := range lines {
		lines[i] = strings.ReplaceAll(lines[i], "spec.validation.openAPIV3Schema", path.String())
	}
	return slices.Compact(lines)
}

func validate(crd *extv1.CustomResourceDefinition) (*apiextensions.CustomResourceDefinition, field.ErrorList) {
	extv1.SetObjectDefaults_CustomResourceDefinition(crd)
	internal := &apiextensions.CustomResourceDefinition{}
	if err := extv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(crd, internal,
		nil); err != nil {
		return nil, field.ErrorList{field.InternalError(field.NewPath("spec"), err)}
	}
	return internal, validation.ValidateCustomResourceDefinition(context.Background(), internal)
}
