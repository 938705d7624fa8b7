package cli

import (
	"cmp"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/admin/migrate"
	"github.com/tenon-dev/tenon/internal/core/text"
)

// exitBlocked is the exit code of a move or an uninstall that is refused.
const exitBlocked = 2

func blockedBy(findings []migrate.Finding) error {
	if n := migrate.Blocking(findings); n > 0 {
		//nolint:revive // The last character is the mark, and not punctuation.
		return exitWith(exitBlocked, errors.Errorf("the move is blocked by %s, marked with !", text.Count(n, "finding")))
	}
	return nil
}

func newMigrateCommand() *cobra.Command {
	f := &clusterFlags{}
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Move a cluster from Crossplane to Tenon, or back",
		Long: `A cluster runs either Crossplane or Tenon, on the same objects. Run check before
you replace Crossplane with Tenon, and back before you return to Crossplane.`,
		Example: `  tenon migrate check
  tenon migrate back --to v2.3 --dry-run`,
	}
	f.add(cmd)
	cmd.AddCommand(newMigrateCheckCommand(f), newMigrateBackCommand(f))
	return refuseUnknownCommands(cmd)
}

func (p Printer) findings(heading string, findings []migrate.Finding) {
	p.Line("%s:", heading)
	if len(findings) == 0 {
		p.Line("  nothing")
	}
	for _, f := range findings {
		mark := " "
		if f.Blocking {
			mark = "!"
		}
		p.Line("%s %s: %s", mark, strings.TrimSpace(f.Kind+" "+f.Name), OneLine(f.Message))
	}
}

func newMigrateCheckCommand(f *clusterFlags) *cobra.Command {
	var format *formatFlag
	cmd := &cobra.Command{
		Use:   "check",
		Short: "List what would run in process, what stays remote, and what is unsupported",
		Long: `Read a cluster, and list the packages that Tenon would adopt, what it would run in
process, what stays remote, and what is unsupported. Nothing is written.

The exit code is 0 if Tenon can take over now, 2 if a finding marked with ! has
to be dealt with first, and 1 if the cluster cannot be read.`,
		Example: "  tenon migrate check --context staging -o json",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return runMigrateCheck(cmd, f, format.value) },
	}
	format = addFormatFlag(cmd, "text", "text", "json")
	return cmd
}

func runMigrateCheck(cmd *cobra.Command, f *clusterFlags, output string) error {
	cfg, _, err := f.load()
	if err != nil {
		return err
	}
	report, err := migrate.Check(cmd.Context(), cfg)
	if err != nil {
		return err
	}
	p := Stdout(cmd)
	if output == "json" {
		return cmp.Or(p.writeJSON(report), blockedBy(report.Unsupported))
	}
	p.findings("Adopted", report.Adopted)
	p.findings("\nIn process", report.InProcess)
	p.findings("\nRemote", report.Remote)
	p.findings("\nDifferent", report.Different)
	p.findings("\nUnsupported", report.Unsupported)
	return blockedBy(report.Unsupported)
}

func newMigrateBackCommand(f *clusterFlags) *cobra.Command {
	var to migrate.Destination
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
		RunE:    func(cmd *cobra.Command, _ []string) error { return runMigrateBack(cmd, f, to, dryRun) },
	}
	cmd.Flags().StringVar((*string)(&to.Release), "to", "", "the Crossplane that will run: v1.20 or v2.3")
	cmd.Flags().StringVar(&to.Namespace, "crossplane-namespace", "",
		"namespace in which it will run; defaults to that of its Lease, or crossplane-system")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list the changes without making them")
	return cmd
}

func runMigrateBack(cmd *cobra.Command, f *clusterFlags, to migrate.Destination, dryRun bool) error {
	if to.Release == "" {
		return errors.Errorf("say which Crossplane will run: --to %s or --to %s", migrate.V1, migrate.V2)
	}
	cfg, _, err := f.load()
	if err != nil {
		return err
	}
	plan, err := migrate.PlanBack(cmd.Context(), cfg, to)
	if err != nil {
		return err
	}
	p := Stdout(cmd)
	p.findings("Different under Crossplane "+string(to.Release), plan.Obstacles)
	blocked := blockedBy(plan.Obstacles)
	if dryRun {
		p.Line("\nWould make %s:", text.Count(len(plan.Changes), "change"))
		for _, c := range plan.Changes {
			p.Line("  %s", c.Description)
		}
	}
	if dryRun || blocked != nil {
		return blocked
	}
	p.Line("\nMaking %s:", text.Count(len(plan.Changes), "change"))
	for _, c := range plan.Changes {
		if err := c.Apply(cmd.Context()); err != nil {
			return err
		}
		p.Line("  %s", c.Description)
	}
	p.Line("\nNow start Crossplane %s. It restores its own CRDs and webhooks.", to.Release)
	return nil
}
