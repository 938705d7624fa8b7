package xrd

import (
	"cmp"
	"slices"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
)

// An Omission is a part of the author's schema that the generated CRDs leave out.
type Omission struct {
	// Path starts at the top of the XRD.
	Path, Reason string
	// UnknownKeyword is set if the part is a keyword that CRDs do not have.
	UnknownKeyword string

	// required is set for an entry of the root's required list, and refused if the API server rejects the part.
	required *string
	refused  bool
}

func leftOut(path *field.Path, reason string) Omission {
	return Omission{Path: path.String(), Reason: reason}
}

// warningsOf describes omissions in sorted sentences.
func warningsOf(omissions []Omission) []string {
	var warnings []string
	for _, o := range omissions {
		warnings = append(warnings, o.Path+" is left out: "+o.Reason)
	}
	slices.Sort(warnings)
	return warnings
}

// CRDs returns every CRD of an XRD, and a warning for each part of its schema that they leave out.
func CRDs(xrd *v1.CompositeResourceDefinition) (crds []*extv1.CustomResourceDefinition, warnings []string, err error) {
	crds, omissions, err := allCRDs(xrd)
	return crds, slices.Compact(warningsOf(omissions)), err
}

// allCRDs stops at the first error, and returns the omissions so far with it.
func allCRDs(xrd *v1.CompositeResourceDefinition) ([]*extv1.CustomResourceDefinition, []Omission, error) {
	crd, omissions, err := compositeCRD(xrd)
	crds := []*extv1.CustomResourceDefinition{crd}
	if err == nil && xrd.OffersClaim() {
		var more []Omission
		crd, more, err = claimCRD(xrd)
		crds, omissions = append(crds, crd), append(omissions, more...)
	}
	if err == nil && xrd.Spec.OfferClasses {
		composite, _, compositeErr := CompositeClassCRD(xrd)
		claim, _, claimErr := ClaimClassCRD(xrd)
		crds, err = append(crds, composite, claim), cmp.Or(compositeErr, claimErr)
	}
	return crds, omissions, err
}

// Problems lists everything that keeps an XRD's CRDs from being generated, whereas the
// generators report only the first few. Each problem starts with the XRD's field. The
// omissions are in no order, and may repeat.
func Problems(xrd *v1.CompositeResourceDefinition) (problems []string, omissions []Omission) {
	_, omissions, err := allCRDs(xrd)
	if err == nil {
		return nil, omissions
	}
	problems, more := allProblems(xrd)
	if len(problems) == 0 {
		problems = []string{err.Error()}
	}
	return problems, append(omissions, more...)
}

func allProblems(xrd *v1.CompositeResourceDefinition) (problems []string, warnings []Omission) {
	problems = describeAll(checkDefinition(xrd))
	if xrd.OffersClaim() {
		problems = append(problems, describeAll(checkClaimNames(xrd))...)
	}
	s := compositeVariant(xrd)
	for i, v := range xrd.Spec.Versions {
		if v.Schema == nil || len(v.Schema.OpenAPIV3Schema.Raw) == 0 {
			continue
		}
		path := schemaPath(i)
		doc, unknown, err := parse(v.Schema.OpenAPIV3Schema.Raw, path)
		if err != nil {
			problems = append(problems, err.Error())
			continue
		}
		warnings = slices.Concat(warnings, unknown, dropImpossibleRequired(doc, path))
		takeExtras(doc)
		_, refused := draft{essential: doc, shape: s, path: path}.with(nil)
		problems = append(problems, refused...)
	}
	return problems, warnings
}
