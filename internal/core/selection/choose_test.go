package selection

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
)

func TestCompositionForAnotherVersionIsChosen(t *testing.T) {
	const versions = `versions: [
  {name: v1, schema: {openAPIV3Schema: {properties: {spec: {properties: {disk: {type: integer}}}}}}},
  {name: v2, schema: {openAPIV3Schema: {properties: {spec: {properties: {size: {type: integer}}}}}}},
  {name: v3, schema: {openAPIV3Schema: {properties: {spec: {properties: {size: {type: integer}, zone: {type: string}}}}}}}]`
	const webhook = "\nconversion: {strategy: Webhook}"
	for name, tc := range map[string]struct {
		conversion string
		// shelf has a Composition for each of these types, named after it.
		shelf       []string
		named, want string
	}{
		"an older version":                  {shelf: []string{"g/v1"}, want: "g/v1"},
		"a removed version":                 {shelf: []string{"g/v0"}, named: "g/v0", want: "g/v0"},
		"the referenceable version is best": {shelf: []string{"g/v1", "g/v3", "g/v2"}, want: "g/v3"},
		"a name wins over the version":      {shelf: []string{"g/v1", "g/v3"}, named: "g/v1", want: "g/v1"},
		"another group":                     {shelf: []string{"h/v3"}, named: "h/v3", want: "is for X in h/v3"},
		"converted with all its fields":     {conversion: webhook, shelf: []string{"g/v1", "g/v2"}, want: "g/v2"},
		"converted to other fields":         {conversion: webhook, shelf: []string{"g/v1"}, named: "g/v1", want: "whose spec.disk differs in v3"},
		"converted and removed":             {conversion: webhook, shelf: []string{"g/v0"}, named: "g/v0", want: "the XRD does not have"},
	} {
		t.Run(name, func(t *testing.T) {
			xrd := &v1.CompositeResourceDefinitionSpec{}
			if err := yaml.Unmarshal([]byte(versions+tc.conversion), xrd); err != nil {
				t.Fatal(err)
			}
			composition := func(apiVersion string) v1.Composition {
				spec := v1.CompositionSpec{CompositeTypeRef: v1.TypeReference{APIVersion: apiVersion, Kind: "X"}}
				return v1.Composition{ObjectMeta: metav1.ObjectMeta{Name: apiVersion}, Spec: spec}
			}
			shelf := CompositionLister{
				Get: func(name string) (*v1.Composition, error) { return new(composition(name)), nil },
				List: func() (all []v1.Composition, _ error) {
					for _, apiVersion := range tc.shelf {
						all = append(all, composition(apiVersion))
					}
					return all, nil
				},
			}
			want := v1.TypeReference{APIVersion: "g/v3", Kind: "X"}
			got, err := shelf.Choose(xrd, want, object.Choice{Composition: tc.named}, func(string) bool { return true })
			if err != nil {
				if !strings.Contains(tc.want, " ") || !strings.Contains(err.Error(), tc.want) {
					t.Errorf("error = %v, want %q", err, tc.want)
				}
			} else if diff := cmp.Diff(tc.want, got.Name); diff != "" {
				t.Error(diff)
			}
		})
	}
}
