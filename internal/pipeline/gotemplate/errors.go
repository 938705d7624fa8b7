package gotemplate

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/text"
)

// A templateError is a mistake at a line, if known, of one of a program's parts.
type templateError struct {
	part, line int
	message    string
	// templated is the end of the message, if the template gave that to fail.
	templated string
}

// TemplatedText returns the part of the message that the template wrote, for package redact.
func (f *templateError) TemplatedText() string { return f.templated }

func (f *templateError) Error() string {
	if f.line == 0 {
		return f.message
	}
	return fmt.Sprintf("line %d: %s", f.line, f.message)
}

// file says where the error is, given the name of each part.
func (f *templateError) file(names []string) string {
	if f.line == 0 {
		return "the function's templates"
	}
	return names[f.part]
}

var (
	located = regexp.MustCompile(`(?s)^template: ` + rootName + `:(\d+)(?::\d+)?: (?:executing ".*?" (at <.*?>: ))?(.*)`)
	calling = regexp.MustCompile(`(?s)^error calling (\w+): (.*)`)
	// quoted matches the values that libraries put in their errors.
	quoted = regexp.MustCompile("(?s) ?(\".*\"|`.*`|'.*')")
)

// explain turns an error of text/template into one that holds no data.
func (p *program) explain(err error) *templateError {
	f := &templateError{message: err.Error()}
	if m := located.FindStringSubmatch(f.message); m != nil {
		f.line, _ = strconv.Atoi(m[1])
		f.message = shorten(m[2]) + shorten(withoutData(m[3]))
		if call := calling.FindStringSubmatch(m[3]); call != nil && call[1] == "fail" {
			f.templated = shorten(call[2])
		}
	}
	var limit limitError
	if errors.As(err, &limit) {
		f.message = limit.Error()
	}
	for ; f.part < len(p.parts)-1; f.part++ {
		lines := strings.Count(p.parts[f.part]+separator, "\n")
		if f.line <= lines {
			break
		}
		f.line -= lines
	}
	return f
}

func withoutData(message string) string {
	if strings.HasPrefix(message, "range can't iterate over") {
		return "range needs a list, a dict or an integer; convert a number with int"
	}
	m := calling.FindStringSubmatch(message)
	switch {
	case m == nil:
		return message
	case m[1] == "fail":
		return m[2]
	}
	return quoted.ReplaceAllString(m[2], "")
}

func shorten(s string) string { return text.Truncate(s, maxQuote+len("... "), "... ") }
