package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/trace"
)

type traceOptions struct {
	clusterFlags
	output string
	watch  bool
}

var traceFormats = []string{"text", "wide", "json", "dot"}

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
	cmd.Flags().StringVarP(&o.output, "output", "o", "text", "output format: "+strings.Join(traceFormats, ", "))
	cmd.Flags().BoolVarP(&o.watch, "watch", "w", false, "print again whenever something changes")
	offerValues(cmd, "output", traceFormats...)
	return cmd
}

func (o *traceOptions) run(cmd *cobra.Command, args []string) error {
	word, name, err := traceTarget(args)
	if err != nil {
		return err
	}
	if !slices.Contains(traceFormats, o.output) {
		return errors.Errorf("--output %q is unknown: use one of %s", o.output, strings.Join(traceFormats, ", "))
	}
	client, namespace, err := o.connect()
	if err != nil {
		return err
	}
	view := newTraceView(cmd, o.output, o.watch)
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

// complete offers kinds, and then the names of a kind's objects.
func (o *traceOptions) complete(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	client, namespace, err := o.connect()
	if err != nil || len(args) > 1 || len(args) == 1 && strings.Contains(args[0], "/") {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	var words []string
	switch kind, _, joined := strings.Cut(typed, "/"); {
	case len(args) == 1:
		words = objectNames(cmd.Context(), client, args[0], namespace)
	case joined:
		for _, name := range objectNames(cmd.Context(), client, kind, namespace) {
			words = append(words, kind+"/"+name)
		}
	default:
		if kinds, err := client.Kinds(cmd.Context()); err == nil {
			words = kinds.Names(hasTree)
		}
	}
	return slices.DeleteFunc(words, func(w string) bool { return !strings.HasPrefix(w, typed) }),
		cobra.ShellCompDirectiveNoFileComp
}

func hasTree(k kube.Kind) bool {
	return k.Role().Composes() || k.Role() == kube.RoleInstance || k.Role() == kube.RoleBinding
}

// objectNames is for completion, which has nowhere to report an error.
func objectNames(ctx context.Context, client *kube.Client, kindName, namespace string) (names []string) {
	kind, err := client.Resolve(ctx, kindName, nil)
	if err != nil {
		return nil
	}
	objects, _ := client.ListMetadata(ctx, kube.Query{Resource: kind.Resource, Namespace: kind.Scope(namespace)})
	for _, o := range objects {
		names = append(names, o.Name)
	}
	return names
}
