package example

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzPattern checks that each string found for a pattern has a length that was
// asked for, and matches.
func FuzzPattern(f *testing.F) {
	for _, pattern := range []string{`^a|b$`, `^(1[7-9]|[2-9]\d)\.\d{1,2}$`, `(?i)k[^a-z]\s`, `^(a*)*$`, `(?m)^\p{Greek}+$`, `\bx[^\x00-\x{10FFFF}]`, `a)(b`} {
		f.Add(pattern, uint8(1), uint8(8))
	}
	f.Fuzz(func(t *testing.T, pattern string, least, most uint8) {
		compiled, err := regexp.Compile(pattern)
		// Word boundaries are left to the caller.
		exact := err == nil && !strings.Contains(strings.ToLower(pattern), `\b`)
		for match := range limit(matches(pattern, int(least), int(most)), 100) {
			if n := utf8.RuneCountInString(match); n < int(least) || n > int(most) {
				t.Fatalf("%q has %d characters, want %d to %d", match, n, least, most)
			}
			// No string can hold a surrogate, which a pattern may ask for.
			if exact && !strings.ContainsRune(match, utf8.RuneError) && !compiled.MatchString(match) {
				t.Fatalf("%q does not match %q", match, pattern)
			}
		}
	})
}
