package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type sizes struct{ claims, many, fleet, sharded, sample, parts, xrds, crds, lookups, unrelated, nested, links int }

// fullSizes are those for which the targets are set.
var fullSizes = sizes{
	claims: 300, many: 3000, fleet: 10000, sharded: 30000, sample: 40, parts: 50,
	xrds: 200, crds: 1000, lookups: 1000, unrelated: 20000, nested: 20, links: 300,
}

const fullIdle = 2 * time.Minute

type options struct {
	sizes
	scenarios     []string
	runs          int
	idle, timeout time.Duration

	controller, kubeconfig  string
	name, workloadDir       string
	pids                    []int
	engineFiles             []string
	floorOnly, estimateOnly bool
}

const help = `Usage: bench [flags]

Measures engines beside the floor, and prints a table with Tenon's targets.

  bench --controller bin/tenon-controller --engine kro.yaml
  bench --controller bin/tenon-controller --scenarios edit,churn --scale 0.25
  bench --kubeconfig FILE --name Other --pid 4711

An --engine file says how to start an engine on each fresh control plane. Its
commands are run by sh in the file's directory, with $KUBECONFIG set, and with
$BENCH_DIR for files that last as long as the cluster:

  name: kro                     # The targets for CPU and memory need this name.
  setup: [kubectl apply -f crds]
  processes: [exec ./kro]       # Their CPU and memory are summed.
  workload: workload            # Optional, as --workload.
  scenarios: [claims, many]     # Those that it takes part in; this is the default.
  pace: 100ms                   # Roughly what a claim takes, for the estimate.

A workload directory holds claim.yaml, the object to copy, and any manifests to
apply first. It may hold done.cel, a CEL expression that says when self is done.

Scenarios:
`

func parseOptions(args []string) (options, error) {
	o := options{sizes: fullSizes}
	flags := pflag.NewFlagSet("bench", pflag.ExitOnError)
	flags.Usage = func() {
		text := help
		for _, s := range scenarios {
			text += fmt.Sprintf("  %-10s %s\n", s.name, s.about)
		}
		progress("%s\nFlags:\n%s", text, flags.FlagUsages())
	}
	o.addFlags(flags)
	scale := flags.Float64("scale", 1, "multiplies every size, and the idle time")
	sizeFlags := []struct {
		name, about string
		value       *int
		least       int
	}{
		{"claims", "claims in each run", &o.claims, 1},
		{"many", "claims in the larger batch, and in a sweep", &o.many, 1},
		{"fleet", "claims in the fleet, which is compared with a tenth of itself", &o.fleet, fleetRatio},
		{"sharded", "claims over three shards, which are compared with a tenth of themselves", &o.sharded, fleetRatio},
		{"sample", "claims whose requests are counted in edit, churn and variants", &o.sample, 1},
		{"parts", "resources of the large composite", &o.parts, 2},
		{"nested", "claims whose composites nest 30 deep", &o.nested, 1},
		{"links", "resources of the chain", &o.links, 2},
		{"xrds", "XRDs", &o.xrds, 1},
		{"crds", "CRDs of the provider", &o.crds, 1},
		{"lookups", "composites that each look up a Secret", &o.lookups, 1},
		{"unrelated", "unrelated ConfigMaps and Secrets, together", &o.unrelated, 2},
	}
	for _, f := range sizeFlags {
		flags.IntVar(f.value, f.name, *f.value, f.about)
	}
	_ = flags.Parse(args) // It exits on an error.

	if flags.NArg() > 0 {
		return o, errors.Errorf("%q is no flag: see --help", flags.Arg(0))
	}
	if *scale <= 0 || o.runs < 1 {
		return o, errors.New("--scale must be above 0, and --runs at least 1")
	}
	for _, f := range sizeFlags {
		if *f.value < f.least {
			return o, errors.Errorf("--%s must be at least %d", f.name, f.least)
		}
		*f.value = max(f.least, int(math.Round(float64(*f.value)**scale)))
	}
	o.idle = time.Duration(float64(o.idle) * *scale)

	if len(o.scenarios) == 0 {
		o.scenarios = scenarioNames()
		if o.kubeconfig != "" || o.floorOnly {
			o.scenarios = []string{"claims"}
		}
	}
	return o, o.check()
}

func (o *options) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.controller, "controller", "", "tenon-controller to measure, on a fresh control plane for each run")
	flags.StringArrayVar(&o.engineFiles, "engine", nil, "`file` that says how to start another engine; may be repeated")
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "measure whichever engine already runs in this cluster")
	flags.IntSliceVar(&o.pids, "pid", nil, "a `process` of that engine, for CPU and memory; may be repeated")
	flags.StringVar(&o.name, "name", "",
		"heads the column of --controller (default Tenon, which the targets judge) or --kubeconfig (default Engine)")
	flags.StringVar(&o.workloadDir, "workload", "", "`directory` with another workload for --controller or --kubeconfig")
	flags.BoolVar(&o.floorOnly, "floor-only", false, "measure no engine")
	flags.BoolVar(&o.estimateOnly, "estimate", false, "list the steps with their rough times, and run nothing")
	flags.StringSliceVar(&o.scenarios, "scenarios", nil,
		"scenarios to run, with commas between them (default all; claims with --kubeconfig or --floor-only)")
	flags.IntVar(&o.runs, "runs", 3, "runs of the scenario claims, of which to report the medians")
	flags.DurationVar(&o.idle, "idle", fullIdle, "how long to watch the settled engine in the first run; 0 to skip")
	flags.DurationVar(&o.timeout, "timeout", 20*time.Minute, "how long to wait for claims to be ready")
}

func (o options) check() error {
	starts := o.controller != "" || len(o.engineFiles) > 0
	switch {
	case o.floorOnly:
	case starts && o.kubeconfig != "":
		return errors.New("--controller and --engine start their own clusters: measure --kubeconfig separately")
	case !starts && o.kubeconfig == "":
		return errors.New("give --controller, --engine or --kubeconfig")
	case len(o.pids) > 0 && o.kubeconfig == "":
		return errors.New("--pid needs --kubeconfig")
	}
	return checkScenarios(o.scenarios)
}

// engines returns what to measure, the floor first.
func (o options) engines() ([]*engine, error) {
	floorPace := metav1.Duration{Duration: 30 * time.Millisecond}
	all := []*engine{{Name: floorName, Scenarios: commonScenarios, Pace: floorPace}}
	if o.floorOnly {
		return all, nil
	}
	add := func(name string, processes ...string) {
		name = cmp.Or(o.name, name)
		all = append(all, &engine{Name: name, Processes: processes, Workload: o.workloadDir, Scenarios: scenarioNames()})
	}
	if o.controller != "" {
		// Tenon gets no flag but the one that is required.
		add(tenonName, "exec '"+strings.ReplaceAll(o.controller, "'", `'\''`)+`' --kubeconfig "$KUBECONFIG"`)
	}
	if o.kubeconfig != "" {
		add("Engine")
	}
	for _, path := range o.engineFiles {
		e, err := readEngine(path)
		if err != nil {
			return nil, err
		}
		all = append(all, e)
	}
	for i, e := range all {
		if slices.ContainsFunc(all[:i], func(other *engine) bool { return other.Name == e.Name }) {
			return nil, errors.Errorf("two columns are named %s: rename one", e.Name)
		}
		if err := e.prepare(); err != nil {
			return nil, err
		}
	}
	return all, nil
}
