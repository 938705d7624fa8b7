package cli

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/catalog/ordering"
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
		Example: `  tenon catalog list
  tenon catalog provision sessions --service redis --plan small --wait
  tenon catalog bind sessions --wait`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	f.addNamespaced(cmd)
	cmd.AddCommand(
		newCatalogListCommand(f), newCatalogDescribeCommand(f), newCatalogRegisterCommand(f), newCatalogProvisionCommand(f),
		newCatalogBindCommand(f), newCatalogUnbindCommand(f), newCatalogDeprovisionCommand(f),
	)
	return cmd
}

func (f *catalogFlags) client() (*ordering.Client, error) {
	cfg, err := f.config()
	if err != nil {
		return nil, err
	}
	namespace, err := f.namespace()
	if err != nil {
		return nil, err
	}
	return ordering.New(cfg, namespace)
}

// run returns a RunE. A failure may come of what could not be read, so that is
// told along with it.
func (f *catalogFlags) run(do func(cmd *cobra.Command, c *ordering.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := f.client()
		if err != nil {
			return err
		}
		if err = do(cmd, c, args); err == nil {
			return nil
		}
		if !errors.As(err, new(*ordering.WaitError)) {
			warnUnread(cmd, c)
		}
		return err
	}
}

func warnUnread(cmd *cobra.Command, c *ordering.Client) {
	if unread := c.Unread(); len(unread) > 0 {
		printer{cmd.ErrOrStderr()}.line("Warning: this may be incomplete, since you cannot read %s", oneLine(strings.Join(unread, ", ")))
	}
}

// completing returns a completion that asks the cluster.
func (f *catalogFlags) completing(words func(ctx context.Context, c *ordering.Client, args []string) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		c, err := f.client()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
		defer cancel()
		found := words(ctx, c, args)
		for i := range found {
			found[i] = oneLine(found[i])
		}
		slices.Sort(found)
		return slices.DeleteFunc(slices.Compact(found), func(word string) bool { return word == "" }), cobra.ShellCompDirectiveNoFileComp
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
	// The flags were just added.
	_ = cmd.RegisterFlagCompletionFunc("broker", f.completeServices(func(s ordering.Service) string { return s.Broker }))
	_ = cmd.RegisterFlagCompletionFunc("plan", f.completing(func(ctx context.Context, c *ordering.Client, args []string) (names []string) {
		s, _ := c.Find(ctx, service(args), *broker) // A completion has no place for an error.
		for _, p := range s.Plans {
			names = append(names, p.Name)
		}
		return names
	}))
}

// A catalogFormat is the value of -o: json, yaml, or "" for text.
type catalogFormat string

func (f *catalogFormat) add(cmd *cobra.Command) {
	cmd.Flags().VarP(f, "output", "o", "json or yaml")
	offerValues(cmd, "output", "json", "yaml")
}

func (f *catalogFormat) String() string { return string(*f) }
func (f *catalogFormat) Type() string   { return "format" }

func (f *catalogFormat) Set(value string) error {
	if value != "json" && value != "yaml" {
		return errors.New("use json or yaml")
	}
	*f = catalogFormat(value)
	return nil
}

func (f *catalogFormat) print(cmd *cobra.Command, value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if text = append(text, '\n'); err == nil && *f == "yaml" {
		text, err = yaml.JSONToYAML(text)
	}
	if err == nil {
		_, err = cmd.OutOrStdout().Write(text)
	}
	return errors.Wrap(err, "cannot write the output")
}
