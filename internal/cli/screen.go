package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/tenon-dev/tenon/internal/core/text"
)

const clearScreen = "\x1b[H\x1b[2J"

// screen returns a function that measures the terminal, or nil if the output cannot be redrawn.
func (p Printer) screen() func() (width, height int) {
	fd, ok := p.terminal()
	if !ok || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return func() (width, height int) {
		width, height, _ = term.GetSize(fd) // Without a size, nothing is clipped.
		return width, height
	}
}

// clipToScreen drops the lines that would scroll the top of a page out of sight.
func clipToScreen(page string, width, height int) string {
	if width <= 0 {
		return page
	}
	lines := slices.Collect(strings.Lines(page))
	// One row is for the note, and one for the cursor.
	rows := height - 2
	for i, line := range lines {
		rows -= max(1, (utf8.RuneCountInString(line)-1+width-1)/width)
		if rows < 0 && i > 0 {
			return strings.Join(lines[:i], "") + fmt.Sprintf("... and %s\n", text.Count(len(lines)-i, "more line"))
		}
	}
	return page
}
