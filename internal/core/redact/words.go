package redact

import (
	"encoding/base64"
	"encoding/hex"
	"html"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	// prose matches a token that a person would write: a word, an identifier in
	// camel case, a short number with its unit, or a name such as int64 or v1beta1.
	prose = regexp.MustCompile(
		`^(?:(?:[A-Z]?[a-z]{1,24}|[A-Z]{1,5}s?)(?:[A-Z][a-z]{2,20}|[A-Z]{2,5}s?(?:[A-Z][a-z]{2,20}|$)|` +
			`As|At|By|Id|If|In|Ip|Is|Of|On|Or|To|Up)*|\d{1,5}(?:[a-z]{0,6}|[KMGTPE]i?B?)|` +
			`[A-Za-z]{1,8}(?:8|16|32|64|256|512)|[A-Za-z]{1,3}\d|v\d+(?:(?:alpha|beta)\d+)?|[KMGTPE]iB|k8s[a-z]*)$`)
	// escape matches one character as Go, JSON or a URL escapes it.
	escape = regexp.MustCompile(`%[0-9a-fA-F]{2}|\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)`)
	// base64Run matches hexadecimal text too.
	base64Run = regexp.MustCompile(`[A-Za-z0-9+/]{8,}`)
)

// joiners may stand between the tokens of a name, a path or an address.
const joiners = `.-_/:,='()[]{}<>*`

// isSeparator tells the characters that are part of no token.
func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

func isProse(token string) bool { return prose.MatchString(token) }

// consistsOf reports whether a word has only joiners, and tokens that pass.
func consistsOf(word string, passes func(token string) bool) bool {
	if strings.ContainsFunc(word, func(r rune) bool { return isSeparator(r) && !strings.ContainsRune(joiners, r) }) {
		return false
	}
	for token := range strings.FieldsFuncSeq(word, isSeparator) {
		if !passes(token) {
			return false
		}
	}
	return true
}

// normalForms returns the letters and digits of a text, in lower case: as it is, unescaped, and decoded. A
// message may quote a value, escape it or change its case, and the two still have a normal form in common.
func normalForms(text string) [3]string {
	return [...]string{letters(text), letters(unescaped(text)), letters(decoded(text))}
}

func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if isSeparator(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, text)
}

// unescaped undoes two levels of escaping, as a quoted message has of a quoted value.
func unescaped(text string) string {
	if !strings.ContainsAny(text, `%\&`) {
		return text
	}
	for range 2 {
		text = escape.ReplaceAllStringFunc(html.UnescapeString(text), func(sequence string) string {
			if plain, err := strconv.Unquote(`"` + strings.Replace(sequence, "%", `\x`, 1) + `"`); err == nil {
				return plain
			}
			return sequence[1:]
		})
	}
	return text
}

// decoded replaces the runs of base64 and hexadecimal that stand for text.
func decoded(text string) string {
	return base64Run.ReplaceAllStringFunc(text, func(run string) string {
		data, err := hex.DecodeString(run)
		if err != nil {
			data, err = base64.RawStdEncoding.DecodeString(run)
		}
		if err != nil || !utf8.Valid(data) {
			return run
		}
		return string(data)
	})
}
