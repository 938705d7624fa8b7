package up

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/cli"
	"github.com/tenon-dev/tenon/internal/controlplane"
	"github.com/tenon-dev/tenon/internal/core/version"
)

// NewRootCommand returns the whole command tenon: that of the package cli, with up and version.
func NewRootCommand() *cobra.Command {
	root := cli.NewRootCommand()
	root.Version = fmt.Sprintf("tenon %s (Kubernetes %s)", version.String(), controlplane.KubernetesVersion)
	root.AddCommand(newCommand(), &cobra.Command{
		Use:               "version",
		Short:             "Print the versions of Tenon and of its embedded Kubernetes",
		Example:           "  tenon version",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), root.Version)
			return err
		},
	})
	root.SetVersionTemplate("{{.Version}}\n")
	root.Flags().Bool("version", false, "print the versions")
	// Kubernetes registers a global flag of that name, which every command would
	// inherit if this one did not take its place.
	root.PersistentFlags().Bool("version", false, "")
	root.PersistentFlags().Lookup("version").Hidden = true
	return root
}
