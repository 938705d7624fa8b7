// Package authored shows an XRD's API as its users meet it: the schema that the
// API server enforces, without the fields that Tenon adds.
package authored

import (
	"slices"
	"strings"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/authoring/layout"
	"github.com/tenon-dev/tenon/internal/core/xrd"
)

// A Definition is an XRD, and the order in which its fields were written.
type Definition struct {
	XRD   *v1.CompositeResourceDefinition
	Order *layout.Order
}

// An API is one version of the claim or the composite.
type API struct {
	Definition
	Version string

	// CRD is the one that the XRD would have without classes.
	CRD *extv1.CustomResourceDefinition

	// Schema has a machinery field only if the author requires it.
	Schema extv1.JSONSchemaProps

	// Machinery holds the schemas of the fields that Tenon adds to spec.
	Machinery map[string]extv1.JSONSchemaProps
}

// API returns the claim's API, or the composite's if that is asked for or there
// is no claim. An empty version stands for the referenceable one.
func (d Definition) API(composite bool, version string) (*API, error) {
	if err := checkNames(d.XRD); err != nil {
		return nil, err
	}
	generate := xrd.ClaimCRD
	if composite || !d.XRD.OffersClaim() {
		generate = xrd.CompositeCRD
	}
	// Classes loosen a claim's schema, but its composite enforces the whole of it.
	strict := *d.XRD
	strict.Spec.OfferClasses = false
	crd, _, err := generate(&strict)
	if err != nil {
		return nil, err
	}
	served, err := servedVersion(crd, version)
	if err != nil {
		return nil, err
	}
	added, err := addedBy(generate, d.XRD)
	if err != nil {
		return nil, err
	}
	root := *served.Schema.OpenAPIV3Schema.DeepCopy()
	for _, parent := range []string{"spec", "status"} {
		p := root.Properties[parent]
		for name := range added[parent].Properties {
			if !slices.Contains(p.Required, name) {
				delete(p.Properties, name)
			}
		}
	}
	return &API{Definition: d, CRD: crd, Version: served.Name, Schema: root, Machinery: added["spec"].Properties}, nil
}

func servedVersion(crd *extv1.CustomResourceDefinition, name string) (extv1.CustomResourceDefinitionVersion, error) {
	var served []string
	for _, v := range crd.Spec.Versions {
		if !v.Served {
			continue
		}
		if v.Name == name || (name == "" && v.Storage) {
			return v, nil
		}
		served = append(served, v.Name)
	}
	return extv1.CustomResourceDefinitionVersion{}, errors.Errorf("version %q is not served: use %s",
		name, strings.Join(served, " or "))
}

// APIVersion returns the apiVersion of the API's objects.
func (a *API) APIVersion() string { return a.CRD.Spec.Group + "/" + a.Version }

// Kind returns the kind of the API's objects.
func (a *API) Kind() string { return a.CRD.Spec.Names.Kind }

// Namespaced reports whether the API's objects live in namespaces.
func (a *API) Namespaced() bool { return a.CRD.Spec.Scope == extv1.NamespaceScoped }

// CRDs returns every CRD that the engine generates for an XRD, and a warning
// for each part of its schema that is left out of them.
func CRDs(def *v1.CompositeResourceDefinition) (crds []*extv1.CustomResourceDefinition, warnings []string, err error) {
	if err := checkNames(def); err != nil {
		return nil, nil, err
	}
	if crds, warnings, err = xrd.CRDs(def); err != nil {
		return nil, nil, err
	}
	for _, crd := range crds {
		crd.SetGroupVersionKind(extv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	}
	return crds, warnings, nil
}
