package e2e

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/tenon-dev/tenon/internal/controller"
	"github.com/tenon-dev/tenon/internal/controlplane/controlplanetest"
)

// A cluster is an API server, and an engine whose requests are recorded.
type cluster struct {
	// config is an administrator's, and engineConfig the engine's.
	config, engineConfig *rest.Config
	dynamic              dynamic.Interface
	discovery            discovery.DiscoveryInterface
	stopEngine           func()

	mu        sync.Mutex
	log       []request
	intercept interceptor
}

// A request is one that the engine made.
type request struct {
	*apirequest.RequestInfo
	query string
}

func (r request) String() string { return r.Verb + " " + r.Path }

func (r request) isWrite() bool {
	return slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, r.Verb)
}

// An interceptor stands between the engine and the server.
type interceptor func(r request, send func() (*http.Response, error)) (*http.Response, error)

func connect(cfg *rest.Config) *cluster {
	cfg.WarningHandler = rest.NoWarnings{}
	return &cluster{
		config: cfg, engineConfig: cfg, stopEngine: func() {},
		dynamic: dynamic.NewForConfigOrDie(cfg), discovery: discovery.NewDiscoveryClientForConfigOrDie(cfg),
	}
}

// newCluster starts an API server and an engine for one test.
func newCluster(t *testing.T) *cluster {
	t.Helper()
	c := newIdleCluster(t)
	c.restartEngine(t)
	return c
}

// newIdleCluster is newCluster without the engine.
func newIdleCluster(t *testing.T) *cluster {
	t.Helper()
	c := connect(controlplanetest.Start(t).Config())
	t.Cleanup(func() { c.stopEngine() })
	return c
}

func (c *cluster) restartEngine(t *testing.T) {
	t.Helper()
	c.stopEngine()
	if err := c.startEngine(); err != nil {
		t.Fatal(err)
	}
}

// startEngine logs to standard error if TENON_TEST_LOG is set.
func (c *cluster) startEngine() error {
	log := logr.Discard()
	if os.Getenv("TENON_TEST_LOG") != "" {
		log = logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, nil))
	}
	cfg := rest.CopyConfig(c.engineConfig)
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper { return recorder{c, next} })

	ctx, cancel := context.WithCancel(context.Background())
	started, done := make(chan struct{}), make(chan error, 1)
	go func() {
		done <- controller.Run(ctx, cfg, controller.Options{Logger: log, Started: func() { close(started) }})
	}()
	select {
	case <-started:
		c.stopEngine = sync.OnceFunc(func() { cancel(); <-done })
		return nil
	case err := <-done:
		cancel()
		return errors.Wrap(err, "the engine did not start")
	}
}

type recorder struct {
	cluster *cluster
	next    http.RoundTripper
}

var requestParser = apirequest.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

func (rec recorder) RoundTrip(req *http.Request) (*http.Response, error) {
	info, err := requestParser.NewRequestInfo(req)
	if err != nil {
		return nil, err
	}
	r, c := request{info, req.URL.RawQuery}, rec.cluster
	c.mu.Lock()
	c.log = append(c.log, r)
	intercept := c.intercept
	c.mu.Unlock()
	if intercept == nil {
		return rec.next.RoundTrip(req)
	}
	return intercept(r, func() (*http.Response, error) { return rec.next.RoundTrip(req) })
}

func (c *cluster) setInterceptor(i interceptor) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.intercept = i
}

// record returns a function that gives the engine's writes and reads of single
// objects since now. Lists, watches and discovery are left out.
func (c *cluster) record() func() []request {
	c.mu.Lock()
	defer c.mu.Unlock()
	from := len(c.log)
	return func() []request {
		c.mu.Lock()
		defer c.mu.Unlock()
		return slices.DeleteFunc(slices.Clone(c.log[from:]), func(r request) bool {
			return !r.IsResourceRequest || r.Verb == "list" || r.Verb == "watch"
		})
	}
}

// quietPeriod is how long the engine must be silent to count as settled.
const quietPeriod = 1500 * time.Millisecond

// settle waits until requests has stopped growing.
func settle(t *testing.T, requests func() []request) {
	t.Helper()
	seen, since := -1, time.Now()
	eventually(t, func() error {
		all := requests()
		if len(all) != seen {
			seen, since = len(all), time.Now()
		}
		if time.Since(since) < quietPeriod {
			return fmt.Errorf("the engine is still making requests: %v", all[max(0, len(all)-10):])
		}
		return nil
	})
}
