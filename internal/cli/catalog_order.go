package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/catalog/ordering"
)

type provisionCommand struct {
	order      ordering.Order
	parameters parameterFlags
	wait       waitFlags
	format     *formatFlag
	dryRun     bool
}

func newCatalogProvisionCommand(f *catalogFlags) *cobra.Command {
	p := &provisionCommand{}
	cmd := &cobra.Command{
		Use:   "provision NAME --service SERVICE",
		Short: "Order a service",
		Long: `Order anything that tenon catalog list shows. This creates an Instance for a
broker's service, and a claim for an XRD's.` + catalogExitCodes,
		Example: `  tenon catalog provision sessions --service redis --plan small -p eviction=noeviction --wait
  tenon catalog provision orders --service database --params-file orders.yaml --dry-run -o yaml`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              f.run(p.run),
	}
	cmd.Flags().StringVar(&p.order.Service, "service", "", "the `SERVICE` to order")
	cmd.Flags().BoolVar(&p.dryRun, "dry-run", false, "have the API server check the object, and create nothing")
	f.addChoiceFlags(cmd, &p.order.Broker, &p.order.Plan, func([]string) string { return p.order.Service })
	p.parameters.add(cmd)
	p.wait.add(cmd, "the service is ready")
	p.format = addFormatFlag(cmd, "", "json", "yaml")
	_ = cmd.MarkFlagRequired("service") // The flag was just added.
	complete(cmd, f.completeServices(func(s ordering.Service) string { return s.Name }), "service")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "wait")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "timeout")
	return cmd
}

func (p *provisionCommand) run(cmd *cobra.Command, c *ordering.Client, args []string) (err error) {
	p.order.Name = args[0]
	if p.order.Parameters, err = p.parameters.read(cmd); err != nil {
		return err
	}
	draft, err := c.Draft(cmd.Context(), p.order)
	if err != nil {
		return err
	}
	created, err := c.Create(cmd.Context(), draft, p.dryRun)
	switch {
	case err != nil:
		return err
	case p.format.value != "":
		// The draft is what belongs in a file: it has none of the fields that the server adds.
		if err := printValue(cmd, p.format, draft.Object); err != nil {
			return err
		}
	case p.dryRun:
		announce(cmd, "created (dry run)", created)
	default:
		announce(cmd, "created", created)
	}
	return p.wait.follow(cmd, c.AwaitReady, "is ready", created)
}

func newCatalogBindCommand(f *catalogFlags) *cobra.Command {
	var bind ordering.Bind
	var parameters parameterFlags
	var wait waitFlags
	cmd := &cobra.Command{
		Use:   "bind [KIND/]NAME",
		Short: "Put a service's credentials in a Secret",
		Long: `Put a service's credentials in a Secret. This creates a Binding for an Instance,
and makes a claim ask for its connection Secret. No credential is printed.` + catalogExitCodes,
		Example: `  tenon catalog bind sessions --wait
  tenon catalog bind sessions --name sessions-shop --workload deployment/shop --env`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: f.completeOrders(),
		RunE: f.run(func(cmd *cobra.Command, c *ordering.Client, args []string) (err error) {
			bind.Target = args[0]
			if bind.Parameters, err = parameters.read(cmd); err != nil {
				return err
			}
			o, err := c.Bind(cmd.Context(), bind)
			if err != nil {
				return err
			}
			announce(cmd, "asks for secret/"+OneLine(ordering.SecretOf(o)), o)
			return wait.follow(cmd, c.AwaitBound, "is ready", o)
		}),
	}
	set := cmd.Flags()
	set.StringVar(&bind.Name, "name", "", "`NAME` of the Binding; defaults to the Instance's")
	set.StringVar(&bind.SecretName, "secret-name", "", "`NAME` of the Secret; defaults to the Binding's or claim's")
	set.StringVar(&bind.ServiceName, "service-name", "", "`NAME` of the Service; defaults to the Binding's")
	set.StringVar(&bind.Workload, "workload", "",
		"inject the Secret, as files, into a `KIND/NAME`: a deployment or a statefulset")
	set.BoolVar(&bind.Env, "env", false, "inject environment variables, and not files")
	parameters.add(cmd)
	wait.add(cmd, "the Secret is there")
	return cmd
}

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
func newCatalogRemoval(
	f *catalogFlags, remove func(*ordering.Client, context.Context, ordering.Removal) ([]ordering.Object, error),
) (*cobra.Command, *ordering.Removal) {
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
				Stderr(cmd).Line("There was nothing to delete.")
			}
			return wait.follow(cmd, c.AwaitGone, "is gone", deleted...)
		}),
	}
	cmd.Flags().BoolVar(&removal.Abandon, "abandon", false, "do not tell the broker, which keeps what it has made")
	wait.add(cmd, "it is gone")
	return cmd, removal
}
