package cli

import (
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenon-dev/tenon/internal/migrate"
)

// exitBlocked is the exit code of a move that something stands in the way of.
const exitBlocked = 2

// A blockedError says how many findings stand in the way of a move.
type blockedError int

func (e blockedError) Error() string {
	return "the move is blocked by " + count(int(e), "finding") + ", marked with !"
}

func (blockedError) ExitCode() int { return exitBlocked }

func blockedBy(findings []migrate.Finding) error {
	if n := migrate.Blocking(findings); n > 0 {
		return blockedError(n)
	}
	return nil
}

// migrateFlags choose the cluster as kubectl does.
type migrateFlags struct{ kubeconfig, context string }

func newMigrateCommand() *cobra.Command {
	f := &migrateFlags{}
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Move a cluster from Crossplane to Tenon, or back",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.PersistentFlags().StringVar(&f.kubeconfig, "kubeconfig", "", "kubeconfig file; defaults to kubectl's")
	cmd.PersistentFlags().StringVar(&f.context, "context", "", "kubeconfig context; defaults to the current one")
	cmd.AddCommand(newMigrateCheckCommand(f), newMigrateBackCommand(f))
	return cmd
}

func (f *migrateFlags) config() (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	cfg, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: f.context}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: name one with --kubeconfig FILE or KUBECONFIG")
	}
	return cfg, errors.Wrap(err, "cannot use the kubeconfig")
}

func (p printer) findings(heading string, findings []migrate.Finding) {
	p.line("%s:", heading)
	if len(findings) == 0 {
		p.line("  nothing")
	}
	for _, f := range findings {
		mark := " "
		if f.Blocking {
			mark = "!"
		}
		p.line("%s %s: %s", mark, strings.TrimSpace(f.Kind+" "+f.Name), oneLine(f.Message))
	}
}
