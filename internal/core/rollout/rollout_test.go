package rollout

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/health"
	"github.com/tenon-dev/tenon/internal/core/object"
)

func plan(t *testing.T, spec string) *Plan {
	t.Helper()
	var r v1.Rollout
	if err := yaml.UnmarshalStrict([]byte(spec), &r); err != nil {
		t.Fatal(err)
	}
	return NewPlan(&r)
}

func TestWaves(t *testing.T) {
	for wave, valid := range map[string]bool{
		`1`: true, `"3"`: true, `"10%"`: true, `"stage=test"`: true, `"stage in (a,b)"`: true, `{matchLabels: {a: b}}`: true,
		`0`: false, `-1`: false, `1.5`: false, `"0%"`: false, `"101%"`: false, `all`: false, `true`: false, `null`: false, `[1]`: false,
		`{}`: false, `{matchLabel: {a: b}}`: false, `{matchLabels: {a: b}, count: 1}`: false, `"a=(b"`: false, `{matchExpressions: [{key: a, operator: In}]}`: false,
	} {
		problems := plan(t, "waves: [1, "+wave+"]").Problems
		if valid != (len(problems) == 0) || !valid && problems[0].Path != "spec.rollout.waves[1]" {
			t.Errorf("%s: problems %v, want valid %t", wave, problems, valid)
		}
	}
}

// wholeSoak is the time that a wave takes with the default soak.
const wholeSoak = defaultSoak + health.Delay

// A simulation rolls revision "new" out over a fleet on "old".
type simulation struct {
	Input
	plan *Plan
	// moved holds the number of composites that each wave moved.
	moved []int
}

func simulate(p *Plan, size int) *simulation {
	s := &simulation{plan: p, Input: Input{Status: Begin("new", "old"), Now: time.Unix(0, 0)}}
	for i := range size {
		s.Fleet = append(s.Fleet, &Member{
			Ref: object.Ref{Kind: "X", Name: fmt.Sprintf("x%02d", i)}, Labels: map[string]string{"third": fmt.Sprint(i % 3)},
			Choice: object.Choice{Revision: "old"}, Health: Healthy,
		})
	}
	return s
}

// run steps until nothing is due. outcome gives the health of what is moved.
func (s *simulation) run(outcome func(*Member) Health) {
	for {
		step := s.plan.Next(s.Input)
		s.Status = step.Status
		for _, m := range step.Move {
			m.UnhealthyBefore = m.Exempt()
			m.Choice.Revision, m.Health = s.Status.Revision, outcome(m)
		}
		switch {
		case len(step.Move) > 0:
			s.moved = append(s.moved, len(step.Move))
		case step.After > 0:
			s.Now = s.Now.Add(step.After)
		default:
			return
		}
	}
}

func always(h Health) func(*Member) Health { return func(*Member) Health { return h } }

