package cli

import (
	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// clusterFlags choose the cluster and the namespace as kubectl does.
type clusterFlags struct {
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
}

// add gives a command, and those under it, --kubeconfig and --context.
func (f *clusterFlags) add(cmd *cobra.Command) {
	cmd.PersistentFlags().StringVar(&f.kubeconfig, "kubeconfig", "", "kubeconfig file; defaults to kubectl's")
	cmd.PersistentFlags().StringVar(&f.overrides.CurrentContext, "context", "", "kubeconfig context; defaults to the current one")
}

// addNamespaced is add with --namespace.
func (f *clusterFlags) addNamespaced(cmd *cobra.Command) {
	f.add(cmd)
	cmd.PersistentFlags().StringVarP(&f.overrides.Context.Namespace, "namespace", "n", "", "namespace; defaults to the context's")
}

func (f *clusterFlags) config() (*rest.Config, error) {
	cfg, err := f.loader().ClientConfig()
	if err != nil {
		return nil, explainKubeconfig(err)
	}
	// The server's priority and fairness is limit enough.
	cfg.QPS = -1
	return cfg, nil
}

func (f *clusterFlags) namespace() (string, error) {
	namespace, _, err := f.loader().Namespace()
	return namespace, explainKubeconfig(err)
}

func (f *clusterFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &f.overrides)
}

func explainKubeconfig(err error) error {
	if clientcmd.IsEmptyConfig(err) {
		return errors.New("no cluster is configured: name one with --kubeconfig FILE or KUBECONFIG")
	}
	return errors.Wrap(err, "cannot use the kubeconfig")
}
