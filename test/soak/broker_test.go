package soak

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	brokerName     = "mock"
	brokerPassword = "not-a-secret"
	// serviceHost goes into credentials, and nothing connects to it.
	serviceHost = "db.soak.invalid"

	// The kinds under which the object log knows what the broker holds.
	brokerInstance = "BrokerInstance"
	brokerBinding  = "BrokerBinding"

	// replyTime lets a kill fall between the broker's act and its answer.
	replyTime = 30 * time.Millisecond
	workTime  = 300 * time.Millisecond
)

// The service quick is synchronous, and gives credentials only once. The service
// slow does everything asynchronously.
var (
	brokerServices = []string{"quick", "slow"}
	brokerPlans    = []string{"small", "large"}
)

// A broker is a mock Open Service Broker that tells the object log what it holds.
type broker struct {
	*httptest.Server
	objectLog *objectLog

	mu   sync.Mutex
	held map[string]*brokerRecord
}

// A brokerRecord is an instance, or with a parent a binding.
type brokerRecord struct {
	id, parent string
	order
	// busy is the method of the request that is being worked on.
	busy string
}

type order struct {
	Service    string            `json:"service_id"`
	Plan       string            `json:"plan_id"`
	Parameters map[string]string `json:"parameters"`
}

func (o order) equal(other order) bool {
	return o.Plan == other.Plan && maps.Equal(o.Parameters, other.Parameters)
}

// A brokerCall is a request about id, which is h if the broker holds it.
type brokerCall struct {
	id, parent string
	order      order
	h          *brokerRecord
}

func newBroker(l *objectLog) *broker {
	b := &broker{objectLog: l, held: map[string]*brokerRecord{}}
	b.hold(&brokerRecord{
		id: bystander, order: order{
			Service: "quick", Plan: "quick-small", Parameters: map[string]string{"name": bystander, "size": "s0"},
		},
	})
	mux := http.NewServeMux()
	mux.Handle("GET /v2/catalog", b.handle(catalog))
	for _, path := range []string{"/v2/service_instances/{id}", "/v2/service_instances/{parent}/service_bindings/{id}"} {
		mux.Handle("PUT "+path, b.handle(b.create))
		mux.Handle("PATCH "+path, b.handle(b.update))
		mux.Handle("DELETE "+path, b.handle(b.delete))
		mux.Handle("GET "+path, b.handle(fetch))
		mux.Handle("GET "+path+"/last_operation", b.handle(poll))
	}
	b.Server = httptest.NewServer(mux)
	return b
}

func (b *broker) handle(answer func(brokerCall) (int, object)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := brokerCall{id: r.PathValue("id"), parent: r.PathValue("parent")}
		if user, password, _ := r.BasicAuth(); user != brokerName || password != brokerPassword {
			http.Error(w, "{}", http.StatusUnauthorized)
			return
		}
		if r.ContentLength != 0 && json.NewDecoder(r.Body).Decode(&c.order) != nil {
			http.Error(w, "{}", http.StatusBadRequest)
			return
		}
		b.mu.Lock()
		c.h = b.held[c.id]
		status, body := answer(c)
		b.mu.Unlock()
		time.Sleep(replyTime)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body) // The controller may have been killed.
	}
}

func catalog(brokerCall) (int, object) {
	var offered []object
	for _, service := range brokerServices {
		var plans []object
		for _, plan := range brokerPlans {
			plans = append(plans, object{"id": service + "-" + plan, "name": plan, "description": plan})
		}
		offered = append(offered, object{
			"id": service, "name": service, "description": service, "plans": plans,
			"bindable": true, "plan_updateable": true, "bindings_retrievable": service == "slow",
		})
	}
	return http.StatusOK, object{"services": offered}
}

func concurrent() (int, object) {
	return http.StatusUnprocessableEntity, object{"error": "ConcurrencyError"}
}

