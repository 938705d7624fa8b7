package gotemplate

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"time"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/core/pattern"
)

// Limits keep one template from exhausting the process. The budgets cover all
// runs of one step for one composite.
const (
	// maxSteps is the budget of work. A step is about one word of a template.
	maxSteps = 5_000_000
	// bytesPerStep is how much data a function may read for one step.
	bytesPerStep = 128
	// maxAllocated is the budget for the bytes of all values and output.
	maxAllocated = 128 << 20
	// maxValueSize bounds one value, and the output.
	maxValueSize = 8 << 20
	// maxValueDepth is how deeply lists and dicts may nest.
	maxValueDepth = 200
	// maxNesting counts the open template calls, blocks and parentheses.
	maxNesting = 2000
	// rangeLevels is the nesting that a range counts for: an error takes
	// quadratic time to leave nested ones.
	rangeLevels = 5
	// maxMethodArgument and maxKey are in bytes.
	maxMethodArgument = 256
	maxKey            = 16 << 10
	// maxDuration is the backstop for work that the budget underrates.
	maxDuration = 10 * time.Second

	maxTemplateSize    = 2 << 20
	maxCachedTemplates = 16
	maxDocuments       = 10_000
	// maxSpans bounds the values, other than words, that one text is made of.
	maxSpans = 100_000
	// maxRuns is the protocol's limit on answering requirements.
	maxRuns = 6
	// maxQuote is the most bytes of someone else's text in a message.
	maxQuote = 400
)

// A limitError says which limit stopped a template.
type limitError string

func (e limitError) Error() string { return string(e) }

func limitf(format string, args ...any) error { return limitError(fmt.Sprintf(format, args...)) }

var (
	errTooManySteps = limitf("stopped at the limit of %d steps: look for a loop that is endless or too long", maxSteps)
	errTooMuchData  = limitf("stopped at the limit of %d MiB for all the values that it builds", maxAllocated>>20)
	errTooLarge     = limitf("a value is larger than the limit of %d MiB", maxValueSize>>20)
	errLongOutput   = limitf("the output is larger than the limit of %d MiB", maxValueSize>>20)
	errTooManySpans = limitf("the output has more than the limit of %d values with punctuation or line breaks",
		maxSpans)
	errTooManyDocuments = limitf("the template's output has more than the limit of %d documents", maxDocuments)
	errTooDeep          = limitf("a value contains itself, or nests deeper than the limit of %d levels", maxValueDepth)
	errTooNested        = limitf("calls and blocks nest deeper than the limit of %d levels: look for endless recursion",
		maxNesting)
	errLongArgument = limitf("an argument is longer than the limit of %d bytes for a method or a version",
		maxMethodArgument)
	errLongPattern = asLimit(pattern.ErrTooLong)
	errLongKey     = limitf("the arguments of a cryptographic function are larger than the limit of %d KiB",
		maxKey>>10)
	errTooSlow = limitf("stopped at the time limit of %s", maxDuration)
)

// The sizes, in bytes, that a value counts for beside its contents.
const (
	itemSize  = 16
	entrySize = 48
	// indentSize is what a level of depth adds to each line of YAML or JSON.
	indentSize = 4
	// parsedSize is the most that one value takes while it is being parsed.
	parsedSize = 400
	// workFactor is the most that a function takes for each byte that it reads.
	workFactor = 16
)

// A meter holds what one step has used of its budgets. Amounts are floats so
// that a product of a template's numbers cannot overflow.
type meter struct {
	ctx       context.Context
	account   *budget.Account
	steps     float64
	allocated float64
	nesting   int
	// random is nil unless the step is repeatable.
	random *rand.Rand
}

func (m *meter) spend(steps float64) error {
	if m.steps += steps; m.steps > maxSteps {
		return errTooManySteps
	}
	if m.ctx.Err() != nil {
		return context.Cause(m.ctx)
	}
	return nil
}

// allocate accounts for one new value.
func (m *meter) allocate(size int) error {
	if size > maxValueSize {
		return errTooLarge
	}
	if m.allocated += float64(size); m.allocated > maxAllocated {
		return errTooMuchData
	}
	return m.charge(size)
}

// keep accounts for a new value, and all that is within it.
func (m *meter) keep(value any) error {
	var s sizer
	if err := m.read(&s, value); err != nil {
		return err
	}
	if err := m.allocate(s.size); err != nil {
		return err
	}
	return m.charge(s.overhead)
}

// charge counts memory in the budget that all passes share.
func (m *meter) charge(size int) error { return asLimit(m.account.Charge(size)) }

// borrow makes room in that budget for what one call needs while it runs.
func (m *meter) borrow(size int) error { return asLimit(m.account.Borrow(size)) }

// asLimit lets an error of the budget reach the user in its own words.
func asLimit(err error) error {
	if err == nil {
		return nil
	}
	return limitError(err.Error())
}

// visit pays for reading all of a value, and returns its size. Code that
// recurses without a bound, such as fmt's, is safe on a value that passes.
func (m *meter) visit(value any) (int, error) {
	var s sizer
	err := m.read(&s, value)
	return s.size, err
}

func (m *meter) read(s *sizer, value any) error {
	if err := s.add(value, 0); err != nil {
		return err
	}
	return m.spend(float64(s.size) / bytesPerStep)
}

// A sizer adds up a value as if it were written out, counting shared parts as
// often as they appear. It gives up at the limits.
type sizer struct {
	size int
	// overhead is the memory that Go takes for the value beside its size.
	overhead int
}

func (s *sizer) add(value any, depth int) error {
	if depth > maxValueDepth {
		return errTooDeep
	}
	s.size += itemSize + depth
	s.overhead += budget.ValueSize - itemSize
	switch v := value.(type) {
	case nil, bool, int, int64, float64:
	case string:
		s.addText(v, depth)
	case []byte:
		s.size += len(v)
	case []any:
		for _, e := range v {
			if err := s.add(e, depth+1); err != nil {
				return err
			}
		}
	case map[string]any:
		s.overhead += budget.MapSize(len(v))
		for key, e := range v {
			s.addText(key, depth)
			if err := s.add(e, depth+1); err != nil {
				return err
			}
		}
	default:
		if err := s.addOther(reflect.ValueOf(value), depth); err != nil {
			return err
		}
	}
	if s.size > maxValueSize {
		return errTooLarge
	}
	return nil
}

func (s *sizer) addText(text string, depth int) {
	s.size += len(text)
	if depth > 0 {
		s.size += strings.Count(text, "\n") * depth * indentSize
	}
}

// addOther handles the typed lists, dicts and structs that functions return.
func (s *sizer) addOther(v reflect.Value, depth int) error {
	switch v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			if err := s.add(v.Index(i).Interface(), depth+1); err != nil {
				return err
			}
		}
	case reflect.Map:
		// The body of a loop over v.Seq2 is a closure, which would move every sizer to the heap.
		for entries := v.MapRange(); entries.Next(); {
			if err := s.add([]any{entries.Key().Interface(), entries.Value().Interface()}, depth); err != nil {
				return err
			}
		}
	case reflect.Struct:
		for i := range v.NumField() {
			s.size += itemSize + surfaceSize(v.Field(i))
		}
	default:
		s.size += surfaceSize(v)
	}
	return nil
}

// surfaceSize is the size of a value without what its elements refer to.
func surfaceSize(v reflect.Value) int {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	switch v.Kind() {
	case reflect.String:
		return v.Len()
	case reflect.Slice:
		return v.Len() * int(v.Type().Elem().Size())
	case reflect.Map:
		return v.Len() * entrySize
	default:
		return 0
	}
}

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
