package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// scriptedCatalog has a class that can be asked anything, and one that gives
// credentials once. A plan whose ID says so is asynchronous.
const scriptedCatalog = `
services:
- id: db-id
  name: NS-db
  description: A database
  bindable: true
  plan_updateable: true
  instances_retrievable: true
  bindings_retrievable: true
  allow_context_updates: true
  tags: [sql]
  metadata: {displayName: DB, rank: 1.5, none: null}
  plans:
  - id: small-id
    name: small
    description: Small
    binding_rotatable: true
    maintenance_info: {version: 1.0.0}
    schemas:
      service_instance:
        create: {parameters: {type: object, properties: {size: {type: integer, maximum: 10}}}}
        update: {parameters: {type: object, properties: {size: {type: integer, maximum: 20}}}}
      service_binding:
        create: {parameters: {type: object, properties: {role: {enum: [read, write]}}}}
  - {id: large-id, name: large, description: Large, free: false}
  - {id: fixed-id, name: fixed, description: Fixed, plan_updateable: false, bindable: false}
  - {id: async-id, name: async, description: Slow, binding_rotatable: true}
  - {id: async-brief-id, name: brief, description: Impatient, maximum_polling_duration: 1}
- id: once-id
  name: NS-once
  description: A queue
  bindable: true
  plans: [{id: only-id, name: only, description: Only}]
`

// A scriptedCall is a request that a scriptedBroker got.
type scriptedCall struct {
	// route is such as "provision", and owner the Instance as namespace/name.
	route, owner, instance, binding string
	query                           url.Values
	header                          http.Header
	body                            map[string]any
	at                              time.Time
}

// A scriptedReply replaces one of the broker's own answers.
type scriptedReply struct {
	status           int
	body, retryAfter string
	// acts does the work all the same. hangs never answers.
	acts, hangs bool
	// sticky is given until the route is scripted anew.
	sticky bool
}

func scripted(status int, body string) scriptedReply {
	return scriptedReply{status: status, body: body}
}

func (r scriptedReply) forever() scriptedReply { r.sticky = true; return r }
func (r scriptedReply) acting() scriptedReply  { r.acts = true; return r }

// A scriptedBroker follows the specification, except where a test scripts it.
type scriptedBroker struct {
	*fixture
	url string
	ref ref

	mu                  sync.Mutex
	catalog             string
	password, version   string
	calls               []scriptedCall
	scripts             map[string][]scriptedReply
	owners              map[string]string
	instances, bindings map[string]string // Their owners, by ID.
	// before may refuse a request, or lose its answer.
	before func(scriptedCall) (acts, answers bool)
}

// scriptedBroker starts a broker, and registers it with more of a spec.
func (f *fixture) scriptedBroker(spec string) *scriptedBroker {
	f.t.Helper()
	b := f.unregisteredBroker()
	b.register(spec)
	b.await(b.t, b.ref, isReady)
	return b
}

func (f *fixture) unregisteredBroker() *scriptedBroker {
	b := &scriptedBroker{
		fixture: f, catalog: scriptedCatalog, password: "broker-password", version: "2.17",
		scripts: map[string][]scriptedReply{}, owners: map[string]string{}, instances: map[string]string{},
		bindings: map[string]string{},
	}
	server := httptest.NewServer(b)
	f.t.Cleanup(func() {
		_ = server.Listener.Close()
		server.CloseClientConnections()
	})
	b.url = server.URL
	return b
}

func (b *scriptedBroker) register(spec string) {
	b.t.Helper()
	b.secret("auth", `username: admin, password: broker-password`)
	b.ref = b.put(`{apiVersion: catalog.tenon.dev/v1alpha1, kind: Broker, metadata: {name: NS}, spec: {url: "` + b.url +
		`", authInfo: {basic: {secretRef: {namespace: NS, name: auth}}}, ` + spec + `}}`)
}

func (b *scriptedBroker) secret(name, data string) ref {
	b.t.Helper()
	return b.put(`{apiVersion: v1, kind: Secret, metadata: {name: ` + name + `, namespace: NS}, stringData: {` + data + `}}`)
}

