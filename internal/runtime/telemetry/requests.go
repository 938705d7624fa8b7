package telemetry

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// Transport records the requests that next sends to the API server.
func (r *Recorder) Transport(next http.RoundTripper) http.RoundTripper { return &transport{r, next} }

type transport struct {
	*Recorder
	next http.RoundTripper
}

// WrappedRoundTripper lets client-go reach the connections underneath.
func (t *transport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, verb, began := req.Context(), verbOf(req), time.Now()
	var span trace.Span
	// On their own, watches and the Lease's renewals would be traces of nothing.
	if t.tracer != nil && trace.SpanContextFromContext(ctx).IsValid() {
		ctx, span = t.tracer.Start(ctx, "api "+verb, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
			attribute.String("http.request.method", req.Method), attribute.String("url.path", req.URL.Path)))
		req = req.Clone(ctx)
		Propagate(ctx, req.Header.Set)
	}

	response, err := t.next.RoundTrip(req)
	status := 0
	if err == nil {
		status = response.StatusCode
	}
	t.requests.WithLabelValues(verb, codeOf(status)).Inc()
	t.requestTime.WithLabelValues(verb).Observe(time.Since(began).Seconds())
	if req.Method != http.MethodGet && status/100 == 2 && !strings.Contains(req.URL.RawQuery, "dryRun=") {
		countWrite(ctx, "made")
	}
	endRequest(span, status)
	return response, err
}

var writeVerbs = map[string]string{
	http.MethodPost: "create", http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete",
}

func verbOf(req *http.Request) string {
	if verb, ok := writeVerbs[req.Method]; ok {
		return verb
	}
	if strings.Contains(req.URL.RawQuery, "watch=true") {
		return "watch"
	}
	return "get"
}

// codeOf takes 0 for a request that had no answer.
func codeOf(status int) string {
	if status == 0 {
		return "none"
	}
	return strconv.Itoa(status)
}

// BrokerCall begins a pass's request to a Broker. The function takes the
// answer's status, or 0 if there was none.
func BrokerCall(ctx context.Context, broker, operation string) (context.Context, func(status int)) {
	l := loopOf(ctx)
	if l == nil {
		return ctx, func(int) {}
	}
	r, began := l.recorder, time.Now()
	var span trace.Span
	if r.tracer != nil {
		ctx, span = r.tracer.Start(ctx, "broker "+operation, trace.WithSpanKind(trace.SpanKindClient),
			trace.WithAttributes(attribute.String("tenon.broker", broker)))
	}
	return ctx, func(status int) {
		r.brokerCalls.WithLabelValues(broker, operation, codeOf(status)).Inc()
		r.brokerTime.WithLabelValues(broker).Observe(time.Since(began).Seconds())
		endRequest(span, status)
	}
}

// ForgetBroker drops the series of a Broker that is gone.
func (r *Recorder) ForgetBroker(broker string) {
	if r == nil {
		return
	}
	r.brokerCalls.DeletePartialMatch(prometheus.Labels{labelBroker: broker})
	r.brokerTime.DeleteLabelValues(broker)
}

// Serve begins the answer to a platform, within the platform's trace if it has
// one. The function takes the answer's status.
func (r *Recorder) Serve(req *http.Request, operation string) (context.Context, func(status int)) {
	ctx := req.Context()
	if r == nil {
		return ctx, func(int) {}
	}
	var span trace.Span
	if r.tracer != nil {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier(req.Header))
		ctx, span = r.tracer.Start(ctx, "serve "+operation, trace.WithSpanKind(trace.SpanKindServer))
	}
	return ctx, func(status int) {
		r.served.WithLabelValues(operation, codeOf(status)).Inc()
		endRequest(span, status)
	}
}

// Unauthorized counts a request to the broker that had the wrong credentials.
// Anyone can send one, so it makes no span.
func (r *Recorder) Unauthorized() {
	if r != nil {
		r.served.WithLabelValues("unknown", codeOf(http.StatusUnauthorized)).Inc()
	}
}
