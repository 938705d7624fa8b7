package graph

import (
	"fmt"
	"strings"
)

// maxListed is how many options a message lists.
const maxListed = 12

// suggest ends a message about a name that is not among the options.
func suggest(name string, options []string) string {
	best, least := "", len(name)/3+2
	for _, option := range options {
		if len(name) > len(option)+least {
			continue
		}
		if d := distance(strings.ToLower(name), strings.ToLower(option)); d < least && d < len(name) {
			best, least = option, d
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("did you mean %q?", best)
	case len(options) == 0:
		return "remove it"
	case len(options) > maxListed:
		return "use one of " + strings.Join(options[:maxListed], ", ") + fmt.Sprintf(" and %d more", len(options)-maxListed)
	}
	return "use one of " + strings.Join(options, ", ")
}

// distance counts the letters to insert, delete or replace to turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

func noSuchField(s *shape, name string) string {
	return fmt.Sprintf("%s has no field %q: %s", s.name, name, suggest(name, s.fieldNames()))
}
