package cli

import (
	"encoding/json"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/admin/migrate"
)

func newMigrateCheckCommand(f *clusterFlags) *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "check",
		Short: "List what would run in process, what stays remote, and what is unsupported",
		Long: `Read a cluster, and list what Tenon would run in process, what stays remote, and
what is unsupported. Nothing is written.

The exit code is 0 if Tenon can take over now, 2 if a finding marked with ! has
to be dealt with first, and 1 if the cluster cannot be read.`,
		Example: "  tenon migrate check --context staging -o json",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return runMigrateCheck(cmd, f, output) },
	}
	cmd.Flags().StringVarP(&output, "output", "o", "text", "text or json")
	return cmd
}

func runMigrateCheck(cmd *cobra.Command, f *clusterFlags, output string) error {
	if output != "text" && output != "json" {
		return errors.Errorf("--output %q is unknown: use text or json", output)
	}
	cfg, err := f.config()
	if err != nil {
		return err
	}
	report, err := migrate.Check(cmd.Context(), cfg)
	if err != nil {
		return err
	}
	if output == "json" {
		encoder := json.NewEncoder(cmd.OutOrStdout())
		encoder.SetIndent("", "  ")
		if err := encoder.Encode(report); err != nil {
			return errors.Wrap(err, "cannot write the report")
		}
	} else {
		p := printer{cmd.OutOrStdout()}
		p.findings("In process", report.InProcess)
		p.findings("\nRemote", report.Remote)
		p.findings("\nUnsupported", report.Unsupported)
	}
	return blockedBy(report.Unsupported)
}
