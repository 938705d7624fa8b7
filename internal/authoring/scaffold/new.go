package scaffold

import (
	"cmp"
	"encoding/json"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/authoring/authored"
	"github.com/tenon-dev/tenon/internal/authoring/shorthand"
)

// DefaultVersion is the version of a new API.
const DefaultVersion = "v1alpha1"

// A Request describes a new API.
type Request struct {
	Names
	Version, Description string

	// Fields are in shorthand.
	Fields []string
}

// New returns an XRD that the API server accepts.
func New(r Request) (authored.Definition, error) {
	version := cmp.Or(r.Version, DefaultVersion)
	xrd, err := r.definition()
	if err := cmp.Or(checkKind(r.Kind), err, checkLabel("version", version, DefaultVersion)); err != nil {
		return authored.Definition{}, err
	}
	reserved, err := authored.ReservedBy(xrd)
	if err != nil {
		return authored.Definition{}, err
	}
	root, order, err := shorthand.Parse(r.Fields, reserved)
	if err != nil {
		return authored.Definition{}, err
	}
	root.Description = r.Description
	only, err := newVersion(version, root)
	if err != nil {
		return authored.Definition{}, err
	}
	xrd.Spec.Versions = append(xrd.Spec.Versions, only)
	_, _, err = authored.CRDs(xrd)
	return authored.Definition{XRD: xrd, Order: order}, err
}

// newVersion returns a served, referenceable version.
func newVersion(name string, root *extv1.JSONSchemaProps) (v1.CompositeResourceDefinitionVersion, error) {
	raw, err := json.Marshal(root)
	return v1.CompositeResourceDefinitionVersion{
		Name: name, Served: true, Referenceable: true,
		Schema: &v1.CompositeResourceValidation{OpenAPIV3Schema: runtime.RawExtension{Raw: raw}},
	}, errors.Wrap(err, "cannot encode the schema")
}
