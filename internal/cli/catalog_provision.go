package cli

import (
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/catalog/ordering"
)

type provisionCommand struct {
	order      ordering.Order
	parameters parameterFlags
	wait       waitFlags
	format     catalogFormat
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
	p.format.add(cmd)
	// The flag was just added.
	_ = cmd.MarkFlagRequired("service")
	_ = cmd.RegisterFlagCompletionFunc("service", f.completeServices(func(s ordering.Service) string { return s.Name }))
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
	case p.format != "":
		// The draft is what belongs in a file: it has nothing of the server's.
		if err := p.format.print(cmd, draft.Object); err != nil {
			return err
		}
	case p.dryRun:
		announce(cmd, "created (dry run)", created)
	default:
		announce(cmd, "created", created)
	}
	return p.wait.follow(cmd, c.AwaitReady, "is ready", created)
}
