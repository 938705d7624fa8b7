// Package cli has the flags and the printing of tenon's commands. The commands that
// need the embedded control plane are in the package up, which builds on this one.
package cli

import (
	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/core/text"
)

// GroupUse is the ID of the group of the help in which `tenon up` is listed.
const GroupUse = "use"

// NewRootCommand returns the command tenon, without the commands of the package up.
func NewRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "tenon",
		Short: "A composition engine for Kubernetes that runs Crossplane's manifests unchanged",
		Long: `Tenon is a composition engine for Kubernetes that runs Crossplane's manifests unchanged.

This program writes and tests APIs without a cluster, runs a local control plane, and
operates a cluster that has Tenon. Commands that need a cluster find it as kubectl does.`,
		Example: `  tenon xrd new Foo --group example.org name:string --out foo
  tenon validate foo
  tenon trace database/orders -n store
  source <(tenon completion bash)`,
		SilenceUsage: true,
	}
	// The Crossplane CLI takes this flag before any command. A command that has more to say defines its own.
	root.PersistentFlags().Bool("verbose", false, "")
	root.PersistentFlags().Lookup("verbose").Hidden = true
	addGroup(root, "author", "Write and check an API, with no cluster:",
		newXRDCommand(), newExampleCommand(), newValidateCommand(), newRenderCommand(), newTestCommand(),
		newPackageCommand())
	addGroup(root, GroupUse, "Run, order and debug:",
		newCatalogCommand(), newRunCommand(), newStatusCommand(), newTraceCommand(), newRotateCommand(),
		newConsoleCommand())
	addGroup(root, "change", "Change a live platform:", newPlanCommand(), newRolloutCommand(), newMigrateCommand(),
		newImportCommand(), newMoveCommand())
	addGroup(root, "operate", "Put Tenon in a cluster, or take it out:", newManifestsCommand(), newUninstallCommand())
	return root
}

// addGroup adds commands under one heading of the help.
func addGroup(root *cobra.Command, id, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: id, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = id
	}
	root.AddCommand(commands...)
}

// refuseUnknownCommands keeps a mistyped subcommand from printing the help and succeeding.
func refuseUnknownCommands(cmd *cobra.Command) *cobra.Command {
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	cmd.SuggestionsMinimumDistance = 2
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			return errors.Errorf("unknown command %q: did you mean %q?", args[0], near[0])
		}
		return errors.Errorf("unknown command %q: use %s", args[0], text.Series(names, "or", len(names)))
	}
	return cmd
}
