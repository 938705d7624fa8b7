package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/crossplane/function-sdk-go/response"
	"github.com/pkg/errors"
	"google.golang.org/grpc/metadata"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// TestTelemetry takes one engine through everything that it has a metric for.
func TestTelemetry(t *testing.T) {
	t.Parallel()
	f := newClusterWithoutEngine(t).fixture(t)
	f.put(`{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: NS}, stringData: {token: hunter2}}`)
	e := f.telemetryEngine()
	e.awaitMetrics(`tenon_leader{shard="0"} 1`, "tenon_shards 1\n")
	xrd := f.define()

	composition := telemetryClaims(e)
	standby := f.telemetryEngine()
	standby.awaitMetrics(`tenon_leader{shard="0"} 0`, "!tenon_claims", "!tenon_composites", "!tenon_rollout", "!tenon_passes")
	telemetryFaults(e)
	toFunction := telemetryFunction(e)
	toBroker := telemetryCatalog(e)
	telemetryServing(e)

	e.awaitSpan("", "api patch", "pass XWidget.GROUP")
	e.awaitSpan("", "step resources", "pass XWidget.GROUP")
	e.awaitSpan(toFunction, "step NS", "pass XWidget.GROUP")
	e.awaitSpan(toBroker, "broker provision", "pass Instance.catalog.tenon.dev")
	e.awaitSpan("", "serve catalog")
	e.told.Lock()
	told := fmt.Sprint(e.spans) + e.logged.String()
	e.told.Unlock()
	for _, secret := range []string{"hunter2", "broker-password"} {
		if strings.Contains(told, secret) {
			t.Errorf("a span or the log has %q", secret)
		}
	}
	if !strings.Contains(fmt.Sprintf("%x", e.traceOf("serve catalog")), telemetryTraceID) {
		t.Error("the platform's trace was not continued")
	}

	e.awaitMetrics("!orders", "!hunter2")
	e.expectReference()
	e.expectAlerts()

	f.patch(t, xrd, `metadata: {annotations: {tenon.dev/cascade: "true"}}`)
	f.delete(t, xrd)
	f.delete(t, composition)
	e.awaitMetrics("!Widget.", "!tenon_rollout", "!tenon_failing_watches")
}

func (e *telemetryEngine) traceOf(name string) []byte {
	e.told.Lock()
	defer e.told.Unlock()
	for _, s := range e.spans {
		if s.GetName() == name {
			return s.GetTraceId()
		}
	}
	return nil
}

// telemetryClaims takes a claim through each state, and returns its Composition.
func telemetryClaims(e *telemetryEngine) ref {
	t := e.t
	composition := e.compose("", "", `
rollout: {}
resources:
- name: map
  base: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS}, data: {fixed: ours}}
  patches: [{fromFieldPath: spec.health, toFieldPath: data.health}]
  connectionDetails: [{name: password, value: hunter2}]
  readinessChecks: [{type: MatchString, fieldPath: data.health, matchString: good}]`)
	in := func(state string) string { return `tenon_claims{kind="Widget.GROUP",state="` + state + "\"} 1\n" }
	const readied = `tenon_time_to_ready_seconds_count{kind="Widget.GROUP"} `

	claim := e.claim("orders", "health: bad, "+wantsSecret)
	e.await(t, claim, condition("Ready", "False"))
	e.awaitMetrics(in("unready"), "!"+readied, `tenon_state_age_seconds{kind="Widget.GROUP",state="unready"}`)
	// A recovery is no first readiness.
	for _, health := range []string{"good", "bad", "good"} {
		e.patch(t, claim, "spec: {health: "+health+"}")
		e.awaitMetrics(in(map[string]string{"good": "ready", "bad": "unready"}[health]), readied+"1\n")
	}
	e.awaitMetrics(`tenon_composites{kind="XWidget.GROUP",state="ready"} 1`, `!tenon_state_age_seconds{kind="Widget.`,
		`tenon_writes_total{kind="XWidget.GROUP",result="skipped"}`, `tenon_writes_total{kind="Widget.GROUP",result="made"}`,
		`tenon_rollout_phase{composition="NS",phase="Complete"} 1`, readied+"1\n")

	child := e.child(e.compositeOf(claim), "map")
	eventually(t, func() error {
		for range 5 {
			e.patch(t, child, `data: {fixed: theirs}`)
		}
		if page, err := e.scrape(); err != nil || !strings.Contains(page, `result="deferred"`) {
			return errors.Errorf("no repair was deferred: %v", err)
		}
		return nil
	})

	e.patch(t, claim, `metadata: {annotations: {crossplane.io/paused: "true"}}`)
	e.awaitMetrics(in("paused"))
	e.delete(t, claim)
	e.awaitMetrics(in("deleting"), `tenon_state_age_seconds{kind="Widget.GROUP",state="deleting"}`)
	e.patch(t, claim, `metadata: {annotations: {crossplane.io/paused: null}}`)
	e.awaitMetrics("!" + in("deleting"))
	return composition
}

