package gotemplate

import (
	"fmt"
	"regexp"
	"strings"
)

const (
	// lineBreaks are those of YAML 1.1.
	lineBreaks = "\n\r\u0085\u2028\u2029"
	whiteSpace = " \t\r\n"
)

var (
	lineBreak = regexp.MustCompile(`\r\n|[` + lineBreaks + `]`)
	// itemStart matches a line up to where an item of a block sequence begins.
	itemStart = regexp.MustCompile(`^(?: *- +)+$`)
	// typedWord matches what may be a number, a boolean or null.
	typedWord = regexp.MustCompile(`^(?:[-+]?\.?\w[\w.+-]*|~)$`)
)

// A hole is a place in a template's output where data was printed, surrounded by the author's own text.
type hole struct {
	span
	text string
	// before and after are the author's text on the hole's line, up to the
	// neighbouring holes. startsLine and endsLine say that there are none.
	before, after        string
	startsLine, endsLine bool
	// indentation is that of the line.
	indentation int

	// value is what a hole that may hold block YAML reads as, if it is valid.
	value any
	valid bool
	// token stands for the hole while the author's text is parsed.
	token string
	place place
}

// holesOf returns a document's holes. Lines of data that follow each other at one
// indentation are one hole, since a loop may print YAML line by line.
func holesOf(doc traced) []*hole {
	var holes []*hole
	end, indentation, joinable := 0, 0, false
	for i, s := range doc.data {
		next := len(doc.text)
		if i+1 < len(doc.data) {
			next = doc.data[i+1].start
		}
		gap := doc.text[end:s.start]
		h := &hole{span: s, text: doc.text[s.start:s.end], before: gap[strings.LastIndexByte(gap, '\n')+1:]}
		h.after, _, h.endsLine = strings.Cut(doc.text[s.end:next], "\n")
		h.startsLine, h.endsLine = i == 0 || h.before != gap, h.endsLine || i+1 == len(doc.data)
		if h.startsLine {
			indentation = leadingSpaces(h.before)
		}
		h.indentation, end = indentation, s.end

		isLine := h.ownsLine() && !h.mixed && !strings.ContainsAny(h.text, lineBreaks)
		if last := len(holes) - 1; joinable && isLine && isBlank(gap) && holes[last].before == h.before {
			joined := holes[last]
			joined.end, joined.text, joined.after = h.end, doc.text[joined.start:h.end], h.after
			joined.indent = len(h.before)
		} else {
			holes = append(holes, h)
		}
		joinable = isLine
	}
	return holes
}

func leadingSpaces(text string) int { return len(text) - len(strings.TrimLeft(text, " ")) }

// closesLine reports whether at most a comment follows the hole.
func (h *hole) closesLine() bool {
	rest := strings.TrimLeft(h.after, whiteSpace)
	return rest == "" && h.endsLine || rest != h.after && strings.HasPrefix(rest, "#")
}

// ownsLine reports whether the hole has lines to itself, as after nindent.
func (h *hole) ownsLine() bool { return h.startsLine && isBlank(h.before) && h.closesLine() }

// mayBeBlock reports whether a block mapping or sequence can begin at the hole.
func (h *hole) mayBeBlock() bool {
	return h.ownsLine() || h.startsLine && h.closesLine() && itemStart.MatchString(h.before)
}

func (h *hole) padding() string { return strings.Repeat(" ", len(h.before)) }

// readBlock reads the hole by itself, at its column. So its lines can neither
// reach further left, nor leave anything open, nor refer to an anchor outside.
func (h *hole) readBlock(parse parser) {
	value, err := parse(h.padding()+h.text+"\n", true)
	isText := value == any(strings.Trim(h.text, whiteSpace))
	h.value, h.valid = value, err == nil && (isText || !h.mixed) && !strings.Contains("\n"+h.padding()+h.text, "\n---")
}

