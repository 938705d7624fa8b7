package cli

import (
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube/rotate"
)

type rotateOptions struct {
	clusterFlags
	wait    bool
	timeout time.Duration
}

func newRotateCommand() *cobra.Command {
	o := &rotateOptions{}
	cmd := &cobra.Command{
		Use:   "rotate (KIND/NAME | KIND NAME)",
		Short: "Replace the generated passwords of a claim or composite",
		Long: `Replace every password that a Graph has generated for a claim or composite, and
for those nested in it. It needs permission to get and patch that one object.

The connection Secret keeps the old password until the resources have taken the
new one. The rotation goes on if this command is stopped.`,
		Example: `  tenon rotate database/orders -n store
  tenon rotate database orders --wait --timeout 15m`,
		ValidArgsFunction: o.completeObject,
		RunE:              o.run,
	}
	o.addNamespaced(cmd)
	cmd.Flags().BoolVar(&o.wait, "wait", false, "return once the connection Secret has the new passwords")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 5*time.Minute, "how long --wait waits")
	return cmd
}

func (o *rotateOptions) run(cmd *cobra.Command, args []string) error {
	word, name, err := parseObject(args)
	if err != nil {
		return err
	}
	if o.timeout <= 0 {
		return errors.New("--timeout must be positive, such as 5m")
	}
	client, namespace, err := o.connect()
	if err != nil {
		return err
	}
	kind, err := client.Resolve(cmd.Context(), word, Stderr(cmd).Warn)
	if err != nil {
		return err
	}
	rotation, err := rotate.Start(cmd.Context(), client, kind, namespace, name)
	if err != nil {
		return err
	}
	out, ref := Stdout(cmd), object.RefTo(rotation.Object.Object)
	if out.Line("Requested new passwords for %s.", ref); !o.wait {
		return nil
	}
	progress := func(cause string) { Stderr(cmd).Line("%s", OneLine(cause)) }
	if err := rotation.Await(cmd.Context(), o.timeout, progress); err != nil {
		return err
	}
	if secret, named := object.SecretRef(rotation.Object.Object); named {
		out.Line("They are in effect, and Secret %s is up to date.", secret)
	} else {
		out.Line("They are in effect.")
	}
	return nil
}
