package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// A rolloutFixture is a Composition of one ConfigMap, and claims of it.
type rolloutFixture struct {
	*fixture
	comp       ref
	claims     []ref
	composites []ref
}

// newRolloutFixture makes n ready claims on the edition "one".
func newRolloutFixture(f *fixture, n int, spec string) *rolloutFixture {
	f.t.Helper()
	s := &rolloutFixture{fixture: f}
	f.define()
	s.edit("one", spec)
	for i := range n {
		s.add(fmt.Sprint("c", i), "")
	}
	return s
}

func (s *rolloutFixture) add(name, spec string) {
	s.t.Helper()
	claim := s.put(`{apiVersion: GROUP/v1, kind: Widget, metadata: {name: ` + name + `, namespace: NS, labels: {is: ` + name + `}}, spec: {health: good, ` + spec + `}}`)
	s.await(s.t, claim, ready)
	s.claims, s.composites = append(s.claims, claim), append(s.composites, s.compositeOf(claim))
}

// edit applies the Composition. Its ConfigMap is ready if the claim's health is
// good, and under an edition that starts with "bad", never.
func (s *rolloutFixture) edit(edition, spec string) {
	s.t.Helper()
	want := "good"
	if strings.HasPrefix(edition, "bad") {
		want = "never"
	}
	s.comp = s.compose("", "", spec+`
resources:
- name: map
  base: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS}, data: {edition: `+edition+`}}
  patches: [{fromFieldPath: spec.health, toFieldPath: data.health}]
  readinessChecks: [{type: MatchString, fieldPath: data.health, matchString: `+want+`}]`)
}

// editAndTimeOut makes an edit whose first wave of one composite times out. The short
// timeout comes only once that composite has the edition, however slow the engine is.
func (s *rolloutFixture) editAndTimeOut(edition, onFailure string) {
	s.t.Helper()
	s.edit(edition, "rollout: {waves: [1], timeout: 10h, onFailure: "+onFailure+"}")
	s.await(s.t, s.child(s.composites[0], "map"), field("data.edition", edition))
	s.await(s.t, s.comp, rolloutSays("Waiting for resources: map"))
	s.edit(edition, "rollout: {waves: [1], timeout: 5s, onFailure: "+onFailure+"}")
}

// awaitEditions waits for each claim's ConfigMap to have its edition.
func (s *rolloutFixture) awaitEditions(want ...string) {
	s.t.Helper()
	eventually(s.t, func() error {
		got := make([]string, len(s.claims))
		for _, o := range s.list(s.t, s.core("ConfigMap", ""), object.LabelClaimName) {
			got[slices.IndexFunc(s.claims, func(c ref) bool {
				return c.Name == o.GetLabels()[object.LabelClaimName]
			})] = object.String(o.Object, "data", "edition")
		}
		if diff := cmp.Diff(want, got); diff != "" {
			return errors.Errorf("editions (-want +got):\n%s%v", diff, s.expect(s.t, s.comp).Object["status"])
		}
		return nil
	})
}

func (s *rolloutFixture) awaitPhase(phase string, checks ...check) {
	s.t.Helper()
	s.await(s.t, s.comp, append(checks, field("status.rollout.phase", phase), func(o *Object) error {
		return field("status.rollout.observedGeneration", o.GetGeneration())(o)
	})...)
}

func (s *rolloutFixture) rolloutCommand(code int, says string, args ...string) {
	s.t.Helper()
	out := s.tenon(s.t, "", slices.Concat([]string{"rollout", args[0], "composition/" + s.comp.Name}, args[1:])...)
	expectOutput(s.t, out, code, says)
}

func soakingFirstWave(o *Object) error {
	if object.Value(o.Object, "status", "rollout", "soakStartTime") == nil {
		return errors.Errorf("it is not soaking: %v", object.Value(o.Object, "status", "rollout"))
	}
	return field("status.rollout.wave", int64(1))(o)
}

