package graph

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/cel-go/cel"
)

// FuzzSplit checks that escaped text stays text, and that an expression ends
// where CEL's own parser has it end.
func FuzzSplit(f *testing.F) {
	for _, text := range []string{`{"a": '}'}.a`, `r"\" + """}"}"""`, "a // }\n", `b'\'}'`, "$${a} ${b} $$", "${", `br"\"`, `rb"\"`, `''+'}'`, `"""\""""`} {
		f.Add(text)
	}
	env, err := cel.NewEnv(cel.OptionalTypes())
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string) {
		expect := func(s string, want ...segment) {
			if got, err := split(s); err != nil || !slices.Equal(got, want) {
				t.Errorf("%q splits into %+v with the error %v, want %+v", s, got, err, want)
			}
		}
		expect("a"+strings.ReplaceAll(text, opening, escape), segment{text: "a" + text})
		if _, issues := env.Parse(text); issues.Err() == nil {
			expect("a${"+text+"\n}b}", segment{text: "a"}, segment{text: strings.TrimSpace(text), isExpression: true},
				segment{text: "b}"})
		}
	})
}
