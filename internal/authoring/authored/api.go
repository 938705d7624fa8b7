// Package authored shows an XRD's API as its users meet it: the schema that the
// API server enforces, without the fields that Tenon adds.
package authored

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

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

// checkNames refuses the names that the API server would refuse in a CRD.
func checkNames(def *v1.CompositeResourceDefinition) error {
	var problems []string
	check := func(path, name, folded string) {
		if len(validation.IsDNS1035Label(folded)) > 0 {
			problems = append(problems, fmt.Sprintf("%s: %q is not valid: use up to 63 letters, digits and dashes, "+
				"starting with a letter, and capitals only in a kind", path, name))
		}
	}
	for path, names := range map[string]*extv1.CustomResourceDefinitionNames{
		"spec.names.": &def.Spec.Names, "spec.claimNames.": def.Spec.ClaimNames,
	} {
		if names == nil {
			continue
		}
		check(path+"kind", names.Kind, strings.ToLower(names.Kind))
		check(path+"plural", names.Plural, names.Plural)
		if names.ListKind != "" {
			check(path+"listKind", names.ListKind, strings.ToLower(names.ListKind))
		}
		if names.Singular != "" {
			check(path+"singular", names.Singular, names.Singular)
		}
		for _, short := range names.ShortNames {
			check(path+"shortNames", short, short)
		}
	}
	for _, version := range def.Spec.Versions {
		check("spec.versions", version.Name, version.Name)
	}
	if group := def.Spec.Group; len(validation.IsDNS1123Subdomain(group)) > 0 || !strings.Contains(group, ".") {
		problems = append(problems, "spec.group: must be a domain in lower case, with a dot in it, such as example.org")
	}
	if len(problems) == 0 {
		return nil
	}
	return errors.New(xrd.Summary(problems))
}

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
