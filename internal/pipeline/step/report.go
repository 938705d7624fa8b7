package step

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// A Problem is something wrong with one field of a Composition.
type Problem struct {
	// Path starts at the Composition's root.
	Path    string
	Message string
}

func (p Problem) String() string { return p.Path + ": " + p.Message }

// A Report collects the problems found while compiling, so that an author sees
// all of them at once. A step that added an error must not be run.
type Report struct {
	Errors   []Problem
	Warnings []Problem
	// Lenient makes Unknownf record warnings.
	Lenient bool
}

// Unknownf records a field, key or value that Tenon does not know. That is an
// error, except in a revision that an earlier release ran.
func (r *Report) Unknownf(at *field.Path, format string, args ...any) {
	if !r.Lenient {
		r.Errorf(at, format, args...)
		return
	}
	r.Warnf(at, format+" (an earlier release ran this revision; the next edit must mend this)", args...)
}

// Errorf records a mistake that stops the Composition from being used.
func (r *Report) Errorf(at *field.Path, format string, args ...any) {
	r.Errors = append(r.Errors, Problem{Path: at.String(), Message: fmt.Sprintf(format, args...)})
}

// Warnf records a problem that leaves the Composition usable.
func (r *Report) Warnf(at *field.Path, format string, args ...any) {
	r.Warnings = append(r.Warnings, Problem{Path: at.String(), Message: fmt.Sprintf(format, args...)})
}

var pathIndex = regexp.MustCompile(`\[\d+\]`)

// Sort orders the problems by path, with [2] before [10].
func (r *Report) Sort() {
	keys := map[string]string{}
	for _, p := range slices.Concat(r.Errors, r.Warnings) {
		keys[p.Path] = pathIndex.ReplaceAllStringFunc(p.Path, func(i string) string { return fmt.Sprintf("%12s", i) })
	}
	byPath := func(a, b Problem) int { return strings.Compare(keys[a.Path], keys[b.Path]) }
	slices.SortStableFunc(r.Errors, byPath)
	slices.SortStableFunc(r.Warnings, byPath)
}
