package health

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/core/object"
)

func decode(t *testing.T, text string) (obj map[string]any) {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = utiljson.Unmarshal(data, &obj)
	}
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return obj
}

// part is a provider's resource at generation 2.
func part(conditions ...string) string {
	return `{apiVersion: example.org/v1, kind: Part, metadata: {generation: 2}, status: {conditions: [` + strings.Join(conditions, ", ") + `]}}`
}

func is(conditionType, status string, generation int) string {
	return fmt.Sprintf(`{type: %s, status: %q, reason: Why, message: words, observedGeneration: %d}`, conditionType, status, generation)
}

func app(status string) string {
	return `{apiVersion: apps/v1, kind: Deployment, metadata: {generation: 2}, spec: {replicas: 2}, status: {` + status + `}}`
}

var (
	ready   = is("Ready", "True", 0)
	well    = Resource{Name: "a", Cause: part(ready, is("Synced", "True", 2))}
	refused = Resource{Name: "a", Cause: part(ready, is("Synced", "False", 2))}
	behind  = Resource{Name: "a", Cause: part(ready, is("Synced", "True", 1))}
	down    = Resource{Name: "a", Cause: part(is("Ready", "False", 0), is("Synced", "True", 2)), Unready: true}
)

// A trial plays the engine: it judges on each change, and whenever it is asked to.
type trial struct {
	t       *testing.T
	monitor Monitor
	c       Composite
	now     time.Time
	due     time.Time
	// writes lists each new verdict, with the second in which it came.
	writes []string
}

func newTrial(t *testing.T) *trial {
	summarize := func(heading string, findings []Finding) string { return heading + findings[0].Message }
	return &trial{t: t, now: time.Unix(0, 0), c: Composite{Generation: 1, Synced: object.Synced(""), Summarize: summarize}}
}

// see takes a resource whose Cause holds its object, as YAML.
func (tr *trial) see(r Resource) *trial {
	r.Object, r.Cause = decode(tr.t, r.Cause), when(r.Unready, "its check fails")
	r.Ref = object.RefTo(r.Object)
	tr.c.Resources, tr.c.Ready = []Resource{r}, object.Available()
	if r.Unready {
		tr.c.Ready = object.Unready(object.ReasonCreating, "unready")
	}
	tr.judge()
	tr.c.Resources[0].Written = false
	return tr
}

func (tr *trial) edit(r Resource) *trial {
	tr.c.Generation++
	r.Written = true
	return tr.see(r)
}

func (tr *trial) judge() {
	verdict, after := tr.monitor.Evaluate(tr.c, tr.now)
	if !verdict.Equivalent(tr.c.Was) {
		tr.writes = append(tr.writes, fmt.Sprintf("%d %s %s", tr.now.Unix(), verdict.Status, verdict.Reason))
	}
	tr.c.Was, tr.due = object.Conditions{tr.c.Was}.With(tr.now, verdict).Get(object.TypeHealthy), time.Time{}
	if after > 0 {
		tr.due = tr.now.Add(after)
	}
}

func (tr *trial) wait(seconds int) *trial {
	end := tr.now.Add(time.Duration(seconds) * time.Second)
	for !tr.due.IsZero() && !tr.due.After(end) {
		tr.now = tr.due
		tr.judge()
	}
	tr.now = end
	return tr
}

