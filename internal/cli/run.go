package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	ops "github.com/tenon-dev/tenon/apis/ops/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/operation"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/action"
)

type runCommand struct {
	clusterFlags
	pairs        []string
	timeout      time.Duration
	wait, dryRun bool
}

func newRunCommand() *cobra.Command {
	r := &runCommand{}
	cmd := &cobra.Command{
		Use:   "run KIND/NAME [ACTION]",
		Short: "Run an action, such as a backup, on a claim",
		Long: `Run one of the actions that the platform team has published for a claim or a
namespaced composite. The command creates an ActionRun, shows its progress, and
prints its outputs as YAML. Without ACTION, it lists the actions of the kind.

The exit code is 0 if the action succeeded, 2 if it has not finished in time,
and otherwise 1. An action goes on after a timeout or Ctrl-C.`,
		Example: `  tenon run database/orders
  tenon run database/orders backup -n store
  tenon run database/orders restore --param backup=monday
  tenon run database/orders backup --dry-run > backup.yaml`,
		ValidArgsFunction: r.complete,
		RunE:              r.run,
	}
	r.addNamespaced(cmd)
	flags := cmd.Flags()
	flags.StringArrayVarP(&r.pairs, "param", "p", nil,
		"set a parameter, as `NAME=VALUE`; a list or an object is JSON; repeatable")
	flags.BoolVar(&r.wait, "wait", true, "wait for the action to finish")
	flags.DurationVar(&r.timeout, "timeout", time.Hour, "how long to wait")
	flags.BoolVar(&r.dryRun, "dry-run", false, "print the ActionRun, and do not create it")
	complete(cmd, cobra.NoFileCompletions, "param", "timeout")
	return cmd
}

func (r *runCommand) run(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || len(args) > 2 || len(args) == 2 && !strings.Contains(args[0], "/") {
		return errors.New("name one claim and its action, as in `tenon run database/orders backup`")
	}
	word, name, _ := strings.Cut(args[0], "/")
	if _, _, err := parseObject(args[:1]); err != nil && len(args) == 2 {
		return err
	}
	if r.timeout <= 0 {
		return errors.New("--timeout must be above zero, such as 1h; to return at once, use --wait=false")
	}
	parameters, err := r.parameters()
	if err != nil {
		return err
	}
	client, namespace, err := r.connect()
	if err != nil {
		return err
	}
	kind, err := client.Resolve(cmd.Context(), word, Stderr(cmd).Warn)
	switch {
	case err != nil:
		return err
	case !kind.Role().Composes() || kind.Scope(namespace) == "":
		return errors.Errorf("%s is not a kind of claim or of namespaced composite, so it has no actions", kind.Name)
	case len(args) == 1:
		return listActions(cmd, client, kind)
	case len(validation.IsDNS1123Label(args[1])) > 0:
		return errors.Errorf("%q is not the name of an action: use one word in lower case, such as backup", args[1])
	}
	run := action.NewRun(kind, kind.Ref(namespace, name), args[1], parameters)
	if r.dryRun {
		return Stdout(cmd).writeYAML(run.Object)
	}
	if run, err = action.Start(cmd.Context(), client, run); err != nil {
		return err
	}
	Stderr(cmd).Line("Created ActionRun %s", run.GetName())
	if !r.wait {
		return nil
	}
	return r.follow(cmd, client, run)
}

// parameters leaves every value as text. The engine knows the schema, and gives each its type.
func (r *runCommand) parameters() (map[string]any, error) {
	out := map[string]any{}
	for n, pair := range r.pairs {
		name, value, found := strings.Cut(pair, "=")
		if !found || name == "" {
			return nil, errors.Errorf("--param number %d is not NAME=VALUE", n+1)
		}
		out[name] = value
	}
	return out, nil
}

func (r *runCommand) follow(cmd *cobra.Command, client *kube.Client, run *unstructured.Unstructured) error {
	ctx, cancel := context.WithTimeout(cmd.Context(), r.timeout)
	defer cancel()
	run, err := action.Await(ctx, client, run, func(message string) { Stderr(cmd).Line("%s", OneLine(message)) })
	succeeded, name := object.ConditionOf(run.Object, ops.TypeSucceeded), "ActionRun "+run.GetName()
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return exitWith(2, errors.Errorf("%s has not finished in time, and carries on: %s", name,
			OneLine(cmp.Or(succeeded.Message, succeeded.Reason, "Tenon has not taken it up"))))
	case errors.Is(err, context.Canceled):
		return errors.Errorf("stopped waiting for %s, which carries on", name)
	case err != nil:
		return err
	case succeeded.Status != object.True:
		return errors.Errorf("%s failed: %s", name, OneLine(succeeded.Message))
	}
	Stderr(cmd).Line("%s succeeded", name)
	outputs := action.Outputs(run)
	if len(outputs) == 0 {
		return nil
	}
	return Stdout(cmd).writeYAML(outputs)
}

func listActions(cmd *cobra.Command, client *kube.Client, kind kube.Kind) error {
	all, err := action.List(cmd.Context(), client, kind)
	if err != nil {
		return err
	}
	if len(all) == 0 {
		Stderr(cmd).Line("Kind %s has no actions", kind.Name)
		return nil
	}
	Stdout(cmd).Table(func(p Printer) {
		p.Line("ACTION\tPARAMETERS\tDESCRIPTION")
		for _, a := range all {
			name, _ := operation.SplitName(a.Name)
			p.Line("%s\t%s\t%s", name, OneLine(strings.Join(action.Parameters(a), ", ")), OneLine(a.Spec.Description))
		}
	})
	return nil
}

// complete offers claims as trace does, and then their actions.
func (r *runCommand) complete(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return r.completeObject(cmd, args, typed)
	}
	var names []string
	word, _, _ := strings.Cut(args[0], "/")
	if client, _, err := r.connect(); err == nil && len(args) == 1 {
		// Completion offers what it can, and has nowhere to report a fault.
		kind, _ := client.Resolve(cmd.Context(), word, nil)
		all, _ := action.List(cmd.Context(), client, kind)
		for _, a := range all {
			name, _ := operation.SplitName(a.Name)
			names = append(names, name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
