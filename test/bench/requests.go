package main

import (
	"bytes"
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/pkg/errors"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
)

const (
	// quietPeriod with no request means that an engine has settled.
	quietPeriod = 3 * time.Second

	// settleLimit ends the wait for an engine that never does.
	settleLimit = time.Minute
)

// uncounted are leases, and what the API server reads and writes for itself. The
// empty name stands for discovery, health checks and metrics.
var uncounted = []string{
	"", "leases", "endpoints", "endpointslices", "services", "servicecidrs", "ipaddresses",
	"flowschemas", "prioritylevelconfigurations", "apiservices", "resourcequotas", "limitranges",
}

type requests struct{ writes, reads float64 }

func (r requests) minus(other requests) requests {
	return requests{r.writes - other.writes, r.reads - other.reads}
}

// add takes a verb as the server's metrics or its authorizer spell it.
func (r *requests) add(verb, resource string, n float64) {
	if slices.Contains(uncounted, resource) {
		return
	}
	switch verb {
	case "WATCH", "watch":
	case "GET", "get", "LIST", "list":
		r.reads += n
	default:
		r.writes += n
	}
}

// A counter counts requests on their way out, because the server's metrics do
// not say who made them.
type counter struct {
	mu    sync.Mutex
	total requests
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (c *counter) wrap(next http.RoundTripper) http.RoundTripper {
	parser := request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		if info, err := parser.NewRequestInfo(r); err == nil {
			c.mu.Lock()
			c.total.add(info.Verb, info.Resource, 1)
			c.mu.Unlock()
		}
		return next.RoundTrip(r)
	})
}

func (c *counter) read() requests {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.total
}

// requests returns a running total of the requests of whoever is being measured.
func (c *cluster) requests(ctx context.Context) (requests, error) {
	series, err := c.metric(ctx, "apiserver_request_total")
	var total requests
	for _, m := range series {
		total.add(label(m, "verb"), label(m, "resource"), m.GetCounter().GetValue())
	}
	return total.minus(c.others.read()), err
}

// settle returns the running total once it has stopped moving, so that work
// which trails a claim's readiness is counted too.
func (c *cluster) settle(ctx context.Context) (requests, error) {
	last, err := c.requests(ctx)
	for deadline := time.Now().Add(settleLimit); err == nil && time.Now().Before(deadline); {
		if err := sleep(ctx, quietPeriod); err != nil {
			return requests{}, err
		}
		previous := last
		if last, err = c.requests(ctx); last == previous {
			break
		}
	}
	return last, err
}

// watches returns the number of open watches on a resource.
func (c *cluster) watches(ctx context.Context, resource string) (float64, error) {
	series, err := c.metric(ctx, "apiserver_longrunning_requests")
	var n float64
	for _, m := range series {
		if label(m, "resource") == resource && label(m, "verb") == "WATCH" {
			n += m.GetGauge().GetValue()
		}
	}
	return n, err
}

func (c *cluster) metric(ctx context.Context, name string) ([]*dto.Metric, error) {
	body, err := c.discovery.RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return nil, errors.Wrap(err, "cannot read the API server's metrics")
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(body))
	if err != nil {
		return nil, errors.Wrap(err, "cannot parse the API server's metrics")
	}
	if families[name] == nil {
		return nil, errors.Errorf("the API server has no metric %s", name)
	}
	return families[name].GetMetric(), nil
}

func label(m *dto.Metric, name string) string {
	for _, pair := range m.GetLabel() {
		if pair.GetName() == name {
			return pair.GetValue()
		}
	}
	return ""
}
