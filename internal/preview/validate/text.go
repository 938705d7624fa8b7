package validate

import (
	"fmt"
	"strings"
	"unicode"
)

// colours holds each severity's terminal attributes.
var colours = map[Severity]string{Error: "1;31", Warning: "1;33", Note: "1;36"}

// Text returns the finding as one line, in the form that editors link to.
func (f Finding) Text(colour bool) string {
	place, severity, text := f.File, string(f.Severity), f.Message
	if f.Line > 0 {
		place = fmt.Sprintf("%s:%d:%d", f.File, f.Line, f.Column)
	}
	if colour {
		severity = "\x1b[" + colours[f.Severity] + "m" + severity + "\x1b[0m"
	}
	if f.Field != "" {
		text = f.Field + ": " + text
	}
	if f.Suggestion != "" {
		text += fmt.Sprintf("; did you mean %q?", f.Suggestion)
	}
	return printable(place) + ": " + severity + ": " + printable(text)
}

// printable keeps a file's text from breaking the line or driving the terminal.
func printable(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}

// maxListed bounds the choices that a message spells out.
const maxListed = 12

// listed joins words as a sentence does: "a, b or c".
func listed(words []string, conjunction string) string {
	switch n := len(words); {
	case n > maxListed:
		return fmt.Sprintf("%s %s %d more", strings.Join(words[:maxListed], ", "), conjunction, n-maxListed)
	case n > 1:
		return strings.Join(words[:n-1], ", ") + " " + conjunction + " " + words[n-1]
	default:
		return strings.Join(words, "")
	}
}
