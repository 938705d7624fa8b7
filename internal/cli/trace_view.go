package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/kube/trace"
)

const clearScreen = "\x1b[H\x1b[2J"

// A traceView prints each result that differs from the one before.
type traceView struct {
	out, err Printer
	format   string
	colour   bool
	// screen returns the terminal's size. It is nil unless results are redrawn.
	screen func() (width, height int)

	shown  string
	warned []string
}

func newTraceView(cmd *cobra.Command, format string, watch bool) *traceView {
	v := &traceView{out: Stdout(cmd), err: Stderr(cmd), format: format}
	fd, ok := v.out.terminal()
	if !ok || os.Getenv("TERM") == "dumb" {
		return v
	}
	v.colour = v.out.colour()
	if watch && v.isText() {
		v.screen = func() (width, height int) {
			width, height, _ = term.GetSize(fd) // Without a size, nothing is clipped.
			return width, height
		}
	}
	return v
}

func (v *traceView) isText() bool { return v.format != "json" && v.format != "dot" }

func (v *traceView) show(result *trace.Result) error {
	page, err := v.render(result)
	if err != nil || page == v.shown {
		return err
	}
	frame, warnings := page, result.Warnings()
	switch {
	case v.screen != nil:
		width, height := v.screen()
		frame, v.warned = clearScreen+clipToScreen(page, width, height-len(warnings)), nil
	case v.shown != "" && v.isText():
		frame = "\n---\n" + page
	}
	if err := v.out.write(frame); err != nil {
		return err
	}
	for _, warning := range warnings {
		if !slices.Contains(v.warned, warning) {
			v.err.Warn(warning)
		}
	}
	v.shown, v.warned = page, warnings
	return nil
}

func (v *traceView) render(result *trace.Result) (string, error) {
	switch v.format {
	case "json":
		return result.JSON()
	case "dot":
		return result.Dot(), nil
	}
	return result.Text(trace.TextOptions{Wide: v.format == "wide", Colour: v.colour}), nil
}

// clipToScreen drops the lines that would scroll the root cause out of sight.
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
