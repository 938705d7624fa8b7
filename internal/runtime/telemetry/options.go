package telemetry

import (
	"cmp"
	"net/url"
	"os"
	"strings"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	"github.com/spf13/cobra"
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
