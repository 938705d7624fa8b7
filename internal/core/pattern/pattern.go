// Package pattern measures the work of a regular expression before Go does it, in
// a call that nothing can cancel. A search takes at most one move for each
// instruction of the pattern and each byte of the text.
package pattern

import (
	"io"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

const (
	// MaxLength is in bytes.
	MaxLength = 4 << 10
	// MaxInstructions bounds a pattern with its counted repetitions written out.
	MaxInstructions = 50_000
)

// A TooLargeError refuses a pattern that would take too much memory to compile.
type TooLargeError struct{ how string }

func (e TooLargeError) Error() string { return "a pattern " + e.how }

// The ways in which a pattern can be too large.
var (
	ErrTooLong     = TooLargeError{"is longer than the limit of 4 KiB"}
	errTooRepeated = TooLargeError{"has more than the limit of 50,000 parts with its repetitions written out"}
)

// Instructions returns about how many a pattern compiles to, or a TooLargeError. It is
// zero for a pattern that does not compile.
func Instructions(pattern string) (int, error) {
	if len(pattern) > MaxLength {
		return 0, ErrTooLong
	}
	var size int
	if parsed, err := syntax.Parse(pattern, syntax.Perl); err == nil {
		size = instructions(parsed)
	}
	if size > MaxInstructions {
		return 0, errTooRepeated
	}
	return size, nil
}

// instructions cannot overflow: the parser allows at most 1,000 copies of any part.
func instructions(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += instructions(sub)
	}
	if re.Op == syntax.OpRepeat {
		size *= max(re.Min, re.Max, 1)
	}
	return size
}

// CountMatches finds all matches through a reader, which unlike the real search
// can be stopped. Each search may read to the end of the text, though few do. It
// calls read for each character, and ends with the first error of that.
func CountMatches(pattern, text string, read func() error) (matches int, err error) {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return 0, err
	}
	// Later searches start a character early, so that ^ and \b see it.
	later, err := regexp.Compile(`(?s:.)(?:` + pattern + `)`)
	if err != nil {
		// The pattern ends inside \Q.
		if later, err = regexp.Compile(`(?s:.)(?:` + pattern + `\E)`); err != nil {
			return 0, err
		}
	}
	r := &meteredReader{read: read}
	for start := 0; start < len(text); re = later {
		r.text.Reset(text[start:])
		match := re.FindReaderIndex(r)
		if match == nil || r.err != nil {
			break
		}
		matches++
		_, last := utf8.DecodeLastRuneInString(text[start : start+match[1]])
		_, first := utf8.DecodeRuneInString(text[start:])
		if advance := match[1] - last; advance > 0 {
			start += advance
		} else if re == later {
			start += first
		}
	}
	return matches, r.err
}

type meteredReader struct {
	read func() error
	text strings.Reader
	err  error
}

func (r *meteredReader) ReadRune() (c rune, size int, err error) {
	if r.err = r.read(); r.err != nil {
		return 0, 0, io.EOF
	}
	return r.text.ReadRune()
}
