// Package suggest finds the word that a mistyped one was meant to be.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/tenon-dev/tenon/internal/core/text"
)

// Closest returns the choice that is at most two edits from the word, or else
// one that starts with it, or "". Case counts for nothing.
func Closest(word string, choices []string) string {
	word = strings.ToLower(word)
	best, least := "", min(3, len(word))
	for _, choice := range choices {
		if len(word) >= len(choice)+least {
			continue
		}
		if d := distance(word, strings.ToLower(choice)); d < least {
			best, least = choice, d
		}
	}
	for _, choice := range choices {
		if best == "" && len(word) >= 3 && strings.HasPrefix(strings.ToLower(choice), word) {
			best = choice
		}
	}
	return best
}

// Advice ends a message about a word that is not among the choices. It suggests the
// Closest one, or else lists up to limit of them.
func Advice(word string, choices []string, limit int) string {
	switch closest := Closest(word, choices); {
	case closest != "":
		return fmt.Sprintf("did you mean %q?", closest)
	case len(choices) == 0:
		return "remove it"
	}
	return "use one of " + text.List(choices, limit)
}

// maxWord is the length of the longest name in Kubernetes.
const maxWord = 253

// Nearest returns the choice of which a word is a likely misspelling, or "". It
// is stricter than Closest, for a word that may well be right.
func Nearest(word string, choices []string) string {
	if len(word) > maxWord {
		return ""
	}
	best, limit := "", min(1+len(word)/6, 3, len(word)/2)
	for _, choice := range slices.Sorted(slices.Values(choices)) {
		if choice == word || max(len(choice)-len(word), len(word)-len(choice)) > limit {
			continue
		}
		if d := distance(strings.ToLower(word), strings.ToLower(choice)); d <= limit {
			best, limit = choice, d-1
		}
	}
	return best
}

// Likeliest is Nearest for a word that is known to be wrong, where a guess costs
// little: it also takes the only choice that the word starts or ends, or the reverse.
func Likeliest(word string, choices []string) string {
	if near := Nearest(word, choices); near != "" {
		return near
	}
	var related []string
	for _, choice := range choices {
		short, long := strings.ToLower(word), strings.ToLower(choice)
		if len(short) > len(long) {
			short, long = long, short
		}
		if choice != word && len(short) >= 3 && 2*len(short) >= len(long) &&
			(strings.HasPrefix(long, short) || strings.HasSuffix(long, short)) {
			related = append(related, choice)
		}
	}
	if len(related) != 1 {
		return ""
	}
	return related[0]
}

// WithinOneEdit reports whether two words differ by at most one edit, or one swap of
// neighbours. Case counts for nothing.
func WithinOneEdit(a, b string) bool {
	return max(len(a)-len(b), len(b)-len(a)) <= 1 && distance(strings.ToLower(a), strings.ToLower(b)) <= 1
}

// distance counts the edits between two words. A lone swap of neighbours is one.
func distance(a, b string) int {
	for i := 0; len(a) == len(b) && i+1 < len(a); i++ {
		if a[i] == b[i] {
			continue
		}
		if a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:] {
			return 1
		}
		break
	}
	return levenshtein.ComputeDistance(a, b)
}
