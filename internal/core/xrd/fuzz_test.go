package xrd

import (
	"reflect"
	"strings"
	"testing"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
)

// FuzzSchema checks that an XRD's schema gives the same CRD or the same error
// each time, as the engine would otherwise write at every pass, and that the
// error names a field.
func FuzzSchema(f *testing.F) {
	for _, spec := range []string{
		`{"type":"object","required":["a"],"properties":{"a":{"type":"integer","default":1,"minimum":0},"b":{"type":"array","items":{"type":"string","enum":["x"]}}}}`,
		`{"properties":{"a":{"Type":"string","const":1},"b":{"additionalProperties":true},"c":{"oneOf":[{"type":"string"}]}}}`,
		`{"type":"object","properties":{"a":{"type":7},"compositionRef":{"$ref":"#"}}}`,
	} {
		f.Add([]byte(`{"type":"object","properties":{"spec":` + spec + `}}`))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		xrd := &v1.CompositeResourceDefinition{Spec: v1.CompositeResourceDefinitionSpec{
			Group: "example.org", Names: extv1.CustomResourceDefinitionNames{Kind: "XFoo", Plural: "xfoos"},
			Versions: []v1.CompositeResourceDefinitionVersion{{
				Name: "v1", Served: true, Referenceable: true,
				Schema: &v1.CompositeResourceValidation{OpenAPIV3Schema: runtime.RawExtension{Raw: raw}},
			}},
		}}
		xrd.Name = "xfoos.example.org"
		crd, warnings, err := CompositeCRD(xrd)
		crd2, warnings2, err2 := CompositeCRD(xrd)
		switch {
		case err != nil && (err2 == nil || err.Error() != err2.Error()):
			t.Errorf("first the error %v, then %v", err, err2)
		case err != nil && !strings.Contains(err.Error(), "spec.versions[0]"):
			t.Errorf("the error names no field: %v", err)
		case !reflect.DeepEqual(crd, crd2) || !reflect.DeepEqual(warnings, warnings2):
			t.Errorf("first %v with %q, then %v with %q", crd, warnings, crd2, warnings2)
		}
	})
}
