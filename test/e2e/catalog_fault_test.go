package e2e

import (
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/controller"
	"github.com/tenon-dev/tenon/internal/core/object"
)

func TestCatalogFaults(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	t.Run("an unused catalog watches little", func(t *testing.T) {
		c.awaitIdle(t)
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, r := range c.log {
			if slices.Contains([]string{"serviceclasses", "serviceplans", "endpointslices", "statefulsets"}, r.Resource) ||
				strings.Contains(r.query, "catalog.tenon.dev%2Fbound") {
				t.Errorf("%s?%s", r, r.query)
			}
		}
	})
	t.Run("restart and restore", func(t *testing.T) { catalogRestore(t, c.fixture(t).scriptedBroker("")) })
	t.Run("kills during cleanups", func(t *testing.T) { catalogCleanupKills(t, c.fixture(t).scriptedBroker("")) })
	t.Run("secrets in events and the log", func(t *testing.T) { catalogHidesSecrets(t, c.fixture(t).scriptedBroker("")) })
	t.Run("kills", func(t *testing.T) { catalogKills(t, c.fixture(t).scriptedBroker("")) })
}

func catalogRestore(t *testing.T, b *scriptedBroker) {
	app := b.podOwner("Deployment", "app", "")
	objects := []ref{
		b.order("db", "planName: large, parameters: {size: 1}"), b.bind("db", "workload: {name: app}"),
		b.catalogObject("Instance", "queue", "serviceClassName: NS-once"), b.bind("queue", ""),
	}
	for _, r := range objects {
		b.awaitReady(r)
	}
	b.awaitIdle(t)
	calls := func() (n int) { b.locked(func() { n = len(b.calls) }); return n }

	b.stopEngine()
	requests, before := b.recordOwn(), calls()
	all := b.record()
	b.restartEngine(t)
	b.awaitIdle(t)
	if got := slices.Concat(requests(), slices.DeleteFunc(all(), func(r request) bool {
		return r.APIGroup != "catalog.tenon.dev"
	})); len(got) > 0 || calls() != before {
		t.Errorf("a restart caused %v, and %d requests to the broker", got, calls()-before)
	}

	// A restore brings neither statuses, UIDs nor owner references.
	b.stopEngine()
	secret, injected := b.expect(t, b.core("Secret", "queue")), b.expect(t, app)
	var backup []*Object
	for _, r := range slices.Concat([]ref{
		b.vault("db"), b.vault("queue"), b.core("Secret", "db"), refTo(secret), b.core("Service", "db"),
	}, objects) {
		backup = append(backup, catalogBackup(b.expect(t, r), b.ns))
		b.patch(t, r, `metadata: {finalizers: null}`)
		b.delete(t, r)
	}
	for _, o := range backup {
		b.create(t, o)
	}
	b.script("queue", "provision", scripted(500, ""), scripted(409, "{}"))
	b.restartEngine(t)
	for _, r := range objects {
		b.await(t, r, isReady, field("status.contextOutdated", nil))
	}
	b.expect(t, refTo(secret), field("data", secret.Object["data"]), field("metadata.ownerReferences[0].uid",
		string(b.expect(t, objects[3]).GetUID())))
	b.expect(t, app, untouched(injected))
	for _, r := range objects {
		b.delete(t, r)
	}
	b.awaitGone(t, objects...)
	b.expectRoutes("db", "provision bind fetch update unbind deprovision")
	b.expectRoutes("queue", "provision bind provision provision unbind deprovision")
}

// catalogCleanupKills kills the engine while orphans are being deleted, and while
// replaced credentials wait out their grace period.
func catalogCleanupKills(t *testing.T, b *scriptedBroker) {
	rows := []protocolRow{
		{name: "unheard", replies: inTurn(brokerHangs), routes: "X D D X'"},
		{name: "unanswered", replies: inTurn(brokerHangs.acting()), routes: "X D D X'"},
		{name: "polled", replies: inTurn(brokerAccepts), polls: inTurn(brokerHangs), routes: "X D poll poll X'"},
	}
	kinds := []struct{ kind, route, undo, before string }{
		{"Instance", "provision", "deprovision", ""}, {"Binding", "bind", "unbind", "provision "},
	}
	for _, k := range kinds {
		for _, row := range rows {
			name := k.route + "-" + row.name
			b.script(name, k.route, scripted(500, "").acting())
			b.script(name, k.undo, row.replies...)
			b.script(name, "poll", row.polls...)
			b.order(name, "planName: large")
			if k.kind == "Binding" {
				b.bind(name, "")
			}
		}
	}
	b.order("db", "planName: small")
	binding := b.bind("db", "rotationGracePeriod: 1h")
	old := currentID(b.await(t, binding, isReady))
	b.await(t, b.bind("db", "rotationGracePeriod: 1h, updateRequests: 1"), rotatedFrom(old),
		condition("Rotating", "True", "GracePeriod"))
	for _, k := range kinds {
		for _, row := range rows {
			b.awaitCalls(k.route+"-"+row.name, k.undo, 1)
			b.awaitCalls(k.route+"-"+row.name, "poll", len(row.polls))
		}
	}

	b.stopEngine()
	rotated := b.expect(t, binding)
	b.restartEngine(t)
	for _, k := range kinds {
		for _, row := range rows {
			name := k.route + "-" + row.name
			b.await(t, b.catalogRef(k.kind, name), isReady, condition("OrphanMitigation", ""))
			b.expectRoutes(name, k.before+strings.NewReplacer("X", k.route, "D", k.undo).Replace(row.routes))
			if instances, bindings := b.held(b.owner(name)); len(instances) != 1 || len(bindings) > 1 {
				t.Errorf("%s: the broker has %v and %v", name, instances, bindings)
			}
		}
	}

	// The grace period neither ends nor starts again, and what it holds is not forgotten.
	b.await(t, b.bind("db", "rotationGracePeriod: 2h, updateRequests: 1"), isReady,
		field("status.retired", object.Value(rotated.Object, "status", "retired")))
	b.expectRoutes("db", "provision bind bind'")
	b.await(t, b.bind("db", "rotationGracePeriod: 0s, updateRequests: 1"), isReady, condition("Rotating", ""))
	b.expectRoutes("db", "provision bind bind' unbind")
	b.expect(t, b.core("Secret", "db"), credentialsOf(currentID(rotated)))
}

