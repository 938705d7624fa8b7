package patch

import (
	"strings"
	"testing"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// databaseSchema has spec.region, spec.zone and the free-form spec.extra.
func databaseSchema() *structuralschema.Structural {
	type fields = map[string]structuralschema.Structural
	object := func(properties fields) structuralschema.Structural {
		return structuralschema.Structural{Generic: structuralschema.Generic{Type: "object"}, Properties: properties}
	}
	text, extra := structuralschema.Structural{Generic: structuralschema.Generic{Type: "string"}}, object(nil)
	extra.XPreserveUnknownFields = true
	root := object(fields{"spec": object(fields{"region": text, "zone": text, "extra": extra})})
	return &root
}

func TestASourceThatTheSchemaLacksKeepsItsTarget(t *testing.T) {
	from := func(source string) string { return `{fromFieldPath: "` + source + `", toFieldPath: spec.v}` }
	const fromEnvironment = `{type: FromEnvironmentFieldPath, fromFieldPath: e, toFieldPath: spec.v}`
	for name, c := range map[string]struct {
		environment, patches string
		isNew, notOurs       bool
		want, warning        string
	}{
		"misspelt": {
			patches: from("spec.regoin"), want: "live", warning: "no field spec.regoin (did you mean region?)",
		},
		"at another level":  {patches: from("region"), want: "live", warning: "did you mean spec.region?"},
		"in the metadata":   {patches: from("metadata.lables[a]"), want: "live", warning: "did you mean labels?"},
		"unlike any":        {patches: from("spec.other.deep"), want: "live", warning: "add the field to the XRD"},
		"on a create":       {patches: from("spec.regoin"), isNew: true, want: "base", warning: "spec.regoin"},
		"set by another":    {patches: from("spec.regoin"), notOurs: true, want: "base", warning: "spec.regoin"},
		"omitted":           {patches: from("spec.zone"), want: "base"},
		"free-form":         {patches: from("spec.extra.any"), want: "base"},
		"a label":           {patches: from("metadata.labels[a.b/c]"), want: "base"},
		"a later patch":     {patches: from("spec.regoin") + "," + from("spec.region"), want: "eu", warning: "spec.regoin"},
		"an earlier patch":  {patches: from("spec.region") + "," + from("spec.other"), want: "eu", warning: "spec.other"},
		"a broken override": {patches: from("spec.region") + "," + from("spec.zoen"), want: "live", warning: "spec.zoen"},
		"a combine": {
			patches: `{toFieldPath: spec.v, combine: {variables: [{fromFieldPath: spec.zone}, {fromFieldPath: spec.regoin}], string: {fmt: "%s%s"}}}`,
			want:    "live", warning: "spec.regoin",
		},
		"by way of the environment":  {environment: `{fromFieldPath: spec.other, toFieldPath: e}`, patches: fromEnvironment, want: "live", warning: "spec.other"},
		"omitted in the environment": {environment: `{fromFieldPath: spec.zone, toFieldPath: e}`, patches: fromEnvironment, want: "base"},
		"set later in the environment": {
			environment: `{fromFieldPath: spec.regoin, toFieldPath: e}, {fromFieldPath: spec.region, toFieldPath: e}`,
			patches:     fromEnvironment, want: "eu", warning: "spec.regoin",
		},
	} {
		for dialect, d := range dialects {
			t.Run(dialect+"/"+name, func(t *testing.T) {
				s := mustCompile(t, d, "environment: {patches: ["+c.environment+"]}\n"+one(`{v: base}`, `patches: [`+c.patches+`]`))
				req := request(t, `spec: {region: eu}`, when(!c.isNew, `spec: {v: live}`))
				if req.Schema = databaseSchema(); c.notOurs {
					req.Applied = func(string) step.Object { return step.Object{} }
				}
				state := mustRender(t, s, req)
				expect(t, "v: "+c.want, state.Resources["r"].Object["spec"], state.Resources["r"].Err)

				report := &step.Report{}
				s.CheckSchema(req.Schema, report)
				var compiled []string
				for _, w := range report.Warnings {
					compiled = append(compiled, w.Message)
				}
				equal(t, "the Composition's warnings", warnings(state), compiled)
				if len(compiled) != when(c.warning != "", 1) || !strings.Contains(strings.Join(compiled, ""), c.warning) {
					t.Errorf("got the warnings %q, want %q", compiled, c.warning)
				}
			})
		}
	}
}