// telemetryFaults has the server refuse two kinds, and throttle one write.
func telemetryFaults(e *telemetryEngine) {
	var throttled atomic.Bool
	e.setInterceptor(func(r request, send func() (*http.Response, error)) (*http.Response, error) {
		status := map[string]int{
			"limitranges": http.StatusForbidden, "podtemplates": http.StatusInternalServerError,
		}[r.Resource]
		if r.Resource == "xwidgets" && r.isWrite() && !throttled.Swap(true) {
			status = http.StatusTooManyRequests
		}
		if status == 0 {
			return send()
		}
		return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader("refused"))},
			nil
	})
	defer e.setInterceptor(nil)
	var claims []ref
	for _, kind := range []string{"LimitRange", "PodTemplate"} {
		name := strings.ToLower(kind)
		e.compose("-"+name, "", `resources: [{name: it, base: {apiVersion: v1, kind: `+kind+`, metadata: {namespace: NS}}}]`)
		claims = append(claims, e.claim(name, "compositionRef: {name: NS-"+name+"}"))
	}
	e.awaitMetrics(`tenon_failing_watches{kind="LimitRange",reason="forbidden"} 1`, `tenon_failing_watches{kind="PodTemplate",reason="error"} 1`,
		`code="429"`, `Widget.GROUP",result="error"}`, `tenon_claims{kind="Widget.GROUP",state="failing"} 2`)
	for _, claim := range claims {
		e.delete(e.t, claim)
	}
}

// telemetryFunction has a function fail, and returns the traceparent that it got.
func telemetryFunction(e *telemetryEngine) string {
	var traceparent atomic.Value
	e.serveFunction(&fnServer{run: func(c fnCall) {
		traceparent.CompareAndSwap(nil, "got "+strings.Join(metadata.ValueFromIncomingContext(c.ctx, "traceparent"), ""))
		response.Fatal(c.rsp, errors.New("the password hunter2 is wrong"))
	}})
	e.compose("-remote", "", "mode: Pipeline\n"+ownStep)
	e.await(e.t, e.claim("remote", "compositionRef: {name: NS-remote}"), condition("CompositeSynced", "False", "is wrong"))
	e.awaitMetrics(`tenon_step_errors_total{function="NS",kind="XWidget.GROUP"}`)
	got, _ := traceparent.Load().(string)
	if got = strings.TrimPrefix(got, "got "); got == "" {
		e.t.Fatal("the function got no traceparent")
	}
	return got
}

// telemetryCatalog orders from a broker, and returns the traceparent that it got.
func telemetryCatalog(e *telemetryEngine) string {
	b := e.scriptedBroker("")
	instance := b.order("db", "planName: small")
	b.await(e.t, instance, isReady)
	e.awaitMetrics(`tenon_broker_calls_total{broker="NS",code="201",operation="provision"} 1`,
		`tenon_catalog_objects{kind="Instance.catalog.tenon.dev",state="ready"} 1`)
	traceparent := b.seen("db", "provision")[0].header.Get("traceparent")
	if traceparent == "" {
		e.t.Fatal("the broker got no traceparent")
	}
	b.delete(e.t, instance)
	b.awaitGone(e.t, instance)
	b.delete(e.t, b.ref)
	e.awaitMetrics(`!broker="`)
	return traceparent
}

const telemetryTraceID = "0af7651916cd43dd8448eb211c80319c"

func telemetryServing(e *telemetryEngine) {
	platform := &brokerReplica{
		fixture: e.fixture, url: e.brokerURL, http: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}},
		authorization: "Bearer hunter2",
	}
	platform.want(platform.send(http.MethodGet, "/v2/catalog", "", "traceparent",
		"00-"+telemetryTraceID+"-b7ad6b7169203331-01"), http.StatusOK)
	platform.authorization = "Bearer wrong"
	platform.want(platform.send(http.MethodGet, "/v2/catalog", ""), http.StatusUnauthorized)
	e.awaitMetrics(`tenon_broker_served_total{code="200",operation="catalog"} 1`, `tenon_broker_served_total{code="401",operation="unknown"} 1`)
}

func TestTelemetryCatalogEvents(t *testing.T) {
	b := isolate(t).scriptedBroker("")
	busy := scripted(http.StatusServiceUnavailable, `{}`)
	instance := b.order("db", "planName: small")
	b.await(t, instance, isReady)
	binding := b.bind("db", "")
	b.awaitEvent(t, instance, "ProvisionedSuccessfully", "ready")
	b.awaitEvent(t, binding, "InjectedBindResult", "")

	b.script("db", "unbind", busy, busy, busy)
	b.delete(t, binding)
	b.awaitEvent(t, binding, "UnbindCallFailed", "503")
	b.awaitGone(t, binding)
	var types []string
	for _, event := range b.list(t, b.core("Event", ""), "") {
		if object.String(event.Object, "reason") == "UnbindCallFailed" {
			types = append(types, object.String(event.Object, "type"))
		}
	}
	if len(types) != 1 || types[0] != "Warning" {
		t.Errorf("three like failures made the events %v, want one Warning", types)
	}
}
