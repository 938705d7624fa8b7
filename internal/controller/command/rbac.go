package command

import (
	"github.com/go-logr/logr"
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/controller/roles"
	"github.com/tenon-dev/tenon/internal/core/rbac"
	"github.com/tenon-dev/tenon/internal/core/version"
)

// NewRBAC returns the subcommand that writes the roles of XRDs.
func NewRBAC() *cobra.Command {
	f := &flags{}
	cmd := &cobra.Command{
		Use:   "rbac",
		Short: "Keep the ClusterRoles of each XRD",
		Long: `Keep the ClusterRoles of each XRD, so that the engine and the holders of admin,
edit and view can use its kinds. This needs the verb escalate, which is as good
as cluster-admin: run it under another account than the engine's. Without it,
apply the roles that "tenon manifests --rbac-for PATH" prints.

In a pod it uses the service account, serves metrics on :8080 and health probes
on :8081, and elects a leader. Elsewhere those three are off unless asked for.`,
		Example: "  tenon-controller rbac --kubeconfig .tenon/kubeconfig",
		Args:    cobra.NoArgs,
		RunE:    f.logged(f.keepRoles, "The role manager has stopped"),
	}
	inPod := f.addCommon(cmd)
	cmd.Flags().BoolVar(&f.options.LeaderElection, "leader-elect", inPod,
		"write only while holding the Lease "+rbac.ManagerName)
	return cmd
}

func (f *flags) keepRoles(cmd *cobra.Command, log logr.Logger) error {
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
		Started: func() {
			log.Info("The role manager is running", "version", version.String(), "server", cfg.Host)
		},
	})
	if err != nil && cmd.Context().Err() == nil {
		return err
	}
	return nil
}