func TestRollouts(t *testing.T) {
	asBefore := func(m *Member) Health { return m.Health }
	refuses := func(m *Member) Health {
		m.FailingSince, m.Cause = time.Unix(0, 0), "no room"
		return Unhealthy
	}
	breakAll := func(s *simulation) {
		for _, m := range s.Fleet {
			m.Health = Unhealthy
		}
	}
	for name, tc := range map[string]struct {
		spec    string
		prepare func(*simulation)
		outcome func(*Member) Health
		moved   []int
		took    time.Duration
		phase   v1.RolloutPhase
		says    string
	}{
		"totals":       {spec: `{waves: [1, "10%", "100%"], soak: 1m}`, moved: []int{1, 4, 45}, took: 3 * (time.Minute + health.Delay), phase: v1.RolloutComplete},
		"the rest":     {spec: `{waves: ["1%", 10]}`, moved: []int{1, 9, 40}, took: 3 * wholeSoak, phase: v1.RolloutComplete},
		"no waves":     {spec: `{}`, moved: []int{50}, took: wholeSoak, phase: v1.RolloutComplete},
		"no soak":      {spec: `{waves: [1], soak: 0s}`, moved: []int{1, 49}, phase: v1.RolloutComplete},
		"empty waves":  {spec: `{waves: [5, "a=b", 2, 99], soak: 1m}`, moved: []int{5, 45}, took: 2 * (time.Minute + health.Delay), phase: v1.RolloutComplete},
		"selector":     {spec: `{waves: [{matchLabels: {third: "2"}}, 20]}`, moved: []int{16, 4, 30}, took: 3 * wholeSoak, phase: v1.RolloutComplete},
		"no canary":    {spec: `{waves: [{matchLabels: {third: tset}}], onFailure: Rollback}`, phase: v1.RolloutHalted, says: `Wave 1 of 2: no composite matches "third=tset"`},
		"no fleet":     {spec: `{waves: ["a=b"]}`, prepare: func(s *simulation) { s.Fleet = nil }, phase: v1.RolloutComplete},
		"halt":         {spec: `{waves: [2]}`, outcome: always(Unhealthy), moved: []int{2}, took: defaultTimeout, phase: v1.RolloutHalted, says: "X x00 and 1 more"},
		"never judged": {spec: `{waves: [1], timeout: 5s, onFailure: Rollback}`, outcome: always(Pending), moved: []int{1}, took: 5 * time.Second, phase: v1.RolloutRollingBack},
		"paused":       {spec: `{paused: true}`, phase: v1.RolloutPaused},
		"bad wave":     {spec: `{waves: [some]}`, phase: v1.RolloutPaused, says: "waves[0]"},
		"invalid":      {spec: `{}`, prepare: func(s *simulation) { s.Invalid = "no such step" }, took: defaultTimeout, phase: v1.RolloutHalted, says: "no such step"},
		"unhealthy before": {
			spec: `{waves: [1]}`, prepare: func(s *simulation) { s.Fleet[0].Health = Unhealthy }, outcome: asBefore, moved: []int{1, 49}, took: 2 * wholeSoak, phase: v1.RolloutComplete,
		},
		"nobody is healthy, so nobody proves it": {
			spec: `{waves: [1]}`, prepare: breakAll, outcome: asBefore, moved: []int{1}, took: defaultTimeout, phase: v1.RolloutHalted, says: "no composite has proved",
		},
		"nobody is healthy, and the revision mends that": {
			spec: `{waves: [1]}`, prepare: breakAll, moved: []int{1, 49}, took: 2 * wholeSoak, phase: v1.RolloutComplete,
		},
		"everybody is paused": {
			spec: `{}`, prepare: func(s *simulation) { s.Fleet, s.Paused = nil, 2 }, took: defaultTimeout, phase: v1.RolloutHalted, says: "is paused",
		},
		"a refusal does not wait for the timeout": {
			spec: `{waves: [1], onFailure: Rollback}`, outcome: refuses, moved: []int{1}, took: wholeSoak, phase: v1.RolloutRollingBack, says: "failed: X x00 is not healthy: no room",
		},
		"the canary is a healthy one": {
			spec: `{waves: [1]}`, prepare: func(s *simulation) { s.Fleet[0].Health = Unhealthy }, outcome: always(Unhealthy), moved: []int{1}, took: defaultTimeout, phase: v1.RolloutHalted, says: "x01",
		},
		"one in mid-edit goes late, and counts": {
			spec: `{waves: [49], soak: 0s}`, prepare: func(s *simulation) { s.Fleet[0].Health, s.Fleet[0].Edited = Pending, true },
			outcome: asBefore, moved: []int{49, 1}, took: defaultTimeout, phase: v1.RolloutHalted, says: "x00",
		},
		"a fix is tried where the last revision failed": {
			spec: `{waves: [1]}`, prepare: func(s *simulation) {
				s.Fleet[7].Choice.Revision, s.Fleet[7].Health, s.Fleet[7].Ahead = "bad", Unhealthy, true
			}, outcome: asBefore, moved: []int{1}, took: defaultTimeout, phase: v1.RolloutHalted, says: "x07",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := simulate(plan(t, tc.spec), 50)
			if tc.prepare != nil {
				tc.prepare(s)
			}
			if tc.outcome == nil {
				tc.outcome = always(Healthy)
			}
			s.run(tc.outcome)
			if diff := cmp.Diff([]any{tc.moved, tc.took, tc.phase}, []any{s.moved, s.Now.Sub(time.Unix(0, 0)),
				s.Status.Phase}); diff != "" || !strings.Contains(s.Status.Message, tc.says) {
				t.Errorf("message %q, want %q in it (-want +got):\n%s", s.Status.Message, tc.says, diff)
			}
		})
	}
}

func TestSoak(t *testing.T) {
	for state, want := range map[Health]v1.RolloutStatus{
		Unhealthy: {Phase: v1.RolloutHalted, Wave: 1}, Pending: {Phase: v1.RolloutProgressing, Wave: 1},
		Healthy: {Phase: v1.RolloutProgressing, Wave: 2},
	} {
		s := simulate(plan(t, `{waves: [1], soak: 1m}`), 3)
		s.Fleet[0].Choice.Revision = "new"
		s.Status = s.plan.Next(s.Input).Status
		s.Fleet[0].Health, s.Now = state, s.Now.Add(time.Minute+health.Delay)
		if got := s.plan.Next(s.Input).Status; got.Phase != want.Phase || got.Wave != want.Wave {
			t.Errorf("health %d: %s in wave %d, want %s in wave %d", state, got.Phase, got.Wave, want.Phase, want.Wave)
		}
	}
}

