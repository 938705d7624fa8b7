package telemetry

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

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
