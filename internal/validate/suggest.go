package validate

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-dev/tenon/internal/manifest"
)

// maxWord is the length of the longest name in Kubernetes.
const maxWord = 253

// nearest returns the choice of which a word is a likely misspelling, or "".
func nearest(word string, choices []string) string {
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

// likeliest is nearest for a word that is known to be wrong, where a guess costs
// little: it also takes the only choice that the word starts or ends, or the reverse.
func likeliest(word string, choices []string) string {
	if near := nearest(word, choices); near != "" {
		return near
	}
	var related []string
	for _, choice := range choices {
		short, long := strings.ToLower(word), strings.ToLower(choice)
		if len(short) > len(long) {
			short, long = long, short
		}
		if choice != word && len(short) >= 3 && 2*len(short) >= len(long) && (strings.HasPrefix(long, short) || strings.HasSuffix(long, short)) {
			related = append(related, choice)
		}
	}
	if len(related) != 1 {
		return ""
	}
	return related[0]
}

// distance counts the edits between two words, a swap of neighbours being one.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					d[i][j] = min(d[i][j], 1+d[i-2][j-2])
				}
			}
		}
	}
	return d[len(a)][len(b)]
}

var (
	// choiceList matches the ways in which the compiler and the API server end a
	// message with what is allowed.
	choiceList = regexp.MustCompile(`(?:\buse one of|(?:unknown|counts as \w+)[:;] use|supported values:|the fields here are) (.*)`)
	choiceGap  = regexp.MustCompile(`, | or `)
)

// fromMessage makes a problem of another package's message about a field, and
// suggests one of the choices that the message lists.
func fromMessage(doc manifest.Document, path, message string) problem {
	p := problem{message: message}
	list := choiceList.FindStringSubmatch(message)
	segments, value, rest := manifest.Follow(doc.Object.Object, path)
	if list == nil || rest != "" || len(segments) == 0 {
		return p
	}
	word, _ := value.(string)
	if strings.HasPrefix(list[0], "the fields") {
		word = segments[len(segments)-1].Field
	}
	return p.meant(likeliest(word, choiceGap.Split(strings.ReplaceAll(list[1], `"`, ""), -1)))
}