func TestRolloutGoesInWaves(t *testing.T) {
	s := newRolloutFixture(isolateFastForwarded(t), 4, "")
	s.add("pinned", "compositionUpdatePolicy: Manual")
	s.rolloutCommand(0, "has no spec.rollout", "status")
	s.rolloutCommand(1, "has no spec.rollout", "pause")
	s.patch(t, s.claims[0], `spec: {health: poor}`)
	s.await(t, s.claims[0], condition("Ready", "False"))

	// The edit that brings spec.rollout is staged already. The first wave passes
	// over the unhealthy claim.
	const waves = `rollout: {waves: [1, {matchLabels: {is: c3}}, "100%"], soak: `
	s.edit("two", waves+"1h}")
	s.awaitPhase("Progressing", soakingFirstWave, field("status.rollout.composites", int64(4)),
		field("status.rollout.ready", int64(1)))
	s.add("late", "")
	s.awaitEditions("one", "two", "one", "one", "one", "one")
	s.rolloutCommand(0, "Wave 1 of 3: soaking", "status", "--watch=false")
	s.rolloutCommand(1, "has not ended", "status", "--timeout", "2s")

	s.rolloutCommand(0, "paused", "pause")
	s.awaitPhase("Paused")
	s.edit("two", waves+"0s}")
	s.awaitPhase("Paused")
	s.awaitEditions("one", "two", "one", "one", "one", "one")
	s.rolloutCommand(0, "resumed", "resume")
	s.rolloutCommand(0, "is rolled out", "status")
	s.awaitEditions("two", "two", "two", "two", "one", "two")
	if got := s.list(t, ref{APIVersion: s.comp.APIVersion, Kind: "CompositionRevision"},
		"crossplane.io/composition-name="+s.comp.Name); len(got) != 2 {
		t.Errorf("there are %d revisions, want 2: an edit of spec.rollout makes none", len(got))
	}
	s.expectRest(s.composites[1])

	s.rolloutCommand(0, "Stable", "history")
	s.rolloutCommand(1, "no such revision", "undo", "--to-revision", "9")
	s.rolloutCommand(0, "rolled back", "undo")
	s.awaitEditions("one", "one", "one", "one", "one", "one")
}

func TestRolloutHalts(t *testing.T) {
	s := newRolloutFixture(isolateFastForwarded(t), 3, "rollout: {}")
	s.editAndTimeOut("bad", "Halt")
	s.rolloutCommand(1, "Waiting for resources: map", "status")
	s.awaitPhase("Halted", field("status.rollout.updated", int64(1)))
	s.awaitEditions("bad", "one", "one")

	// What the last revision broke is no excuse for the next.
	s.editAndTimeOut("badder", "Halt")
	s.awaitEditions("badder", "one", "one")
	s.awaitPhase("Halted")
	s.rolloutCommand(0, "rolled back", "undo")
	s.awaitPhase("Complete")
	s.awaitEditions("one", "one", "one")

	// A failure while soaking halts too, and can be tried again.
	s.edit("two", "rollout: {waves: [1], soak: 1h}")
	s.awaitPhase("Progressing", soakingFirstWave)
	s.patch(t, s.claims[0], `spec: {health: poor}`)
	s.awaitPhase("Halted")
	s.patch(t, s.claims[0], `spec: {health: good}`)
	s.edit("two", "rollout: {waves: [1], soak: 0s}")
	s.awaitPhase("Halted")
	s.rolloutCommand(0, "resumed", "resume")
	s.awaitEditions("two", "two", "two")

	s.edit("three", "rollout: {waves: [most]}")
	s.awaitPhase("Paused", condition("Valid", "True", "spec.rollout.waves[0]"))
	s.awaitEditions("two", "two", "two")
	if err := s.tryPatch(t, s.comp, `spec: {rollout: {soak: soon}}`); err == nil {
		t.Error("a soak that is no duration was accepted")
	}
	s.edit("three", "")
	s.awaitEditions("three", "three", "three")
	s.await(t, s.comp, field("status.rollout", nil))
}

func TestRolloutHaltsAtAWaveThatMatchesNothing(t *testing.T) {
	s := newRolloutFixture(isolateFastForwarded(t), 2, "")
	s.edit("two", "rollout: {waves: [{matchLabels: {is: typo}}], soak: 0s}")
	s.rolloutCommand(1, `no composite matches "is=typo"`, "status")
	s.awaitEditions("one", "one")
	s.rolloutCommand(0, "resumed", "resume")
	s.rolloutCommand(0, "is rolled out", "status")
	s.awaitEditions("two", "two")

	// That resume was for one revision. A wave that is mended is not passed over.
	s.edit("three", "rollout: {waves: [{matchLabels: {is: typo}}]}")
	s.awaitPhase("Halted")
	s.edit("three", "rollout: {waves: [{matchLabels: {is: c1}}], soak: 1h}")
	s.rolloutCommand(0, "resumed", "resume")
	s.awaitPhase("Progressing", soakingFirstWave)
	s.awaitEditions("two", "three")
}

