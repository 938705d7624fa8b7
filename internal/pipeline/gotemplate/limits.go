package gotemplate

import (
	"fmt"
	"time"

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

// asLimit lets an error of the budget reach the user in its own words.
func asLimit(err error) error {
	if err == nil {
		return nil
	}
	return limitError(err.Error())
}
