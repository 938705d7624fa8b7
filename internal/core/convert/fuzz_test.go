package convert_test

import (
	"encoding/json"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/convert"
	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/xrd"
)

// Under any changes that an XRD may declare, a spec that its version accepts comes back from the other as it was.
func FuzzChanges(f *testing.F) {
	const move = `{"move": {"from": "spec.maxConns", "to": "spec.limits.connections"}}`
	f.Add(`[`+move+`]`, `{"maxConns": 5, "legacy": "a", "free": {"a/b": [null, {}], "~": null}}`, false)
	f.Add(`[`+move+`]`, `{"free": {"[*]": 1, "a": {"[*]": {"b": 2}}}}`, false)
	f.Add(`[`+move+`, {"default": {"field": "spec.tier", "value": "x"}}]`, `{"limits": {"cpu": 1}}`, true)
	f.Add(`[{"map": {"field": "spec.size", "values": {"s": "small", "xs": "small"}}}]`, `{"size": "xs"}`, false)
	f.Add(`[{"move": {"from": "spec.users[*].admin", "to": "spec.users[*].superuser"}}]`,
		`{"users": [{"name": "a", "role": "r"}, {"superuser": true}]}`, true)
	f.Add(`[{"convert": {"from": "spec.storageGB", "to": "spec.storage", "forward": "string(self)", "backward": "int(self)"}}]`,
		`{"storage": "02"}`, true)
	f.Fuzz(func(t *testing.T, changes, text string, backward bool) {
		def := decode[v1.CompositeResourceDefinition](t, definition)
		def.Spec.Versions = def.Spec.Versions[:2]
		def.Spec.Versions[1].Changes = nil
		var spec map[string]any
		// A longer text could nest more deeply than what is kept.
		if len(text) > 900 || json.Unmarshal([]byte(changes), &def.Spec.Versions[1].Changes) != nil ||
			utiljson.Unmarshal([]byte(text), &spec) != nil || spec == nil || spec[convert.FieldOtherVersions] != nil {
			t.Skip()
		}
		crd, _, err := xrd.CompositeCRD(&def)
		if err != nil || !def.Spec.DeclaresChanges() {
			t.Skip()
		}
		c, err := convert.For(crd)
		if err != nil {
			t.Fatalf("an XRD was accepted that cannot be converted: %v", err)
		}
		home, other := "v1", "v2"
		if backward {
			home, other = other, home
		}
		schema := new(c.Schema(home).Properties["spec"])
		pruning.Prune(spec, schema, false)
		defaulting.PruneNonNullableNullsWithoutDefaults(spec, schema)
		defaulting.Default(spec, schema)
		validator := validation.NewSchemaValidatorFromOpenAPI(schema.ToKubeOpenAPI())
		if len(validation.ValidateCustomResource(nil, spec, validator)) > 0 {
			t.Skip()
		}
		want := object.CloneMap(map[string]any{"apiVersion": "example.org/" + home, "spec": spec})
		there := to(t, c, want, other)
		if got := to(t, c, there, home); !fieldset.Equal(want, got) {
			t.Errorf("%v\nbecomes %v\nand then %v", want, there, got)
		}
	})
}