// catalogHidesSecrets has the broker quote secrets in its refusals.
func catalogHidesSecrets(t *testing.T, b *scriptedBroker) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	defer func() { must(t, log.Close()) }()
	b.stopEngine()
	must(t, b.runEngine(controller.Options{
		Logger: logr.FromSlogHandler(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}))

	const from = "parametersFrom: [{secretKeyRef: {name: params, key: all}}]"
	b.secret("params", `all: '{"password": "top-secret"}'`)
	for _, route := range []string{"provision", "update", "bind", "unbind", "deprovision"} {
		b.script("db", route, scripted(429, `{"description": "no `+route+` with top-secret for broker-password"}`))
	}
	db, binding := b.order("db", "planName: large, "+from), b.bind("db", from)
	b.awaitReady(binding)
	b.awaitReady(b.order("db", "planName: small, "+from))
	b.awaitGone(t, b.deleting("Binding")("db"), b.deleting("Instance")("db"))
	for reason, r := range map[string]ref{
		"Provision": db, "UpdateInstance": db, "Deprovision": db, "Bind": binding, "Unbind": binding,
	} {
		b.awaitEvent(t, r, reason+"CallFailed", "with [redacted] for [redacted]")
	}
	b.restartEngine(t)

	logged, err := os.ReadFile(log.Name())
	must(t, err)
	for place, text := range map[string]string{
		"the log": string(logged), "the events": toJSON(t, b.list(t, b.core("Event", ""), "")),
	} {
		if text == "" || strings.Contains(text, "top-secret") || strings.Contains(text, "broker-password") ||
			strings.Contains(text, "pw-") {
			t.Errorf("want %s without secrets, got %q", place, text)
		}
	}
}

// A killPoint lets a number of steps through for one namespace, loses the
// reply to the last, and fails all that follow. To that namespace's objects the
// engine has been killed, so one restart serves many kills.
type killPoint struct {
	*fixture
	spec         string
	limit, steps int
	// most is set on a killPoint that is never reached, to the highest limit of its kind.
	most int
}

// catalogKills kills the engine after each step of each phase: after every write
// to the API server, and every request to the broker.
func catalogKills(t *testing.T, b *scriptedBroker) {
	var mu sync.Mutex
	var points []*killPoint
	armed := false
	step := func(namespace string, counts bool) (acts, answers bool) {
		mu.Lock()
		defer mu.Unlock()
		i := slices.IndexFunc(points, func(f *killPoint) bool { return f.ns == namespace })
		if i < 0 || !armed {
			return true, true
		}
		f := points[i]
		if acts = f.steps < f.limit; acts && counts {
			f.steps++
		}
		return acts, f.steps < f.limit
	}
	b.setInterceptor(func(r request, send func() (*http.Response, error)) (*http.Response, error) {
		acts, answers := step(r.Namespace, r.isWrite() && r.Resource != "events")
		if answers {
			return send()
		}
		if acts {
			if response, err := send(); err == nil {
				_ = response.Body.Close()
			}
		}
		return nil, errors.New("killed")
	})
	b.locked(func() {
		b.before = func(c scriptedCall) (bool, bool) {
			namespace, _, _ := strings.Cut(c.owner, "/")
			return step(namespace, true)
		}
	})

	// The last of each kind must outlast every phase, which shows that no step
	// was left out.
	for spec, most := range map[string]int{
		"serviceClassName: " + b.ns + "-once": 18, "serviceClassName: " + b.ns + "-db, planName: async": 24,
	} {
		for limit := 1; limit <= most+1; limit++ {
			f := &killPoint{fixture: b.cluster.fixture(t), spec: spec, limit: limit}
			if limit > most {
				f.limit, f.most = 1000, most
			}
			f.podOwner("Deployment", "app", "")
			mu.Lock()
			points = append(points, f)
			mu.Unlock()
		}
	}

	for _, phase := range catalogPhases(b) {
		mu.Lock()
		armed = true
		for _, f := range points {
			f.steps = 0
		}
		mu.Unlock()
		for _, f := range points {
			phase.act(f)
		}
		for _, f := range points {
			eventually(t, func() error {
				if _, alive := step(f.ns, false); !alive {
					return nil
				}
				return errors.Wrapf(phase.done(f), "%s, before any kill", phase.name)
			})
		}
		b.stopEngine()
		mu.Lock()
		armed = false
		for _, f := range points {
			if f.most > 0 && (f.steps > f.most || f.steps < 3) {
				t.Errorf("%s of %s took %d steps, and the kills cover up to %d", phase.name, f.spec, f.steps, f.most)
			}
		}
		mu.Unlock()
		b.restartEngine(t)
		for _, f := range points {
			eventually(t, func() error {
				return errors.Wrapf(phase.done(f), "%s of %s, killed after step %d", phase.name, f.spec, f.limit)
			})
		}
	}

	// No instance was ever ordered under a second ID.
	ids := map[string]string{}
	b.locked(func() {
		for id, owner := range b.owners {
			if other, seen := ids[owner]; seen {
				t.Errorf("%s was provisioned as %s and as %s", owner, id, other)
			}
			ids[owner] = id
		}
	})
}

