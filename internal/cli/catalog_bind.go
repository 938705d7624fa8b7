package cli

import (
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/catalog/ordering"
)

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
			announce(cmd, "asks for secret/"+oneLine(ordering.SecretOf(o)), o)
			return wait.follow(cmd, c.AwaitBound, "is ready", o)
		}),
	}
	set := cmd.Flags()
	set.StringVar(&bind.Name, "name", "", "`NAME` of the Binding; defaults to the Instance's")
	set.StringVar(&bind.SecretName, "secret-name", "", "`NAME` of the Secret; defaults to the Binding's or claim's")
	set.StringVar(&bind.ServiceName, "service-name", "", "`NAME` of the Service; defaults to the Binding's")
	set.StringVar(&bind.Workload, "workload", "", "inject the Secret, as files, into a `KIND/NAME`: a deployment or a statefulset")
	set.BoolVar(&bind.Env, "env", false, "inject environment variables, and not files")
	parameters.add(cmd)
	wait.add(cmd, "the Secret is there")
	return cmd
}
