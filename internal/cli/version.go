package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/controlplane"
	"github.com/tenon-dev/tenon/internal/version"
)

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print the versions of Tenon and of its embedded Kubernetes",
		Example:           "  tenon version",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "tenon %s (Kubernetes %s)\n", version.String(), controlplane.KubernetesVersion)
			return err
		},
	}
}
