package patch

import "testing"

func TestWholeNumbersPrintAsDigits(t *testing.T) {
	const composite = `spec: {id: 123456789012, ids: [123456789012, 0.5], json: "[123456789012]", key: a, size: 1Ti}`
	transformed := func(from, transforms string) string {
		return `fromFieldPath: spec.` + from + `, transforms: [` + transforms + `]`
	}
	for fields, want := range map[string]string{
		transformed("id", `{string: {fmt: "%[1]v %[1]s %[1]d %[1]q"}}`):                              `'123456789012 123456789012 123456789012 "123456789012"'`,
		transformed("id", `{string: {fmt: "%.0[1]f %.1[1]f %13[1]s"}}`):                              `"123456789012 123456789012.0  123456789012"`,
		transformed("id", `{string: {convert: ToUpper}}`):                                            `"123456789012"`,
		transformed("id", `{string: {convert: ToBase64}}`):                                           `MTIzNDU2Nzg5MDEy`,
		transformed("id", `{string: {type: TrimPrefix, trim: "123"}}`):                               `"456789012"`,
		transformed("id", `{string: {regexp: {match: '\d{4}$'}}}`):                                   `"9012"`,
		transformed("id", `{string: {replace: {search: "0", replace: "-"}}}`):                        `123456789-12`,
		transformed("id", `{math: {multiply: 1000001}}, {string: {fmt: "%v"}}`):                      `"123456912468789012"`,
		transformed("ids", `{string: {join: {separator: ","}}}`):                                     `"123456789012,0.5"`,
		transformed("ids", `{string: {fmt: "%s"}}`):                                                  `"[123456789012 0.5]"`,
		transformed("json", `{convert: {toType: array, format: json}}, {string: {fmt: "%v"}}`):       `"[123456789012]"`,
		transformed("key", `{map: {a: 123456789012}}, {string: {fmt: "%v"}}`):                        `"123456789012"`,
		transformed("size", `{convert: {toType: float64, format: quantity}}, {string: {fmt: "%v"}}`): `"1099511627776"`,

		`combine: {variables: [{fromFieldPath: spec.key}, {fromFieldPath: spec.id}], string: {fmt: "%s:%s"}}`: `"a:123456789012"`,
	} {
		for name, d := range dialects {
			t.Run(name+"/"+fields, func(t *testing.T) {
				s := mustCompile(t, d, one(`{}`, `patches: [{toFieldPath: spec.v, `+fields+`}]`))
				spec, err := renderR(t, s, request(t, composite, ""))
				expect(t, `v: `+want, spec, err)
			})
		}
	}
}