// soaking returns a simulation whose canary has just begun to soak.
func soaking(t *testing.T) *simulation {
	t.Helper()
	s := simulate(plan(t, `{waves: [1], soak: 1m}`), 3)
	s.Fleet[0].Choice.Revision = "new"
	s.Status = s.plan.Next(s.Input).Status
	return s
}

func TestABlipHoldsAWaveAndDoesNotFailIt(t *testing.T) {
	s := soaking(t)
	s.Now = s.Now.Add(time.Hour / 30)
	s.Fleet[0].Health, s.Fleet[0].GraceUntil = Unhealthy, s.Now.Add(time.Second)
	if step := s.plan.Next(s.Input); step.Status.Phase != v1.RolloutProgressing || step.Status.Wave != 1 ||
		step.After != time.Second {
		t.Errorf("during the blip: %+v", step)
	}
	s.Now = s.Now.Add(time.Second)
	if got := s.plan.Next(s.Input).Status; got.Phase != v1.RolloutHalted {
		t.Errorf("once it has lasted: %+v", got)
	}
}

func TestNoWavePassesBeforeAFailureCouldShow(t *testing.T) {
	for name, restart := range map[string]bool{"at the end of the soak": false, "after a restart": true} {
		s := soaking(t)
		if s.Now = s.Now.Add(time.Minute); restart {
			s.Now = s.Now.Add(time.Hour)
			s.Started = s.Now
		}
		if step := s.plan.Next(s.Input); step.Status.Wave != 1 || step.After != health.Delay {
			t.Errorf("%s: %+v", name, step)
		}
	}
}

func TestAWaveWhoseOnlyProofTurnsUnhealthyDoesNotPass(t *testing.T) {
	s := soaking(t)
	s.Fleet[0].Health, s.Fleet[0].UnhealthyBefore = Unhealthy, true
	if s.run(always(Healthy)); s.Status.Phase != v1.RolloutHalted || len(s.moved) > 0 {
		t.Errorf("moved %v, with status %+v; want a halt", s.moved, s.Status)
	}
}

func TestASoakStartsOverWhenItsOnlyProofHadABreak(t *testing.T) {
	s := soaking(t)
	s.Now = s.Now.Add(2 * time.Minute)
	s.Fleet[0].HealthySince = s.Now
	if step := s.plan.Next(s.Input); step.Status.Wave != 1 || step.After != time.Minute+health.Delay {
		t.Errorf("just after the break: %+v", step)
	}
	s.Now = s.Now.Add(defaultTimeout)
	s.Fleet[0].HealthySince = s.Now
	if got := s.plan.Next(s.Input).Status; got.Phase != v1.RolloutHalted {
		t.Errorf("after breaks until the timeout: %+v", got)
	}
}

func TestAnExemptCanaryThatFlapsTimesOut(t *testing.T) {
	s := soaking(t)
	s.Fleet[0].UnhealthyBefore = true
	for i := range 30 {
		s.Fleet[0].Health, s.Now = []Health{Unhealthy, Healthy}[i%2], s.Now.Add(30*time.Second)
		s.Status = s.plan.Next(s.Input).Status
	}
	if s.Status.Phase != v1.RolloutHalted || s.Status.Wave != 1 {
		t.Errorf("%+v", s.Status)
	}
}

func TestAWaveThatLosesItsCanaryStartsOver(t *testing.T) {
	s := simulate(plan(t, `{waves: [1], soak: 1m}`), 3)
	s.Fleet[0].Choice.Revision = "new"
	s.Status = s.plan.Next(s.Input).Status
	s.Fleet = s.Fleet[1:]
	if step := s.plan.Next(s.Input); step.Status.Wave != 1 || len(step.Move) != 1 || step.Status.SoakStartTime != nil {
		t.Errorf("moved %d, with status %+v; want one more canary", len(step.Move), step.Status)
	}
}

func TestASelectorThatLosesItsCanaryHalts(t *testing.T) {
	s := simulate(plan(t, `{waves: ["third=0"], soak: 1m}`), 3)
	s.Fleet[0].Choice.Revision = "new"
	s.Status = s.plan.Next(s.Input).Status
	s.Fleet = s.Fleet[1:]
	if s.run(always(Healthy)); s.Status.Phase != v1.RolloutHalted || len(s.moved) > 0 {
		t.Errorf("moved %v, with status %+v; want a halt", s.moved, s.Status)
	}
}

