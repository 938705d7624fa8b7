package cli

import (
	"bufio"
	"io"
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/admin/transfer"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// transferFlags are those that tenon import and tenon move share.
type transferFlags struct {
	cluster     clusterFlags
	functions   functionFlags
	yes, dryRun bool
}

func (f *transferFlags) add(cmd *cobra.Command) {
	f.cluster.addNamespaced(cmd)
	f.functions.add(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.yes, "yes", false, "go ahead without asking")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show what would change, and stop")
	cmd.MarkFlagsMutuallyExclusive("yes", "dry-run")
	f.functions.timeout = 5 * time.Minute
	timeout := flags.Lookup("timeout")
	timeout.DefValue, timeout.Usage = f.functions.timeout.String(), "how long to wait at each step; 0 waits for ever"
}

// options starts nothing yet. Call f.functions.stop after the preview.
func (f *transferFlags) options(cmd *cobra.Command) (transfer.Options, error) {
	o := transfer.Options{Timeout: f.functions.timeout}
	err := f.functions.fill(cmd, &o.Functions)
	return o, err
}

// claim resolves the arguments KIND/NAME or KIND NAME.
func (f *transferFlags) claim(cmd *cobra.Command, args []string) (object.Ref, error) {
	word, name, err := parseObject(args)
	if err != nil {
		return object.Ref{}, err
	}
	client, namespace, err := f.cluster.connect()
	if err != nil {
		return object.Ref{}, err
	}
	kind, err := client.Resolve(cmd.Context(), word, Stderr(cmd).Warn)
	return kind.Ref(namespace, name), err
}

// confirm shows a preview, and reports whether to go ahead. verb is the command's name.
func (f *transferFlags) confirm(cmd *cobra.Command, verb string, p *transfer.Preview) (bool, error) {
	out := Stdout(cmd)
	for _, step := range p.Steps {
		out.Line("%s", OneLine(step))
	}
	changes := "\nChanges\n"
	for _, c := range p.Changes {
		changes += c.Text()
	}
	if len(p.Changes) > 0 {
		if err := out.write(changes); err != nil {
			return false, err
		}
	}
	printList(out, "Warnings", p.Warnings)
	printList(out, "Obstacles", p.Obstacles)
	out.Line("")
	switch {
	case len(p.Obstacles) > 0:
		return false, errors.Errorf("cannot %s, and nothing was changed", verb)
	case f.dryRun:
		out.Line("This was a dry run. Nothing was changed.")
		return false, nil
	case f.yes:
		return true, nil
	}
	_, _ = io.WriteString(cmd.ErrOrStderr(), "Go ahead? Type yes to "+verb+": ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // The end of the input is no answer.
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case word := <-answer:
		if word == "yes" || word == "y" {
			return true, nil
		}
	case <-cmd.Context().Done():
	}
	return false, errors.New("not confirmed, and nothing was changed. In a script, pass --yes")
}

func printList(out Printer, heading string, items []string) {
	if len(items) > 0 {
		out.Line("\n%s", heading)
	}
	for _, item := range items {
		out.Line("  ! %s", OneLine(item))
	}
}

// unfinished is the error of a command that has begun to write.
func unfinished(verb string, err error) error {
	return errors.Errorf("%s\nThe %s is unfinished: run the same command again", OneLine(err.Error()), verb)
}
