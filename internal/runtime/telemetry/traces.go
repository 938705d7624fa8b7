package telemetry

import (
	"context"
	"net/http"
	"time"

	"github.com/pkg/errors"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenon-dev/tenon/internal/core/version"
)

// flushTimeout keeps a collector that is down from delaying the process's exit.
const flushTimeout = time.Second

// startTraces leaves sampling, batching, headers and certificates to the SDK,
// which reads them from the OTEL_ variables.
func (r *Recorder) startTraces(ctx context.Context, o Options) error {
	if o.TraceEndpoint == "" {
		return nil
	}
	service, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "tenon-controller"),
			attribute.String("service.version", version.String())),
		resource.WithHost(), resource.WithFromEnv())
	if err != nil {
		return errors.Wrap(err, "cannot read OTEL_RESOURCE_ATTRIBUTES")
	}
	exporter, err := otlptracegrpc.New(ctx, otlptracegrpc.WithEndpointURL(o.TraceEndpoint))
	if err != nil {
		return errors.Wrap(err, "cannot set up traces")
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))
	r.tracer = provider.Tracer("github.com/tenon-dev/tenon")
	r.flush = func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		_ = provider.Shutdown(ctx) // It fails when the collector is down, which was logged.
	}
	return nil
}

// Propagate passes to set the W3C headers that continue the context's trace.
func Propagate(ctx context.Context, set func(name, value string)) {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return
	}
	headers := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, headers)
	for name, value := range headers {
		set(name, value)
	}
}

func endWork(span trace.Span, result Result) {
	if span == nil {
		return
	}
	span.SetAttributes(attribute.String("tenon.result", string(result)))
	if result == Failed {
		span.SetStatus(codes.Error, "")
	}
	span.End()
}

func endRequest(span trace.Span, status int) {
	if span == nil {
		return
	}
	if status != 0 {
		span.SetAttributes(attribute.Int("http.response.status_code", status))
	}
	switch status {
	case http.StatusNotFound, http.StatusConflict, http.StatusGone:
		// These are how one learns of an object's state.
	default:
		if status == 0 || status >= http.StatusBadRequest {
			span.SetStatus(codes.Error, "")
		}
	}
	span.End()
}
