package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenon-dev/tenon/internal/controller"
)

// leakProbeVariable holds a kubeconfig's path. It makes the test program an
// engine, so that what is measured holds no API server and no other test.
const leakProbeVariable = "TENON_TEST_PROBE"

// A leakReading is what an engine's process holds.
type leakReading struct {
	Goroutines int
	Stacks     string
	// Watches has the path of each open watch, and Series each line of /metrics.
	Watches, Series []string
	Heap            uint64
}

// startLeakProbe starts an engine, and returns the function that reads it.
func startLeakProbe(t *testing.T, c *cluster) func() leakReading {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), leakProbeVariable+"="+connect(c.engineConfig).kubeconfig(t))
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = in.Close()
		if err := cmd.Wait(); err != nil {
			t.Errorf("the engine's process: %v", err)
		}
	})
	readings := json.NewDecoder(out)
	return func() (r leakReading) {
		t.Helper()
		_, err := io.WriteString(in, "\n")
		must(t, err)
		must(t, readings.Decode(&r))
		return r
	}
}

type leakProbe struct {
	metricsAddress string
	// watches holds the path of each open watch, by its request.
	watches sync.Map
}

// runLeakProbe runs an engine, and answers each line of standard input with a
// reading, until the input ends.
func runLeakProbe(kubeconfig string) error {
	cfg, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	p := &leakProbe{}
	if p.metricsAddress, err = freeAddress(); err != nil {
		return err
	}
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper { return leakTransport{p, next} })

	ended := make(chan error, 2)
	go func() {
		ended <- controller.Run(context.Background(), cfg, controller.Options{
			Logger: logr.Discard(), MetricsAddress: p.metricsAddress,
			Started: func() { go func() { ended <- p.answer() }() },
		})
	}()
	return <-ended
}

func (p *leakProbe) answer() error {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		r, err := p.read()
		if err == nil {
			err = json.NewEncoder(os.Stdout).Encode(r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *leakProbe) read() (r leakReading, err error) {
	// The second collection empties the pools that the first set aside.
	runtime.GC()
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	r.Heap, r.Goroutines = memory.HeapAlloc, runtime.NumGoroutine()

	var stacks strings.Builder
	if err := pprof.Lookup("goroutine").WriteTo(&stacks, 1); err != nil {
		return r, err
	}
	r.Stacks = stacks.String()
	for _, path := range p.watches.Range {
		r.Watches = append(r.Watches, path.(string))
	}
	slices.Sort(r.Watches)
	r.Series, err = p.series()
	return r, errors.Wrap(err, "cannot read /metrics")
}

func (p *leakProbe) series() ([]string, error) {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + p.metricsAddress + "/metrics")
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	return slices.DeleteFunc(strings.Split(string(text), "\n"),
		func(line string) bool { return line == "" || line[0] == '#' }), err
}

type leakTransport struct {
	probe *leakProbe
	next  http.RoundTripper
}

func (lt leakTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	response, err := lt.next.RoundTrip(req)
	if err == nil && req.URL.Query().Get("watch") == "true" {
		lt.probe.watches.Store(req, req.URL.Path)
		response.Body = leakBody{response.Body, func() { lt.probe.watches.Delete(req) }}
	}
	return response, err
}

type leakBody struct {
	io.ReadCloser
	closed func()
}

func (b leakBody) Close() error {
	b.closed()
	return b.ReadCloser.Close()
}
