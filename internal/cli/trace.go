package cli

import (
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/kube/trace"
)

// notReadyError ends a trace that has already said what is wrong.
type notReadyError struct{}

func (notReadyError) Error() string { return "the object is not ready" }

func (notReadyError) ExitCode() int { return 2 }

type traceOptions struct {
	clusterFlags
	output string
	watch  bool
}

func traceFormats() []string { return []string{"text", "wide", "json", "dot"} }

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
		ValidArgsFunction: o.complete,
		RunE:              o.run,
	}
	o.addNamespaced(cmd)
	cmd.Flags().StringVarP(&o.output, "output", "o", "text", "output format: "+strings.Join(traceFormats(), ", "))
	cmd.Flags().BoolVarP(&o.watch, "watch", "w", false, "print again whenever something changes")
	offerValues(cmd, "output", traceFormats()...)
	return cmd
}

func (o *traceOptions) run(cmd *cobra.Command, args []string) error {
	kind, name, err := traceTarget(args)
	if err != nil {
		return err
	}
	if !slices.Contains(traceFormats(), o.output) {
		return errors.Errorf("--output %q is unknown: use one of %s", o.output, strings.Join(traceFormats(), ", "))
	}
	client, namespace, err := o.connect()
	if err != nil {
		return err
	}
	view := newTraceView(cmd, o.output, o.watch)
	root, err := client.Resolve(cmd.Context(), kind, namespace, name, view.warn)
	if err != nil {
		return err
	}
	if o.watch {
		return client.Watch(cmd.Context(), root, view.show, view.warn)
	}
	result, err := client.Trace(cmd.Context(), root)
	if err != nil {
		return err
	}
	if err := view.show(result); err != nil || result.Ready {
		return err
	}
	cmd.SilenceErrors = true
	return notReadyError{}
}

func traceTarget(args []string) (kind, name string, err error) {
	words := args
	if len(args) == 1 {
		words = strings.Split(args[0], "/")
	}
	if len(words) != 2 || slices.ContainsFunc(words, func(w string) bool { return w == "" || strings.Contains(w, "/") }) {
		return "", "", errors.New("name one object, as KIND/NAME or KIND NAME, and its namespace with -n")
	}
	return words[0], words[1], nil
}

func (o *traceOptions) connect() (client *trace.Client, namespace string, err error) {
	cfg, err := o.config()
	if err != nil {
		return nil, "", err
	}
	if namespace, err = o.namespace(); err != nil {
		return nil, "", err
	}
	client, err = trace.New(cfg)
	return client, namespace, err
}

// complete offers kinds, and then the names of a kind's objects.
func (o *traceOptions) complete(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	client, namespace, err := o.connect()
	if err != nil || len(args) > 1 || len(args) == 1 && strings.Contains(args[0], "/") {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	// What cannot be read is not offered.
	var words []string
	switch kind, _, joined := strings.Cut(typed, "/"); {
	case len(args) == 1:
		words, _ = client.Names(cmd.Context(), args[0], namespace)
	case joined:
		words, _ = client.Names(cmd.Context(), kind, namespace)
		for i := range words {
			words[i] = kind + "/" + words[i]
		}
	default:
		words, _ = client.Kinds(cmd.Context())
	}
	return slices.DeleteFunc(words, func(w string) bool { return !strings.HasPrefix(w, typed) }), cobra.ShellCompDirectiveNoFileComp
}
