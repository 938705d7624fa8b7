// Package e2e tests the engine against the real API server.
package e2e

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tenon-dev/tenon/internal/controlplane/controlplanetest"
)

// shared serves the tests that keep to their own API groups and namespaces.
// Those that stop the engine, or count all its requests, use newCluster.
var shared *cluster

func TestMain(m *testing.M) {
	// The tests mostly wait, so far more can run at once than there are cores.
	_ = flag.Set("test.parallel", "12")
	ctrllog.SetLogger(logr.Discard())
	code, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func run(m *testing.M) (int, error) {
	cp, stop, err := controlplanetest.New()
	if err != nil {
		return 0, err
	}
	defer stop()
	shared = connect(cp.Config())
	if err := shared.startEngine(); err != nil {
		return 0, err
	}
	defer shared.stopEngine()
	return m.Run(), nil
}
