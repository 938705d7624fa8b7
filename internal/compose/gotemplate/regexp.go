package gotemplate

import (
	"io"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

const (
	// movesPerStep is how often a step lets an instruction of a pattern meet a
	// character.
	movesPerStep = 32
	// cheapSteps is a worst case that is charged without finding the true cost.
	cheapSteps = 200
)

// instructions pays for compiling a pattern, and returns its size. A pattern
// that does not compile is left for the function to report.
func (m *meter) instructions(pattern string) (float64, error) {
	if len(pattern) > maxPattern {
		return 0, errLongPattern
	}
	var size float64
	if parsed, err := syntax.Parse(pattern, syntax.Perl); err == nil {
		if compiled, err := syntax.Compile(parsed.Simplify()); err == nil {
			size = float64(len(compiled.Inst))
		}
	}
	return size, m.spend(50 + 5*size)
}

func priceFirstMatch(m *meter, a arguments) error {
	size, err := m.instructions(a.text(0))
	if err != nil {
		return err
	}
	return m.spend(size * a.length(1) / movesPerStep)
}

// priceAllMatches also covers a replacement, if the third argument is one.
func priceAllMatches(m *meter, a arguments) error {
	size, err := m.instructions(a.text(0))
	if err != nil {
		return err
	}
	// Each search may read to the end of the text, though few do.
	matches := a.length(1) + 1
	if worst := matches * a.length(1) * size / movesPerStep; worst <= cheapSteps {
		err = m.spend(worst)
	} else {
		matches, err = m.rehearse(a.text(0), a.text(1), size)
	}
	if err != nil {
		return err
	}
	references := float64(strings.Count(a.text(2), "$"))
	return fits(matches*(itemSize+a.length(2)) + references*a.length(1))
}

// rehearse counts the matches through a reader, which unlike the real search
// can be stopped.
func (m *meter) rehearse(pattern, text string, size float64) (matches float64, err error) {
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
	r := &meteredReader{meter: m, steps: size / movesPerStep}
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
	meter *meter
	steps float64
	text  strings.Reader
	err   error
}

func (r *meteredReader) ReadRune() (c rune, size int, err error) {
	if r.err = r.meter.spend(r.steps); r.err != nil {
		return 0, 0, io.EOF
	}
	return r.text.ReadRune()
}
