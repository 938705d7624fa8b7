package scaffold

import (
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/xcrd"
	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/authoring/authored"
	"github.com/tenon-dev/tenon/internal/authoring/layout"
	"github.com/tenon-dev/tenon/internal/core/xrd"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

func (im *Imported) fromCRD(docs []manifest.Document, n Names) error {
	if version := docs[0].Object.GetAPIVersion(); version != extv1.SchemeGroupVersion.String() {
		return errors.Errorf("%s is no longer served: convert the CRD to %s", version, extv1.SchemeGroupVersion)
	}
	crd := &extv1.CustomResourceDefinition{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(docs[0].Object.Object, crd); err != nil {
		return errors.Wrap(err, "cannot read the CRD")
	}
	reserved, err := im.name(n, Names{Kind: crd.Spec.Names.Kind, Plural: crd.Spec.Names.Plural, Group: crd.Spec.Group})
	if err != nil {
		return err
	}
	im.Order = layout.OrderOf(docs[0].Syntax()).Fields()
	if n.Kind == "" {
		im.keepOtherNames(crd.Spec.Names)
	}
	if crd.Name == xrd.ClaimCRDName(im.XRD) || crd.Name == xrd.CompositeCRDName(im.XRD) {
		im.notef("the XRD generates a CRD named %s too, so a cluster can have only one of them: "+
			"--group gives it another name", crd.Name)
	}
	if xrd.HasWebhook(crd.Spec.Conversion) {
		im.XRD.Spec.Conversion = crd.Spec.Conversion
		im.notef("the conversion webhook is kept, and will be sent every kind that the XRD defines")
	}
	for _, v := range crd.Spec.Versions {
		if err := im.addVersion(v, reserved); err != nil {
			return err
		}
	}
	return nil
}

// keepOtherNames gives the kind that users write the rest of the CRD's names.
func (im *Imported) keepOtherNames(source extv1.CustomResourceDefinitionNames) {
	names := &im.XRD.Spec.Names
	if im.XRD.OffersClaim() {
		names = im.XRD.Spec.ClaimNames
	}
	names.Singular, names.ShortNames = source.Singular, source.ShortNames
	names.Categories = slices.DeleteFunc(source.Categories, func(c string) bool {
		return c == xcrd.CategoryClaim || c == xcrd.CategoryComposite
	})
}

func (im *Imported) addVersion(source extv1.CustomResourceDefinitionVersion, reserved authored.Reserved) error {
	if source.Schema == nil || source.Schema.OpenAPIV3Schema == nil {
		return errors.Errorf("version %s has no schema: add schema.openAPIV3Schema, or import an example object", source.Name)
	}
	root := source.Schema.OpenAPIV3Schema
	im.dropBoilerplate(root)
	im.dropMachinery(root, reserved)
	v, err := newVersion(source.Name, root)
	if err != nil {
		return err
	}
	v.Served, v.Referenceable = source.Served, source.Storage
	v.Deprecated, v.DeprecationWarning = source.Deprecated, source.DeprecationWarning
	v.AdditionalPrinterColumns = slices.DeleteFunc(source.AdditionalPrinterColumns, isStandardColumn)
	if source.Subresources != nil && source.Subresources.Scale != nil {
		v.Subresources = &v1.CompositeResourceSubresources{Scale: source.Subresources.Scale}
	}
	if len(source.SelectableFields) > 0 {
		im.notef("selectableFields is left out, since an XRD has none")
	}
	im.XRD.Spec.Versions = append(im.XRD.Spec.Versions, v)
	return nil
}

// dropBoilerplate removes what every generated CRD gets anyway.
func (im *Imported) dropBoilerplate(root *extv1.JSONSchemaProps) {
	delete(root.Properties, "apiVersion")
	delete(root.Properties, "kind")
	if len(root.Properties["metadata"].Properties) == 0 {
		delete(root.Properties, "metadata")
	}
	for name := range root.Properties {
		if !isStandardField(name) {
			im.notef("%s is kept at the top level, but only what is under spec passes from a claim to its composite: "+
				"move it there", name)
		}
	}
	if root.XPreserveUnknownFields == nil {
		return
	}
	// Tenon declares spec and status, which would then lose their unknown fields.
	if root.Properties == nil {
		root.Properties = map[string]extv1.JSONSchemaProps{}
	}
	for _, name := range []string{"spec", "status"} {
		if _, declared := root.Properties[name]; !declared {
			root.Properties[name] = extv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: root.XPreserveUnknownFields}
		}
	}
}

func isStandardField(name string) bool {
	return slices.Contains([]string{"apiVersion", "kind", "metadata", "spec", "status"}, name)
}

func isStandardColumn(c extv1.CustomResourceColumnDefinition) bool {
	standard := append(xcrd.CompositeResourceClaimPrinterColumns(), xrd.HealthColumn())
	standard = append(standard, xcrd.CompositeResourcePrinterColumns("LegacyCluster")...)
	samePath := func(s extv1.CustomResourceColumnDefinition) bool { return s.JSONPath == c.JSONPath }
	return slices.ContainsFunc(standard, samePath)
}
