package gotemplate

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
)

// Marks are written in these CJK ideographs, which quoting and upper leave alone.
const (
	firstLetter = '\U00020000'
	letterCount = 40_000
)

// A mark encloses the spans of a text while a helper rearranges it. It is random,
// so that data cannot have it. One more letter follows each mark: the first ends
// a span, and the others start one and give its indent and whether it is mixed.
type mark string

func newMark() mark {
	var text [4]rune
	for i := range text {
		text[i] = firstLetter + rand.Int32N(letterCount)
	}
	return mark(text[:])
}

func (m mark) enclose(t traced) string {
	var out strings.Builder
	end := 0
	for _, s := range t.data {
		code := 2 + 2*min(s.indent, letterCount/4)
		if s.mixed {
			code++
		}
		out.WriteString(t.text[end:s.start] + string(m) + string(firstLetter+rune(code))) //nolint:gosec // It is small.
		out.WriteString(t.text[s.start:s.end] + string(m) + string(firstLetter))
		end = s.end
	}
	return out.String() + t.text[end:]
}

// remove is the reverse of enclose. It returns false if the marks do not pair up.
func (m mark) remove(text string) (traced, bool) {
	var out strings.Builder
	var data []span
	for depth := 0; depth >= 0 && len(data) <= maxSpans; {
		before, after, found := strings.Cut(text, string(m))
		out.WriteString(before)
		if !found {
			return traced{out.String(), slices.DeleteFunc(data, func(s span) bool { return s.start == s.end })}, depth == 0
		}
		letter, size := utf8.DecodeRuneInString(after)
		code := int(letter - firstLetter)
		if depth == 0 {
			data = append(data, span{start: out.Len(), indent: max(code/2-1, 0)})
		}
		open := &data[len(data)-1]
		open.end, open.mixed, text = out.Len(), open.mixed || code%2 == 1, after[size:]
		if code > 0 {
			depth++
		} else {
			depth--
		}
	}
	return traced{}, false
}

// A marker puts marks around the data in the arguments of one call.
type marker struct {
	*instance
	// mark is empty until there is data.
	mark mark
}

func (m *marker) markValue(value any) any {
	raw, isBytes := value.([]byte)
	t := m.traceValue(value)
	if isBytes {
		t = m.trace(string(raw))
	}
	if len(t.data) == 0 {
		return value
	}
	if m.mark == "" {
		m.mark = newMark()
	}
	if isBytes {
		return []byte(m.mark.enclose(t))
	}
	return m.mark.enclose(t)
}

func (m *marker) markItems(list any) any {
	v := reflect.ValueOf(list)
	if v.Kind() != reflect.Slice {
		return m.markValue(list)
	}
	items := make([]any, v.Len())
	for i := range items {
		items[i] = m.markValue(v.Index(i).Interface())
	}
	return items
}
