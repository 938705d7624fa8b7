package selection

import (
	"context"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
)

func TestCompositionForAnotherVersionIsChosen(t *testing.T) {
	const versions = `versions: [
  {name: v1, schema: {openAPIV3Schema: {properties: {spec: {properties: {disk: {type: integer}}}}}}},
  {name: v2, schema: {openAPIV3Schema: {properties: {spec: {properties: {size: {type: integer}}}}}}},
  {name: v3, referenceable: true, schema: {openAPIV3Schema: {properties: {spec: {properties: {size: {type: integer}, zone: {type: string}}}}}}}]`
	const webhook = "\nconversion: {strategy: Webhook}"
	for name, tc := range map[string]struct {
		conversion string
		// available has a Composition for each of these types, named after it.
		available   []string
		named, want string
	}{
		"an older version":                  {available: []string{"g/v1"}, want: "g/v1"},
		"a removed version":                 {available: []string{"g/v0"}, named: "g/v0", want: "g/v0"},
		"the referenceable version is best": {available: []string{"g/v1", "g/v3", "g/v2"}, want: "g/v3"},
		"a name wins over the version":      {available: []string{"g/v1", "g/v3"}, named: "g/v1", want: "g/v1"},
		"another group":                     {available: []string{"h/v3"}, named: "h/v3", want: "is for X in h/v3"},
		"converted with all its fields":     {conversion: webhook, available: []string{"g/v1", "g/v2"}, want: "g/v2"},
		"converted to other fields": {
			conversion: webhook, available: []string{"g/v1"}, named: "g/v1", want: "whose spec.disk differs in v3",
		},
		"converted and removed": {
			conversion: webhook, available: []string{"g/v0"}, named: "g/v0", want: "the XRD does not have",
		},
	} {
		t.Run(name, func(t *testing.T) {
			xrd := &v1.CompositeResourceDefinitionSpec{}
			if err := yaml.Unmarshal([]byte(versions+tc.conversion), xrd); err != nil {
				t.Fatal(err)
			}
			xrd.Group, xrd.Names.Kind = "g", "X"
			def := &v1.CompositeResourceDefinition{Spec: *xrd}
			selector := Selector{Source: versionSource{apiVersions: tc.available}}
			got, err := selector.choose(t.Context(), def, object.Choice{Composition: tc.named},
				func(string) bool { return true })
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

// versionSource has a Composition for each of some versions of kind X, named after that version.
type versionSource struct {
	Source
	apiVersions []string
}

func (versionSource) Composition(_ context.Context, name string) (*v1.Composition, error) {
	spec := v1.CompositionSpec{CompositeTypeRef: v1.TypeReference{APIVersion: name, Kind: "X"}}
	return &v1.Composition{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, nil
}

func (v versionSource) Compositions(ctx context.Context, _ schema.GroupKind) (all []v1.Composition, _ error) {
	for _, apiVersion := range v.apiVersions {
		comp, _ := v.Composition(ctx, apiVersion)
		all = append(all, *comp)
	}
	return all, nil
}
