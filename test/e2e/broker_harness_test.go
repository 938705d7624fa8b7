package e2e

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	gocmp "github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/tenon-dev/tenon/apis"
	"github.com/tenon-dev/tenon/internal/catalog/osb/server"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
)

// brokerXRD is served as the service NS.
const brokerXRD = `
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata:
  name: xwidgets.GROUP
  labels: {tenon.dev/broker: "true"}
  annotations: {tenon.dev/service-name: NS, tenon.dev/service-tags: "a, b"}
spec:
  group: GROUP
  names: {kind: XWidget, plural: xwidgets}
  claimNames: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    referenceable: true
    schema:
      openAPIV3Schema:
        type: object
        description: A widget.
        properties:
          spec:
            type: object
            required: [size]
            properties:
              size: {type: integer, description: How big., minimum: 1}
              state: {type: string, default: up}
              tuning: {type: object, additionalProperties: {type: string}}
`

// brokerResources are ready while spec.state is "up".
const brokerResources = `
resources:
- name: settings
  base: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS}}
  patches:
  - {fromFieldPath: spec.state, toFieldPath: data.state}
  - {fromFieldPath: spec.size, toFieldPath: data.size, transforms: [{type: convert, convert: {toType: string}}]}
  readinessChecks: [{type: MatchString, fieldPath: data.state, matchString: up}]
  connectionDetails: [{name: size, fromFieldPath: data.size}, {name: password, value: hunter2}, {name: host, value: db.example.org}, {name: port, value: "5432"}]
`

// A brokerReplica is the listener of a replica that never leads, and the
// platform that calls it.
type brokerReplica struct {
	*fixture
	url           string
	http          *http.Client
	authorization string
	stop          func()

	serviceID string
	// plans holds the IDs, by what follows the namespace in a plan's name.
	plans map[string]string
}

