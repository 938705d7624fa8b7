package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/catalog/ordering"
)

func newCatalogUnbindCommand(f *catalogFlags) *cobra.Command {
	cmd, removal := newCatalogRemoval(f, (*ordering.Client).Unbind)
	cmd.Use, cmd.Short = "unbind [KIND/]NAME", "Give up a service's credentials"
	cmd.Long = "Delete the Bindings of an Instance, or the connection Secret of a claim." + catalogExitCodes
	cmd.Example = "  tenon catalog unbind sessions --wait"
	cmd.Flags().StringVar(&removal.Binding, "name", "", "delete only the Binding of this `NAME`")
	return cmd
}

func newCatalogDeprovisionCommand(f *catalogFlags) *cobra.Command {
	cmd, removal := newCatalogRemoval(f, (*ordering.Client).Deprovision)
	cmd.Use, cmd.Short = "deprovision [KIND/]NAME", "Delete a service, and its data"
	cmd.Long = "Delete an Instance or a claim. An Instance that has Bindings is refused." + catalogExitCodes
	cmd.Example = "  tenon catalog deprovision sessions --unbind --wait"
	cmd.Flags().BoolVar(&removal.Unbind, "unbind", false, "delete the Instance's Bindings too")
	return cmd
}

// newCatalogRemoval returns what unbind and deprovision have in common.
func newCatalogRemoval(f *catalogFlags, remove func(*ordering.Client, context.Context, ordering.Removal) ([]ordering.Object, error)) (*cobra.Command, *ordering.Removal) {
	removal, wait := &ordering.Removal{}, &waitFlags{}
	cmd := &cobra.Command{
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: f.completeOrders(),
		RunE: f.run(func(cmd *cobra.Command, c *ordering.Client, args []string) error {
			removal.Target = args[0]
			deleted, err := remove(c, cmd.Context(), *removal)
			if announce(cmd, "deleted", deleted...); err != nil {
				return err
			}
			if len(deleted) == 0 {
				printer{cmd.ErrOrStderr()}.line("There was nothing to delete.")
			}
			return wait.follow(cmd, c.AwaitGone, "is gone", deleted...)
		}),
	}
	cmd.Flags().BoolVar(&removal.Abandon, "abandon", false, "do not tell the broker, which keeps what it has made")
	wait.add(cmd, "it is gone")
	return cmd, removal
}
