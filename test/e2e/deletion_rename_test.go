package e2e

import (
	"strings"
	"testing"
)

const resourceNameAnnotation = "metadata.annotations[crossplane.io/composition-resource-name]"

func formerly(names string) string { return `annotations: {tenon.dev/former-name: "` + names + `"}` }

func TestDeletionSparesARenamedResource(t *testing.T) {
	t.Parallel()
	for name, spec := range map[string]func(name, metadata string) string{
		"Resources": func(name, metadata string) string { return inResources(mapWith(name, metadata)) },
		"Pipeline":  func(name, metadata string) string { return inPipeline(mapWith(name, metadata)) },
		"GoTemplate": func(name, metadata string) string {
			annotations := "annotations: {gotemplating.fn.crossplane.io/composition-resource-name: " + name + `, gotemplating.fn.crossplane.io/ready: "True", `
			return pipelineOf(templateStep("\n{apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS, " +
				strings.Replace(metadata, "annotations: {", annotations, 1) + "}}"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := isolate(t)
			f.define()
			f.compose("", "", spec("first", "annotations: {a: b}"))
			claim, xr := f.readyClaim("a", "")
			before, requests := f.expect(t, f.child(xr, "first")), f.recordOwn()

			for _, step := range []struct{ name, metadata string }{
				{"second", formerly("first")},
				{"first", "annotations: {a: b}"},
				{"third", formerly("second, first")},
				{"second", formerly("first")},
				{"second", "annotations: {a: c}"},
			} {
				f.compose("", "", spec(step.name, step.metadata))
				f.await(t, refTo(before), sameAs(before), field(resourceNameAnnotation, step.name))
			}
			f.await(t, refTo(before), field("metadata.annotations.a", "c"))
			f.await(t, claim, ready)
			f.expectRest(xr)
			for _, r := range requests() {
				if r.Resource == "configmaps" && (r.Name != before.GetName() || r.Verb == "delete") {
					t.Errorf("a rename caused %s", r)
				}
			}
		})
	}
}

func TestDeletionRefusesAnUnclearRename(t *testing.T) {
	bothDialects(t, func(t *testing.T, f *fixture, in dialect) {
		f.define()
		f.compose("", "", in(mapWith("old")))
		claim, xr := f.readyClaim("a", "")
		before := f.expect(t, f.child(xr, "old"))
		for want, templates := range map[string]string{
			`"a" and "b" both have the former name "old"`: mapWith("a", formerly("old")) + mapWith("b", formerly("old")),
			`former name "old", which is still in use`:    mapWith("a", formerly("old")) + mapWith("old"),
			`is a Secret, so it cannot take over`:         strings.Replace(mapWith("a", formerly("old")), "ConfigMap", "Secret", 1),
		} {
			f.compose("", "", in(templates))
			f.await(t, claim, condition("CompositeSynced", "False", want))
			f.expect(t, refTo(before), untouched(before))
			f.awaitCount(f.core("ConfigMap", ""), 1)
		}
	})
}

func TestDeletionSparesARenamedResourceThatIsWithheld(t *testing.T) {
	f := isolate(t)
	f.define()
	f.compose("", "", inSequence(mapWith("network", slowly)+mapWith("db", slowly), "network, db"))
	claim, xr := f.readyClaim("a", "")
	network, db := f.expect(t, f.child(xr, "network")), f.expect(t, f.child(xr, "db"))

	required := `patches: [{fromFieldPath: spec.size, toFieldPath: data.size, policy: {fromFieldPath: Required}}]`
	f.compose("", "", inSequence(mapWith("vpc", slowly, formerly("network"))+
		strings.Replace(mapWith("sql", slowly, formerly("db")), "patches: []", required, 1), "vpc, sql"))
	f.await(t, claim, condition("CompositeSynced", "True", `nothing is pruned until resource "sql" renders`))
	f.expect(t, refTo(db), untouched(db))

	f.patch(t, claim, `spec: {size: big}`)
	f.await(t, refTo(db), sameAs(db), field("data.size", "big"))
	f.expect(t, refTo(network), sameAs(network), field(resourceNameAnnotation, "vpc"))
	f.delete(t, claim)
	f.expectOrder([]ref{refTo(db), refTo(network)})
}
