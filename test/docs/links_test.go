package docs

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const index = "docs/README.md"

var (
	// link matches the path and the anchor of a link within the project.
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`\]\([^)]*\)|[^\pL\pN _-]`)
)

// A target is where a link leads. Its path is from the project's root.
type target struct{ path, anchor string }

func linksOf(path, text string) []target {
	var targets []target
	prose := codeSpan.ReplaceAllString(block.ReplaceAllString(text, ""), "")
	for _, m := range link.FindAllStringSubmatch(prose, -1) {
		to := target{path, m[2]}
		if m[1] != "" {
			to.path = filepath.Join(filepath.Dir(path), m[1])
		}
		targets = append(targets, to)
	}
	return targets
}

// anchorsOf returns the anchors that GitHub gives to a page's headings.
func anchorsOf(text string) map[string]bool {
	anchors := map[string]bool{}
	for _, m := range heading.FindAllStringSubmatch(block.ReplaceAllString(text, ""), -1) {
		base := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-")
		anchor := base
		for n := 1; anchors[anchor]; n++ {
			anchor = fmt.Sprintf("%s-%d", base, n)
		}
		anchors[anchor] = true
	}
	return anchors
}

func TestLinks(t *testing.T) {
	texts := pages(t)
	for path, text := range texts {
		for _, to := range linksOf(path, text) {
			if _, err := os.Stat(filepath.Join(root, to.path)); err != nil {
				t.Errorf("%s links to %s, which does not exist", path, to.path)
			} else if to.anchor != "" && !anchorsOf(texts[to.path])[to.anchor] {
				t.Errorf("%s links to %s#%s, but that page has no such heading", path, to.path, to.anchor)
			}
		}
	}
}

// TestIndex checks that each page is listed in the index, or in the README.md of a folder that the index lists.
func TestIndex(t *testing.T) {
	texts := pages(t)
	listed := map[string]bool{index: true}
	for lists := []string{index}; len(lists) > 0; lists = lists[1:] {
		for _, to := range linksOf(lists[0], texts[lists[0]]) {
			if !listed[to.path] && strings.HasSuffix(to.path, "/README.md") {
				lists = append(lists, to.path)
			}
			listed[to.path] = true
		}
	}
	for path := range texts {
		if strings.HasPrefix(path, "docs/") && !listed[path] {
			t.Errorf("%s does not list %s", index, path)
		}
	}
}
