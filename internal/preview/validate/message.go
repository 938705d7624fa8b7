package validate

import (
	"regexp"
	"strings"

	"github.com/tenon-dev/tenon/internal/core/suggest"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

// maxListed bounds the choices that a message spells out.
const maxListed = 12

// listed joins words as a sentence does: "a, b or c".
func listed(words []string, conjunction string) string {
	return text.Series(words, conjunction, maxListed)
}

var (
	// choiceList matches the ways in which the compiler and the API server end a
	// message with what is allowed.
	choiceList = regexp.MustCompile(`(?:\buse one of|(?:unknown|counts as \w+)[:;] use|supported values:) (.*)`)
	// ownSuggestion matches the messages about unknown fields, keys and values that end with one.
	ownSuggestion = regexp.MustCompile(`^(.*(?:is unknown|is not a key of Tenon's)): did you mean "(.*)"\?$`)
	choiceGap     = regexp.MustCompile(`, | or `)
)

// fromMessage makes a problem of another package's message about a field, and
// suggests one of the choices that the message lists.
func fromMessage(doc manifest.Document, path, message string) problem {
	if own := ownSuggestion.FindStringSubmatch(message); own != nil {
		return problem{message: own[1], suggestion: own[2]}
	}
	p := problem{message: message}
	list := choiceList.FindStringSubmatch(message)
	segments, value, rest := manifest.Follow(doc.Object.Object, path)
	if list == nil || rest != "" || len(segments) == 0 {
		return p
	}
	word, _ := value.(string)
	return p.suggesting(suggest.Likeliest(word, choiceGap.Split(strings.ReplaceAll(list[1], `"`, ""), -1)))
}
