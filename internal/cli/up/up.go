// Package up is the command `tenon up`. It is the only command that imports the
// controllers and the embedded control plane.
package up

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/tenon-dev/tenon/internal/cli"
	"github.com/tenon-dev/tenon/internal/console"
	"github.com/tenon-dev/tenon/internal/controlplane"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/core/version"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/apply"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

// readyTimeout bounds the wait for all applied claims and composites together.
const readyTimeout = 30 * time.Second

type command struct {
	dir       string
	paths     []string
	noEngine  bool
	noConsole bool
	broker    localBroker
	packages  localPackages

	out, warnings cli.Printer
}

func newCommand() *cobra.Command {
	u := &command{}
	cmd := &cobra.Command{
		Use:     "up",
		GroupID: cli.GroupUse,
		Short:   "Run a local control plane with the engine",
		Long: `Run the Kubernetes API server, etcd and Tenon's engine in this process, until
Ctrl-C. State is kept in DIR, and DIR/kubeconfig appears once all is usable.
It also serves the web console, as the administrator, and prints its link.

With --apply, the files are applied in the order of their dependencies, and each
claim or composite among them is followed until it is ready, for up to 30 seconds.

There are no nodes: a Deployment or a Pod is stored, and never runs. With
--run-packages, providers and functions do run, as processes of this machine.`,
		// Nothing is lost by not waiting: etcd has synced every write that it acknowledged.
		Annotations: map[string]string{cli.AnnotationServer: "true"},
		Example: `  tenon up --apply examples/quickstart
  kubectl --kubeconfig .tenon/kubeconfig get claim -A

  # Install a provider, run it, and claim a real database
  tenon up --run-packages --apply examples/postgresql`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.Errorf("unexpected argument %q: put --apply before each file or folder", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			u.out, u.warnings = cli.Stdout(cmd), cli.Stderr(cmd)
			if err := u.broker.validate(u.noEngine); err != nil {
				return err
			}
			if err := u.packages.validate(u.noEngine, u.warnings); err != nil {
				return err
			}
			docs, _, err := cli.ReadToApply(cmd, u.paths)
			if err != nil {
				return err
			}
			if len(u.paths) > 0 && len(docs) == 0 {
				return errors.Errorf("there are no objects in %s", strings.Join(u.paths, ", "))
			}
			if err := u.run(cmd.Context(), docs); cmd.Context().Err() == nil {
				return err
			}
			u.out.Line("Stopped. The state is kept in %s.", u.dir)
			return nil
		},
	}
	cmd.Flags().StringVar(&u.dir, "dir", ".tenon", "keep data, credentials and logs in `DIR`")
	cmd.Flags().StringArrayVar(&u.paths, "apply", nil,
		"apply the file or folder at `PATH`, or standard input for -; repeatable")
	cmd.Flags().BoolVar(&u.noEngine, "no-engine", false, "run the control plane alone")
	cmd.Flags().BoolVar(&u.noConsole, "no-console", false, "do not serve the web console")
	cli.AddExcludeFlag(cmd)
	u.packages.addFlags(cmd)
	u.broker.AddFlags(cmd)
	return cmd
}

// run returns the reason why it ended: a signal, or the failure of some part.
func (u *command) run(ctx context.Context, docs []manifest.Document) error {
	u.out.Line("Starting the control plane in %s", u.dir)
	cp, err := controlplane.Start(ctx, controlplane.Options{Dir: u.dir})
	if errors.Is(err, controlplane.ErrInUse) {
		return errors.Errorf("another tenon up is already running in %s: stop it, or choose another --dir", u.dir)
	}
	if err != nil {
		return err
	}
	defer cp.Stop()

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go func() {
		<-cp.Done()
		fail(errors.Wrapf(cp.Err(), "the control plane failed (its log is %s)", cp.LogPath()))
	}()
	if !u.noEngine {
		if err := u.broker.prepare(ctx, cp); err != nil {
			return err
		}
		stop, err := u.startEngine(ctx, cp, fail)
		if err != nil {
			return err
		}
		defer stop()
	}

	if err := u.finishStartup(ctx, cp, docs, fail); err != nil && ctx.Err() == nil {
		return err
	}
	<-ctx.Done()
	return context.Cause(ctx)
}

// finishStartup writes the kubeconfig, applies the documents, starts the console and prints the next steps.
func (u *command) finishStartup(
	ctx context.Context, cp *controlplane.ControlPlane, docs []manifest.Document, fail context.CancelCauseFunc,
) error {
	if err := u.broker.publish(cp); err != nil {
		return err
	}
	kubeconfig, err := cp.WriteKubeconfig()
	if err != nil {
		return err
	}
	engine := "with the engine"
	if u.noEngine {
		engine = "without the engine"
	}
	u.out.Line("Kubernetes %s is ready at %s, %s", controlplane.KubernetesVersion, cp.Config().Host, engine)
	if u.broker.Enabled() {
		u.out.Line("The broker is at %s, with the credentials in Secret %s", u.broker.url, u.broker.Secret)
	}

	trees, err := u.apply(ctx, cp.Config(), docs)
	if err != nil {
		return err
	}
	printNextSteps(u.out, kubeconfig, trees, !u.noEngine)
	if !u.noEngine && !u.noConsole {
		if err := u.startConsole(ctx, cp.Config(), trees, fail); err != nil {
			return err
		}
	}
	u.out.Line("\n%s", u.packages.notice())
	u.out.Line("Logs are in %s. Press Ctrl-C to stop.", u.dir)
	return nil
}