func (b *broker) create(c brokerCall) (int, object) {
	switch parent := b.held[c.parent]; {
	case c.h != nil && !c.h.equal(c.order):
		return http.StatusConflict, object{}
	case c.h != nil && c.h.busy == http.MethodPut:
		return http.StatusAccepted, object{}
	case c.h != nil && c.h.busy != "", parent != nil && parent.busy != "":
		return concurrent()
	case c.h != nil && c.h.slow():
		return fetch(c)
	case c.h != nil:
		return http.StatusOK, object{}
	case c.parent != "" && parent == nil:
		return http.StatusBadRequest, object{"description": "there is no such instance"}
	}
	h := &brokerRecord{id: c.id, parent: c.parent, order: c.order}
	b.hold(h)
	if h.slow() {
		return b.work(h, http.MethodPut, func() {})
	}
	return http.StatusCreated, h.contents()
}

func (b *broker) update(c brokerCall) (int, object) {
	if c.h == nil {
		return http.StatusBadRequest, object{"description": "there is no such instance"}
	}
	if c.h.busy != "" {
		return concurrent()
	}
	return b.work(c.h, http.MethodPatch, func() {
		c.h.Plan = cmp.Or(c.order.Plan, c.h.Plan)
		maps.Copy(c.h.Parameters, c.order.Parameters)
		b.hold(c.h)
	})
}

func (b *broker) delete(c brokerCall) (int, object) {
	switch {
	case c.h == nil:
		return http.StatusGone, object{}
	case c.h.busy == http.MethodDelete:
		return http.StatusAccepted, object{}
	case c.h.busy != "":
		return concurrent()
	}
	for _, h := range b.held {
		if h.parent == c.id {
			b.objectLog.note(finding{
				checkOrder, key(brokerInstance, c.h.Parameters["name"]), "It was deprovisioned before its binding " + h.id,
			})
		}
	}
	return b.work(c.h, http.MethodDelete, func() {
		delete(b.held, c.id)
		b.objectLog.observe(watch.Deleted, c.h.object())
	})
}

func fetch(c brokerCall) (int, object) {
	if c.h == nil || c.h.busy == http.MethodPut || !c.h.slow() {
		return http.StatusNotFound, object{}
	}
	return http.StatusOK, c.h.contents()
}

func poll(c brokerCall) (int, object) {
	switch {
	case c.h == nil:
		return http.StatusGone, object{}
	case c.h.busy != "":
		return http.StatusOK, object{"state": "in progress"}
	default:
		return http.StatusOK, object{"state": "succeeded"}
	}
}

// work acts now or later, as the service does.
func (b *broker) work(h *brokerRecord, method string, act func()) (int, object) {
	if !h.slow() {
		act()
		return http.StatusOK, object{}
	}
	h.busy = method
	time.AfterFunc(workTime, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		h.busy = ""
		act()
	})
	return http.StatusAccepted, object{}
}

func (b *broker) hold(h *brokerRecord) {
	b.held[h.id] = h
	b.objectLog.observe(watch.Modified, h.object())
}

func (h *brokerRecord) slow() bool { return strings.HasPrefix(h.Plan, "slow") }

// contents makes a binding's ID its credential, so a Secret shows whose it holds.
func (h *brokerRecord) contents() object {
	if h.parent == "" {
		return object{}
	}
	return object{"credentials": object{"binding": h.id, "host": serviceHost}}
}

func (h *brokerRecord) object() unstructured.Unstructured {
	metadata := object{"name": h.Parameters["name"], "uid": h.id}
	o := object{
		"apiVersion": "v1", "kind": brokerInstance, "metadata": metadata,
		"spec": object{"plan": h.Plan, "size": h.Parameters["size"]},
	}
	if h.parent != "" {
		o["kind"], o["spec"] = brokerBinding, object{"role": h.Parameters["role"]}
		metadata["ownerReferences"] = []any{object{"uid": h.parent, "controller": true}}
	}
	return unstructured.Unstructured{Object: o}
}
