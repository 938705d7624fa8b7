package gotemplate

import (
	"strings"
)

// A buffer takes output up to the limits.
type buffer struct {
	meter *meter
	text  strings.Builder
	data  []span
}

// expect notes the data in a text that is about to be written.
func (b *buffer) expect(t traced) error {
	for _, s := range t.data {
		if !isWords(t.text[s.start:s.end]) {
			s.start, s.end = s.start+b.text.Len(), s.end+b.text.Len()
			b.data = append(b.data, s)
		}
	}
	if len(b.data) > maxSpans {
		return errTooManySpans
	}
	return nil
}

func (b *buffer) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > maxValueSize {
		return 0, errLongOutput
	}
	if err := b.meter.allocate(len(p)); err != nil {
		return 0, err
	}
	return b.text.Write(p)
}
