package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tenon-dev/tenon/internal/kube/trace"
)

const clearScreen = "\x1b[H\x1b[2J"

// A traceView prints each result that differs from the one before.
type traceView struct {
	out, err io.Writer
	format   string
	colour   bool
	// screen returns the terminal's size. It is nil unless results are redrawn.
	screen func() (width, height int)

	shown  string
	warned []string
}

func newTraceView(cmd *cobra.Command, format string, watch bool) *traceView {
	v := &traceView{out: cmd.OutOrStdout(), err: cmd.ErrOrStderr(), format: format}
	file, ok := v.out.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return v
	}
	v.colour = os.Getenv("NO_COLOR") == ""
	if watch && v.isText() {
		v.screen = func() (width, height int) {
			width, height, _ = term.GetSize(int(file.Fd())) // Without a size, nothing is clipped.
			return width, height
		}
	}
	return v
}

func (v *traceView) isText() bool { return v.format != "json" && v.format != "dot" }

func (v *traceView) warn(message string) { printer{v.err}.line("Warning: %s", oneLine(message)) }

func (v *traceView) show(result *trace.Result) error {
	text, err := v.render(result)
	if err != nil || text == v.shown {
		return err
	}
	frame, warnings := text, result.Warnings()
	switch {
	case v.screen != nil:
		width, height := v.screen()
		frame, v.warned = clearScreen+clipToScreen(text, width, height-len(warnings)), nil
	case v.shown != "" && v.isText():
		frame = "\n---\n" + text
	}
	if _, err := io.WriteString(v.out, frame); err != nil {
		return errors.Wrap(err, "cannot write the tree")
	}
	for _, warning := range warnings {
		if !slices.Contains(v.warned, warning) {
			v.warn(warning)
		}
	}
	v.shown, v.warned = text, warnings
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
func clipToScreen(text string, width, height int) string {
	if width <= 0 {
		return text
	}
	lines := slices.Collect(strings.Lines(text))
	// One row is for the note, and one for the cursor.
	rows := height - 2
	for i, line := range lines {
		rows -= max(1, (utf8.RuneCountInString(line)-1+width-1)/width)
		if rows < 0 && i > 0 {
			return strings.Join(lines[:i], "") + fmt.Sprintf("... and %s\n", count(len(lines)-i, "more line"))
		}
	}
	return text
}
