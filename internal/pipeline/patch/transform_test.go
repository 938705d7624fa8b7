package patch

import (
	"cmp"
	"strings"
	"testing"
)

func TestTransforms(t *testing.T) {
	const match = `{match: {patterns: [{literal: a, result: 1}, {regexp: "^a", result: {b: 2}}]`
	// legacy is the result in mode Resources, where it differs.
	cases := []struct{ in, transforms, want, legacy string }{
		{in: `a`, transforms: `{type: map, map: {a: {b: [1, 2.5]}}}`, want: `{b: [1, 2.5]}`},
		{in: `c`, transforms: `{map: {b: 1, a: 2}}`, want: `!"c" is not a key of the map; use one of a, b`},
		{in: `1`, transforms: `{map: {"1": a}}`, want: `!map needs a string, not a number`},
		{in: `a`, transforms: `{map: {a: 1000000}}, {string: {fmt: "%[1]v %[1]d"}}`, want: `1000000 1000000`},

		{in: `a`, transforms: match + `}}`, want: `1`},
		{in: `ab`, transforms: match + `}}`, want: `{b: 2}`},
		{in: `z`, transforms: match + `}}`, want: `null`},
		{in: `z`, transforms: match + `, fallbackValue: [f]}}`, want: `[f]`},
		{in: `z`, transforms: match + `, fallbackTo: Input}}`, want: `z`},
		{in: `true`, transforms: match + `}}`, want: `!match needs a string, not a boolean`},

		{in: `3`, transforms: `{math: {multiply: 1024}}`, want: `3072`},
		{in: `1.5`, transforms: `{math: {type: Multiply, multiply: 3}}`, want: `4.5`},
		{in: `1.5`, transforms: `{math: {multiply: 2}}`, want: `3`},
		{in: `9223372036854775807`, transforms: `{math: {multiply: 2}}`, want: `!out of range`},
		{in: `1e308`, transforms: `{math: {multiply: 10}}`, want: `!out of range`},
		{in: `"3"`, transforms: `{math: {multiply: 2}}`, want: `!math needs a number`},
		{in: `1`, transforms: `{math: {clampMin: 2}}`, want: `2`},
		{in: `5`, transforms: `{math: {type: ClampMin, clampMin: 2}}`, want: `5`},
		{in: `9`, transforms: `{math: {clampMax: 8}}`, want: `8`},
		{in: `8.9`, transforms: `{math: {type: ClampMax, clampMax: 8}}`, want: `8.9`},

		{in: `a`, transforms: `{type: string, string: {fmt: "%s-100%%"}}`, want: `a-100%`},
		{in: `20`, transforms: `{string: {fmt: "%04dGi"}}`, want: `0020Gi`},
		{in: `20`, transforms: `{string: {fmt: "v%.1f"}}`, want: `v20.0`},
		{in: `20`, transforms: `{string: {fmt: "v"}}`, want: `v%!(EXTRA float64=20)`, legacy: `v%!(EXTRA int64=20)`},
		{in: `20`, transforms: `{string: {fmt: "%*d"}}`, want: `!needs a fixed width`},
		{in: `a`, transforms: `{string: {convert: toUpper}}`, want: `!"toUpper" is unknown`},
		{in: `1.5`, transforms: `{string: {fmt: "v%d"}}`, want: `v%!d(float64=1.5)`},
		{in: `1000000`, transforms: `{string: {fmt: "v%v"}}`, want: `v1000000`},
		{in: `1000000`, transforms: `{convert: {toType: int}}, {string: {fmt: "v%v"}}`, want: `v1000000`},
		{in: `9007199254740993`, transforms: `{string: {fmt: "v%d"}}`, want: `v9007199254740993`},
		{in: `aB`, transforms: `{string: {convert: ToUpper}}`, want: `AB`},
		{in: `aB`, transforms: `{string: {type: Convert, convert: ToLower}}`, want: `ab`},
		{in: `12`, transforms: `{string: {convert: ToBase64}}`, want: `MTI=`},
		{in: `aGk=`, transforms: `{string: {convert: FromBase64}}`, want: `hi`},
		{in: `/w==`, transforms: `{string: {convert: FromBase64}}`, want: `"\uFFFD"`},
		{in: `/w==`, transforms: `{string: {convert: FromBase64}}, {string: {convert: ToBase64}}`, want: `/w==`},
		{in: `"*"`, transforms: `{string: {convert: FromBase64}}`, want: `!not base64`},
		{in: `{b: 1000000, a: x}`, transforms: `{string: {convert: ToJson}}`, want: `'{"a":"x","b":1000000}'`},
		{in: `abc`, transforms: `{string: {convert: ToSha1}}`, want: `a9993e364706816aba3e25717850c26c9cd0d89d`},
		{in: `abc`, transforms: `{string: {convert: ToSha256}}`, want: `ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad`},
		{in: `{}`, transforms: `{string: {convert: ToSha256}}`, want: `44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a`},
		{in: `abc`, transforms: `{string: {convert: ToSha512}}, {string: {fmt: "%.16s"}}`, want: `ddaf35a193617aba`},
		{in: `Wikipedia`, transforms: `{string: {convert: ToAdler32}}`, want: `"300286872"`},
		{in: `aba`, transforms: `{string: {type: TrimPrefix, trim: a}}`, want: `ba`},
		{in: `aba`, transforms: `{string: {type: TrimSuffix, trim: a}}`, want: `ab`},
		{in: `"iam::42:role"`, transforms: `{string: {regexp: {match: ':(\d+):', group: 1}}}`, want: `"42"`},
		{in: `a42`, transforms: `{string: {regexp: {match: '\d'}}}`, want: `"4"`},
		{in: `a`, transforms: `{string: {regexp: {match: '\d'}}}`, want: `!does not match`},
		{in: `a`, transforms: `{string: {regexp: {match: a, group: 1}}}`, want: `!no group 1`},
		{in: `[a, 1, true]`, transforms: `{string: {join: {separator: ", "}}}`, want: `a, 1, true`},
		{in: `[]`, transforms: `{string: {join: {separator: ","}}}`, want: `""`},
		{in: `a`, transforms: `{string: {join: {separator: ","}}}`, want: `!needs an array`},
		{in: `a.b.c`, transforms: `{string: {replace: {search: ".", replace: ""}}}`, want: `abc`},

		{in: `123456789012`, transforms: `{convert: {toType: string}}`, want: `"123456789012"`},
		{in: `0.25`, transforms: `{convert: {toType: string}}`, want: `"0.25"`},
		{in: `true`, transforms: `{convert: {toType: string}}`, want: `"true"`},
		{in: `[]`, transforms: `{convert: {toType: string}}`, want: `!cannot convert an array to string`},
		{in: `"True"`, transforms: `{convert: {toType: bool}}`, want: `true`},
		{in: `1`, transforms: `{convert: {toType: bool}}`, want: `true`},
		{in: `2`, transforms: `{convert: {toType: bool}}`, want: `false`},
		{in: `"-7"`, transforms: `{convert: {toType: int}}`, want: `-7`},
		{in: `-2.9`, transforms: `{convert: {toType: int64}}`, want: `-2`},
		{in: `true`, transforms: `{convert: {toType: int}}`, want: `1`},
		{in: `1e30`, transforms: `{convert: {toType: int}}`, want: `!out of range`},
		{in: `"1.5"`, transforms: `{convert: {toType: int}}`, want: `!whole number`},
		{in: `"1.5"`, transforms: `{convert: {toType: float64}}`, want: `1.5`},
		{in: `"NaN"`, transforms: `{convert: {toType: float64}}`, want: `!out of range`},
		{in: `500m`, transforms: `{convert: {toType: float64, format: quantity}}`, want: `0.5`},
		{in: `2Ki`, transforms: `{convert: {toType: float64, format: quantity}}`, want: `2048`},
		{in: `"1e-999999999"`, transforms: `{convert: {toType: float64, format: quantity}}`, want: `!out of range`},
		{in: `2Ki`, transforms: `{convert: {toType: int, format: quantity}}`, want: `!quantity goes with float64`},
		{in: `'{"a":[1]}'`, transforms: `{convert: {toType: object, format: json}}`, want: `{a: [1]}`},
		{in: `'[1]'`, transforms: `{convert: {toType: array, format: json}}`, want: `[1]`},
		{in: `'[1]'`, transforms: `{convert: {toType: object, format: json}}`, want: `!not a JSON object`},
		{in: `a`, transforms: `{convert: {toType: string, format: json}}`, want: `a`},

		{in: `a`, transforms: strings.Repeat(`{string: {fmt: "%[1]s%[1]s%[1]s%[1]s"}},`, 40), want: `!limit of 2 MiB`},
		{in: `a`, transforms: strings.Repeat(`{string: {replace: {search: a, replace: aaaaaaaa}}},`, 40), want: `!limit of 2 MiB`},
		{in: `a`, transforms: strings.Repeat(`{string: {convert: ToBase64}},`, 200), want: `!limit of 2 MiB`},
	}
	for name, d := range dialects {
		for _, tc := range cases {
			t.Run(name+"/"+tc.in+" "+tc.transforms[:min(60, len(tc.transforms))], func(t *testing.T) {
				s := mustCompile(t, d, one(`{}`, `patches: [{fromFieldPath: spec.v, transforms: [`+tc.transforms+`]}]`))
				spec, err := renderR(t, s, request(t, `spec: {v: `+tc.in+`}`, ""))
				fields, _ := spec.(map[string]any)
				expect(t, cmp.Or(when(d == Legacy, tc.legacy), tc.want), fields["v"], err)
			})
		}
	}
}

func TestErrorsKeepSecrets(t *testing.T) {
	for _, transform := range []string{
		`{map: {a: b}}`, `{math: {multiply: 2}}`, `{string: {convert: FromBase64}}`, `{string: {regexp: {match: '^\d$'}}}`,
		`{string: {join: {separator: a}}}`, `{convert: {toType: int}}`, `{convert: {toType: bool}}`, `{convert: {toType: float64}}`,
		`{convert: {toType: float64, format: quantity}}`, `{convert: {toType: object, format: json}}`,
	} {
		s := mustCompile(t, Function, one(`{}`, `patches: [{type: ToCompositeFieldPath, fromFieldPath: data.p, toFieldPath: status.p, transforms: [`+transform+`]}]`))
		_, err := render(t, s, request(t, `{}`, `data: {p: "hunter2!"}`))
		expect(t, `!resource "r": patches[0] (data.p to status.p): transforms[0]: `, nil, err)
		if err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s reveals its input: %v", transform, err)
		}
	}
}
