package graph

import (
	"fmt"
	"strings"

	"github.com/tenon-dev/tenon/internal/core/suggest"
)

// maxListed is how many options a message lists.
const maxListed = 12

// advice ends a message about a name that is not among the options.
func advice(name string, options []string) string {
	switch best := suggest.Closest(name, options); {
	case best != "":
		return fmt.Sprintf("did you mean %q?", best)
	case len(options) == 0:
		return "remove it"
	case len(options) > maxListed:
		return "use one of " + strings.Join(options[:maxListed], ", ") + fmt.Sprintf(" and %d more", len(options)-maxListed)
	}
	return "use one of " + strings.Join(options, ", ")
}

func noSuchField(s *shape, name string) string {
	return fmt.Sprintf("%s has no field %q: %s", s.name, name, advice(name, s.fieldNames()))
}