func TestRolloutSurvivesARestartAndRollsBack(t *testing.T) {
	t.Parallel()
	s := newRolloutFixture(newCluster(t).fixture(t), 3, "")
	bystander := s.expect(t, s.child(s.composites[2], "map"))
	s.edit("two", "rollout: {waves: [1], soak: 1h, onFailure: Rollback}")
	s.awaitPhase("Progressing", soakingFirstWave)
	s.await(t, s.claims[0], ready)
	s.awaitIdle(t)

	before := s.expect(t, s.comp)
	s.restartEngine(t)
	s.awaitIdle(t)
	s.expect(t, s.comp, untouched(before))
	s.awaitEditions("two", "one", "one")

	defer s.skipWaits()()
	s.patch(t, s.claims[0], `spec: {health: poor}`)
	s.rolloutCommand(1, "was rolled back", "status")
	s.awaitEditions("one", "one", "one")
	s.expect(t, refTo(bystander), untouched(bystander))
	s.add("late", "")
	s.awaitEditions("one", "one", "one", "one")

	s.edit("two", "rollout: {waves: [1], soak: 0s}")
	s.rolloutCommand(0, "resumed", "resume")
	s.awaitEditions("two", "two", "two", "two")
}

func TestRevisionHistoryLimit(t *testing.T) {
	s := newRolloutFixture(isolate(t), 1, "")
	s.add("pinned", "compositionUpdatePolicy: Manual")
	var names []string
	for _, edition := range []string{"one", "two", "three", "four", "five"} {
		s.edit(edition, "")
		s.awaitEditions(edition, "one")
		names = append(names, object.String(s.expect(t, s.composites[0]).Object, "spec", "compositionRevisionRef", "name"))
	}
	// A claim that cannot be bound yet holds its pin too.
	waiting := s.claim("waiting", "compositionUpdatePolicy: Manual, compositionRevisionRef: {name: "+names[1]+
		"}, resourceRef: {apiVersion: GROUP/v1, kind: XWidget, name: "+s.composites[0].Name+"}")
	s.await(t, waiting, condition("Synced", "False"))
	revision := func(i int) ref {
		return ref{APIVersion: s.comp.APIVersion, Kind: "CompositionRevision", Name: names[i]}
	}

	s.edit("five", "revisionHistoryLimit: 1")
	s.awaitGone(t, revision(2))
	for _, i := range []int{0, 1, 3, 4} {
		s.expect(t, revision(i))
	}
	s.delete(t, waiting)
	s.awaitGone(t, revision(1))
	s.expect(t, revision(0))
}

func TestRolloutOfAPromotion(t *testing.T) {
	s := &rolloutFixture{fixture: isolate(t)}
	s.define()
	const spec = "rollout: {waves: [1], soak: 1h}"
	s.edit("one", spec)
	s.patch(t, s.comp, `metadata: {labels: {channel: prod}}`)
	for _, name := range []string{"c0", "c1"} {
		s.add(name, "compositionRevisionSelector: {matchLabels: {channel: prod}}")
	}
	s.patch(t, s.comp, `metadata: {labels: {channel: dev}}`)
	s.edit("two", spec)
	s.awaitPhase("Complete")
	s.patch(t, s.comp, `metadata: {labels: {channel: prod}}`)
	s.awaitPhase("Progressing", soakingFirstWave)
	s.awaitEditions("two", "one")

	// A restore loses the status, and must not release the revision.
	latest := object.String(s.expect(t, s.comp).Object, "status", "currentRevision")
	s.await(t, ref{APIVersion: s.comp.APIVersion, Kind: "CompositionRevision", Name: latest}, func(o *Object) error {
		if o.GetAnnotations()["tenon.dev/rollout-from"] == "" {
			return errors.New("it does not say that its rollout is unfinished")
		}
		return nil
	})
	s.patch(t, s.comp, `status: {rollout: null}`, "status")
	s.awaitPhase("Halted")
	s.awaitEditions("two", "one")
}
