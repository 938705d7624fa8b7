package cli

import (
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/admin/uninstall"
)

type uninstallFlags struct {
	cluster         clusterFlags
	format          *formatFlag
	yes, engineRuns bool
	options         uninstall.Options
}

func newUninstallCommand() *cobra.Command {
	f := &uninstallFlags{}
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "List Tenon's objects in a cluster and, with --yes, delete them",
		Long: `List Tenon's objects in a cluster, in the order in which they would be deleted.
Nothing is deleted without --yes. While there are claims, composites, Instances
or Bindings, --delete-infrastructure is needed too. It refuses while a provider
has a managed resource that no claim or composite would delete.

Each stage is gone before the next begins, and the engine goes only after all
that needs it. No finalizer is removed. If it stops, run it again.

The exit code is 0 on success, 2 if --yes is refused, and 1 on any other failure.`,
		Example: `  tenon uninstall
  tenon uninstall --yes
  tenon uninstall --context staging --yes --delete-infrastructure --timeout 1h`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              f.run,
	}
	f.cluster.add(cmd)
	set := cmd.Flags()
	f.format = addFormatFlag(cmd, "text", "text", "wide", "json")
	set.Lookup("output").Usage += "; wide names every object"
	set.BoolVar(&f.yes, "yes", false, "delete what is listed")
	set.BoolVar(&f.options.DeleteInfrastructure, "delete-infrastructure", false,
		"with --yes, delete claims, composites, Instances and Bindings too, and so their data")
	set.BoolVar(&f.engineRuns, "engine-running", false,
		"assume that the engine is running, when it runs without leader election")
	set.DurationVar(&f.options.Timeout, "timeout", 30*time.Minute, "how long to wait at each stage")
	complete(cmd, cobra.NoFileCompletions, "timeout")
	return cmd
}

func (f *uninstallFlags) validate() error {
	switch {
	case f.options.DeleteInfrastructure && !f.yes:
		return errors.New("--delete-infrastructure needs --yes; leave out both to see what would go")
	case f.options.Timeout <= 0:
		return errors.New("--timeout must be above zero, such as 30m")
	}
	return nil
}

func (f *uninstallFlags) run(cmd *cobra.Command, _ []string) error {
	if err := f.validate(); err != nil {
		return err
	}
	cfg, _, err := f.cluster.load()
	if err != nil {
		return err
	}
	cluster, err := uninstall.Connect(cfg)
	if err != nil {
		return err
	}
	cluster.EngineRuns = f.engineRuns
	plan, err := cluster.Survey(cmd.Context())
	if err != nil {
		return err
	}
	out, diagnostics := Stdout(cmd), Stderr(cmd)
	if f.format.value == "json" {
		if err := out.writeJSON(plan); err != nil {
			return err
		}
		out = diagnostics
	} else {
		out.uninstallPlan(cfg.Host, plan, f.format.value == "wide")
	}
	if all, _ := plan.Count(); all == 0 || !f.yes {
		out.uninstallAdvice(plan)
		return nil
	}

	f.options.Progress = func(message string) { diagnostics.Line("%s", message) }
	err = cluster.Run(cmd.Context(), plan, f.options)
	if refused := (*uninstall.RefusedError)(nil); errors.As(err, &refused) {
		diagnostics.notes("!", refused.Blockers, f.format.value != "text")
		return exitWith(exitBlocked, err)
	}
	if err != nil {
		return err
	}
	out.uninstalled(plan)
	if f.engineRuns && plan.Engine == "" {
		out.Line("Now stop the engine, which would install its CRDs again if it restarted.")
	}
	return nil
}
