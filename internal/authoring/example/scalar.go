package example

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// formatSamples holds, for each format that the API server checks, a template
// that makes a value of a number from 1 up.
var formatSamples = map[string]string{
	"bsonobjectid": "507f1f77bcf8%012d", "byte": "example%d", "cidr": "10.%d.0.0/16", "creditcard": "4111111111111111",
	"date": "2030-01-%02d", "date-time": "2030-01-%02dT00:00:00Z", "duration": "%dh", "email": "user%d@example.org",
	"hexcolor": "#%06d", "hostname": "host%d.example.org", "ipv4": "192.0.2.%d", "ipv6": "2001:db8::%d",
	"isbn": "9780000000002", "isbn10": "0000000000", "isbn13": "9780000000002",
	"k8s-long-name": "example-%d", "k8s-short-name": "example-%d", "mac": "02:00:00:00:00:%02d",
	"password": "example-%d", "rgbcolor": "rgb(0,0,%d)", "ssn": "000-00-%04d", "uri": "https://example.org/%d",
	"uuid": "123e4567-e89b-42d3-a456-%012d", "uuid3": "123e4567-e89b-32d3-a456-%012d",
	"uuid4": "123e4567-e89b-42d3-a456-%012d", "uuid5": "123e4567-e89b-52d3-a456-%012d",
}

// Formats returns the formats of strings that the API server checks.
func Formats() []string { return slices.Sorted(maps.Keys(formatSamples)) }

// sampler returns what makes the nth string of a format.
func sampler(format string) func(n int) string {
	template := ""
	for name, t := range formatSamples {
		// The server ignores the dashes in a format's name.
		if strings.ReplaceAll(name, "-", "") == strings.ReplaceAll(format, "-", "") {
			template = t
		}
	}
	return func(n int) string {
		switch {
		case format == "byte":
			return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, template, n))
		case strings.Contains(template, "%"):
			return fmt.Sprintf(template, n)
		case template != "":
			return template
		case n == 1:
			return "example"
		}
		return fmt.Sprint("example-", n)
	}
}

// scalars yields values that may suit a schema, the most natural first. The
// first few ways to make one each get more tries than the values wanted.
func scalars(s *extv1.JSONSchemaProps, wanted int) iter.Seq[any] {
	switch {
	case s.Type == "boolean":
		return slices.Values([]any{false, true})
	case s.Type == "integer", s.Type == "number":
		return numbers(s, wanted)
	case s.XIntOrString:
		return concat(numbers(s, wanted), texts(s, wanted))
	}
	return texts(s, wanted)
}

// extraTries is how many more values are tried than are wanted.
const extraTries = 200

func texts(s *extv1.JSONSchemaProps, wanted int) iter.Seq[any] {
	least, most := int(ptr.Deref(s.MinLength, 0)), int(ptr.Deref(s.MaxLength, maxSize))
	sample := sampler(s.Format)
	return func(yield func(any) bool) {
		if least > min(most, maxSize) {
			return
		}
		for n := 1; n <= wanted; n++ {
			if !yield(sample(n)) || !yield(fit(sample(n), least, most)) {
				return
			}
		}
		for _, pattern := range patternsOf(s) {
			for match := range limit(matches(pattern, max(least, 1), most), wanted+extraTries) {
				if !yield(match) {
					return
				}
			}
		}
		for text := range mixtures(s, sample(1), most) {
			if !yield(text) || !yield(fit(text, least, max(most, len(text)))) {
				return
			}
		}
		yield("")
	}
}

// patternsOf returns the schema's patterns, those of its allOf included, and
// last one that makes strings of its format in many lengths.
func patternsOf(s *extv1.JSONSchemaProps) []string {
	var patterns []string
	for _, part := range append([]extv1.JSONSchemaProps{*s}, s.AllOf...) {
		if part.Pattern != "" && !slices.Contains(patterns, part.Pattern) {
			patterns = append(patterns, part.Pattern)
		}
	}
	return append(patterns, cmp.Or(formatPatterns[s.Format], `^[a-z]*$`))
}

var formatPatterns = map[string]string{
	"email": `^[a-z]+@[a-z]\.org$`, "uri": `^https://[a-z]+$`, "hostname": `^([a-z]{1,30}\.)+org$`,
	"byte": `^([a-z]{4})+$`,
}

// mixtures yields strings for a schema that no single pattern or format satisfies.
func mixtures(s *extv1.JSONSchemaProps, sample string, most int) iter.Seq[string] {
	return func(yield func(string) bool) {
		joined := ""
		for _, pattern := range patternsOf(s) {
			for match := range limit(matches(pattern, 1, most), 1) {
				for text := range concat(splices(sample, match), splices(joined, match)) {
					if !yield(text) {
						return
					}
				}
				joined += match
			}
		}
	}
}

func numbers(s *extv1.JSONSchemaProps, wanted int) iter.Seq[any] {
	low, high := ptr.Deref(s.Minimum, math.Inf(-1)), ptr.Deref(s.Maximum, math.Inf(1))
	step := ptr.Deref(s.MultipleOf, 1)
	start := min(max(1, low), high)
	return func(yield func(any) bool) {
		offer := func(n float64) bool {
			value, ok := number(n, s.Type == "number")
			return !ok || n < low || n > high || yield(value)
		}
		for _, direction := range []float64{1, -1} {
			for i := range wanted + extraTries {
				if !offer(roundFraction((math.Ceil(start/step) + direction*float64(i)) * step)) {
					return
				}
			}
		}
		// A narrow range may hold no whole number.
		for i := range wanted {
			if !offer(roundFraction(low + (high-low)/float64(i+2))) {
				return
			}
		}
		_ = offer(low) && offer(high)
	}
}

// roundFraction rounds away what binary fractions add, as in 3 × 0.1.
func roundFraction(n float64) float64 {
	rounded, err := strconv.ParseFloat(strconv.FormatFloat(n, 'g', 14, 64), 64)
	if err != nil || n == math.Trunc(n) {
		return n
	}
	return rounded
}

// number returns n as the server would decode it, if the type allows it.
func number(n float64, fractions bool) (any, bool) {
	if whole, ok := object.WholeNumber(n); ok {
		return whole, true
	}
	return n, fractions && !math.IsNaN(n) && !math.IsInf(n, 0)
}

func concat[T any](seqs ...iter.Seq[T]) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, seq := range seqs {
			for v := range seq {
				if !yield(v) {
					return
				}
			}
		}
	}
}

func limit[T any](seq iter.Seq[T], n int) iter.Seq[T] {
	return func(yield func(T) bool) {
		left := n
		for v := range seq {
			if left--; !yield(v) || left == 0 {
				return
			}
		}
	}
}
