package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/tenon-dev/tenon/test/rig"
)

// The chart's default memory limit, and the setting that it derives from it.
const (
	chartMemoryLimit = 1 << 30
	chartGoMemLimit  = "GOMEMLIMIT=921MiB"
)

// workersPerKind is how many claims it takes to occupy all of a kind's workers.
const workersPerKind = 16

func smallRules(n int) string { return "rules: [" + strings.Repeat("{p: 1}, ", n) + "]" }

// manyObjects returns a list of n small objects. They are encoded once, so that
// the test's own function does not fill the memory.
func manyObjects(n int) *structpb.Value {
	field := func(number protowire.Number, content []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content)
	}
	entry := append(field(1, []byte("p")), field(2, field(3, nil))...)
	list := &structpb.ListValue{}
	list.ProtoReflect().SetUnknown([]byte(strings.Repeat(string(field(1, field(5, field(1, entry)))), n)))
	return structpb.NewListValue(list)
}

// expectRefusals applies claims with the bad spec, and one with the good spec
// behind them. Each bad one must give the reason, and the good one be served.
func (f *fixture) expectRefusals(claims int, bad, good, reason string) {
	f.t.Helper()
	var refused []ref
	for i := range claims {
		refused = append(refused, f.claim(fmt.Sprint("bad", i), bad))
	}
	f.await(f.t, f.claim("good", good), ready)
	for _, claim := range refused {
		f.await(f.t, claim, condition("CompositeSynced", "False", reason))
	}
}

func TestHugeInputIsRefusedWithinTheChartsMemoryLimit(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells a process's peak memory")
	}
	t.Parallel()
	program, err := rig.Program(t.Context(), "tenon-controller", t.TempDir())
	must(t, err)
	c := newClusterWithoutEngine(t)
	engine, err := rig.StartReplica("env", t.TempDir(), c.engineConfig, chartGoMemLimit, program)
	must(t, err)
	t.Cleanup(func() { must(t, engine.Close()) })
	must(t, engine.AwaitReady(t.Context()))

	// The refused objects of each case stay, so their retries add up.
	run := func(name string, test func(f *fixture)) {
		t.Run(name, func(t *testing.T) {
			test(c.fixture(t))
			peak, err := engine.Process().PeakMemory()
			must(t, err)
			if t.Logf("the peak is %d MiB", peak>>20); peak > chartMemoryLimit {
				t.Error("the engine is above its memory limit")
			}
		})
	}

	run("a Graph that multiplies a claim's list", func(f *fixture) {
		f.put(partCRD)
		f.define()
		f.compose("", "", graphPipeline(graphStep(`
resources:
- id: copy
  forEach: [{i: "${lists.range(composite.spec.copies)}"}]
  readyWhen: ["${true}"]
  template: {apiVersion: GROUP/v1, kind: Part, spec: {rules: "${composite.spec.rules}"}}`)))
		f.expectRefusals(workersPerKind, "copies: 1000, "+smallRules(2000), "copies: 2, "+smallRules(3), "limit of 115 MiB")
	})

	run("a function that replies with a million objects", func(f *fixture) {
		million := manyObjects(1_000_000)
		f.define()
		f.serveFunction(&fnServer{run: func(call fnCall) {
			if call.note(f.ns, "small"); call.spec("size") == "huge" {
				call.rsp.Desired.Resources["note"].Resource.Fields["items"] = million
			}
		}})
		f.compose("", "", ownStep)
		f.expectRefusals(4, "size: huge", "size: small", "500,000 values")
	})

	run("a catalog of empty services", func(f *fixture) {
		catalog := []byte(`{"services": [` + strings.Repeat("{},", 5_000_000) + `{}]}`)
		server := httptest.NewServer(
			http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(catalog) }))
		f.t.Cleanup(server.Close)
		broker := f.put(`{apiVersion: catalog.tenon.dev/v1alpha1, kind: Broker, metadata: {name: NS}, spec: {url: "` + server.URL + `"}}`)
		f.await(f.t, broker, unreadyFor("1,000,000 values"))
		c.fixture(f.t).scriptedBroker("")
	})

	run("a quantity with a huge exponent", func(f *fixture) {
		f.define()
		f.compose("", "", graphPipeline(graphStep(`
resources:
- id: note
  template:
    apiVersion: v1
    kind: ConfigMap
    metadata: {namespace: NS}
    data: {large: "${string(quantity(composite.spec.size).isGreaterThan(quantity('1Gi')))}"}`)))
		f.expectRefusals(workersPerKind, `size: "1e999999999"`, "size: 2Gi", "out of range")
	})

	// Together these need more than the budget, and each alone fits in it.
	run("large renders that take turns", func(f *fixture) {
		f.define()
		f.compose("", "", graphPipeline(graphStep(`
resources:
- id: first
  template: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS}}
  readyWhen: ["${composite.spec.copies == 0}"]
- id: copy
  dependsOn: [first]
  forEach: [{i: "${lists.range(composite.spec.copies)}"}]
  template: {apiVersion: GROUP/v1, kind: Part, spec: {rules: "${composite.spec.rules}"}}`)))
		var claims []ref
		for i := range 6 {
			claims = append(claims, f.claim(fmt.Sprint("large", i), "copies: 80, "+smallRules(2000)))
		}
		f.await(f.t, f.claim("good", "copies: 0"), ready)
		for _, claim := range claims {
			f.await(f.t, claim, condition("Ready", "False", "waiting for first to be ready"), func(o *Object) error {
				if condition("CompositeSynced", "False")(o) == nil {
					f.t.Errorf("%s shows a failure", o.GetName())
				}
				return nil
			})
		}
	})
}
