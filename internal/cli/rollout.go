package cli

import (
	"context"
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/kube/rolloutctl"
)

func newRolloutCommand() *cobra.Command {
	f := &clusterFlags{}
	cmd := &cobra.Command{
		Use:   "rollout",
		Short: "Follow, pause, resume or undo the rollout of a Composition's revision",
		Long: `Each edit of a Composition makes a revision. With spec.rollout, a revision reaches
the composites in waves, and stops if they fail. These commands follow and control that.`,
		Example: "  tenon rollout status composition/postgres",
	}
	f.add(cmd)
	cmd.AddCommand(
		newRolloutStatusCommand(f), newRolloutUndoCommand(f),
		rolloutVerb(f, "history", "List a Composition's revisions, oldest first, with their states", printHistory),
		rolloutVerb(f, "pause", "Pause a rollout, by setting spec.rollout.paused",
			func(ctx context.Context, c *rolloutctl.Composition, out Printer) error {
				return reportDone(out, c, "paused", c.Pause(ctx))
			}),
		rolloutVerb(f, "resume", "Resume a paused rollout, or retry a failed one",
			func(ctx context.Context, c *rolloutctl.Composition, out Printer) error {
				return reportDone(out, c, "resumed", c.Resume(ctx))
			}),
	)
	return refuseUnknownCommands(cmd)
}

func newRolloutStatusCommand(f *clusterFlags) *cobra.Command {
	var watch bool
	var timeout time.Duration
	cmd := rolloutVerb(f, "status", "Show a rollout's progress, until it ends",
		func(ctx context.Context, c *rolloutctl.Composition, out Printer) error {
			return c.Follow(ctx, watch, timeout, func(line string) { out.Line("%s", OneLine(line)) })
		})
	cmd.Long = cmd.Short + ".\n\nThe exit code is 1 if the rollout is halted or rolled back, or the timeout passes."
	cmd.Flags().BoolVarP(&watch, "watch", "w", true, "wait until the rollout ends")
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "how long to wait; 0 means no limit")
	return cmd
}

func newRolloutUndoCommand(f *clusterFlags) *cobra.Command {
	var to int64
	cmd := rolloutVerb(f, "undo", "Put a Composition back as an earlier revision holds it",
		func(ctx context.Context, c *rolloutctl.Composition, out Printer) error {
			return reportDone(out, c, "rolled back", c.Undo(ctx, to))
		})
	cmd.Long = `Give a Composition the spec and labels of an earlier revision, which tenon rollout
history lists. Its spec.rollout and spec.revisionHistoryLimit stay as they are.`
	cmd.Flags().Int64Var(&to, "to-revision", 0, "revision number; 0 is the stable one, or else the one before the latest")
	return cmd
}

func rolloutVerb(
	f *clusterFlags, verb, short string, run func(context.Context, *rolloutctl.Composition, Printer) error,
) *cobra.Command {
	return &cobra.Command{
		Use:     verb + " [composition/]NAME",
		Short:   short,
		Example: "  tenon rollout " + verb + " composition/postgres",
		Args:    cobra.RangeArgs(1, 2),
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
			client, _, err := f.connect()
			if err != nil {
				return nil, cobra.ShellCompDirectiveError
			}
			return objectNames(cmd.Context(), client, "compositions.apiextensions.crossplane.io", ""),
				cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			name, err := compositionName(strings.Join(args, "/"))
			if err != nil {
				return err
			}
			client, _, err := f.connect()
			if err != nil {
				return err
			}
			return run(cmd.Context(), &rolloutctl.Composition{Name: name, Client: client.Typed}, Stdout(cmd))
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

func reportDone(out Printer, c *rolloutctl.Composition, what string, err error) error {
	if err == nil {
		out.Line("composition.apiextensions.crossplane.io/%s %s", c.Name, what)
	}
	return err
}

func printHistory(ctx context.Context, c *rolloutctl.Composition, out Printer) error {
	entries, err := c.History(ctx)
	if err != nil {
		return err
	}
	out.Table(func(table Printer) {
		table.Line("REVISION\tNAME\tCREATED\tSTATE")
		for _, e := range entries {
			table.Line("%d\t%s\t%s\t%s", e.Number, e.Name, e.Created.UTC().Format(time.RFC3339), e.State)
		}
	})
	return nil
}
