package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/catalog/ordering"
	"github.com/tenon-dev/tenon/internal/kube"
)

const catalogExitCodes = `

The exit code is 0 on success and 1 if the request is refused. With --wait it is
2 if the order failed, and 3 if the time ran out, which cancels nothing.`

// catalogFlags are those that every catalog command has.
type catalogFlags struct{ clusterFlags }

func newCatalogCommand() *cobra.Command {
	f := &catalogFlags{}
	cmd := &cobra.Command{
		Use:   "catalog",
		Short: "Browse and order services, from XRDs and brokers alike",
		Long: `Browse and order services. A service is a claim that an XRD offers, or an entry in
a registered broker's catalog. Except for register, rights in one namespace are enough.`,
		Example: `  tenon catalog list
  tenon catalog provision sessions --service redis --plan small --wait
  tenon catalog bind sessions --wait`,
	}
	f.addNamespaced(cmd)
	cmd.AddCommand(
		newCatalogListCommand(f), newCatalogDescribeCommand(f), newCatalogRegisterCommand(f), newCatalogProvisionCommand(f),
		newCatalogBindCommand(f), newCatalogUnbindCommand(f), newCatalogDeprovisionCommand(f),
	)
	return refuseUnknownCommands(cmd)
}

func (f *catalogFlags) client() (*ordering.Client, error) {
	cfg, namespace, err := f.load()
	if err != nil {
		return nil, err
	}
	return ordering.New(cfg, namespace)
}

// run returns a RunE. When do fails, it also lists the reads that failed, since
// that may be the cause.
func (f *catalogFlags) run(
	do func(cmd *cobra.Command, c *ordering.Client, args []string) error,
) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := f.client()
		if err != nil {
			return err
		}
		cmd.SetContext(kube.WithWarnings(cmd.Context(), Stderr(cmd).Warn))
		if err = do(cmd, c, args); err != nil && !errors.As(err, new(*ordering.WaitError)) {
			warnUnread(cmd, c)
		}
		return err
	}
}

func warnUnread(cmd *cobra.Command, c *ordering.Client) {
	if unread := c.Failures(); len(unread) > 0 {
		Stderr(cmd).Warn("this may be incomplete, since Tenon failed to read " + strings.Join(unread, ", "))
	}
}

// completing returns a completion that asks the cluster.
func (f *catalogFlags) completing(
	words func(ctx context.Context, c *ordering.Client, args []string) []string,
) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		c, err := f.client()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
		defer cancel()
		found := words(ctx, c, args)
		for i := range found {
			found[i] = OneLine(found[i])
		}
		slices.Sort(found)
		found = slices.DeleteFunc(slices.Compact(found), func(word string) bool { return word == "" })
		return found, cobra.ShellCompDirectiveNoFileComp
	}
}

// completeServices offers a word of each service.
func (f *catalogFlags) completeServices(word func(ordering.Service) string) cobra.CompletionFunc {
	return f.completing(func(ctx context.Context, c *ordering.Client, _ []string) (words []string) {
		services, _ := c.List(ctx) // A completion has no place for an error.
		for _, s := range services {
			words = append(words, word(s))
		}
		return words
	})
}

// completeOrders offers the names of Instances and claims, as a first argument.
func (f *catalogFlags) completeOrders() cobra.CompletionFunc {
	return f.completing(func(ctx context.Context, c *ordering.Client, args []string) (names []string) {
		if len(args) == 0 {
			names, _ = c.Names(ctx) // A completion has no place for an error.
		}
		return names
	})
}

// addChoiceFlags adds --broker and --plan. service returns the one that is typed so far.
func (f *catalogFlags) addChoiceFlags(cmd *cobra.Command, broker, plan *string, service func(args []string) string) {
	cmd.Flags().StringVar(broker, "broker", "", "`BROKER` of the service, if several offer its name")
	cmd.Flags().StringVar(plan, "plan", "", "`PLAN`: a broker's plan, or a claim's class or Composition")
	complete(cmd, f.completeServices(func(s ordering.Service) string { return s.Broker }), "broker")
	complete(cmd, f.completing(func(ctx context.Context, c *ordering.Client, args []string) (names []string) {
		s, _ := c.Find(ctx, service(args), *broker) // A completion has no place for an error.
		for _, p := range s.Plans {
			names = append(names, p.Name)
		}
		return names
	}), "plan")
}

// printValue prints a value as JSON or YAML.
func printValue(cmd *cobra.Command, format *formatFlag, value any) error {
	if format.value == "json" {
		return Stdout(cmd).writeJSON(value)
	}
	document, err := yaml.Marshal(value)
	return cmp.Or(err, Stdout(cmd).write(string(document)))
}

// waitFlags are --wait and --timeout.
type waitFlags struct {
	wait    bool
	timeout time.Duration
}

func (w *waitFlags) add(cmd *cobra.Command, until string) {
	cmd.Flags().BoolVar(&w.wait, "wait", false, "wait until "+until+", showing progress")
	cmd.Flags().DurationVar(&w.timeout, "timeout", 30*time.Minute, "how long to wait; implies --wait")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if w.timeout <= 0 {
			return errors.Errorf("--timeout %s leaves no time: give a duration such as 5m", w.timeout)
		}
		w.wait = w.wait || cmd.Flags().Changed("timeout") && !cmd.Flags().Changed("wait")
		return nil
	}
}

type awaiter func(context.Context, ordering.Object, ordering.Wait) error

// follow waits for the objects, if it was asked to, all within the one timeout.
func (w *waitFlags) follow(cmd *cobra.Command, await awaiter, outcome string, objects ...ordering.Object) error {
	if !w.wait {
		return nil
	}
	progress, deadline := Stderr(cmd), time.Now().Add(w.timeout)
	report := func(o ordering.Object, cause string) { progress.Line("%s: %s", o, OneLine(cause)) }
	for _, o := range objects {
		if err := await(cmd.Context(), o, ordering.Wait{Timeout: time.Until(deadline), Report: report}); err != nil {
			return err
		}
		progress.Line("%s %s", o, outcome)
	}
	return nil
}

// parameterFlags give an order its parameters.
type parameterFlags struct {
	ordering.Parameters
	file string
}

func (p *parameterFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&p.Pairs, "param", "p", nil, "set a parameter, as `PATH=VALUE`; repeatable")
	cmd.Flags().StringVar(&p.file, "params-file", "",
		"read parameters from a YAML or JSON `FILE`, or standard input for -")
	cmd.Flags().StringArrayVar(&p.Secrets, "params-secret", nil,
		"have the broker get the parameters in a Secret's `NAME/KEY`, a JSON object; repeatable")
	_ = cmd.MarkFlagFilename("params-file", "yaml", "yml", "json") // The flag was just added.
}

func (p *parameterFlags) read(cmd *cobra.Command) (_ ordering.Parameters, err error) {
	if p.file != "" {
		p.Values, err = fileReader(cmd).ReadFields(p.file)
	}
	return p.Parameters, err
}

// announce prints what was done to each object, as kubectl does.
func announce(cmd *cobra.Command, verb string, objects ...ordering.Object) {
	for _, o := range objects {
		Stdout(cmd).Line("%s %s", o, verb)
	}
}
