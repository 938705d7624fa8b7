package e2e

import (
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// sizedEdition is a pipeline whose ConfigMap holds the edition and the claim's size.
func sizedEdition(edition string) string {
	return inPipeline(configMap("map", "edition: "+edition, policyCopySize))
}

func withMisspeltPatches(spec string) string { return strings.Replace(spec, "patches:", "patchs:", 1) }

func TestInvalidEditLeavesTheLastValidRevisionInForce(t *testing.T) {
	t.Parallel()
	for name, rollout := range map[string]string{"at once": "", "in waves": "\nrollout: {waves: [1], soak: 0s}"} {
		t.Run(name, func(t *testing.T) {
			f := isolateFastForwarded(t)
			f.define()
			spec := func(edition string) string { return sizedEdition(edition) + "revisionHistoryLimit: 0" + rollout }
			comp := f.compose("", "", spec("one"))
			valid := f.currentRevision(comp)
			claim, xr := f.readyClaim("old", "size: 1")
			child := f.child(xr, "map")

			first := f.currentRevision(f.compose("", "", withMisspeltPatches(spec("two"))))
			f.expect(t, comp, condition("Valid", "False", "input.resources[0].patchs", `did you mean "patches"?`, valid.Name))
			f.await(t, claim, ready, condition("CompositeSynced", "True", valid.Name, "patchs"))
			f.patch(t, claim, `spec: {size: 2}`)
			f.await(t, child, field("data", value(t, `{edition: one, size: "2"}`)))
			f.expectRest(xr)

			// The revision in force is kept though nothing uses it.
			f.delete(t, claim)
			f.awaitGone(t, claim, xr)
			f.compose("", "", withMisspeltPatches(spec("three")))
			f.awaitGone(t, first)
			claim, xr = f.readyClaim("new", "size: 3")
			child = f.child(xr, "map")
			f.expect(t, child, field("data", value(t, `{edition: one, size: "3"}`)))

			f.compose("", "", spec("four"))
			f.await(t, child, field("data.edition", "four"))
			f.await(t, claim, ready, condition("CompositeSynced", ""))
		})
	}
}

func TestRevisionWaitsForItsFunctionAndOutlastsIt(t *testing.T) {
	f := isolate(t)
	f.define()
	comp := f.compose("", "", sizedEdition("one"))
	claim, xr := f.readyClaim("a", "size: 1")
	child := f.child(xr, "map")

	calling := f.currentRevision(f.compose("", "",
		strings.Replace(sizedEdition("two"), "function-patch-and-transform", "NS", 1)))
	f.await(t, claim, ready, condition("CompositeSynced", "True", "no Function has this name"))
	fn := f.put(`{apiVersion: pkg.crossplane.io/v1, kind: Function, metadata: {name: NS},
		spec: {package: "example.org/crossplane-contrib/function-patch-and-transform:v0.9.0"}}`)
	f.await(t, child, field("data.edition", "two"))
	f.await(t, comp, condition("Valid", "True"))

	// A revision that has been in force is never replaced by an older one.
	f.delete(t, fn)
	f.await(t, claim, condition("CompositeSynced", "False", "no Function has this name"))
	f.expect(t, child, field("data.edition", "two"))
	f.await(t, f.claim("b", "size: 1"), condition("Ready", "False", "no Function has this name"),
		field("spec.compositionRevisionRef.name", calling.Name))
}

func TestRevisionThatAnEarlierReleaseRanKeepsRunning(t *testing.T) {
	f := isolate(t)
	f.define()
	stray := func(edition string) string {
		return inPipeline(configMap("map", "edition: "+edition) + "  note: unknown\n")
	}
	comp := f.compose("", "", stray("one"))
	rev := f.currentRevision(comp)
	f.patch(t, rev, `metadata: {annotations: {tenon.dev/content-hash: "0"}}`)
	f.await(t, comp, condition("Valid", "True", "resources[0].note"))
	claim, xr := f.readyClaim("a", "")

	f.await(t, f.compose("", "", stray("two")), condition("Valid", "False", "resources[0].note", rev.Name))
	f.await(t, claim, ready, condition("CompositeSynced", "True", rev.Name))
	f.expect(t, f.child(xr, "map"), field("data.edition", "one"))
}

func TestFailedRevisionStaysWithheldWithoutARollout(t *testing.T) {
	t.Parallel()
	for onFailure, want := range map[string]struct{ phase, canary string }{
		"Rollback": {"RolledBack", "one"},
		"Halt":     {"Halted", "bad"},
	} {
		t.Run(onFailure, func(t *testing.T) {
			s := newRolloutFixture(isolateFastForwarded(t), 2, "")
			s.editAndTimeOut("bad", onFailure)
			s.awaitPhase(want.phase)

			s.edit("bad", "")
			s.await(t, s.claims[1], ready, condition("CompositeSynced", "True", "rollout failed"))
			s.awaitPhase(want.phase)
			s.add("late", "")
			s.awaitEditions(want.canary, "one", "one")
			s.rolloutCommand(1, "tenon rollout resume", "status")

			// Neither a new label nor an edit that is not valid releases it.
			failed := s.currentRevision(s.comp)
			s.patch(t, s.comp, `metadata: {labels: {chart: next}}`)
			s.await(t, s.comp, func(o *Object) error {
				if object.String(o.Object, "status", "currentRevision") == failed.Name {
					return errors.New("the label has made no revision")
				}
				return nil
			})
			s.edit("bad", "environment: {patches: [{type: PatchSet}]}")
			s.await(t, s.comp, condition("Valid", "False"))
			s.add("later", "")
			s.awaitEditions(want.canary, "one", "one", "one")

			s.edit("bad", "")
			s.await(t, s.comp, condition("Valid", "True"))
			s.awaitPhase(want.phase)
			s.rolloutCommand(0, "resumed", "resume")
			s.awaitEditions("bad", "bad", "bad", "bad")
			s.await(t, s.comp, field("status.rollout", nil))
		})
	}
}

func TestNewContentReplacesAFailedRevision(t *testing.T) {
	s := newRolloutFixture(isolateFastForwarded(t), 2, "")
	s.editAndTimeOut("bad", "Rollback")
	s.awaitPhase("RolledBack")
	s.edit("two", "")
	s.awaitEditions("two", "two")
	s.await(t, s.comp, field("status.rollout", nil))
}

func TestApplyingOnlyARolloutMakesNoRevision(t *testing.T) {
	f := isolate(t)
	comp := f.edition("a")
	first := f.currentRevision(comp)
	for _, spec := range []string{`{"rollout": {"waves": [1]}}`, `{"revisionHistoryLimit": 5}`} {
		// This is what kubectl apply sends.
		f.patch(t, comp, `{metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: '`+spec+`'}}, spec: `+spec+`}`)
		if got := f.currentRevision(comp); got != first {
			t.Fatalf("applying %s made revision %s", spec, got.Name)
		}
	}
	f.expect(t, first, numbered(1))
}

func TestUnknownTenonKeyIsAnError(t *testing.T) {
	bothDialects(t, func(t *testing.T, f *fixture, in dialect) {
		f.define()
		const copied = `{fromFieldPath: spec.notes, toFieldPath: metadata.annotations}`
		comp := f.compose("", "", in(configMap("map", "", copied)))
		careful, xr := f.readyClaim("careful", "")

		careless := f.claim("careless", "notes: {tenon.dev/deletionPolicy: Protect}")
		f.await(t, careless, condition("CompositeSynced", "False", "tenon.dev/deletionPolicy", `did you mean "tenon.dev/deletion-policy"?`))
		f.awaitCount(f.core("ConfigMap", ""), 1)
		f.expect(t, comp, condition("Valid", "True"))

		f.compose("", "", in(mapWith("map", "annotations: {tenon.dev/deletionPolicy: Protect}")))
		f.await(t, comp, condition("Valid", "False", "base.metadata.annotations[tenon.dev/deletionPolicy]",
			"tenon.dev/deletion-policy"))
		f.await(t, careful, ready, condition("CompositeSynced", "True", "tenon.dev/deletionPolicy"))
		f.expect(t, f.child(xr, "map"), field("metadata.annotations[tenon.dev/deletionPolicy]", nil))
	})
}
