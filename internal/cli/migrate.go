package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/admin/migrate"
)

// exitBlocked is the exit code of a move that something stands in the way of.
const exitBlocked = 2

// A blockedError says how many findings stand in the way of a move.
type blockedError int

func (e blockedError) Error() string {
	return "the move is blocked by " + count(int(e), "finding") + ", marked with !"
}

func (blockedError) ExitCode() int { return exitBlocked }

func blockedBy(findings []migrate.Finding) error {
	if n := migrate.Blocking(findings); n > 0 {
		return blockedError(n)
	}
	return nil
}

func newMigrateCommand() *cobra.Command {
	f := &clusterFlags{}
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Move a cluster from Crossplane to Tenon, or back",
		Example: `  tenon migrate check
  tenon migrate back --to v2.3 --dry-run`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	f.add(cmd)
	cmd.AddCommand(newMigrateCheckCommand(f), newMigrateBackCommand(f))
	return cmd
}

func (p printer) findings(heading string, findings []migrate.Finding) {
	p.line("%s:", heading)
	if len(findings) == 0 {
		p.line("  nothing")
	}
	for _, f := range findings {
		mark := " "
		if f.Blocking {
			mark = "!"
		}
		p.line("%s %s: %s", mark, strings.TrimSpace(f.Kind+" "+f.Name), oneLine(f.Message))
	}
}
