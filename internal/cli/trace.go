package cli

import (
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/kube/trace"
)

type traceOptions struct {
	clusterFlags
	format *formatFlag
	watch  bool
}

func newTraceCommand() *cobra.Command {
	o := &traceOptions{}
	cmd := &cobra.Command{
		Use:   "trace (KIND/NAME | KIND NAME)",
		Short: "Show the live tree under a claim, with the root cause first",
		Long: `Show the live tree under a claim, composite, Instance, Binding or any other
object, after the cause that keeps it from being healthy. What you may not read
is marked, and the rest is still shown.

The exit code is 0 if the object is healthy, 2 if it is not, and 1 if it cannot
be read or the command line is wrong. --watch ends with 0, on Ctrl-C or when the
object is deleted.`,
		Example: `  tenon trace database/orders -n store
  tenon trace database orders --watch
  tenon trace xdatabases.platform.example.org/orders-x7k2p -o dot | dot -Tsvg > orders.svg`,
		ValidArgsFunction: o.completeObject,
		RunE:              o.run,
	}
	o.addNamespaced(cmd)
	o.format = addFormatFlag(cmd, "text", "text", "wide", "json", "dot")
	cmd.Flags().BoolVarP(&o.watch, "watch", "w", false, "print again whenever something changes")
	return cmd
}

func (o *traceOptions) run(cmd *cobra.Command, args []string) error {
	word, name, err := parseObject(args)
	if err != nil {
		return err
	}
	client, namespace, err := o.connect()
	if err != nil {
		return err
	}
	view := newTraceView(cmd, o.format.value, o.watch)
	kind, err := client.Resolve(cmd.Context(), word, view.err.Warn)
	if err != nil {
		return err
	}
	tracer, root := trace.Client{Client: client}, kind.Ref(namespace, name)
	if o.watch {
		return tracer.Watch(cmd.Context(), root, view.show, view.err.Warn)
	}
	result, err := tracer.Trace(cmd.Context(), root)
	if err != nil {
		return err
	}
	if err := view.show(result); err != nil || result.Ready {
		return err
	}
	return exitSilently(cmd, 2)
}
