package main

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/test/bench/workload"
)

// The table's columns that mean something to the targets.
const (
	floorName = "Floor"
	tenonName = "Tenon"
	kroName   = "kro"
)

// An engine is what is measured. Its exported fields are those of an --engine
// file. Commands are run by sh in that file's directory, with the cluster in
// $KUBECONFIG and a directory that lasts as long as the cluster in $BENCH_DIR.
type engine struct {
	// Name heads its column.
	Name string `json:"name"`
	// Setup runs to its end once for each cluster, and is not measured.
	Setup []string `json:"setup"`
	// Processes run side by side. Their CPU and memory are summed, with their children's.
	Processes []string `json:"processes"`
	// Workload is a directory for readWorkload. Without one it gets the reference.
	Workload string `json:"workload"`
	// Scenarios are those that it takes part in.
	Scenarios []string `json:"scenarios"`
	// Pace is roughly what a claim takes. Only the estimate uses it.
	Pace metav1.Duration `json:"pace"`

	dir      string
	workload workload.Workload
	// pids are the processes of an engine that was already running.
	pids []int
}

func floorEngine() *engine {
	return &engine{
		Name: floorName, Scenarios: []string{"claims", "many"}, Pace: metav1.Duration{Duration: 30 * time.Millisecond},
	}
}

// tenonEngine passes no flag but the one that is required.
func tenonEngine(path string) *engine {
	quoted := "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	return &engine{
		Name: tenonName, Processes: []string{"exec " + quoted + ` --kubeconfig "$KUBECONFIG"`}, Scenarios: scenarioNames(),
	}
}

func readEngine(path string) (*engine, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	e := &engine{dir: filepath.Dir(path), Scenarios: []string{"claims", "many"}}
	if err := yaml.UnmarshalStrict(data, e); err != nil {
		return nil, errors.Wrap(err, path)
	}
	if e.Name == "" || len(e.Processes) == 0 {
		return nil, errors.Errorf("%s: set name, and list at least one command under processes", path)
	}
	if e.Workload != "" && !filepath.IsAbs(e.Workload) {
		e.Workload = filepath.Join(e.dir, e.Workload)
	}
	return e, errors.Wrap(checkScenarios(e.Scenarios), path)
}

func (e *engine) prepare() (err error) {
	e.Pace.Duration = cmp.Or(e.Pace.Duration, 50*time.Millisecond)
	e.workload = workload.Reference()
	if e.Workload != "" {
		e.workload, err = readWorkload(e.Workload)
	}
	return err
}

func (e *engine) isFloor() bool { return e.Name == floorName }
