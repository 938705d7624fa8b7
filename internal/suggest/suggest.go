// Package suggest finds the word that a mistyped one was meant to be.
package suggest

import (
	"strings"

	"github.com/agnivade/levenshtein"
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
		if d := levenshtein.ComputeDistance(word, strings.ToLower(choice)); d < least {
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
