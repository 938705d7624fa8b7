package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/pkg/errors"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/tenon-dev/tenon/test/rig"
)

// uncounted are leases, and what the API server reads and writes for itself. The
// empty name stands for discovery, health checks and metrics.
var uncounted = []string{
	"", "leases", "endpoints", "endpointslices", "services", "servicecidrs", "ipaddresses",
	"flowschemas", "prioritylevelconfigurations", "apiservices", "resourcequotas", "limitranges",
}

// The actions that a call may have.
const writing, getting, listing = "write", "get", "list"

// A call is a kind of request.
type call struct {
	action, group, resource, subresource string
}

func (c call) isWrite() bool { return c.action == writing }
func (c call) isRead() bool  { return c.action != writing }

// requests counts calls. It holds no zeros, so that equal counts are equal maps.
type requests map[call]float64

// add takes a verb as the server's metrics or its authorizer spell it.
func (r requests) add(verb, group, resource, subresource string, n float64) {
	a := strings.ToLower(verb)
	if a == "watch" || n == 0 || slices.Contains(uncounted, resource) {
		return
	}
	if a != getting && a != listing {
		a = writing
	}
	r[call{a, group, resource, subresource}] += n
}

func (r requests) minus(other requests) requests {
	difference := requests{}
	maps.Copy(difference, r)
	for c, n := range other {
		if difference[c] -= n; difference[c] == 0 {
			delete(difference, c)
		}
	}
	return difference
}

// sum counts the calls that pass every filter.
func (r requests) sum(filters ...func(call) bool) float64 {
	var total float64
	for c, n := range r {
		if !slices.ContainsFunc(filters, func(passes func(call) bool) bool { return !passes(c) }) {
			total += n
		}
	}
	return total
}

const shownCalls = 16

func (r requests) String() string {
	var lines []string
	for c, n := range r {
		lines = append(lines, fmt.Sprintf("%s %s: %.0f", c.action, path.Join(c.group, c.resource, c.subresource), n))
	}
	slices.Sort(lines)
	if len(lines) > shownCalls {
		lines = append(lines[:shownCalls], fmt.Sprintf("%d more kinds of request", len(lines)-shownCalls))
	}
	return cmp.Or(strings.Join(lines, ", "), "no requests")
}

// A counter counts requests on their way out, because the server's metrics do
// not say who made them.
type counter struct {
	mu    sync.Mutex
	total requests
}

func (c *counter) wrap(next http.RoundTripper) http.RoundTripper {
	return rig.RoundTripper(func(r *http.Request) (*http.Response, error) {
		if info, err := rig.RequestParser.NewRequestInfo(r); err == nil {
			c.mu.Lock()
			c.total.add(info.Verb, info.APIGroup, info.Resource, info.Subresource, 1)
			c.mu.Unlock()
		}
		return next.RoundTrip(r)
	})
}

func (c *counter) read() requests {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.total)
}

// requests returns a running total of the requests of whoever is being measured.
func (c *cluster) requests(ctx context.Context) (requests, error) {
	series, err := c.metric(ctx, "apiserver_request_total")
	total := requests{}
	for _, m := range series {
		label := func(name model.LabelName) string { return string(m.Metric[name]) }
		total.add(label("verb"), label("group"), label("resource"), label("subresource"), float64(m.Value))
	}
	return total.minus(c.others.read()), err
}

const anyResource = ""

// watches returns the number of open watches on a resource.
func (c *cluster) watches(ctx context.Context, resource string) (float64, error) {
	series, err := c.metric(ctx, "apiserver_longrunning_requests")
	var n float64
	for _, m := range series {
		if (resource == anyResource || string(m.Metric["resource"]) == resource) && m.Metric["verb"] == "WATCH" {
			n += float64(m.Value)
		}
	}
	return n, err
}

func (c *cluster) metric(ctx context.Context, name string) (model.Vector, error) {
	body, err := c.kube.REST.Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return nil, errors.Wrap(err, "cannot read the API server's metrics")
	}
	// The rest is megabytes, and parsing it would take CPU from what is measured.
	var wanted bytes.Buffer
	for line := range bytes.Lines(body) {
		if bytes.HasPrefix(bytes.TrimPrefix(line, []byte("# TYPE ")), []byte(name)) {
			wanted.Write(line)
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&wanted)
	if err != nil {
		return nil, errors.Wrap(err, "cannot parse the API server's metrics")
	}
	if families[name] == nil {
		return nil, errors.Errorf("the API server has no metric %s", name)
	}
	return expfmt.ExtractSamples(&expfmt.DecodeOptions{}, families[name])
}