type catalogPhase struct {
	name string
	act  func(*killPoint)
	done func(*killPoint) error
}

func catalogPhases(b *scriptedBroker) []catalogPhase {
	// state checks an object, and that the broker has exactly what it records.
	state := func(kind string, exists bool, more func(*killPoint, *Object) error) func(*killPoint) error {
		return func(f *killPoint) error {
			instances, bindings := b.held(f.ns + "/db")
			o, err := f.tryGet(f.catalogRef(kind, "db"))
			held, want := instances, []string{}
			if kind == "Binding" {
				held = bindings
			}
			switch {
			case !exists && err == nil:
				return errors.Errorf("it is still there: %v", o.Object["status"])
			case exists && err != nil:
				return err
			case exists:
				if err := verify(o, []check{isReady, field("status.retired", nil)}); err != nil {
					return err
				}
				want = []string{object.String(o.Object, "status", "externalID") + currentID(o)}
			}
			if !slices.Equal(held, want) {
				return errors.Errorf("the broker has %v, want %v", held, want)
			}
			return more(f, o)
		}
	}
	nothing := func(*killPoint, *Object) error { return nil }
	variables := func(f *killPoint, want int) error {
		app := f.expect(f.t, ref{APIVersion: "apps/v1", Kind: "Deployment", Namespace: f.ns, Name: "app"})
		if got := strings.Count(toJSON(f.t, app.Object["spec"]), "secretKeyRef"); got != want {
			return errors.Errorf("the Deployment has %d variables from the Secret, want %d", got, want)
		}
		return nil
	}
	delivered := func(f *killPoint, binding *Object) error {
		f.expect(f.t, f.core("Secret", "db"), credentialsOf(currentID(binding)))
		return variables(f, 3)
	}
	bind := func(rotations int) func(*killPoint) {
		return func(f *killPoint) {
			f.catalogObject("Binding", "db", fmt.Sprint("instanceRef: {name: db}, workload: {kind: Deployment, name: "+
				"app, as: Env}, rotationGracePeriod: 0s, updateRequests: ", rotations))
		}
	}
	remove := func(kind string) func(*killPoint) {
		return func(f *killPoint) { f.delete(f.t, f.catalogRef(kind, "db")) }
	}
	return []catalogPhase{
		{"provision", func(f *killPoint) { f.catalogObject("Instance", "db", f.spec) }, state("Instance", true, nothing)},
		{"update", func(f *killPoint) {
			f.catalogObject("Instance", "db", f.spec+", parameters: {size: 2}")
		}, state("Instance", true, func(f *killPoint, _ *Object) (err error) {
			b.locked(func() {
				if !slices.ContainsFunc(b.calls, func(c scriptedCall) bool {
					return c.route == "update" && c.owner == f.ns+"/db"
				}) {
					err = errors.New("the broker got no update")
				}
			})
			return err
		})},
		{"bind", bind(0), state("Binding", true, delivered)},
		{"rotate", bind(1), state("Binding", true, delivered)},
		{"unbind", remove("Binding"), state("Binding", false, func(f *killPoint, _ *Object) error {
			if left := slices.Concat(f.list(f.t, f.core("Secret", ""), ""),
				f.list(f.t, f.core("Service", ""), "")); len(left) > 0 {
				return errors.Errorf("%s is left", refTo(&left[0]))
			}
			return variables(f, 0)
		})},
		{"deprovision", remove("Instance"), state("Instance", false, nothing)},
	}
}
