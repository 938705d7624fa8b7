package telemetry

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenon-dev/tenon/internal/core/version"
)

// Options configure a Recorder.
type Options struct {
	// TraceEndpoint is the URL of a collector that takes OTLP over gRPC. Empty is off.
	TraceEndpoint string
}

// AddFlags gives a command the flags that set the options.
func (o *Options) AddFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.TraceEndpoint, "trace-endpoint", "",
		"send traces by OTLP over gRPC to `URL`, such as http://collector:4317; defaults to OTEL_EXPORTER_OTLP_ENDPOINT")
	_ = cmd.RegisterFlagCompletionFunc("trace-endpoint", cobra.NoFileCompletions) // The flag was just added.
}

// Complete checks the flags, and takes from the environment what they leave
// open. A cluster may set the variables in every pod, so ones that Tenon cannot
// follow are logged, and do not keep it from starting.
func (o *Options) Complete(log logr.Logger) error {
	if o.TraceEndpoint != "" && !isCollector(o.TraceEndpoint) {
		// The value is not quoted, since it may hold a password.
		return errors.New("--trace-endpoint " + wantCollector)
	}
	if strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || os.Getenv("OTEL_TRACES_EXPORTER") == "none" {
		o.TraceEndpoint = ""
		return nil
	}
	switch endpoint := exporterVariable("ENDPOINT"); {
	case o.TraceEndpoint != "" || endpoint == "":
	case cmp.Or(exporterVariable("PROTOCOL"), "grpc") != "grpc":
		log.Info("Traces are off: OTEL_EXPORTER_OTLP_PROTOCOL must be grpc")
	case !isCollector(endpoint):
		log.Info("Traces are off: OTEL_EXPORTER_OTLP_ENDPOINT " + wantCollector)
	default:
		o.TraceEndpoint = endpoint
	}
	return nil
}

func exporterVariable(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

const wantCollector = "must be http://HOST:PORT or https://HOST:PORT, for a collector's OTLP gRPC port, " +
	"usually 4317; credentials go in OTEL_EXPORTER_OTLP_HEADERS"

func isCollector(endpoint string) bool {
	u, err := url.Parse(endpoint)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" &&
		u.User == nil && strings.Trim(u.Path, "/") == "" && u.RawQuery == ""
}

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