// startBroker serves the fixture's namespace, to the token "sesame".
func (f *fixture) startBroker(o server.Options) *brokerReplica {
	f.t.Helper()
	f.put(`{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: NS}, stringData: {username: ann, password: open-sesame, token: "sesame\n"}}`)
	b := &brokerReplica{
		fixture: f, http: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}, authorization: "Bearer sesame",
	}
	o.Address, o.Namespace, o.Secret, o.Timeout = "127.0.0.1:0", f.ns, f.ns+"/login", cmp.Or(o.Timeout, time.Hour)
	o.Listening = func(url string) { b.url = url }

	scheme := runtime.NewScheme()
	must(f.t, extv1.AddToScheme(scheme))
	must(f.t, apis.AddToScheme(scheme))
	cfg := rest.CopyConfig(f.config)
	cfg.QPS = -1
	f.put(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: leader, namespace: NS}, spec: {holderIdentity: another, leaseDurationSeconds: 3600}}`)
	mgr, err := manager.New(cfg, manager.Options{
		Scheme: scheme, Logger: logr.Discard(), Metrics: metricsserver.Options{BindAddress: "0"},
		LeaderElection: true, LeaderElectionID: "leader", LeaderElectionNamespace: f.ns,
	})
	must(f.t, err)
	hub, err := cache.NewManager(cfg, mgr.GetHTTPClient(), logr.Discard())
	must(f.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	f.t.Cleanup(cancel)
	must(f.t, server.Setup(ctx, mgr, hub, o))
	done := make(chan error, 1)
	go func() { done <- mgr.Start(ctx) }()
	b.stop = sync.OnceFunc(func() { cancel(); must(f.t, <-done) })
	f.t.Cleanup(b.stop)
	return b
}

// A brokerOutcome is an answer, or in err the lack of one.
type brokerOutcome struct {
	status int
	header http.Header
	body   map[string]any
	text   string
	err    error
}

// send replaces the usual headers with those given as names and values.
func (b *brokerReplica) send(method, path, body string, headers ...string) brokerOutcome {
	req, err := http.NewRequestWithContext(b.t.Context(), method, b.url+path, strings.NewReader(body))
	if err != nil {
		return brokerOutcome{err: err}
	}
	req.Header.Set("Authorization", b.authorization)
	req.Header.Set("X-Broker-API-Version", "2.17")
	for i := 0; i < len(headers); i += 2 {
		if req.Header.Set(headers[i], headers[i+1]); headers[i+1] == "" {
			req.Header.Del(headers[i])
		}
	}
	resp, err := b.http.Do(req)
	if err != nil {
		return brokerOutcome{err: err}
	}
	defer resp.Body.Close() //nolint:errcheck // It is only read.
	raw, err := io.ReadAll(resp.Body)
	r := brokerOutcome{status: resp.StatusCode, header: resp.Header, text: string(raw)}
	r.err = cmp.Or(err, utiljson.Unmarshal(raw, &r.body))
	return r
}

// is says how the reply differs from one with the status and the texts.
func (r brokerOutcome) is(status int, texts ...string) error {
	if r.err != nil || r.status != status {
		return errors.Errorf("got %d %s (%v), want %d", r.status, r.text, r.err, status)
	}
	return containsAll(r.text, texts...)
}

func (b *brokerReplica) want(r brokerOutcome, status int, texts ...string) brokerOutcome {
	b.t.Helper()
	must(b.t, r.is(status, texts...))
	return r
}

// same compares a part of a reply with YAML.
func (b *brokerReplica) same(got any, want string) {
	b.t.Helper()
	if diff := gocmp.Diff(value(b.t, b.expand(want)), got); diff != "" {
		b.t.Errorf("-want +got:\n%s", diff)
	}
}

// awaitPlans waits until the fixture's service has just these plans, and
// returns it. A service without plans is not listed.
func (b *brokerReplica) awaitPlans(suffixes ...string) map[string]any {
	b.t.Helper()
	var service map[string]any
	eventually(b.t, func() error {
		r := b.send("GET", "/v2/catalog", "")
		service = nil
		for _, s := range object.Slice(r.body, "services") {
			if s := s.(map[string]any); s["name"] == b.ns {
				service = s
			}
		}
		var got []string
		ids := map[string]string{}
		for _, p := range object.Slice(service, "plans") {
			suffix := strings.TrimPrefix(object.String(p.(map[string]any), "name"), b.ns+"-")
			got, ids[suffix] = append(got, suffix), object.String(p.(map[string]any), "id")
		}
		if !gocmp.Equal(suffixes, got) {
			return errors.Errorf("the plans are %v, want %v (%d, %v)", got, suffixes, r.status, r.err)
		}
		if service != nil {
			b.serviceID, b.plans = object.String(service, "id"), ids
		}
		return r.is(200)
	})
	return service
}

func brokerPath(instance string, binding ...string) string {
	path := "/v2/service_instances/" + url.PathEscape(instance)
	for _, id := range binding {
		path += "/service_bindings/" + url.PathEscape(id)
	}
	return path
}

// body returns a request for the plan, with more fields in YAML.
func (b *brokerReplica) body(plan, fields string) string {
	body := value(b.t, "{"+fields+"}").(map[string]any)
	for name, usual := range map[string]string{
		"service_id": b.serviceID, "plan_id": b.plans[plan], "organization_guid": "org", "space_guid": "space",
	} {
		if _, given := body[name]; !given && usual != "" {
			body[name] = usual
		}
	}
	return toJSON(b.t, body)
}

func (b *brokerReplica) provision(id, plan, fields string) brokerOutcome {
	return b.send("PUT", brokerPath(id)+"?accepts_incomplete=true", b.body(plan, fields))
}

func (b *brokerReplica) update(id, plan, fields string) brokerOutcome {
	return b.send("PATCH", brokerPath(id)+"?accepts_incomplete=true", b.body(plan, fields))
}

func (b *brokerReplica) bind(id, binding, plan, fields string) brokerOutcome {
	return b.send("PUT", brokerPath(id, binding), b.body(plan, fields))
}

// remove deprovisions an instance, or unbinds its binding.
func (b *brokerReplica) remove(id string, binding ...string) brokerOutcome {
	return b.send("DELETE", brokerPath(id, binding...)+"?accepts_incomplete=true&plan_id=any&service_id="+b.serviceID, "")
}

func (b *brokerReplica) poll(id, operation string) brokerOutcome {
	return b.send("GET", brokerPath(id)+"/last_operation?operation="+operation, "")
}

func (b *brokerReplica) awaitPoll(id, operation string, status int, texts ...string) brokerOutcome {
	b.t.Helper()
	var r brokerOutcome
	eventually(b.t, func() error {
		r = b.poll(id, operation)
		return r.is(status, texts...)
	})
	return r
}

// provisioned returns the claim of a new instance that is ready.
func (b *brokerReplica) provisioned(id, plan, fields string) ref {
	b.t.Helper()
	b.want(b.provision(id, plan, fields), 202, `"operation":"provision"`)
	b.awaitPoll(id, "provision", 200, "succeeded")
	return b.claimOf(id)
}

func (b *brokerReplica) claims() []Object {
	return b.list(b.t, ref{APIVersion: b.group + "/v1", Kind: "Widget", Namespace: b.ns}, "")
}

func (b *brokerReplica) claimOf(id string) ref {
	b.t.Helper()
	for _, claim := range b.claims() {
		if claim.GetAnnotations()["tenon.dev/instance-id"] == id {
			return refTo(&claim)
		}
	}
	b.t.Fatalf("no claim has the ID %q", id)
	return ref{}
}
