package cli

import (
	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/admin/migrate"
)

func newMigrateBackCommand(f *clusterFlags) *cobra.Command {
	var to string
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "back --to VERSION",
		Short: "Prepare a cluster for Crossplane, once Tenon is stopped",
		Long: `Remove Tenon's admission policies and whatever else would hinder Crossplane. Run
it after stopping Tenon and before starting Crossplane. It is safe to repeat.

The exit code is 0 on success, 2 if a finding marked with ! has to be dealt with
first, in which case nothing is written, and 1 on any other failure.`,
		Example: "  tenon migrate back --to v2.3 --dry-run",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return runMigrateBack(cmd, f, migrate.Target(to), dryRun) },
	}
	cmd.Flags().StringVar(&to, "to", "", "the Crossplane that will run: v1.20 or v2.3")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list the changes without making them")
	return cmd
}

func runMigrateBack(cmd *cobra.Command, f *clusterFlags, to migrate.Target, dryRun bool) error {
	if to == "" {
		return errors.Errorf("say which Crossplane will run: --to %s or --to %s", migrate.V1, migrate.V2)
	}
	cfg, err := f.config()
	if err != nil {
		return err
	}
	plan, err := migrate.PlanBack(cmd.Context(), cfg, to)
	if err != nil {
		return err
	}
	p := printer{cmd.OutOrStdout()}
	p.findings("Different under Crossplane "+string(to), plan.Obstacles)
	blocked := blockedBy(plan.Obstacles)
	if dryRun {
		p.line("\nWould make %s:", count(len(plan.Changes), "change"))
		for _, c := range plan.Changes {
			p.line("  %s", c.Description)
		}
	}
	if dryRun || blocked != nil {
		return blocked
	}
	p.line("\nMaking %s:", count(len(plan.Changes), "change"))
	for _, c := range plan.Changes {
		if err := c.Apply(cmd.Context()); err != nil {
			return err
		}
		p.line("  %s", c.Description)
	}
	p.line("\nNow start Crossplane %s. It restores its own CRDs and webhooks.", to)
	return nil
}
