package cli

import (
	"context"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/kube/rolloutctl"
)

func newRolloutCommand() *cobra.Command {
	f := &clusterFlags{}
	cmd := &cobra.Command{
		Use:     "rollout",
		Short:   "Follow and steer the rollout of a Composition's revision",
		Example: "  tenon rollout status composition/postgres",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	f.add(cmd)
	cmd.AddCommand(
		newRolloutStatusCommand(f), newRolloutUndoCommand(f),
		rolloutVerb(f, "history", "List a Composition's revisions", printHistory),
		rolloutVerb(f, "pause", "Keep a rollout from starting or going on", func(ctx context.Context, c *rolloutctl.Composition, out printer) error {
			return reportDone(out, c, "paused", c.Pause(ctx))
		}),
		rolloutVerb(f, "resume", "Go on with a paused rollout, or try a failed one again", func(ctx context.Context, c *rolloutctl.Composition, out printer) error {
			return reportDone(out, c, "resumed", c.Resume(ctx))
		}),
	)
	return cmd
}

func newRolloutStatusCommand(f *clusterFlags) *cobra.Command {
	var watch bool
	var timeout time.Duration
	cmd := rolloutVerb(f, "status", "Show a rollout's progress, until it ends", func(ctx context.Context, c *rolloutctl.Composition, out printer) error {
		return c.Follow(ctx, watch, timeout, func(line string) { out.line("%s", oneLine(line)) })
	})
	cmd.Long = cmd.Short + ".\n\nThe exit code is 1 if the rollout is halted or rolled back, or the timeout passes."
	cmd.Flags().BoolVarP(&watch, "watch", "w", true, "wait until the rollout ends")
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "how long to wait; 0 is for ever")
	return cmd
}

func newRolloutUndoCommand(f *clusterFlags) *cobra.Command {
	var to int64
	cmd := rolloutVerb(f, "undo", "Put a Composition back as an earlier revision holds it", func(ctx context.Context, c *rolloutctl.Composition, out printer) error {
		return reportDone(out, c, "rolled back", c.Undo(ctx, to))
	})
	cmd.Flags().Int64Var(&to, "to-revision", 0, "revision number; 0 is the stable one, or else the one before the latest")
	return cmd
}

func rolloutVerb(f *clusterFlags, verb, short string, run func(context.Context, *rolloutctl.Composition, printer) error) *cobra.Command {
	open := func(name string) (*rolloutctl.Composition, error) {
		cfg, err := f.config()
		if err != nil {
			return nil, err
		}
		return rolloutctl.Open(cfg, name)
	}
	return &cobra.Command{
		Use:     verb + " [composition/]NAME",
		Short:   short,
		Example: "  tenon rollout " + verb + " composition/postgres",
		Args:    cobra.RangeArgs(1, 2),
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
			c, err := open("")
			if err != nil {
				return nil, cobra.ShellCompDirectiveError
			}
			return c.Names(cmd.Context()), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			name, err := compositionName(strings.Join(args, "/"))
			if err != nil {
				return err
			}
			c, err := open(name)
			if err != nil {
				return err
			}
			return run(cmd.Context(), c, printer{cmd.OutOrStdout()})
		},
	}
}

func compositionName(arg string) (string, error) {
	kind, name, typed := strings.Cut(arg, "/")
	if !typed {
		return arg, nil
	}
	switch strings.TrimSuffix(strings.ToLower(kind), ".apiextensions.crossplane.io") {
	case "composition", "compositions", "comp":
		return name, nil
	}
	return "", errors.Errorf("%q has no rollout: name a Composition, as composition/NAME", kind)
}

func reportDone(out printer, c *rolloutctl.Composition, what string, err error) error {
	if err == nil {
		out.line("composition.apiextensions.crossplane.io/%s %s", c.Name, what)
	}
	return err
}

func printHistory(ctx context.Context, c *rolloutctl.Composition, out printer) error {
	entries, err := c.History(ctx)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(out.w, 0, 0, 3, ' ', 0)
	printer{table}.line("REVISION\tNAME\tCREATED\tSTATE")
	for _, e := range entries {
		printer{table}.line("%d\t%s\t%s\t%s", e.Number, e.Name, e.Created.UTC().Format(time.RFC3339), e.State)
	}
	return table.Flush()
}
