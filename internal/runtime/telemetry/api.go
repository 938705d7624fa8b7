package telemetry

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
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

func verbOf(req *http.Request) string {
	switch req.Method {
	case http.MethodPost:
		return "create"
	case http.MethodPut:
		return "update"
	case http.MethodPatch:
		return "patch"
	case http.MethodDelete:
		return "delete"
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
