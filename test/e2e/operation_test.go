package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	sdkresource "github.com/crossplane/function-sdk-go/resource"
	"github.com/crossplane/function-sdk-go/response"
	"github.com/pkg/errors"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/shard"
)

var succeeded = currentlyTrue("Synced", "ValidPipeline", "Succeeded")

// putOperation applies one of the three kinds, with the given lines of its spec.
func (f *fixture) putOperation(kind, name, spec string) ref {
	f.t.Helper()
	return f.put("apiVersion: ops.crossplane.io/v1alpha1\nkind: " + kind + "\nmetadata: {name: NS-" + name + "}\nspec:\n" +
		indent(spec, 2))
}

func operationTemplate(steps string) string {
	return "\noperationTemplate:\n  spec:\n    pipeline:\n" + indent(steps, 4)
}

// operationsOf returns the Operations of a CronOperation or a WatchOperation.
func (f *fixture) operationsOf(parent ref) []Object {
	f.t.Helper()
	return f.list(f.t, ref{APIVersion: parent.APIVersion, Kind: "Operation"},
		"ops.crossplane.io/"+strings.ToLower(parent.Kind)+"="+parent.Name)
}

func (f *fixture) awaitOperations(parent ref, n int) []Object {
	f.t.Helper()
	var found []Object
	eventually(f.t, func() error {
		if found = f.operationsOf(parent); len(found) != n {
			return errors.Errorf("%s has %d Operations, want %d", parent, len(found), n)
		}
		return nil
	})
	return found
}

// gatedGraph applies the ConfigMap NAME-first, and NAME-second once somebody has given the first a key "go".
const gatedGraph = `
resources:
- id: first
  readyWhen: ["${has(first.data.go)}"]
  template: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS, name: "${operation.name}-first"}, data: {a: b}}
- id: second
  template: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS, name: "${operation.name}-second"}, data: {from: "${first.data.go}"}}
status: {made: "${second.metadata.name}"}`