func (b *scriptedBroker) locked(f func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f()
}

// script sets the next answers on a route, for the Instance of that name.
func (b *scriptedBroker) script(name, route string, replies ...scriptedReply) {
	b.locked(func() { b.scripts[b.owner(name)+" "+route] = replies })
}

func (b *scriptedBroker) owner(name string) string {
	if name == "" {
		return ""
	}
	return b.ns + "/" + name
}

// relist edits the catalog by pairs of old and new text, and has it fetched.
func (b *scriptedBroker) relist(edits ...string) {
	b.t.Helper()
	b.locked(func() { b.catalog = strings.NewReplacer(edits...).Replace(scriptedCatalog) })
	b.patch(b.t, b.ref, fmt.Sprintf(`spec: {relistRequests: %d}`, fixtures.Add(1)))
	b.await(b.t, b.ref, isReady)
}

func (b *scriptedBroker) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer := b.serve(r)
	if answer.hangs {
		<-r.Context().Done()
		return
	}
	if answer.status == 0 {
		panic(http.ErrAbortHandler)
	}
	if answer.retryAfter != "" {
		w.Header().Set("Retry-After", answer.retryAfter)
	}
	w.WriteHeader(answer.status)
	_, _ = io.WriteString(w, answer.body)
}

func (b *scriptedBroker) serve(r *http.Request) scriptedReply {
	c := scriptedCall{query: r.URL.Query(), header: r.Header, at: time.Now()}
	data, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(data, &c.body)
	path, polls := strings.CutSuffix(strings.TrimPrefix(r.URL.Path, "/v2/service_instances/"), "/last_operation")
	c.instance, c.binding, _ = strings.Cut(path, "/service_bindings/")
	routes := map[string]string{"PUT": "provision", "PATCH": "update", "DELETE": "deprovision", "GET": "fetch"}
	if c.binding != "" {
		routes = map[string]string{"PUT": "bind", "DELETE": "unbind", "GET": "fetch"}
	}
	switch c.route = routes[r.Method]; {
	case path == "/v2/catalog":
		c.route = "catalog"
	case polls:
		c.route = "poll"
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	if c.route == "provision" {
		b.owners[c.instance] = object.String(c.body, "context", "namespace") + "/" +
			object.String(c.body, "context", "instance_name")
	}
	c.owner = b.owners[c.instance]
	b.calls = append(b.calls, c)
	if _, password, _ := r.BasicAuth(); password != b.password {
		return scripted(401, "")
	}
	if r.Header.Get("X-Broker-API-Version") != b.version {
		return scripted(412, "{}")
	}
	if b.before != nil {
		if acts, answers := b.before(c); !answers {
			if acts {
				b.act(c)
			}
			return scriptedReply{}
		}
	}
	key := c.owner + " " + c.route
	if len(b.scripts[key]) == 0 {
		return b.act(c)
	}
	next := b.scripts[key][0]
	if !next.sticky {
		b.scripts[key] = b.scripts[key][1:]
	}
	if next.acts {
		b.act(c)
	}
	return next
}

func (b *scriptedBroker) act(c scriptedCall) scriptedReply {
	held, id := b.instances, c.instance
	body := `{"dashboard_url": "https://example.org/dashboard", "metadata": {"labels": {"zone": "a"}}}`
	if c.binding != "" {
		held, id = b.bindings, c.binding
		body = `{"credentials": {"host": "db.example.org", "port": 5432, "password": "pw-` + id + `"}}`
	}
	_, exists := held[id]
	async := strings.HasPrefix(cmp.Or(c.query.Get("plan_id"), object.String(c.body, "plan_id"),
		object.String(c.body, "previous_values", "plan_id")), "async")
	status := 200
	switch c.route {
	case "catalog":
		data, _ := yaml.YAMLToJSON([]byte(b.expand(b.catalog)))
		return scripted(200, string(data))
	case "poll":
		return scripted(200, `{"state": "succeeded"}`)
	case "fetch":
		if !exists {
			return scripted(404, "{}")
		}
		return scripted(200, body)
	case "deprovision", "unbind":
		if delete(held, id); !exists {
			return scripted(410, "{}")
		}
		body = "{}"
	case "provision", "bind":
		if held[id] = c.owner; !exists {
			status = 201
		} else if c.body["service_id"] == "once-id" {
			body = "{}"
		}
	}
	if async {
		return scripted(202, `{"operation": "a b+c&d"}`)
	}
	return scripted(status, body)
}

// seen returns an Instance's requests on the given routes, or on all.
func (b *scriptedBroker) seen(name string, routes ...string) (calls []scriptedCall) {
	b.locked(func() {
		calls = slices.DeleteFunc(slices.Clone(b.calls), func(c scriptedCall) bool {
			return c.owner != b.owner(name) || len(routes) > 0 && !slices.Contains(routes, c.route)
		})
	})
	return calls
}

func (b *scriptedBroker) awaitCalls(name, route string, n int) []scriptedCall {
	b.t.Helper()
	eventually(b.t, func() error {
		if got := len(b.seen(name, route)); got < n {
			return errors.Errorf("%s has had %d of %d requests to %s: %s", name, got, n, route, b.routes(name))
		}
		return nil
	})
	return b.seen(name, route)
}

// routes lists an Instance's requests. A prime marks a request about another ID
// than the first of its kind.
func (b *scriptedBroker) routes(name string) string {
	var words []string
	ids := map[bool][]string{}
	for _, c := range b.seen(name) {
		kind, id := c.binding != "", cmp.Or(c.binding, c.instance)
		if !slices.Contains(ids[kind], id) {
			ids[kind] = append(ids[kind], id)
		}
		words = append(words, c.route+strings.Repeat("'", slices.Index(ids[kind], id)))
	}
	return strings.Join(words, " ")
}

func (b *scriptedBroker) expectRoutes(name, want string) {
	b.t.Helper()
	if got := b.routes(name); got != want {
		b.t.Errorf("%s: the broker got\n%s\nwant\n%s", name, got, want)
	}
}

// held returns the IDs of the instances and bindings that the broker has for an
// owner.
func (b *scriptedBroker) held(owner string) (instances, bindings []string) {
	of := func(all map[string]string) []string {
		return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(id string) bool { return all[id] != owner })
	}
	b.locked(func() { instances, bindings = of(b.instances), of(b.bindings) })
	return instances, bindings
}

