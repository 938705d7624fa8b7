package graph

import (
	"strings"

	"github.com/pkg/errors"
)

const (
	opening = "${"
	// escape stands for a literal opening.
	escape = "$${"
)

// A segment is a run of plain text, or the source of one expression.
type segment struct {
	text         string
	isExpression bool
}

// split finds the expressions in a string.
func split(s string) ([]segment, error) {
	var segments []segment
	var plain strings.Builder
	flush := func() {
		if plain.Len() > 0 {
			segments = append(segments, segment{text: plain.String()})
			plain.Reset()
		}
	}
	for s != "" {
		switch {
		case strings.HasPrefix(s, escape):
			plain.WriteString(opening)
			s = s[len(escape):]
		case strings.HasPrefix(s, opening):
			s = s[len(opening):]
			end := closingBrace(s)
			if end < 0 {
				return nil, errors.New("has a ${ that is never closed: end the expression with }, or write $${ for a literal ${")
			}
			flush()
			segments = append(segments, segment{text: strings.TrimSpace(s[:end]), isExpression: true})
			s = s[end+1:]
		default:
			plain.WriteByte(s[0])
			s = s[1:]
		}
	}
	flush()
	return segments, nil
}

// closingBrace returns where the expression that starts s ends, or -1. Braces in
// its maps, strings and comments do not end it.
func closingBrace(s string) int {
	depth := 0
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '{':
			depth++
		case c == '}' && depth == 0:
			return i
		case c == '}':
			depth--
		case c == '"' || c == '\'':
			i = closingQuote(s, i)
		case strings.HasPrefix(s[i:], "//"):
			comment, _, _ := strings.Cut(s[i:], "\n")
			i += len(comment)
		}
	}
	return -1
}

// closingQuote returns the last index of the string literal whose quote is at start.
func closingQuote(s string, start int) int {
	quote := s[start : start+1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(s[start:], triple) {
		quote = triple
	}
	raw := start > 0 && (s[start-1] == 'r' || s[start-1] == 'R')
	for i := start + len(quote); i < len(s); i++ {
		if strings.HasPrefix(s[i:], quote) {
			return i + len(quote) - 1
		}
		if s[i] == '\\' && !raw {
			i++
		}
	}
	return len(s)
}

// sole returns the source of the one expression that, but for white space, is
// all of the segments.
func sole(segments []segment) (source string, ok bool) {
	for _, s := range segments {
		switch {
		case s.isExpression && !ok:
			source, ok = s.text, true
		case s.isExpression || strings.TrimSpace(s.text) != "":
			return "", false
		}
	}
	return source, ok
}
