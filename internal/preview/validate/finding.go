package validate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

// A Severity says how certain and how serious a finding is.
type Severity string

// The severities.
const (
	// Error is for what the API server or the engine refuses, or what can never work.
	Error Severity = "error"
	// Warning is for what is ignored, fails only for some values, or may be made
	// right by something that is not among the files.
	Warning Severity = "warning"
	// Note is for what was not checked.
	Note Severity = "note"
)

// A Finding is one thing to say about one place.
type Finding struct {
	Severity Severity `json:"severity"`
	File     string   `json:"file"`
	// Line and Column count from 1. They are 0 for a file that cannot be read.
	Line   int `json:"line"`
	Column int `json:"column"`

	// Kind and Name are the object's, and Field is a path in it.
	Kind  string `json:"kind,omitempty"`
	Name  string `json:"name,omitempty"`
	Field string `json:"field,omitempty"`

	Message string `json:"message"`
	// Suggestion is what was probably meant.
	Suggestion string `json:"suggestion,omitempty"`
}

// A Result is all that was found, sorted by place.
type Result struct {
	Objects  int       `json:"objects"`
	Errors   int       `json:"errors"`
	Warnings int       `json:"warnings"`
	Findings []Finding `json:"findings"`
}

func newResult(objects int, findings []Finding) Result {
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column),
			cmp.Compare(a.Field, b.Field), cmp.Compare(a.Message, b.Message), cmp.Compare(a.Severity, b.Severity))
	})
	// A patch set is checked with each resource that uses it.
	findings = append([]Finding{}, slices.Compact(findings)...)
	count := map[Severity]int{}
	for _, f := range findings {
		count[f.Severity]++
	}
	return Result{Objects: objects, Errors: count[Error], Warnings: count[Warning], Findings: findings}
}

// A problem is a finding that has no place yet.
type problem struct {
	message, suggestion string
	// inSomeClusters makes the problem a warning, since the field is valid in some clusters.
	inSomeClusters bool
}

func problemf(format string, args ...any) problem {
	return problem{message: fmt.Sprintf(format, args...)}
}

func (p problem) suggesting(suggestion string) problem {
	p.suggestion = suggestion
	return p
}

type faultyField struct {
	file  string
	line  int
	field string
	// changedBy tells apart the copies that overlays make of one document.
	changedBy string
}

func (r *run) report(doc manifest.Document, severity Severity, path string, p problem) {
	if r.foreign.Has(doc.Object) {
		return
	}
	if doc.ChangedBy != "" && severity != Note {
		p.message += " (as built by " + doc.ChangedBy + ")"
	}
	if p.inSomeClusters {
		severity = Warning
	}
	line, column := doc.Position(path)
	r.findings = append(r.findings, Finding{
		Severity: severity, File: doc.File, Line: line, Column: column,
		Kind: doc.Object.GetKind(), Name: doc.Object.GetName(), Field: path, Message: p.message, Suggestion: p.suggestion,
	})
	if severity == Error {
		r.faulty.Insert(faultyField{doc.File, doc.Line, path, doc.ChangedBy})
	}
}

// reportNew is report, unless an earlier check found an error in the same field or in one that contains it.
func (r *run) reportNew(doc manifest.Document, severity Severity, path string, p problem) {
	for around := path; around != ""; around = around[:max(strings.LastIndexAny(around, ".["), 0)] {
		// A rule on the whole spec says nothing of each field in it.
		if r.faulty.Has(faultyField{doc.File, doc.Line, around, doc.ChangedBy}) && (around == path || around != "spec") {
			return
		}
	}
	r.report(doc, severity, path, p)
}

// noteOnce says once in a run that something is not checked.
func (r *run) noteOnce(doc manifest.Document, path string, p problem) {
	if !r.noted.Has(p.message) && !r.foreign.Has(doc.Object) {
		r.noted.Insert(p.message)
		r.report(doc, Note, path, p)
	}
}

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
