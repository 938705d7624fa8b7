package deletion

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
)

// A Consent lets changes delete or replace some resources. It is written as in "replica,disk/*@3f9a1c2b", with
// a space before each further change.
//
// The part after the @ is the ID of one change, so a consent that is left on allows nothing more. If the change can
// happen again, its ID ends with a time, and the consent covers only what was held by then.
type Consent map[string][]string

// Times in this layout have one length, and sort as text.
const (
	dateSeparator = "-"
	dateLayout    = "20060102T150405.000Z"
)

// Undated returns an ID without its time.
func Undated(id string) string {
	change, _, _ := strings.Cut(id, dateSeparator)
	return change
}

// dateAfter returns an ID with a time that the consent does not cover, and that is not before now.
func (c Consent) dateAfter(id string, now time.Time) string {
	for given := range c {
		change, date, _ := strings.Cut(given, dateSeparator)
		if until, err := time.Parse(dateLayout, date); change == id && err == nil {
			now = slices.MaxFunc([]time.Time{now, until.Add(time.Millisecond)}, time.Time.Compare)
		}
	}
	return id + dateSeparator + now.UTC().Format(dateLayout)
}

// includes reports whether a consent to one ID is a consent to another.
func includes(given, id string) bool {
	return Undated(given) == Undated(id) && len(given) == len(id) && given >= id
}

// ParseConsent reads a value of the annotation allow-data-loss. What it cannot read consents to nothing.
func ParseConsent(value string) Consent {
	c := Consent{}
	// The value may have been pasted with the quotes that YAML needs.
	for clause := range strings.FieldsSeq(strings.ReplaceAll(value, `"`, " ")) {
		if patterns, change, found := strings.Cut(clause, "@"); found {
			c[change] = append(c[change], strings.Split(patterns, ",")...)
		}
	}
	return c
}

// Covers reports whether the consent names a resource under any of some changes.
func (c Consent) Covers(name string, changes ...string) bool {
	for given, patterns := range c {
		if slices.ContainsFunc(changes, func(id string) bool { return includes(given, id) }) &&
			slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, name) }) {
			return true
		}
	}
	return false
}

// matches takes a * for any text, slashes included.
func matches(pattern, name string) bool {
	head, rest, wild := strings.Cut(pattern, "*")
	name, found := strings.CutPrefix(name, head)
	if !wild || !found {
		return found && name == ""
	}
	parts := strings.Split(rest, "*")
	for _, part := range parts[:len(parts)-1] {
		if _, name, found = strings.Cut(name, part); !found {
			return false
		}
	}
	return strings.HasSuffix(name, parts[len(parts)-1])
}

// unsafeText is what could end a name in a consent, or the quotes around it. Users choose parts of names.
var unsafeText = regexp.MustCompile(`[^A-Za-z0-9/._#-]+`)

// Add names a resource under a change. Where one of ownNames, such as its claim's, is part of the resource's
// name, it is left open, so that the consent fits other claims too.
func (c Consent) Add(change, name string, ownNames ...string) {
	if collection, _, isItem := strings.Cut(name, "/"); isItem && len(ownNames) > 0 {
		name = collection + "/*"
	}
	for _, own := range ownNames {
		if own != "" && own != name {
			name = text.ReplaceWord(name, own, "*")
		}
	}
	if change != Undated(change) {
		change = c.extend(change)
	}
	c[change] = append(c[change], unsafeText.ReplaceAllString(cmp.Or(name, "*"), "*"))
}

// extend makes the clause of a change reach to the time of an ID, and returns the ID of that clause.
func (c Consent) extend(id string) string {
	for given, patterns := range c {
		if includes(given, id) {
			return given
		}
		if includes(id, given) {
			delete(c, given)
			c[id] = patterns
			break
		}
	}
	return id
}

// maxPatterns is how many names a change is printed with before they become patterns.
const maxPatterns = 6

// generalizations turn generated names into patterns, each into wider ones than the last.
var generalizations = []struct {
	part    *regexp.Regexp
	pattern string
}{
	{regexp.MustCompile(`[0-9]+`), "*"},
	{regexp.MustCompile(`^([^-/._]+[-/._]).*`), "${1}*"},
	{regexp.MustCompile(`.+`), "*"},
}

func (c Consent) String() string {
	var clauses []string
	for _, change := range sortedKeys(c) {
		patterns := text.Unique(c[change])
		for _, g := range generalizations {
			if len(patterns) <= maxPatterns {
				break
			}
			for i, name := range patterns {
				patterns[i] = g.part.ReplaceAllString(name, g.pattern)
			}
			patterns = text.Unique(patterns)
		}
		clauses = append(clauses, strings.Join(patterns, ",")+"@"+change)
	}
	return strings.Join(clauses, " ")
}

// Line returns the consent as a line of metadata.annotations.
func (c Consent) Line() string { return object.AnnotationAllowDataLoss + `: "` + c.String() + `"` }

// ChangeID returns the ID of the change that some texts describe.
func ChangeID(parts ...string) string { return text.Digest(strings.Join(parts, "\x00"), 4) }
