// Package controlplanetest starts throwaway control planes for tests.
package controlplanetest

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/tenon-dev/tenon/internal/controlplane"
)

// Programs is the value of TENON_TEST_KUBERNETES. If set, it names a directory
// whose etcd, kube-apiserver and kube-controller-manager serve the tests in place
// of the embedded ones. Those controllers find a new kind only every 30 s.
func Programs() string { return os.Getenv("TENON_TEST_KUBERNETES") }

// Start returns a control plane that stops when the test ends.
func Start(tb testing.TB) *controlplane.ControlPlane {
	tb.Helper()
	cp, stop, err := New()
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(stop)
	return cp
}

// Main runs a package's tests against one control plane, which it stores in
// shared, and returns their exit code:
//
//	var cp *controlplane.ControlPlane
//
//	func TestMain(m *testing.M) { os.Exit(controlplanetest.Main(m, &cp)) }
func Main(m *testing.M, shared **controlplane.ControlPlane) int {
	cp, stop, err := New()
	if err != nil {
		_, _ = fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer stop()
	*shared = cp
	return m.Run()
}

// starting limits the control planes that start at once. An API server ends the whole
// process if it is so starved that its start takes half a minute.
var starting = make(chan struct{}, 2)

// New starts a control plane in a temporary directory, for a TestMain that has
// more to set up. The function that it returns stops the one and removes the
// other. After a failure the directory stays, as the error names the log in it.
func New() (*controlplane.ControlPlane, func(), error) {
	dir, err := os.MkdirTemp("", "tenon-test-")
	if err != nil {
		return nil, nil, err
	}
	starting <- struct{}{}
	defer func() { <-starting }()
	cp, err := controlplane.Start(context.Background(),
		controlplane.Options{Dir: dir, UnsafeNoFsync: true, Programs: Programs()})
	if err != nil {
		return nil, nil, err
	}
	return cp, func() {
		cp.Stop()
		_ = os.RemoveAll(dir)
	}, nil
}
