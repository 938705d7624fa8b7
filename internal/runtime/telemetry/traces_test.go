package telemetry

import (
	"strings"
	"testing"

	"github.com/go-logr/logr"
)

func TestComplete(t *testing.T) {
	const a, b, otlp = "http://a.example.org:4317", "https://b.example.org", "OTEL_EXPORTER_OTLP_"
	type env = map[string]string
	for name, c := range map[string]struct {
		flag, want string
		env        env
		refused    bool
	}{
		"off":                  {},
		"the flag wins":        {flag: a, env: env{otlp + "ENDPOINT": b, otlp + "PROTOCOL": "http/json"}, want: a},
		"a variable":           {env: env{otlp + "ENDPOINT": b}, want: b},
		"the closer variable":  {env: env{otlp + "ENDPOINT": b, otlp + "TRACES_ENDPOINT": a}, want: a},
		"another protocol":     {env: env{otlp + "ENDPOINT": b, otlp + "PROTOCOL": "http/protobuf"}},
		"a malformed variable": {env: env{otlp + "ENDPOINT": "b:4317"}},
		"disabled":             {flag: a, env: env{"OTEL_SDK_DISABLED": "True"}},
		"no exporter":          {flag: a, env: env{"OTEL_TRACES_EXPORTER": "none"}},
		"no scheme":            {flag: "a:4317", refused: true},
		"the path of HTTP":     {flag: a + "/v1/traces", refused: true},
		"a password":           {flag: "https://ann:hunter2@b.example.org", refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			for _, key := range []string{
				otlp + "ENDPOINT", otlp + "TRACES_ENDPOINT", otlp + "PROTOCOL", otlp + "TRACES_PROTOCOL", "OTEL_SDK_DISABLED",
				"OTEL_TRACES_EXPORTER",
			} {
				t.Setenv(key, c.env[key])
			}
			o := Options{TraceEndpoint: c.flag}
			switch err := o.Complete(logr.Discard()); {
			case (err != nil) != c.refused, err != nil && strings.Contains(err.Error(), "hunter2"):
				t.Errorf("error: %v", err)
			case err == nil && o.TraceEndpoint != c.want:
				t.Errorf("the endpoint is %q, want %q", o.TraceEndpoint, c.want)
			}
		})
	}
}
