package object

import (
	"slices"
	"strings"
)

// Mentions reports whether a composite's spec or metadata holds the text, in a
// key or a string. Compositions often copy a map of the claim's into a
// template's annotations, so one that the composite mentions may be the claim
// author's word rather than the Composition's.
func Mentions(composite map[string]any, text string) bool {
	return mentions(composite["spec"], text) || mentions(composite["metadata"], text)
}

func mentions(value any, text string) bool {
	switch value := value.(type) {
	case string:
		return strings.Contains(value, text)
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return mentions(item, text) })
	case map[string]any:
		for key, item := range value {
			if strings.Contains(key, text) || mentions(item, text) {
				return true
			}
		}
	}
	return false
}