// block returns the mapping or the sequence that the hole has in block style.
func (h *hole) block() (map[string]any, []any) {
	if !h.valid || strings.IndexAny(strings.TrimLeft(h.text, whiteSpace), "[{") == 0 {
		return nil, nil
	}
	mapping, _ := h.value.(map[string]any)
	sequence, _ := h.value.([]any)
	return mapping, sequence
}

// placeholder returns the token in the shape that the hole's neighbours expect.
func (h *hole) placeholder() string {
	switch mapping, sequence := h.block(); {
	case mapping != nil:
		return h.token + ": 0"
	case sequence != nil:
		return "- " + h.token
	case h.ownsLine() && (!h.valid || h.value == nil):
		return "# " + h.token
	}
	return h.token
}

// plainText returns the hole's part of a plain scalar. One line loses the white
// space at the scalar's ends, as it would in YAML.
func (h *hole) plainText() string {
	text := h.text
	if strings.HasPrefix(h.place.scalar.Value, h.token) {
		text = strings.TrimLeft(text, whiteSpace)
	}
	if strings.HasSuffix(h.place.scalar.Value, h.token) {
		text = strings.TrimRight(text, whiteSpace)
	}
	if strings.ContainsAny(text, lineBreaks) {
		return h.unindented(h.indent)
	}
	return text
}

// startsValue reports whether the hole begins as a value that is not plain does.
func (h *hole) startsValue() bool {
	return strings.IndexAny(strings.TrimLeft(h.text, whiteSpace), `"'[{|>`) == 0
}

// plainValue returns the value of a hole that is all of a plain scalar: the one
// that it spells out, as toJson would write it, or else its text.
func (h *hole) plainValue(parse parser) any {
	text := strings.Trim(h.text, whiteSpace)
	switch {
	case h.ownsLine() || text == "":
		return h.value
	case !h.startsValue() && !typedWord.MatchString(text):
		return h.plainText()
	}
	value, err := parse(h.text+"\n", true)
	_, isString := value.(string)
	isQuoted, isBlock := strings.ContainsAny(text[:1], `"'`), strings.ContainsAny(text[:1], "|>")
	if err != nil || (isQuoted || isBlock) && !isString || isBlock && !strings.Contains(text, "\n") {
		return h.plainText()
	}
	return value
}

// quotedText returns the hole's part of a quoted scalar. Its escapes count, since
// a helper may have written them, unless the text would end the scalar.
func (h *hole) quotedText(parse parser, quote string) string {
	if !strings.ContainsAny(h.text, `\'`) || strings.ContainsAny(h.text, lineBreaks) {
		return h.unindented(h.indent)
	}
	value, _ := parse(quote+h.text+h.token+quote, true)
	scalar, _ := value.(string)
	if text, complete := strings.CutSuffix(scalar, h.token); complete {
		return text
	}
	return h.text
}

// fitsBlockScalar reports whether every line of the hole is inside its scalar.
func (h *hole) fitsBlockScalar() bool {
	lines := lineBreak.Split(h.text, -1)[1:]
	for i, line := range lines {
		empty := strings.Trim(line, " ") == "" && (i+1 < len(lines) || h.endsLine && h.after == "")
		if !empty && leadingSpaces(line) < h.place.indentation {
			return false
		}
	}
	return true
}

// unindented returns the hole's text less some spaces after each line feed.
func (h *hole) unindented(spaces int) string {
	return strings.ReplaceAll(h.text, "\n"+strings.Repeat(" ", spaces), "\n")
}

// A placeError is the line of a value that can be neither text nor YAML there.
type placeError int

func (e placeError) Error() string {
	return fmt.Sprintf("the value that is printed at line %d does not stay in its place: "+
		"print text with quote; YAML must be valid by itself, be one document, and be indented with nindent", int(e))
}

func (t traced) placeError(s span) error {
	return placeError(strings.Count(t.text[:s.start], "\n") + 1)
}
