package xrd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/text"
)

// maxListed is how many problems one message spells out.
const maxListed = 5

// checkDefinition finds the mistakes that the API server would describe in a
// CRD's terms, or not at all.
func checkDefinition(xrd *v1.CompositeResourceDefinition) field.ErrorList {
	var errs field.ErrorList
	if want := CompositeCRDName(xrd); xrd.Name != want {
		errs = append(errs, field.Invalid(field.NewPath("metadata", "name"), xrd.Name,
			fmt.Sprintf("must be %q, which is spec.names.plural and spec.group", want)))
	}
	scopes := []v1.Scope{v1.ScopeLegacyCluster, v1.ScopeNamespaced, v1.ScopeCluster}
	if !slices.Contains(scopes, xrd.EffectiveScope()) {
		errs = append(errs, field.NotSupported(field.NewPath("spec", "scope"), string(xrd.Spec.Scope), scopes))
	}
	return append(errs, checkVersions(xrd.Spec.Versions, field.NewPath("spec", "versions"))...)
}

func checkVersions(versions []v1.CompositeResourceDefinitionVersion, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	seen := map[string]bool{}
	referenceable := 0
	for i, v := range versions {
		if seen[v.Name] {
			errs = append(errs, field.Duplicate(path.Index(i).Child("name"), v.Name))
		}
		seen[v.Name] = true
		if v.Schema == nil || len(v.Schema.OpenAPIV3Schema.Raw) == 0 {
			errs = append(errs, field.Required(path.Index(i).Child("schema", "openAPIV3Schema"),
				"every version needs a schema, even if it is only {type: object}"))
		}
		if !v.Referenceable {
			continue
		}
		if referenceable++; referenceable > 1 {
			errs = append(errs, field.Forbidden(path.Index(i).Child("referenceable"), "only one version can be referenceable"))
		}
		if !v.Served {
			errs = append(errs, field.Required(path.Index(i).Child("served"), "the referenceable version must be served"))
		}
	}
	if referenceable == 0 {
		errs = append(errs, field.Required(path, "one version must have referenceable: true"))
	}
	return errs
}

func checkClaimNames(xrd *v1.CompositeResourceDefinition) field.ErrorList {
	path := field.NewPath("spec", "claimNames")
	if !xrd.OffersClaim() {
		return field.ErrorList{field.Required(path, "the XRD offers no claim")}
	}
	if xrd.EffectiveScope() != v1.ScopeLegacyCluster {
		return field.ErrorList{field.Forbidden(path, "only scope LegacyCluster has claims")}
	}
	var errs field.ErrorList
	taken := namesByField(xrd.Spec.Names)
	for key, name := range namesByField(*xrd.Spec.ClaimNames) {
		if name != "" && name == taken[key] {
			errs = append(errs, field.Invalid(path.Child(key), name, "must differ from spec.names."+key))
		}
	}
	return errs
}

func namesByField(n extv1.CustomResourceDefinitionNames) map[string]string {
	return map[string]string{"kind": n.Kind, "listKind": n.ListKind, "plural": n.Plural, "singular": n.Singular}
}

// summarize returns one short error that reads the same on every call, or nil.
func summarize(errs field.ErrorList) error {
	if len(errs) == 0 {
		return nil
	}
	return errors.New(Summary(describeAll(errs)))
}

// Summary joins problems into one sorted message that spells out the first few.
func Summary(problems []string) string {
	return strings.Join(text.Abridge(text.Unique(problems), maxListed), "; ")
}

func describeAll(errs field.ErrorList) []string {
	lines := make([]string, len(errs))
	for i, e := range errs {
		short := *e
		// Some errors hold a whole schema as their value.
		if _, ok := e.BadValue.(string); !ok {
			short.BadValue = field.OmitValueType{}
		}
		lines[i] = short.Error()
	}
	slices.Sort(lines)
	return lines
}
