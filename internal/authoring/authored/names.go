package authored

import (
	"fmt"
	"strings"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/xrd"
)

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
