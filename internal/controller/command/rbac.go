package command

import (
	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tenon-dev/tenon/internal/controller/roles"
	"github.com/tenon-dev/tenon/internal/core/rbac"
	"github.com/tenon-dev/tenon/internal/core/version"
)

// NewRBAC returns the subcommand that writes the roles of XRDs and providers.
func NewRBAC() *cobra.Command {
	f := &flags{}
	cmd := &cobra.Command{
		Use:   "rbac",
		Short: "Keep the ClusterRoles of each XRD and provider",
		Long: `Keep the ClusterRoles of each XRD and provider, so that the engine, users and the
provider's own pods can use its kinds. This needs the verbs escalate and bind,
which are as good as cluster-admin: run it under another account than the
engine's. Without it, apply the roles that "tenon manifests --rbac-for PATH"
prints, and write those of providers yourself.

In a pod it uses the service account, serves metrics on :8080 and health probes
on :8081, and elects a leader. Elsewhere those three are off unless asked for.`,
		Example: "  tenon-controller rbac --kubeconfig .tenon/kubeconfig",
		Args:    cobra.NoArgs,
		RunE:    f.logged(f.keepRoles, "The role manager has stopped"),
	}
	inPod := f.addCommon(cmd)
	cmd.Flags().BoolVar(&f.options.LeaderElection, "leader-elect", inPod,
		"write only while holding the Lease "+rbac.ManagerName)
	cmd.Flags().StringVar(&f.roles.Namespace, "namespace", defaultNamespace(inPod),
		"the engine's namespace, whose accounts can be given a provider's role; in a pod, its own")
	cmd.Flags().StringVar(&f.roles.CrossplaneNamespace, "crossplane-namespace", roles.DefaultCrossplaneNamespace,
		"namespace of the providers that Crossplane started, whose accounts can be given that role too")
	return cmd
}

func (f *flags) keepRoles(cmd *cobra.Command, log logr.Logger) error {
	for _, namespace := range []string{f.roles.Namespace, f.roles.CrossplaneNamespace} {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return errors.Errorf("--namespace and --crossplane-namespace take a namespace, which %q is not: "+
				"use lower-case letters, digits and hyphens", namespace)
		}
	}
	cfg, err := f.config()
	if err != nil {
		return err
	}
	err = roles.Run(cmd.Context(), cfg, roles.Options{
		Logger:                  log,
		MetricsAddress:          listener(f.options.MetricsAddress),
		HealthAddress:           listener(f.options.HealthAddress),
		LeaderElection:          f.options.LeaderElection,
		LeaderElectionNamespace: f.options.LeaderElectionNamespace,
		Namespace:               f.roles.Namespace,
		CrossplaneNamespace:     f.roles.CrossplaneNamespace,
		Started: func() {
			log.Info("The role manager is running", "version", version.String(), "server", cfg.Host)
		},
	})
	if err != nil && cmd.Context().Err() == nil {
		return err
	}
	return nil
}
