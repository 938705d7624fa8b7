package main

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/test/bench/workload"
)

// The table's columns that mean something to the targets.
const (
	floorName = "Floor"
	tenonName = "Tenon"
	kroName   = "kro"
)

// commonScenarios are those that the floor and other engines take part in by default.
var commonScenarios = []string{"claims", "many"}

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
}

func readEngine(path string) (*engine, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	e := &engine{dir: filepath.Dir(path), Scenarios: slices.Clone(commonScenarios)}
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

const (
	claimFile = "claim.yaml"
	doneFile  = "done.cel"
)

// readWorkload reads a directory. Its claim.yaml is the object to copy, and its
// other manifests are applied first. If there is a done.cel, it is a CEL
// expression over self that says when a copy is finished.
func readWorkload(dir string) (workload.Workload, error) {
	w := workload.Workload{Done: workload.Done}
	docs, err := manifest.Reader{}.Read(dir)
	if err != nil {
		return w, err
	}
	var claims []*unstructured.Unstructured
	for _, doc := range docs {
		if filepath.Base(doc.File) == claimFile {
			claims = append(claims, doc.Object)
		} else {
			w.Definitions = append(w.Definitions, doc.Object)
		}
	}
	if len(claims) != 1 {
		return w, errors.Errorf("%s must hold one object, the one to create copies of", filepath.Join(dir, claimFile))
	}
	w.Template = claims[0]

	path := filepath.Join(dir, doneFile)
	expression, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return w, nil
	}
	if err == nil {
		w.Done, err = compileDone(string(expression))
	}
	return w, errors.Wrap(err, path)
}

func compileDone(expression string) (func(*unstructured.Unstructured) bool, error) {
	env, err := cel.NewEnv(cel.Variable("self", cel.DynType))
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(expression)
	if issues.Err() != nil {
		return nil, issues.Err()
	}
	program, err := env.Program(ast)
	if err != nil {
		return nil, err
	}
	return func(o *unstructured.Unstructured) bool {
		// A field that is not there yet is an error, and means not yet.
		value, _, err := program.Eval(document{"self": o.Object})
		return err == nil && value == types.True
	}, nil
}