func (b *scriptedBroker) expectBody(c scriptedCall, want string) {
	b.t.Helper()
	var body map[string]any
	must(b.t, yaml.Unmarshal([]byte(b.expand(want)), &body))
	for key, value := range body {
		if diff := gocmp.Diff(value, c.body[key]); diff != "" {
			b.t.Errorf("%s, field %s (-want +got):\n%s", c.route, key, diff)
		}
	}
}

// order applies an Instance of the class db.
func (b *scriptedBroker) order(name, spec string) ref {
	b.t.Helper()
	return b.catalogObject("Instance", name, "serviceClassName: NS-db, "+spec)
}

// bind applies a Binding, named as its Instance is.
func (b *scriptedBroker) bind(name, spec string) ref {
	b.t.Helper()
	return b.catalogObject("Binding", name, "instanceRef: {name: "+name+"}, "+spec)
}

func (f *fixture) catalogObject(kind, name, spec string) ref {
	f.t.Helper()
	return f.put(`{apiVersion: catalog.tenon.dev/v1alpha1, kind: ` + kind + `, metadata: {name: ` + name + `, namespace: NS}, spec: {` + spec + `}}`)
}

func (f *fixture) catalogRef(kind, name string) ref {
	return ref{APIVersion: "catalog.tenon.dev/v1alpha1", Kind: kind, Namespace: f.ns, Name: name}
}

// credentialsOf checks a Secret for what the broker gives for a binding.
func credentialsOf(id string) check {
	return secretData(map[string]string{"host": "db.example.org", "port": "5432", "password": "pw-" + id})
}

func currentID(binding *Object) string {
	return object.String(binding.Object, "status", "current", "externalID")
}

func unreadyFor(texts ...string) check { return condition("Ready", "False", texts...) }
