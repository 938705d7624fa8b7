// Package command is the command line of tenon-controller.
package command

import (
	"cmp"
	"os"
	"runtime"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenon-dev/tenon/internal/controller"
	"github.com/tenon-dev/tenon/internal/controller/conversion"
	"github.com/tenon-dev/tenon/internal/controller/function"
	"github.com/tenon-dev/tenon/internal/controller/roles"
	"github.com/tenon-dev/tenon/internal/core/version"
	"github.com/tenon-dev/tenon/internal/pipeline/expr"
	"github.com/tenon-dev/tenon/internal/runtime/replica"
	"github.com/tenon-dev/tenon/internal/runtime/telemetry"
)

// off turns a listener off.
const off = "off"

type flags struct {
	kubeconfig string
	registryCA string
	log        telemetry.LogOptions
	options    controller.Options
	roles      roles.Options
}

// New returns the command.
func New() *cobra.Command {
	f := &flags{}
	cmd := &cobra.Command{
		Use:   "tenon-controller",
		Short: "Run Tenon's engine against a cluster",
		Long: `Run Tenon's engine against a cluster, installing its CRDs if it may.

In a pod it uses the service account, serves metrics on :8080 and health probes
on :8081, and elects a leader. Elsewhere those three are off unless asked for.`,
		Example:       "  tenon-controller --kubeconfig .tenon/kubeconfig --health-address 127.0.0.1:8081",
		Version:       version.String(),
		Args:          cobra.NoArgs,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE:          f.logged(f.serve, "Tenon has stopped"),
	}
	inPod := f.addCommon(cmd)
	set := cmd.Flags()
	set.StringVar(&f.options.ProfileAddress, "profile-address", off,
		`address that serves Go's profiles under /debug/pprof, or "off"`)
	set.BoolVar(&f.options.LeaderElection, "leader-elect", inPod, "run only while holding the Lease tenon-controller")
	set.StringVar(&f.options.CrossplaneNamespace, "crossplane-namespace", "",
		"where Crossplane's providers run (crossplane-system); if set, only a Crossplane there stops a Tenon that has led")
	set.StringVar(&f.options.Functions.Namespace, "namespace", defaultNamespace(inPod),
		"namespace of packages' pods, certificates and pull secrets; in a pod, its own")
	set.StringVar(&f.registryCA, "registry-ca", "", "PEM `file` with more authorities to trust for registries")
	set.StringVar(&f.options.Registry.CacheDir, "package-cache-dir", "",
		"`folder` that keeps pulled packages, so that a repair needs no registry")
	webhook := conversion.LoopbackAddress
	if inPod {
		webhook = ":9443"
	}
	set.StringVar(&f.options.ConversionAddress, "conversion-address", webhook,
		"address of the conversion webhook; without a host, the API server calls the Service tenon-conversion")
	f.options.Replica.AddFlags(cmd)
	f.options.Broker.AddFlags(cmd)
	f.options.Telemetry.AddFlags(cmd)
	return cmd
}

// addCommon adds the flags that the engine and the role manager share.
func (f *flags) addCommon(cmd *cobra.Command) (inPod bool) {
	inPod = os.Getenv("KUBERNETES_SERVICE_HOST") != ""
	metrics, health := off, off
	if inPod {
		metrics, health = ":8080", ":8081"
	}
	set := cmd.Flags()
	set.StringVar(&f.kubeconfig, "kubeconfig", "", "kubeconfig file of the cluster; required outside a pod")
	set.StringVar(&f.options.MetricsAddress, "metrics-address", metrics, `address that serves /metrics, or "off"`)
	set.StringVar(&f.options.HealthAddress, "health-address", health, `address that serves /healthz and /readyz, or "off"`)
	set.StringVar(&f.options.LeaderElectionNamespace, "leader-election-namespace", "",
		"namespace of the Lease; defaults to the pod's, or the kubeconfig's")
	f.log.AddFlags(cmd)
	return inPod
}

// listener returns "" for an address that is turned off.
func listener(address string) string {
	if address == off || address == "0" {
		return ""
	}
	return address
}

func defaultNamespace(inPod bool) string {
	if inPod {
		if name, err := replica.PodNamespace(); err == nil {
			return name
		}
	}
	return function.DefaultNamespace
}

// logged starts the log for run, and puts its failure there under a message.
func (f *flags) logged(
	run func(*cobra.Command, logr.Logger) error, stopped string,
) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		log, err := f.log.Start(cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		// Whatever collects the log may drop the plain line that main prints.
		if err = run(cmd, log); err != nil && f.log.Format == telemetry.FormatJSON {
			log.Error(err, stopped)
		}
		return err
	}
}

func (f *flags) serve(cmd *cobra.Command, log logr.Logger) error {
	if namespace := f.options.Functions.Namespace; len(validation.IsDNS1123Label(namespace)) > 0 {
		return errors.Errorf("--namespace %q is not a valid namespace: use lower-case letters, digits and hyphens", namespace)
	}
	if namespace := f.options.CrossplaneNamespace; namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0 {
		return errors.Errorf("--crossplane-namespace %q is not a valid namespace: use lower-case letters, digits and hyphens",
			namespace)
	}
	if err := cmp.Or(f.options.Replica.Validate(), f.options.Broker.Validate(),
		f.options.Registry.Trust(f.registryCA)); err != nil {
		return err
	}
	if err := f.options.Telemetry.Complete(log); err != nil {
		return err
	}
	cfg, err := f.config()
	if err != nil {
		return err
	}

	if err := expr.GuardKubernetes(); err != nil {
		return err
	}
	followMemoryLimit(memlimit.FromCgroup)
	paceGC()
	o := f.options
	o.Logger = log
	o.Started = func() { log.Info("Tenon is running", "version", version.String(), "server", cfg.Host) }
	o.MetricsAddress, o.HealthAddress = listener(o.MetricsAddress), listener(o.HealthAddress)
	if o.ProfileAddress = listener(o.ProfileAddress); o.ProfileAddress == "" {
		runtime.MemProfileRate = 0 // Nobody could read the samples.
	}
	if err := controller.Run(cmd.Context(), cfg, o); err != nil && cmd.Context().Err() == nil {
		return err
	}
	return nil
}

// config never falls back to the user's own kubeconfig: the engine acts on the
// whole cluster, so the cluster is always named.
func (f *flags) config() (*rest.Config, error) {
	if f.kubeconfig == "" {
		cfg, err := rest.InClusterConfig()
		if errors.Is(err, rest.ErrNotInCluster) {
			return nil, errors.New("not running in a pod: name the cluster with --kubeconfig FILE")
		}
		return cfg, errors.Wrap(err, "cannot read the pod's service account")
	}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(
		&clientcmd.ClientConfigLoadingRules{ExplicitPath: f.kubeconfig}, nil)
	cfg, err := loader.ClientConfig()
	if err == nil && f.options.LeaderElectionNamespace == "" {
		f.options.LeaderElectionNamespace, _, err = loader.Namespace()
	}
	return cfg, errors.Wrapf(err, "cannot use the kubeconfig %s", f.kubeconfig)
}
