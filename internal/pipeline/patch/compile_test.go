package patch

import (
	"strings"
	"testing"

	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// problems lists a report's paths without a prefix, marking warnings with "?".
func problems(report *step.Report, prefix string) string {
	var paths []string
	for _, p := range report.Errors {
		paths = append(paths, strings.TrimPrefix(p.Path, prefix))
	}
	for _, p := range report.Warnings {
		paths = append(paths, strings.TrimPrefix(p.Path, prefix)+"?")
	}
	return strings.Join(paths, " ")
}

func TestPatchProblems(t *testing.T) {
	cases := map[string]string{
		`{type: Sideways}`:                                          "type",
		`{toFieldPath: a}`:                                          "fromFieldPath",
		`{fromFieldPath: "a[0"}`:                                    "fromFieldPath",
		`{fromFieldPath: "a[1024]"}`:                                "",
		`{fromFieldPath: a, toFieldPath: "a[4000000000]"}`:          "toFieldPath",
		`{fromFieldPath: a` + strings.Repeat(".a", 600) + `}`:       "fromFieldPath",
		`{fromFieldPath: a, toFieldPath: "a."}`:                     "toFieldPath?",
		`{fromFieldPath: a, policy: {fromFieldPath: required}}`:     "policy.fromFieldPath",
		`{type: PatchSet}`:                                          "patchSetName",
		`{patchSetName: absent}`:                                    "patchSetName",
		`{type: CombineFromComposite}`:                              "combine toFieldPath",
		`{toFieldPath: a, combine: {strategy: sum, variables: []}}`: "combine.strategy combine.string.fmt combine.variables",
	}
	for transform, want := range map[string]string{
		`{}`:                                       "type",
		`{type: map}`:                              "map",
		`{type: match, match: {}}`:                 "match.patterns",
		`{match: {patterns: [{regexp: "["}]}}`:     "match.patterns[0].regexp",
		`{match: {patterns: [{result: a}]}}`:       "match.patterns[0].literal",
		`{math: {type: ClampMin, clampMax: 1}}`:    "math.clampMin",
		`{string: {trim: a}}`:                      "string.type",
		`{string: {}}`:                             "string.fmt",
		`{string: {fmt: "%999999s"}}`:              "string.fmt?",
		`{string: {fmt: "%.[1]*f"}}`:               "string.fmt?",
		`{string: {fmt: "%%999999 %s/*"}}`:         "",
		`{string: {convert: ToMd5}}`:               "string.convert?",
		`{string: {regexp: {match: "a(?=b)"}}}`:    "string.regexp.match",
		`{string: {regexp: {match: a, group: 2}}}`: "string.regexp.group?",
		`{convert: {toType: integer}}`:             "convert.toType",
		`{convert: {toType: object}}`:              "convert.format?",
	} {
		cases[`{fromFieldPath: a, transforms: [`+transform+`]}`] = when(want != "", "transforms[0]."+want)
	}
	for _, d := range dialects {
		for p, want := range cases {
			_, report := compile(t, d, one(`{}`, `patches: [`+p+`]`))
			equal(t, p, want, problems(report, "in.resources[0].patches[0]."))
		}
	}
}

func TestInputProblems(t *testing.T) {
	const base = `base: {apiVersion: v1, kind: K}`
	const sets = "patchSets: [{name: s, patches: [{patchSetName: s}]}]\n"
	cases := []struct {
		dialect     Dialect
		input, want string
	}{
		{Function, `resources: [{` + base + `}]`, "resources[0].name"},
		{Function, `resources: [{name: a, ` + base + `}, {name: a, ` + base + `}, {name: a}]`, "resources[1].name?"},
		{Legacy, `resources: [{name: a, ` + base + `}, {name: a, ` + base + `}]`, "resources[1].name"},
		{Function, `resources: [{name: a, base: {}, patches: [{fromFieldPath: spec.kind, toFieldPath: kind}]}]`, "resources[0].base.apiVersion"},
		{Function, `resources: [{name: a, base: text}]`, "resources[0].base"},
		{Function, `resources: [` + strings.Repeat(`{name: a},`, step.MaxResources+1) + `]`, "resources"},
		{Function, sets + one(`{}`, `patches: [{patchSetName: s}, {patchSetName: s}]`), "patchSets[0].patches[0].type"},
		{Function, sets + one(`{}`, ``), "patchSets[0].patches[0].type?"},
		{
			Function, "patchSets: [{name: s, patches: [" + strings.Repeat(`{fromFieldPath: a},`, 400) + "]}]\n" + one(`{}`, `patches: [`+strings.Repeat(`{patchSetName: s},`, 400)+`]`),
			"resources[0].patches[250]",
		},
		{Function, "metadata: {name: a}\nextra: 1\n" + one(`{}`, `patches: [{fromFieldPath: a, transform: []}]`), "extra resources[0].patches[0].transform"},
		{Function, one(`{}`, `patches: {}, connectionDetails: [{name: a, value: 5432}]`), "resources[0].connectionDetails[0].value resources[0].patches"},
		{Function, one(`{}`, `patches: [{fromFieldPath: a, policy: {toFieldPath: Merge, mergeOptions: {}}}]`), "resources[0].patches[0].policy.mergeOptions resources[0].patches[0].policy.toFieldPath"},
		{Function, one(`{}`, `patches: [{type: ToCompositeFieldPath, fromFieldPath: spec.a}]`), "resources[0].patches[0].fromFieldPath?"},
		{Legacy, one(`{}`, `readinessChecks: [{type: Exists}, {type: NonEmpty}]`), "resources[0].readinessChecks[0].type resources[0].readinessChecks[1].fieldPath"},
		{Function, one(`{}`, `connectionDetails: [{value: a}, {name: a}]`), "resources[0].connectionDetails[0].name resources[0].connectionDetails[1].fromConnectionSecretKey"},
		{Legacy, one(`{}`, `connectionDetails: [{value: a}, {name: a}]`), "resources[0].connectionDetails[0].name? resources[0].connectionDetails[1].fromConnectionSecretKey?"},
		{Function, "writeConnectionSecretToRef: {patches: [{fromFieldPath: a, toFieldPath: type}]}\n" + one(`{}`, ``), "writeConnectionSecretToRef.patches[0].toFieldPath"},
	}
	for _, tc := range cases {
		_, report := compile(t, tc.dialect, tc.input)
		equal(t, shorten(tc.input), tc.want, problems(report, "in."))
	}
}
