package gotemplate

import (
	"sort"
	"strings"
	"unicode"
)

// A traced text knows which of its parts came from the template's data. The
// rest was written by the template's author, and only that may be YAML syntax.
type traced struct {
	text string
	// data is in order, and leaves out the parts that are words.
	data []span
}

// A span is a range of bytes that came from data.
type span struct {
	start, end int
	// indent is how many spaces the indent helper has put after its line feeds.
	indent int
	// mixed says that a helper blended the author's text into it, so that it
	// cannot be read as YAML without the data taking part in the author's syntax.
	mixed bool
}

// allData returns text that has nothing of the author's.
func allData(text string) traced { return traced{text, []span{{end: len(text)}}} }

func (t traced) slice(start, end int) traced {
	out := traced{text: t.text[start:end]}
	first := sort.Search(len(t.data), func(i int) bool { return t.data[i].end > start })
	for _, s := range t.data[first:] {
		if s.start >= end {
			break
		}
		s.start, s.end = max(s.start, start)-start, min(s.end, end)-start
		out.data = append(out.data, s)
	}
	return out
}

// indented traces the result of indent or nindent for the text.
func (t traced) indented(result string, spaces int) traced {
	out := traced{text: result}
	// The result starts with what precedes the first line.
	shift, end := len(result)-len(t.text)-spaces*strings.Count(t.text, "\n"), 0
	move := func(to int) int {
		shift, end = shift+spaces*strings.Count(t.text[end:to], "\n"), to
		return to + shift
	}
	for _, s := range t.data {
		s.start = move(s.start)
		s.end, s.indent = move(s.end), s.indent+spaces
		out.data = append(out.data, s)
	}
	return out
}

// isOneValue reports whether the text is one value of the data, and white space.
func (t traced) isOneValue() bool {
	return len(t.data) == 1 && !t.data[0].mixed && isBlank(t.text[:t.data[0].start]) && isBlank(t.text[t.data[0].end:])
}

// isMixed reports whether the text has both data and syntax of the author's.
func (t traced) isMixed() bool { return len(t.data) > 0 && !t.isOneValue() }

// masked returns the text at the same length, with each span as spaces and a
// zero. That is valid JSON both as a value and inside a string.
func (t traced) masked() string {
	if len(t.data) == 0 {
		return t.text
	}
	out := []byte(t.text)
	for _, s := range t.data {
		for i := s.start; i < s.end; i++ {
			out[i] = ' '
		}
		out[s.end-1] = '0'
	}
	return string(out)
}

func isBlank(text string) bool { return strings.Trim(text, whiteSpace) == "" }

// isWords reports whether text is letters, digits and the punctuation of names
// and addresses, in an order that is no YAML syntax in any place. Most data is,
// and needs no tracing. Whatever else is judged by where it lies.
func isWords(text string) bool {
	last := ' '
	for i, c := range text {
		switch {
		case unicode.IsLetter(c) || unicode.IsDigit(c) || c == '_' || c == '/' || c == '+':
		case last == ' ' && (i > 0 || c != '-' && c != '.'):
			return false
		case i == 1 && (last == '-' || last == '.'):
			return false
		case c == ' ' && last == ':' || !strings.ContainsRune(" .:-@=", c):
			return false
		}
		last = c
	}
	return text == "" || text != "-" && last != ' ' && last != ':'
}
