// Package telemetry is what an engine tells its operator: logs, metrics and
// traces. No label or attribute holds a value from a user's document, and no
// span holds the text of an error, which may quote one.
package telemetry

import (
	"context"
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenon-dev/tenon/internal/core/version"
)

// The labels that several metrics share.
const (
	LabelKind   = "kind"
	labelBroker = "broker"
)

// A Recorder holds the metrics and the tracer of one engine. Each has a
// registry of its own, since a process may run several.
type Recorder struct {
	registry *prometheus.Registry
	// tracer is nil while traces are off.
	tracer trace.Tracer
	flush  func()

	passes, stepErrors, writes, requests, brokerCalls, served *prometheus.CounterVec
	passTime, stepTime, readyTime, requestTime, brokerTime    *prometheus.HistogramVec

	mu    sync.Mutex
	loops map[string][]*Loop
}

// New returns a Recorder, which must be closed.
func New(ctx context.Context, o Options) (*Recorder, error) {
	r := &Recorder{registry: prometheus.NewRegistry(), loops: map[string][]*Loop{}, flush: func() {}}
	add := promauto.With(r.registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return add.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		return add.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	}
	// Every bucket is a series for each XRD, so there are few.
	compute := []float64{0.0005, 0.002, 0.01, 0.05, 0.25, 1, 5, 30}
	network := []float64{0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60}
	provision := []float64{1, 2, 5, 15, 60, 180, 600, 1200, 3600}

	r.passes = counter("tenon_passes_total", "Passes over objects, by how they ended.", LabelKind, "result")
	r.passTime = histogram("tenon_pass_duration_seconds", "Time of a pass, its requests included.", network, LabelKind)
	r.stepTime = histogram("tenon_step_duration_seconds", "Time of a step of a Composition.",
		compute, LabelKind, "function")
	r.stepErrors = counter("tenon_step_errors_total", "Steps that failed.", LabelKind, "function")
	r.readyTime = histogram("tenon_time_to_ready_seconds", "Time from an object's creation until it was first ready.",
		provision, LabelKind)
	r.writes = counter("tenon_writes_total", "Writes that passes made, skipped as needless, or deferred in a fight.",
		LabelKind, "result")
	r.requests = counter("tenon_api_requests_total", "Requests to the API server.", "verb", "code")
	r.requestTime = histogram("tenon_api_request_duration_seconds", "Time until the API server began to answer.",
		network, "verb")
	r.brokerCalls = counter("tenon_broker_calls_total", "Requests to Brokers.", labelBroker, "operation", "code")
	r.brokerTime = histogram("tenon_broker_call_duration_seconds", "Time of a request to a Broker.", network, labelBroker)
	r.served = counter("tenon_broker_served_total", "Requests answered as a broker.", "operation", "code")
	add.NewGauge(prometheus.GaugeOpts{
		Name: "tenon_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version.String()},
	}).Set(1)
	return r, r.startTraces(ctx, o)
}

// Close sends the spans that are left.
func (r *Recorder) Close() { r.flush() }

// Handler serves the engine's metrics together with those of the process.
func (r *Recorder) Handler(process prometheus.Gatherer) http.Handler {
	return promhttp.HandlerFor(prometheus.Gatherers{r.registry, process},
		promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

// A Gauge is a metric whose values are read when it is scraped.
type Gauge struct{ desc *prometheus.Desc }

// NewGauge describes a Gauge.
func NewGauge(name, help string, labels ...string) Gauge {
	return Gauge{prometheus.NewDesc(name, help, labels, nil)}
}

// A Scrape takes the present values of Gauges.
type Scrape chan<- prometheus.Metric

// Set gives one series its value.
func (s Scrape) Set(g Gauge, value float64, labels ...string) {
	m, err := prometheus.NewConstMetric(g.desc, prometheus.GaugeValue, value, labels...)
	if err != nil {
		m = prometheus.NewInvalidMetric(g.desc, err)
	}
	s <- m
}

// OnScrape has read called at each scrape. It must not wait for the network.
func (r *Recorder) OnScrape(read func(Scrape)) { r.registry.MustRegister(collector(read)) }

type collector func(Scrape)

// Describe names nothing, so that registering reads nothing.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) { c(out) }
