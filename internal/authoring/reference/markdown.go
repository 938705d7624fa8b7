package reference

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/tenon-dev/tenon/internal/authoring/layout"
)

// A page is Markdown, written a block at a time.
type page struct{ strings.Builder }

func (p *page) block(format string, args ...any) {
	if p.Len() > 0 {
		p.WriteString("\n")
	}
	_, _ = fmt.Fprintf(p, format+"\n", args...) // A Builder cannot fail.
}

func (p *page) table(header []string, rows [][]string) {
	lines := []string{row(header), "|" + strings.Repeat("---|", len(header))}
	for _, cells := range rows {
		lines = append(lines, row(cells))
	}
	p.block("%s", strings.Join(lines, "\n"))
}

// row escapes the pipes, which end a cell even inside code.
func row(cells []string) string {
	var line strings.Builder
	for _, cell := range cells {
		line.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
	}
	return line.String() + "|"
}

// fenceFor returns more backticks than the text has in a row.
func fenceFor(s string, least int) string {
	fence := strings.Repeat("`", least)
	for strings.Contains(s, fence) {
		fence += fence
	}
	return fence
}

// code returns one line of text as a code span.
func code(s string) string {
	if strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) }) {
		s = strconv.Quote(s)
	}
	fence := fenceFor(s, 1)
	if strings.Trim(s, "` ") != s {
		s = " " + s + " "
	}
	return fence + s + fence
}

func codes(words []string) string {
	spans := make([]string, len(words))
	for i, word := range words {
		spans[i] = code(word)
	}
	return strings.Join(spans, ", ")
}

// blockMark matches what would make a paragraph a heading, a list or the like.
var blockMark = regexp.MustCompile(`^(\d*)([-+#.)])`)

// text returns any text as one line of Markdown that shows exactly that text.
func text(s string) string {
	escaper := strings.NewReplacer(
		`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "~", `\~`, "$", `\$`,
		"&", "&amp;", "<", "&lt;", ">", "&gt;",
	)
	lines := layout.Lines(s)
	for i, line := range lines {
		lines[i] = escaper.Replace(strings.TrimSpace(line))
	}
	return blockMark.ReplaceAllString(strings.Join(lines, "<br>"), `$1\$2`)
}