func TestOperationCallsItsFunctionOnce(t *testing.T) {
	f := isolate(t)
	const password = "c0rrect-h0rse-battery"
	f.put(`{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: NS}, stringData: {password: ` + password + `}}`)
	existing := f.put(`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: NS}, data: {kept: a, taken: b}}`)
	server := &fnServer{run: func(c fnCall) {
		if c.req.GetObserved() != nil {
			t.Errorf("an Operation's function was given observed state: %v", c.req.GetObserved())
		}
		given := string(c.req.GetCredentials()["login"].GetCredentialData().GetData()["password"])
		if c.req.GetInput() != nil {
			response.Fatal(c.rsp, errors.New("cannot log in with "+given))
			return
		}
		c.desire("settings", fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap",
			"metadata": {"namespace": %q, "name": "settings"}, "data": {"taken": "c"}}`, f.ns))
		c.rsp.Output = sdkresource.MustStructJSON(fmt.Sprintf(`{"rows": 3, "plain": %q, "encoded": "%x"}`, given, given))
		c.rsp.Results = []*fnv1.Result{{Severity: fnv1.Severity_SEVERITY_NORMAL, Message: "logged in with " + given}}
	}}
	f.serveFunction(server)
	const call = ownStep + "  credentials: [{name: login, source: Secret, secretRef: {namespace: NS, name: login}}]\n"

	op := f.putOperation("Operation", "one", call)
	done := f.await(t, op, succeeded, field("status.holder", nil),
		field("status.pipeline", value(t, `[{step: own, output: {rows: 3, plain: "[redacted]", encoded: "[redacted]"}}]`)),
		field("status.appliedResourceRefs[0].name", "settings"))
	f.expect(t, existing, field("data", value(t, "{kept: a, taken: c}")), field("metadata.ownerReferences", nil))
	manager := "ops.crossplane.io/operation/" + string(done.GetUID())
	if err := containsAll(toJSON(t, f.expect(t, existing)), manager); err != nil {
		t.Errorf("the field managers: %v", err)
	}
	f.awaitEvent(t, op, "RunPipelineStep", "logged in with [redacted]")

	// Neither an edit nor a restore runs it again, and deleting it deletes nothing.
	f.patch(t, op, "spec: {retryLimit: 9}")
	f.awaitOwnIdle()
	f.delete(t, op)
	done.SetResourceVersion("")
	done.SetManagedFields(nil)
	f.create(t, done)
	f.await(t, op, condition("Succeeded", "False", "Restored"), judgedFailed)
	f.expect(t, existing, field("data.taken", "c"))
	if got := server.calls.Load(); got != 1 {
		t.Errorf("the function was called %d times, want 1", got)
	}

	failing := f.putOperation("Operation", "failing", "retryLimit: 2\n"+call+"  input: {apiVersion: a/v1, kind: Fail}")
	f.await(t, failing, condition("Succeeded", "False", "PipelineError", "cannot log in with [redacted]"),
		field("status.failures", int64(2)), lacks(password))
	if got := server.calls.Load(); got != 3 {
		t.Errorf("the function was called %d times, want 3", got)
	}

	// One that finished with no call and no apply is not run after a restore either.
	idle := f.putOperation("Operation", "idle", "pipeline:"+graphStep("status: {rows: 0}"))
	backup := asRestored(*f.await(t, idle, succeeded))
	f.delete(t, idle)
	f.create(t, backup)
	f.await(t, idle, condition("Succeeded", "False", "Restored"))
}

func TestOperationsAcrossRestarts(t *testing.T) {
	t.Parallel()
	f := newCluster(t).fixture(t)
	var blocked atomic.Bool
	server := &fnServer{run: func(c fnCall) {
		if blocked.Load() {
			<-c.ctx.Done()
		}
	}}
	f.serveFunction(server)
	expectCalls := func(want int64) {
		t.Helper()
		if got := server.calls.Load(); got != want {
			t.Fatalf("the function was called %d times, want %d", got, want)
		}
	}

	// A result that cannot be saved at first is saved later, with no second try.
	var refused atomic.Bool
	f.setInterceptor(func(r request, send func() (*http.Response, error)) (*http.Response, error) {
		if r.Resource == "operations" && r.Subresource == "status" && server.calls.Load() == 1 && !refused.Swap(true) {
			return nil, errors.New("the network is down")
		}
		return send()
	})
	f.await(t, f.putOperation("Operation", "unsaved", ownStep), succeeded)
	expectCalls(1)

	// An action knows the object that it has created, even if the reply was lost.
	f.define()
	f.compose("", "", inResources(configMap("one", "")))
	f.await(t, f.putAction("copy.widgets", copyParameters+"pipeline:"+graphStep(copyGraph)), currentlyTrue("Ready"))
	f.await(t, f.claim("mine", ""), ready)
	var lost atomic.Bool
	f.setInterceptor(func(r request, send func() (*http.Response, error)) (*http.Response, error) {
		reply, err := send()
		if err == nil && r.isWrite() && r.Resource == "configmaps" && r.Name == "unanswered" && !lost.Swap(true) {
			return nil, cmp.Or(reply.Body.Close(), errors.New("the reply is lost"))
		}
		return reply, err
	})
	f.await(t, f.put(actionRun("copy", "copy.widgets", "mine", "to: unanswered, keep: 1")), succeeded,
		field("status.failures", int64(1)))

	// The watch labels what it sees, and keeps no history.
	labelled := `
resources:
- id: label
  template: {apiVersion: v1, kind: ServiceAccount, metadata: {namespace: NS, name: "${watched.metadata.name}", labels: {seen: "yes"}}}`
	watch := f.putOperation("WatchOperation", "watch", "successfulHistoryLimit: 0\n"+
		"watch: {apiVersion: v1, kind: ServiceAccount, namespace: NS, matchLabels: {watched: 'yes'}}"+
		operationTemplate(graphStep(labelled)))
	account := func(name string) ref {
		return f.put(`{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: NS, name: ` + name + `, labels: {watched: "yes"}}}`)
	}
	seen := field("metadata.labels.seen", "yes")
	f.await(t, account("early"), seen)
	waiting := f.putOperation("Operation", "waiting", "pipeline:"+graphStep(gatedGraph))
	f.await(t, waiting, condition("Succeeded", "Unknown", "first", "has(first.data.go)"),

		judgedAs(kstatus.InProgressStatus, "Progressing", "Healthy"))
	f.awaitIdle(t)

	blocked.Store(true)
	cut := f.putOperation("Operation", "cut", ownStep)
	eventually(t, func() error {
		if server.calls.Load() < 2 {
			return errors.New("the function has not been called")
		}
		return nil
	})
	f.stopEngine()
	late := account("late")
	f.patch(t, f.core("ConfigMap", waiting.Name+"-first"), "data: {go: now}")
	f.restartEngine(t)

	f.await(t, cut, condition("Succeeded", "False", "Interrupted"))
	f.await(t, waiting, succeeded, field("status.pipeline[0].output.made", waiting.Name+"-second"))
	f.expect(t, f.core("ConfigMap", waiting.Name+"-second"), field("data.from", "now"))
	f.await(t, late, seen)
	f.await(t, watch, currentlyTrue("Watching", "Succeeded"), field("status.watchingResources", int64(2)))
	expectCalls(2)

	// A deletion has its Operation, which does not bring the object back.
	f.awaitIdle(t)
	requests := f.record()
	f.delete(t, late)
	f.await(t, watch, field("status.watchingResources", int64(1)))
	f.awaitIdle(t)
	f.awaitGone(t, late)
	if got := fmt.Sprint(requests()); strings.Count(got, "create /apis/ops.crossplane.io/v1alpha1/operations") != 1 {
		t.Errorf("want one new Operation for the deletion, got %s", got)
	}
	f.awaitOperations(watch, 0)
	f.expectQuietRestart(t, f.restartEngine)
}

func TestWatchOperationDelaysWhatItForbids(t *testing.T) {
	f := isolate(t)
	for _, name := range []string{"a", "b"} {
		f.put(`{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: NS, name: ` + name + `, labels: {watched: "yes"}}}`)
	}
	const selector = "watch: {apiVersion: v1, kind: ServiceAccount, namespace: NS, matchLabels: {watched: 'yes'}}"
	template := operationTemplate(graphStep(gatedGraph))
	forbid := f.putOperation("WatchOperation", "forbid", "concurrencyPolicy: Forbid\n"+selector+template)
	replace := f.putOperation("WatchOperation", "replace", "concurrencyPolicy: Replace\n"+selector+template)
	watchedName := func(o *Object) string { return o.GetAnnotations()["ops.crossplane.io/watched-resource-name"] }

	first := f.awaitOperations(forbid, 1)[0]
	gate := f.core("ConfigMap", first.GetName()+"-first")
	f.await(t, gate)
	f.await(t, forbid, field("status.runningOperationRefs", value(t, "[{name: "+first.GetName()+"}]")))
	f.patch(t, gate, "data: {go: now}")
	if both := f.awaitOperations(forbid, 2); watchedName(&both[0]) == watchedName(&both[1]) {
		t.Errorf("both Operations are for %s", watchedName(&first))
	}

	// Replace ends only the Operation of the object that has changed.
	before := f.awaitOperations(replace, 2)
	f.patch(t, f.core("ServiceAccount", watchedName(&before[0])), "metadata: {annotations: {edited: 'yes'}}")
	f.awaitGone(t, refTo(&before[0]))
	f.awaitOperations(replace, 2)
	f.expect(t, refTo(&before[1]), sameAs(&before[1]))

	absent := f.putOperation("WatchOperation", "absent", "watch: {apiVersion: GROUP/v1, kind: Absent}"+template)
	f.await(t, absent, condition("Watching", "False", "WatchFailed", "does not serve kind Absent"), judgedFailed)
	f.delete(t, absent)
}

func TestCronOperationGoesOnAfterAMissedDeadline(t *testing.T) {
	t.Parallel()
	f := newCluster(t).fixture(t)
	// The schedule is half a day ahead, so only a step of the clock makes it due.
	due := time.Now().UTC().Add(12 * time.Hour).Truncate(time.Minute)
	stepTo := func(at time.Time) {
		f.awaitIdle(t)
		f.clock.step(at.Sub(f.clock.Now()))
	}
	const day = 24 * time.Hour
	cron := f.putOperation("CronOperation", "daily",
		fmt.Sprintf("schedule: '%d %d * * *'\n", due.Minute(), due.Hour())+
			"startingDeadlineSeconds: 3600\nsuccessfulHistoryLimit: 1"+
			operationTemplate(graphStep("status: {name: '${operation.name}'}")))
	f.await(t, cron, currentlyTrue("Synced", "Scheduling"))
	child := func(at time.Time) ref {
		return ref{APIVersion: cron.APIVersion, Kind: "Operation", Name: fmt.Sprint(cron.Name, "-", at.Unix())}
	}

	stepTo(due.Add(2 * time.Hour))
	f.await(t, cron, condition("Scheduling", "True", "was skipped"), field("status.lastScheduleTime", nil), judgedHealthy)

	// Missed runs collapse into the last.
	stepTo(due.Add(3 * day))
	f.await(t, child(due.Add(3*day)), succeeded, controlledBy(cron))
	f.awaitOperations(cron, 1)
	stepTo(due.Add(4 * day))
	f.await(t, child(due.Add(4*day)), succeeded)
	f.awaitGone(t, child(due.Add(3*day)))
	f.await(t, cron, currentlyTrue("Succeeded"), field("status.lastScheduleTime", due.Add(4*day).Format(time.RFC3339)))

	// A failure shows on the CronOperation.
	f.patch(t, cron,
		"spec: {operationTemplate: {spec: {retryLimit: 1, pipeline: [{step: a, functionRef: {name: absent}}]}}}")
	f.await(t, cron, currentlyTrue("Scheduling"))
	stepTo(due.Add(5 * day))
	f.await(t, cron, condition("Succeeded", "False", child(due.Add(5*day)).Name, `"absent" cannot run`),
		judgedFailedYetSynced)
	f.patch(t, cron, "spec: {schedule: daily}")
	f.await(t, cron, condition("Scheduling", "False", "ScheduleInvalid"), judgedFailed)
	f.expectQuietRestart(t, f.restartEngine)
}

func TestConfigurationShipsOperations(t *testing.T) {
	f := withPackages(t)
	const pipeline = "{retryLimit: 1, pipeline: [{step: a, functionRef: {name: plain}}]}"
	const head = "apiVersion: ops.crossplane.io/v1alpha1, metadata: {name: shipped}, kind: "
	plain := f.push("Function", "acme/plain:v1", "capabilities: [composition]")
	f.push("Configuration", "acme/chores:v1", "", "{"+head+"Operation, spec: "+pipeline+"}",
		"{"+head+"CronOperation, spec: {schedule: '@every 1000h', operationTemplate: {spec: "+pipeline+"}}}",
		"{"+head+"WatchOperation, spec: {watch: {apiVersion: v1, kind: ConfigMap, namespace: none}, "+
			"operationTemplate: {spec: "+pipeline+"}}}")
	function := f.putPackage("Function", "plain", "acme/plain:v1")
	f.await(t, revisionRef(function, plain))
	f.await(t, f.putPackage("Configuration", "chores", "acme/chores:v1"), currentlyTrue("Installed", "Healthy"))
	shipped := func(kind string) ref {
		return ref{APIVersion: "ops.crossplane.io/v1alpha1", Kind: kind, Name: "shipped"}
	}
	f.await(t, shipped("CronOperation"), currentlyTrue("Scheduling"))
	f.await(t, shipped("WatchOperation"), currentlyTrue("Watching"))

	// The Operation uses up no try while its function starts.
	f.await(t, shipped("Operation"), condition("Succeeded", "Unknown", "Waiting for Function plain"),
		field("status.failures", nil))
	deployments := runtimeRef("Deployment", "tenon-system", "")
	f.awaitCount(deployments, 1)
	f.markAvailable(object.RefTo(f.list(t, deployments, "")[0].Object))
	f.await(t, shipped("Operation"), condition("ValidPipeline", "False", "MissingCapabilities"),
		condition("Succeeded", "False"))
}

func TestRepeatedOperationsLeaveFewFieldManagers(t *testing.T) {
	f := isolate(t)
	service := f.put(`{apiVersion: v1, kind: Service, metadata: {name: web, namespace: NS},
  spec: {clusterIP: None, selector: {app: web, colour: blue}}}`)
	runs := 0
	run := func(stamp string) *Object {
		runs++
		f.await(t, f.putOperation("Operation", fmt.Sprint(runs), "pipeline:"+graphStep(`
resources:
- id: web
  readyWhen: ["${true}"]
  template:
    apiVersion: v1
    kind: Service
    metadata: {namespace: NS, name: web, labels: {app: web`+stamp+`}}
    spec: {selector: {app: web}}`)), succeeded, field("status.appliedResourceRefs[0].name", "web"))
		return f.expect(t, service)
	}

	// The Service includes the intent, but its selector is atomic.
	version := run("").GetResourceVersion()
	f.expect(t, service, field("spec.selector", value(t, "{app: web}")))
	if run("").GetResourceVersion() != version {
		t.Error("an Operation that repeats another wrote the object")
	}
	for _, stamp := range []string{"a", "b", "c"} {
		if got := strings.Count(toJSON(t, run(", stamp: "+stamp)), "ops.crossplane.io/operation/"); got != 2 {
			t.Errorf("with the stamp %s, the object has %d Operations as managers, want 2", stamp, got)
		}
	}
}

func testOperationFailover(t *testing.T, f *fixture) {
	blocked := make(chan struct{}, 1)
	server := &fnServer{run: func(c fnCall) {
		if c.req.GetInput() != nil {
			blocked <- struct{}{}
			<-c.ctx.Done()
		}
	}}
	f.serveFunction(server)
	f.stopEngine()
	leader := f.newReplica(t).run(t, shard.Share{})
	done := f.putOperation("Operation", "done", ownStep)
	f.await(t, done, succeeded)
	standby := f.newReplica(t).run(t, shard.Share{})
	eventually(t, func() error { return standby.probe(t) })

	waiting := f.putOperation("Operation", "waiting", "pipeline:"+graphStep(gatedGraph))
	f.await(t, waiting, condition("Succeeded", "Unknown", "has(first.data.go)"))
	cut := f.putOperation("Operation", "cut", ownStep+"\n  input: {apiVersion: a/v1, kind: Block}")
	eventually(t, func() error {
		if len(blocked) == 0 {
			return errors.New("the function has not been called")
		}
		return nil
	})
	leader.stopEngine()

	f.await(t, cut, condition("Succeeded", "False", "Interrupted"))
	f.patch(t, f.core("ConfigMap", waiting.Name+"-first"), "data: {go: now}")
	f.await(t, waiting, succeeded)
	standby.awaitIdle(t)
	f.expect(t, done, succeeded)
	if got := server.calls.Load(); got != 2 {
		t.Errorf("the function was called %d times for two Operations", got)
	}
}