func TestVerdictOnOneResource(t *testing.T) {
	const stuck = `observedGeneration: 2, replicas: 3, updatedReplicas: 1, availableReplicas: 2`
	for name, c := range map[string]struct {
		object            string
		unready, composes bool
		want              string
	}{
		"synced and ready":      {object: well.Cause, want: "True Available: "},
		"a kind without status": {object: `{apiVersion: v1, kind: ConfigMap}`, want: "True Available: "},
		"a refused update": {
			object: refused.Cause, want: "False ResourceFailing: Failing resources: Synced is False (Why): words",
		},
		"a refused create": {
			object: part(is("Synced", "False", 0)), unready: true,
			want: "False ResourceFailing: Failing resources: Synced is False (Why): words",
		},
		"stalled": {
			object: part(ready, is("Stalled", "True", 2)),
			want:   "False ResourceFailing: Failing resources: Stalled is True (Why): words",
		},
		"a failed order": {
			object: part(is("Failed", "True", 2)), want: "False ResourceFailing: Failing resources: Failed is True (Why): words",
		},
		"an older refusal": {
			object: part(ready, is("Synced", "False", 1)), want: "Unknown Progressing: Waiting for resources: " + outdated,
		},
		"synced earlier": {object: behind.Cause, want: "Unknown Progressing: Waiting for resources: " + outdated},
		"ready earlier": {
			object: part(is("Ready", "True", 1)), want: "Unknown Progressing: Waiting for resources: " + outdated,
		},
		"a whole status earlier": {object: `{metadata: {generation: 2}, status: {observedGeneration: 1}}`, want: "Unknown Progressing: Waiting for resources: " + outdated},
		"being created": {
			object: down.Cause, unready: true, want: "Unknown Progressing: Waiting for resources: its check fails",
		},
		"no controller": {
			object: part(), unready: true,
			want: "Unknown NoController: Waiting for resources: its check fails, and " + NoController,
		},
		"no controller needed": {object: part(), want: "True Available: "},
		"paused": {
			object: part(ready, `{type: Synced, status: "False", reason: ReconcilePaused}`),
			want:   "Unknown ReconcilePaused: Waiting for resources: it is paused by the annotation crossplane.io/paused",
		},
		"a nested failure": {
			object: part(ready, is("Healthy", "False", 2)), composes: true, want: "False Why: Failing resources: words",
		},
		"a nested wait": {
			object: part(ready, is("Healthy", "Unknown", 2)), composes: true,
			want: "Unknown Progressing: Waiting for resources: words",
		},
		"a nested success": {object: part(ready, is("Healthy", "True", 2)), composes: true, want: "True Available: "},
		"a nested edit": {
			object: part(ready, is("Healthy", "True", 1)), composes: true,
			want: "Unknown Pending: Waiting for resources: " + AwaitsEngine,
		},
		"an edit further down": {
			object: part(ready, strings.Replace(is("Healthy", "Unknown", 2), "Why", ReasonPending, 1)), composes: true,
			want: "Unknown Pending: Waiting for resources: " + AwaitsEngine,
		},
		"no nodes, by leave": {object: app(""), want: "True Available: "},
		"few pods, by leave": {
			object: app("observedGeneration: 2, replicas: 2, updatedReplicas: 2"), want: "True Available: ",
		},
		"old pods": {
			object: app(stuck), want: "Unknown Progressing: Waiting for resources: waiting for status.updatedReplicas to be 2",
		},
		"past its deadline": {
			object: app(stuck + `, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]`),
			want:   "False ResourceFailing: Failing resources: Progressing is False (ProgressDeadlineExceeded)",
		},
	} {
		got := newTrial(t).see(Resource{Name: "a", Cause: c.object, Unready: c.unready, Composes: c.composes}).wait(600).c.Was
		if diff := cmp.Diff(c.want, got.Status+" "+got.Reason+": "+got.Message); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestVerdictOverTime(t *testing.T) {
	noGeneration := func(synced string) Resource {
		return Resource{Name: "a", Cause: part(ready, is("Synced", synced, 0))}
	}
	for name, c := range map[string]struct {
		play func(*trial)
		want []string
	}{
		"a blip writes nothing": {func(tr *trial) { tr.see(refused).wait(5).see(well) }, nil},
		"nor do blips now and then": {func(tr *trial) {
			tr.see(refused).wait(5).see(well).wait(10).see(refused).wait(5).see(well)
		}, nil},
		"nor does a moment's lag": {func(tr *trial) { tr.see(behind).wait(5).see(well) }, nil},
		"a lag that lasts": {
			func(tr *trial) { tr.see(behind).wait(20).see(well) }, []string{"8 Unknown Progressing", "20 True Available"},
		},
		"a failure that lasts": {
			func(tr *trial) { tr.see(refused).wait(20).see(well) }, []string{"8 False ResourceFailing", "28 True Available"},
		},
		"a failure that flaps": {func(tr *trial) {
			for range 10 {
				tr.see(refused).wait(3).see(well).wait(2)
			}
		}, []string{"17 False ResourceFailing", "56 True Available"}},
		"an edit is not yet proved": {
			func(tr *trial) { tr.edit(behind).wait(1).see(well) }, []string{"0 Unknown Progressing", "1 True Available"},
		},
		"an edit mends at once": {
			func(tr *trial) { tr.see(refused).wait(20).edit(behind).wait(1).see(well) },
			[]string{"8 False ResourceFailing", "20 Unknown Progressing", "21 True Available"},
		},
		"a provider without generations accepts an edit": {
			func(tr *trial) { tr.edit(noGeneration("True")) }, []string{"0 Unknown Progressing", "3 True Available"},
		},
		"a provider without generations refuses an edit": {
			func(tr *trial) { tr.edit(noGeneration("True")).wait(1).see(noGeneration("False")) },
			[]string{"0 Unknown Progressing", "1 Unknown Progressing", "9 False ResourceFailing"},
		},
		"readiness is lost": {
			func(tr *trial) { tr.see(down).wait(90).see(well) },
			[]string{"0 Unknown Degraded", "60 False Degraded", "90 True Available"},
		},
		"a pod is evicted, and its successor never starts": {func(tr *trial) {
			tr.see(Resource{Name: "a", Unready: true, Cause: app("observedGeneration: 2, replicas: 1, updatedReplicas: 1")})
		}, []string{"0 Unknown Degraded", "60 False Degraded"}},
		"an error does not hide lost readiness": {func(tr *trial) {
			tr.see(down).wait(90).c.Synced = object.Unsynced("cannot render")
			tr.see(down).wait(1).c.Synced = object.Synced("")
			tr.see(down)
		}, []string{"0 Unknown Degraded", "60 False Degraded", "90 False ReconcileError", "91 False Degraded"}},
		"readiness waits for an edit": {func(tr *trial) { tr.edit(down) }, []string{"0 Unknown Progressing"}},
		"a restart keeps a failure": {func(tr *trial) {
			tr.see(refused).wait(20).monitor = Monitor{}
			tr.see(refused)
		}, []string{"8 False ResourceFailing"}},
		"a message that keeps changing": {func(tr *trial) {
			for i := range 20 {
				tr.see(Resource{Name: "a", Cause: strings.ReplaceAll(refused.Cause, "words", fmt.Sprint("request", i))}).wait(1)
			}
		}, []string{"8 False ResourceFailing", "16 False ResourceFailing", "24 False ResourceFailing"}},
		"the engine's own failure": {func(tr *trial) {
			tr.c.Synced = object.Unsynced("cannot render")
			tr.see(well)
		}, []string{"0 False ReconcileError"}},
	} {
		tr := newTrial(t).see(well)
		tr.writes = nil
		c.play(tr)
		if diff := cmp.Diff(c.want, tr.wait(600).writes); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestAnyHistoryEndsInTheRightVerdict(t *testing.T) {
	random := rand.New(rand.NewPCG(13, 13))
	states := []Resource{well, refused, behind, down}
	for range 300 {
		tr, last := newTrial(t), 0
		for range 1 + random.IntN(12) {
			last = random.IntN(len(states))
			[]func(Resource) *trial{tr.see, tr.see, tr.edit}[random.IntN(3)](states[last])
			if tr.c.Was.Status == object.True && tr.c.Ready.Status != object.True {
				t.Fatalf("healthy but not ready, after %v", tr.writes)
			}
			tr.wait(random.IntN(12))
		}
		got := tr.wait(int(Grace.Seconds())).c.Was.Status
		if (got == object.True) != (last == 0) || last == 1 && got != object.False {
			t.Fatalf("state %d ends as %s, after %v", last, got, tr.writes)
		}
		if tr.see(well).wait(60).see(well); !tr.monitor.Idle() || !tr.due.IsZero() {
			t.Fatalf("a healthy composite leaves %+v, due at %s", tr.monitor, tr.due)
		}
	}
}

func TestVerdictOnAClaim(t *testing.T) {
	available, waiting := object.Available(), object.Unready(object.ReasonWaiting, "no Secret")
	for name, c := range map[string]struct {
		synced, ready   object.Condition
		composite, want string
	}{
		"its composite's":     {object.Synced(""), available, part(is("Healthy", "False", 2)), "False: words"},
		"its own failure":     {object.Unsynced("no class"), available, part(is("Healthy", "True", 2)), "False: no class"},
		"never without Ready": {object.Synced(""), waiting, part(is("Healthy", "True", 2)), "Unknown: no Secret"},
		"never an earlier spec": {
			object.Synced(""), available, part(is("Healthy", "True", 1)), "Unknown: " + Of(nil).Message,
		},
	} {
		if got := OfClaim(c.synced, c.ready, decode(t, c.composite)); got.Status+": "+got.Message != c.want {
			t.Errorf("%s: %+v, want %s", name, got, c.want)
		}
	}
}
