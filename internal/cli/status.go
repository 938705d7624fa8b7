package cli

import (
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/kube/fleet"
)

// The exit codes of tenon status.
const (
	statusFailing = 1
	statusUnknown = 2
)

type statusOptions struct {
	clusterFlags
	format               *formatFlag
	allNamespaces, watch bool
	stuckAfter           time.Duration
}

func newStatusCommand() *cobra.Command {
	o := &statusOptions{}
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Sum up what is broken now, in a namespace or in all",
		Long: `Sum up the claims and composites of a namespace, or of all: their health by kind,
failures by cause, stuck deletions, released composites, rollouts, and changes that
wait for consent. XRDs, Compositions, packages and brokers count too, if you may
list them.

The exit code is 1 if anything is failing. Otherwise it is 2 if a kind cannot be
listed or there is any other error, and 0 if not. --watch ends with 0 on Ctrl-C.`,
		Example: `  tenon status -n store
  tenon status -A --watch
  tenon status -A -o json | jq -r '.failures[].cause'`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			return exitWith(statusUnknown,
				errors.New("status takes no arguments: name a namespace with -n, or one object with tenon trace"))
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              o.run,
	}
	o.addNamespaced(cmd)
	o.format = addFormatFlag(cmd, "text", "text", "json")
	cmd.Flags().BoolVarP(&o.allNamespaces, "all-namespaces", "A", false, "sum up the whole cluster")
	cmd.Flags().BoolVarP(&o.watch, "watch", "w", false, "print again whenever something changes")
	cmd.Flags().DurationVar(&o.stuckAfter, "stuck-after", fleet.DefaultStuckAfter,
		"how long a deletion may last before it counts as failing")
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return exitWith(statusUnknown, err) })
	return cmd
}

func (o *statusOptions) run(cmd *cobra.Command, _ []string) error {
	summary, err := o.show(cmd)
	switch {
	case err != nil:
		return exitWith(statusUnknown, errors.New(OneLine(err.Error())))
	case o.watch:
	case summary.Health == fleet.Failing:
		return exitSilently(cmd, statusFailing)
	case summary.Health == fleet.Unknown:
		return exitSilently(cmd, statusUnknown)
	}
	return nil
}

// show returns the summary that it has printed, or nil after a watch.
func (o *statusOptions) show(cmd *cobra.Command) (*fleet.Summary, error) {
	if o.stuckAfter <= 0 {
		return nil, errors.Errorf("--stuck-after is %s: give a positive duration, such as 15m", o.stuckAfter)
	}
	client, namespace, err := o.connect()
	if err != nil {
		return nil, err
	}
	options := fleet.Options{Namespace: namespace, StuckAfter: o.stuckAfter}
	if o.allNamespaces {
		options.Namespace = ""
	}
	view := &statusView{out: Stdout(cmd), json: o.format.value == "json"}
	if o.watch {
		view.screen = view.out.screen()
		return nil, fleet.Watch(cmd.Context(), client, options, view.show)
	}
	summary, err := fleet.Read(cmd.Context(), client, options)
	if err != nil {
		return nil, err
	}
	return summary, view.show(summary)
}

// A statusView prints each summary that reads differently from the one before.
type statusView struct {
	out  Printer
	json bool
	// screen returns the terminal's size. It is nil unless summaries are redrawn.
	screen func() (width, height int)
	shown  string
}

func (v *statusView) show(s *fleet.Summary) error {
	if v.json {
		return v.out.writeJSON(s)
	}
	var b strings.Builder
	Printer{&b}.summary(s)
	before, page := v.shown, b.String()
	switch v.shown = page; {
	case page == before:
		return nil
	case v.screen != nil:
		width, height := v.screen()
		page = clearScreen + clipToScreen(page, width, height)
	case before != "":
		page = "\n---\n" + page
	}
	return v.out.write(page)
}
