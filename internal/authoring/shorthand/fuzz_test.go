package shorthand

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/authoring/layout"
	"github.com/tenon-dev/tenon/internal/core/xrd"
)

// FuzzParse checks that arguments give either an error that quotes one of them,
// or a schema that the API server's own validation accepts.
func FuzzParse(f *testing.F) {
	for _, arguments := range []string{
		`s:enum=a\,b,c:default=c:desc=See: https://example.org ; f:number:min=0.5:max=2:required`,
		`u[].a:string:pattern=^a+$:format=cidr:immutable ; u:list:minItems=1`,
		`m:map[string][]int:default={"a":[1]} ; n:map:bool:default=a=true ; status.p:int-or-string:example=80`,
		`a.b:int:required:default=1 ; a:strng ; ..:`,
		`a[].b:string:immutable`, `a:map:list:string:immutable`, `a:int:enum=1:default=2`, `a:list:object:default=[1]`, `a:string:pattern=(`,
		`a:list:string:default=[null]`, `a:object:default={"kind":1}`, `a:int:min=2:max=1`, `a:int-or-string:enum=1,a:min=0`, `a:number:enum=0,-0`,
	} {
		f.Add(arguments)
	}
	f.Fuzz(func(t *testing.T, text string) {
		arguments := strings.Split(text, " ; ")
		s, _, err := Parse(arguments, reserved)
		if err != nil {
			if !slices.ContainsFunc(arguments, func(a string) bool { return quotes(err.Error(), a) }) {
				t.Errorf("the error names no argument: %v", err)
			}
			return
		}
		def := &v1.CompositeResourceDefinition{Spec: v1.CompositeResourceDefinitionSpec{
			Group: "example.org", Names: extv1.CustomResourceDefinitionNames{Kind: "XFoo", Plural: "xfoos"},
			Versions: []v1.CompositeResourceDefinitionVersion{{
				Name: "v1", Served: true, Referenceable: true,
				Schema: &v1.CompositeResourceValidation{OpenAPIV3Schema: runtime.RawExtension{Raw: []byte(layout.JSON(s))}},
			}},
		}}
		def.Name = "xfoos.example.org"
		if _, warnings, err := xrd.CompositeCRD(def); err != nil || len(warnings) > 0 {
			t.Errorf("the schema %s gets the error %v and the warnings %q", layout.JSON(s), err, warnings)
		}
	})
}

// quotes allows for a message that cuts a long argument short.
func quotes(message, argument string) bool {
	quoted := strconv.Quote(argument)
	return strings.Contains(message, quoted[:min(len(quoted), 20)])
}