// startConsole serves the console until ctx ends. It opens in the namespace of the last claim that was applied.
func (u *command) startConsole(
	ctx context.Context, cfg *rest.Config, trees []apply.Tree, fail context.CancelCauseFunc,
) error {
	namespace := metav1.NamespaceDefault
	for _, tree := range trees {
		namespace = cmp.Or(tree.Namespace, namespace)
	}
	server, err := console.Listen(console.Options{Config: cfg, Namespace: namespace})
	if err != nil {
		return err
	}
	go func() { fail(server.Serve(ctx)) }()
	u.out.Line("\nOr open the console:\n  %s", server.Link())
	return nil
}

func (u *command) apply(ctx context.Context, cfg *rest.Config, docs []manifest.Document) ([]apply.Tree, error) {
	if len(docs) == 0 {
		return nil, nil
	}
	client, err := apply.NewClient(cfg, apply.Options{
		Warn: u.warnings.Warn, AwaitPackages: !u.noEngine, StartingTime: u.packages.startingTime,
		Progress: func(message string) {
			if !strings.Contains(message, ": pulling ") { // Each pull has announced itself.
				u.out.Line("%s", cli.OneLine(message))
			}
		},
	})
	if err != nil {
		return nil, err
	}
	// A repository seldom has the Namespaces of its examples.
	seen := map[string]bool{"": true}
	for _, doc := range docs {
		if name := doc.Object.GetNamespace(); doc.Folder != "" && !seen[name] {
			seen[name] = true
			if err := createNamespaces(ctx, cfg, name); err != nil {
				return nil, errors.Wrap(err, doc.String())
			}
		}
	}
	applied, err := client.Apply(ctx, docs)
	if missing := new(kube.NotServedError); u.noEngine && errors.As(err, &missing) &&
		strings.HasSuffix(missing.Kind.Group, ".crossplane.io") {
		return nil, errors.Wrap(err, "with --no-engine nothing installs the engine's kinds")
	}
	if err != nil {
		return nil, err
	}
	u.out.Line("Applied %s", text.Count(len(applied), "object"))
	if u.noEngine {
		return nil, nil
	}
	return u.await(ctx, client, applied)
}

func (u *command) await(ctx context.Context, client *apply.Client, applied []apply.Applied) ([]apply.Tree, error) {
	var trees []apply.Tree
	expired := client.Timer(readyTimeout)
	for _, a := range applied {
		if !a.Kind.IsClaim() && !a.Kind.IsComposite() {
			continue
		}
		u.out.Line("\nWaiting for %s %s", a.Object.GetKind(), a.Object.GetName())
		tree, err := client.Await(ctx, a, expired)
		if err != nil {
			return nil, err
		}
		printTree(u.out, tree)
		trees = append(trees, tree)
	}
	return trees, nil
}

// NewRootCommand returns the whole command tenon: that of the package cli, with up and version.
func NewRootCommand() *cobra.Command {
	root := cli.NewRootCommand()
	root.Version = fmt.Sprintf("tenon %s (Kubernetes %s)", version.String(), controlplane.KubernetesVersion)
	root.AddCommand(newCommand(), &cobra.Command{
		Use:               "version",
		Short:             "Print the versions of Tenon and of its embedded Kubernetes",
		Example:           "  tenon version",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), root.Version)
			return err
		},
	})
	root.SetVersionTemplate("{{.Version}}\n")
	root.Flags().Bool("version", false, "print the versions")
	// Kubernetes registers a global flag of that name, which every command would
	// inherit if this one did not take its place.
	root.PersistentFlags().Bool("version", false, "")
	root.PersistentFlags().Lookup("version").Hidden = true
	return root
}

func printTree(p cli.Printer, t apply.Tree) {
	p.Table(func(table cli.Printer) { printBranch(table, t, "  ", "  ") })
	if t.State != apply.Ready {
		p.Line("  Not ready yet: %s", cli.OneLine(t.Message))
	}
	if t.Secret != nil {
		p.Line("  Its connection details are in %s", cli.OneLine(t.Secret.String()))
	}
}

func printBranch(p cli.Printer, t apply.Tree, lead, indent string) {
	p.Line("%s%s\t%s", lead, cli.OneLine(t.String()), t.State)
	for i, child := range t.Children {
		if i == len(t.Children)-1 {
			printBranch(p, child, indent+"└─ ", indent+"   ")
		} else {
			printBranch(p, child, indent+"├─ ", indent+"│  ")
		}
	}
}

func printNextSteps(p cli.Printer, kubeconfig string, trees []apply.Tree, engine bool) {
	p.Line("\nIn another terminal, try:")
	p.Command("export", "KUBECONFIG="+kubeconfig)
	switch {
	case !engine:
		p.Command("kubectl", "get", "namespaces")
	case len(trees) == 0:
		p.Command("kubectl", "get", "xrd,compositions")
	default:
		// Claims are applied last, and are what most users came for.
		example := trees[len(trees)-1]
		p.Command("kubectl", "get", "composite")
		p.Command(kubectl("get", example.Ref)...)
		p.Command(kubectl("describe", example.Ref)...)
		if example.Secret != nil {
			p.Command(append(kubectl("get", *example.Secret), "-o", "yaml")...)
		}
	}
}

func kubectl(verb string, ref object.Ref) []string {
	words := []string{"kubectl", verb, strings.ToLower(ref.GVK().GroupKind().String()), ref.Name}
	if ref.Namespace != "" {
		words = append(words, "-n", ref.Namespace)
	}
	return words
}
