package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf16"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/core/text"
)

// A Printer writes for a person. It ignores errors, since losing its output is no
// reason to stop a server.
type Printer struct{ io.Writer }

// Stdout returns a Printer for a command's results.
func Stdout(cmd *cobra.Command) Printer { return Printer{cmd.OutOrStdout()} }

// Stderr returns a Printer for a command's warnings and progress.
func Stderr(cmd *cobra.Command) Printer { return Printer{cmd.ErrOrStderr()} }

// Line formats one line.
func (p Printer) Line(format string, args ...any) { _, _ = fmt.Fprintf(p, format+"\n", args...) }

// Warn prints a warning.
func (p Printer) Warn(message string) { p.Line("Warning: %s", OneLine(message)) }

// Table aligns the tab-separated cells of the lines that rows prints.
func (p Printer) Table(rows func(Printer)) {
	table := tabwriter.NewWriter(p, 0, 0, 3, ' ', 0)
	rows(Printer{table})
	_ = table.Flush()
}

// write is for output that a program may read, where a loss is an error.
func (p Printer) write(output string) error {
	_, err := io.WriteString(p, output)
	return errors.Wrap(err, "cannot write the output")
}

func (p Printer) writeJSON(value any) error {
	encoded, err := jsonForTerminal(value)
	if err != nil {
		return err
	}
	return p.write(encoded)
}

// jsonForTerminal encodes a value whose texts come from the cluster.
func jsonForTerminal(value any) (string, error) {
	var encoded, out strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return "", errors.Wrap(err, "cannot encode the output")
	}
	// The encoder lets through the controls beyond ASCII's, which terminals obey too.
	for _, c := range encoded.String() {
		if c == '\n' || unicode.IsGraphic(c) {
			out.WriteRune(c)
			continue
		}
		for _, unit := range utf16.Encode([]rune{c}) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String(), nil
}

// writeYAML writes one document of a stream.
func (p Printer) writeYAML(value any) error {
	document, err := yaml.Marshal(value)
	if err != nil {
		return errors.Wrap(err, "cannot write the output")
	}
	return p.write("---\n" + string(document))
}

// terminal returns the file descriptor of the output, and whether that is a terminal.
func (p Printer) terminal() (fd int, ok bool) {
	if file, ok := p.Writer.(*os.File); ok {
		return int(file.Fd()), term.IsTerminal(int(file.Fd()))
	}
	return 0, false
}

func (p Printer) colour() bool {
	_, ok := p.terminal()
	return ok && os.Getenv("NO_COLOR") == ""
}

// Command prints a command line that can be pasted into a shell.
func (p Printer) Command(words ...string) {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = text.ShellQuote(word)
	}
	p.Line("  %s", strings.Join(quoted, " "))
}

// OneLine keeps text from the server from breaking a table or driving the terminal.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}
