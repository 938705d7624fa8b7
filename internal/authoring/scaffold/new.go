// Package scaffold makes new XRDs, from shorthand or from existing objects, and
// the starter files that go with them.
package scaffold

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/authoring/authored"
	"github.com/tenon-dev/tenon/internal/authoring/shorthand"
	"github.com/tenon-dev/tenon/internal/core/suggest"
	"github.com/tenon-dev/tenon/internal/core/text"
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

// maxKindLength leaves room for X and List in a name of 63 characters.
const maxKindLength = validation.DNS1035LabelMaxLength - len("XList")

var kindName = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`)

// Names say what a new API is called, and where its objects live.
type Names struct {
	// Kind is what users write: the claim's kind, or the composite's in a scope
	// that has no claims.
	Kind, Group string

	// Plural is that of Kind. The default is the English one.
	Plural string

	// Scope is LegacyCluster by default.
	Scope v1.Scope
}

// Scopes returns the names of the scopes.
func Scopes() []string {
	return []string{string(v1.ScopeLegacyCluster), string(v1.ScopeNamespaced), string(v1.ScopeCluster)}
}

// definition returns an XRD with these names, and no versions yet.
func (n Names) definition() (*v1.CompositeResourceDefinition, error) {
	names := extv1.CustomResourceDefinitionNames{Kind: n.Kind, Plural: cmp.Or(n.Plural, text.PluralOfKind(n.Kind))}
	if err := cmp.Or(checkGroup(n.Group), checkLabel("plural", names.Plural, "databases")); err != nil {
		return nil, err
	}
	if scope := string(n.Scope); scope != "" && !slices.Contains(Scopes(), scope) {
		return nil, errors.Errorf("scope %q is unknown: %s", scope, suggest.Advice(scope, Scopes(), len(Scopes())))
	}
	xrd := &v1.CompositeResourceDefinition{Spec: v1.CompositeResourceDefinitionSpec{Group: n.Group, Names: names}}
	xrd.Kind = "CompositeResourceDefinition"
	if n.Scope == "" || n.Scope == v1.ScopeLegacyCluster {
		xrd.APIVersion, xrd.Spec.ClaimNames = "apiextensions.crossplane.io/v1", &names
		xrd.Spec.Names = extv1.CustomResourceDefinitionNames{Kind: "X" + names.Kind, Plural: "x" + names.Plural}
	} else {
		xrd.APIVersion, xrd.Spec.Scope = "apiextensions.crossplane.io/v2", n.Scope
	}
	xrd.Name = xrd.Spec.Names.Plural + "." + n.Group
	if len(xrd.Name) > validation.DNS1123SubdomainMaxLength {
		return nil, errors.Errorf("the name %s is longer than %d characters: shorten the group",
			xrd.Name, validation.DNS1123SubdomainMaxLength)
	}
	return xrd, nil
}

// pascalCase joins the words of a name, each with a capital.
func pascalCase(name string) string {
	var joined []rune
	isGap := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for word := range strings.FieldsFuncSeq(name, isGap) {
		runes := []rune(word)
		runes[0] = unicode.ToUpper(runes[0])
		joined = append(joined, runes...)
	}
	return string(joined)
}

// checkKind holds a kind that a user types to the convention, which is stricter
// than the API server.
func checkKind(kind string) error {
	switch fixed := pascalCase(kind); {
	case strings.Contains(kind, ":"):
		return errors.Errorf("%q is a field: put the kind, such as Database, before the fields", kind)
	case !kindName.MatchString(kind) && kindName.MatchString(fixed):
		return errors.Errorf("kind %q must be a capital followed by letters and digits: did you mean %q?", kind, fixed)
	case !kindName.MatchString(kind):
		return errors.Errorf("kind %q must be a capital followed by letters and digits, such as Database", kind)
	case len(kind) > maxKindLength:
		return errors.Errorf("kind %q is too long: use at most %d characters", kind, maxKindLength)
	case kind == "List":
		return errors.New(`kind "List" means a list of objects to kubectl: choose another`)
	}
	return nil
}

func checkGroup(group string) error {
	valid := func(g string) bool { return len(validation.IsDNS1123Subdomain(g)) == 0 && strings.Contains(g, ".") }
	fixed, _, _ := strings.Cut(strings.ToLower(group), "/")
	switch {
	case group == "":
		return errors.New("the API needs a group: add --group with a domain of yours, such as example.org")
	case !valid(group) && valid(fixed):
		return errors.Errorf("group %q must be a domain in lower case: did you mean %q?", group, fixed)
	case !valid(group):
		return errors.Errorf("group %q must be a domain with a dot in it: give --group one such as example.org", group)
	case strings.HasSuffix("."+group, ".k8s.io") || strings.HasSuffix("."+group, ".kubernetes.io"):
		return errors.Errorf("group %q belongs to Kubernetes: give --group a domain of yours", group)
	}
	return nil
}

func checkLabel(role, value, sample string) error {
	if len(validation.IsDNS1035Label(value)) > 0 {
		return errors.Errorf("%s %q must be a lower-case letter followed by up to 62 letters, digits and dashes, such as %s",
			role, value, sample)
	}
	return nil
}
