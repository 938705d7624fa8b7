package xrd

import (
	"slices"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
)

// Problems lists all that keeps an XRD's CRDs from being generated, and all that
// they leave out, where the generators stop at the first few. Each line starts
// with the XRD's field.
func Problems(xrd *v1.CompositeResourceDefinition) (problems, warnings []string) {
	_, warnings, err := CompositeCRD(xrd)
	if err == nil && xrd.OffersClaim() {
		var more []string
		_, more, err = ClaimCRD(xrd)
		warnings = append(warnings, more...)
	}
	if err == nil && xrd.Spec.OfferClasses {
		if _, _, err = CompositeClassCRD(xrd); err == nil {
			_, _, err = ClaimClassCRD(xrd)
		}
	}
	if err != nil {
		var more []string
		problems, more = allProblems(xrd)
		warnings = append(warnings, more...)
	}
	if err != nil && len(problems) == 0 {
		problems = []string{err.Error()}
	}
	return problems, slices.Compact(slices.Sorted(slices.Values(warnings)))
}

func allProblems(xrd *v1.CompositeResourceDefinition) (problems, warnings []string) {
	problems = describeAll(checkDefinition(xrd))
	if xrd.OffersClaim() {
		problems = append(problems, describeAll(checkClaimNames(xrd))...)
	}
	s := compositeShape(xrd)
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