func TestResumeWithoutACanary(t *testing.T) {
	for waves, want := range map[string][]int{
		`["a=typo", 1]`: {1, 5}, `["third=0"]`: {2, 4}, `["a=other", 1]`: nil, `["a=typo", "a=other"]`: nil,
	} {
		s := simulate(plan(t, `waves: ["a=typo", 1]`), 6)
		s.run(always(Healthy))
		s.plan, s.Status = plan(t, "waves: "+waves), Resume(&s.Status)
		s.run(always(Healthy))
		if !slices.Equal(s.moved, want) || want == nil && !strings.Contains(s.Status.Message, `"a=other"`) {
			t.Errorf("%s moved %v, want %v: %+v", waves, s.moved, want, s.Status)
		}
	}
}

func TestMemberOf(t *testing.T) {
	at := func(second int) time.Time { return time.Date(2026, 1, 1, 0, 0, second, 0, time.UTC) }
	is := func(conditionType, status, reason string, generation, second int) string {
		return fmt.Sprintf(`{type: %s, status: %q, reason: %s, observedGeneration: %d, lastTransitionTime: %q},`,
			conditionType, status, reason, generation, at(second).Format(time.RFC3339))
	}
	type judged struct {
		Health                   Health
		Exempt                   bool
		GraceUntil, FailingSince time.Time
	}
	ready, unready := is("Ready", "True", "Available", 2, 1), is("Ready", "False", "Creating", 2, 1)
	for conditions, want := range map[string]judged{
		ready + is("Healthy", "True", "Available", 2, 2):          {Health: Healthy},
		ready + is("Healthy", "True", "Available", 1, 2):          {Health: Pending},
		ready + is("Healthy", "False", "ResourceFailing", 1, 2):   {Health: Pending, Exempt: true},
		ready + is("Healthy", "Unknown", "Progressing", 2, 2):     {Health: Pending, Exempt: true},
		ready + is("Healthy", "False", "ResourceFailing", 2, 2):   {Health: Unhealthy, Exempt: true, FailingSince: at(2)},
		unready + is("Healthy", "False", "ResourceFailing", 2, 2): {Health: Unhealthy, Exempt: true},
		unready + is("Healthy", "Unknown", "Degraded", 2, 2): {
			Health: Unhealthy, Exempt: true, GraceUntil: at(1).Add(health.Grace),
		},
		ready + is("Healthy", "False", "ReconcileError", 2, 2): {
			Health: Unhealthy, Exempt: true, GraceUntil: at(2).Add(health.Grace), FailingSince: at(2),
		},
		ready: {Health: Pending, Exempt: true},
		ready + is("Synced", "True", "ReconcileSuccess", 2, 2):   {Health: Pending},
		ready + is("Healthy", "Unknown", "Progressing", 2, 3000): {Health: Pending},
	} {
		xr := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(`{apiVersion: a/v1, kind: X, metadata: {generation: 2}, status: {conditions: [`+conditions+`]}}`), xr); err != nil {
			t.Fatal(err)
		}
		m := MemberOf(object.Composite{Unstructured: xr}).At(at(3001))
		if diff := cmp.Diff(want, judged{m.Health, m.Exempt(), m.GraceUntil, m.FailingSince}); diff != "" {
			t.Errorf("%s (-want +got):\n%s", conditions, diff)
		}
	}
}

func TestNoWaveFollowsOneThatFailed(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	for range 500 {
		var waves []string
		for range random.IntN(4) {
			waves = append(waves, []string{fmt.Sprint(1 + random.IntN(9)), fmt.Sprintf(`"%d%%"`, 1+random.IntN(100)), fmt.Sprintf(`"third=%d"`, random.IntN(4))}[random.IntN(3)])
		}
		s := simulate(plan(t, "waves: ["+strings.Join(waves, ",")+"]"), random.IntN(20))
		for _, m := range s.Fleet {
			m.Health = []Health{Healthy, Healthy, Unhealthy}[random.IntN(3)]
		}
		brokenIn := -1
		outcome := func(m *Member) Health {
			if m.Health == Healthy && random.IntN(10) == 0 {
				if brokenIn < 0 {
					brokenIn = len(s.moved)
				}
				return Unhealthy
			}
			return m.Health
		}
		s.run(outcome)
		for range waves {
			if s.Status.Phase == v1.RolloutHalted && len(s.moved) == 0 {
				s.Status = Resume(&s.Status)
				s.run(outcome)
			}
		}
		reachedAll := !slices.ContainsFunc(s.Fleet, func(m *Member) bool { return m.Choice.Revision != "new" })
		if s.Status.Updated > 0 && s.Status.Ready == 0 {
			brokenIn = 0 // The first wave has proved nothing.
		}
		if brokenIn < 0 && (s.Status.Phase != v1.RolloutComplete || !reachedAll) ||
			brokenIn >= 0 && (s.Status.Phase != v1.RolloutHalted || len(s.moved) != brokenIn+1) {
			t.Fatalf("waves %v moved %v, broke in %d, and ended %+v", waves, s.moved, brokenIn, s.Status)
		}
	}
}
