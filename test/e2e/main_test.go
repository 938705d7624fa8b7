// Package e2e tests the engine against the real API server.
//
// With TENON_TEST_KUBERNETES set to a directory that holds etcd, kube-apiserver
// and kube-controller-manager, the tests run on those programs instead.
package e2e

import (
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"testing"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so far more can run at once than there are cores.
	_ = flag.Set("test.parallel", "12")
	ctrllog.SetLogger(logr.Discard())
	if kubeconfig := os.Getenv(leakProbeVariable); kubeconfig != "" {
		if err := runLeakProbe(kubeconfig); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(300)
		debug.SetMemoryLimit(4 << 30)
	}
	defer shared.close()
	m.Run()
}
