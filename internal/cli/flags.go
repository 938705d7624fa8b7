package cli

import (
	"slices"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/kube"
)

// clusterFlags choose the cluster and the namespace as kubectl does.
type clusterFlags struct {
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
}

// add gives a command, and those under it, --kubeconfig and --context.
func (f *clusterFlags) add(cmd *cobra.Command) {
	cmd.PersistentFlags().StringVar(&f.kubeconfig, "kubeconfig", "", "kubeconfig file; defaults to kubectl's")
	cmd.PersistentFlags().StringVar(&f.overrides.CurrentContext, "context", "",
		"kubeconfig context; defaults to the current one")
}

// addNamespaced is add with --namespace.
func (f *clusterFlags) addNamespaced(cmd *cobra.Command) {
	f.add(cmd)
	cmd.PersistentFlags().StringVarP(&f.overrides.Context.Namespace, "namespace", "n", "",
		"namespace; defaults to the context's")
}

// load returns the cluster's configuration, and the namespace.
func (f *clusterFlags) load() (*rest.Config, string, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &f.overrides)
	cfg, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("no cluster is configured: name one with --kubeconfig FILE or KUBECONFIG")
	}
	if err != nil {
		return nil, "", errors.Wrap(err, "cannot use the kubeconfig")
	}
	// The server's priority and fairness is limit enough.
	cfg.QPS = -1
	namespace, _, err := loader.Namespace()
	return cfg, namespace, errors.Wrap(err, "cannot use the kubeconfig")
}

// connect returns a client for the cluster, and the namespace.
func (f *clusterFlags) connect() (*kube.Client, string, error) {
	cfg, namespace, err := f.load()
	if err != nil {
		return nil, "", err
	}
	client, err := kube.New(cfg)
	return client, namespace, err
}

// A formatFlag is an --output that is checked as it is parsed.
type formatFlag struct {
	value   string
	allowed []string
}

func addFormatFlag(cmd *cobra.Command, value string, allowed ...string) *formatFlag {
	f := &formatFlag{value, allowed}
	cmd.Flags().VarP(f, "output", "o", "output format: "+f.choices())
	offerValues(cmd, "output", allowed...)
	return f
}

func (f *formatFlag) choices() string { return text.Series(f.allowed, "or", len(f.allowed)) }

func (f *formatFlag) String() string { return f.value }
func (f *formatFlag) Type() string   { return "format" }

func (f *formatFlag) Set(value string) error {
	if !slices.Contains(f.allowed, value) {
		return errors.New("use " + f.choices())
	}
	f.value = value
	return nil
}

// complete gives flags a shell completion.
func complete(cmd *cobra.Command, with cobra.CompletionFunc, flags ...string) {
	for _, flag := range flags {
		_ = cmd.RegisterFlagCompletionFunc(flag, with) // It fails only for a flag that does not exist.
	}
}

// offerValues completes a flag with these values, and never with file names.
func offerValues(cmd *cobra.Command, flag string, values ...string) {
	complete(cmd, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp), flag)
}
