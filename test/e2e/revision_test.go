package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// currentRevision waits for the Composition's present generation to have a revision.
func (f *fixture) currentRevision(comp ref) ref {
	f.t.Helper()
	o := f.await(f.t, comp, condition("Synced", "True"), func(o *Object) error {
		if object.ConditionsOf(o.Object).Get("Synced").ObservedGeneration != o.GetGeneration() {
			return errors.New("its status is behind")
		}
		return nil
	})
	return ref{
		APIVersion: comp.APIVersion, Kind: "CompositionRevision", Name: object.String(o.Object, "status", "currentRevision"),
	}
}

// edition applies the fixture's Composition, whose ConfigMap holds the name.
func (f *fixture) edition(name string) ref {
	f.t.Helper()
	return f.compose("", "", inResources(configMap("a", "edition: "+name)))
}

func numbered(n int64) check { return field("spec.revision", n) }

func TestRevertedCompositionIsLatestAgain(t *testing.T) {
	f := isolate(t)
	f.define()
	a := f.currentRevision(f.edition("a"))
	first := f.expect(t, a, numbered(1), condition("ValidPipeline", "True"),
		field("metadata.labels[crossplane.io/composition-name]", f.ns))
	xr := f.compositeOf(f.claim("one", ""))
	child := f.child(xr, "a")

	b := f.currentRevision(f.edition("b"))
	f.expect(t, b, numbered(2))
	f.await(t, child, field("data.edition", "b"))

	f.expect(t, f.currentRevision(f.edition("a")), numbered(3), sameAs(first))
	f.expect(t, b, numbered(2))
	f.await(t, child, field("data.edition", "a"))
	f.await(t, xr, field("spec.compositionRevisionRef.name", a.Name))
}

func TestLabelsAndAnnotationsMakeRevisions(t *testing.T) {
	f := isolate(t)
	comp := f.edition("a")
	rev := f.currentRevision(comp)
	for i, edit := range []string{"labels: {channel: beta}", "annotations: {note: x}"} {
		f.patch(t, comp, "metadata: {"+edit+"}")
		before := rev
		eventually(t, func() error {
			if rev = f.currentRevision(comp); rev == before {
				return errors.New("there is no new revision")
			}
			return nil
		})
		f.expect(t, rev, numbered(int64(i+2)), field("metadata.labels.channel", "beta"))
	}
}

func TestRapidEditsGetDistinctNumbers(t *testing.T) {
	f := isolate(t)
	var comp ref
	for i := range 30 {
		comp = f.edition(fmt.Sprintf("e%d", i%7))
	}
	current := f.expect(t, f.currentRevision(comp), field("spec.resources[0].base.data.edition", "e1"))
	number := func(o *Object) int64 { n, _ := object.Map(o.Object, "spec")["revision"].(int64); return n }
	seen := map[int64]bool{}
	for _, rev := range f.list(t, refTo(current), "crossplane.io/composition-name="+f.ns) {
		if n := number(&rev); seen[n] || n > number(current) {
			t.Errorf("%s has number %d, which is taken or above the current %d", rev.GetName(), n, number(current))
		}
		seen[number(&rev)] = true
	}
}

func TestCompositionThatDoesNotCompileSaysSo(t *testing.T) {
	bothDialects(t, func(t *testing.T, f *fixture, in dialect) {
		const path = "resources[0].patches[0]"
		comp := f.compose("", "", in(configMap("a", "", `{fromFieldPath: "spec.a["}`)))
		f.expect(t, f.currentRevision(comp), numbered(1), condition("ValidPipeline", "False", path))
		f.expect(t, comp, condition("Valid", "False", path))
		f.awaitEvent(t, comp, "ValidateComposition", path)

		f.compose("", "", in(configMap("a", "")))
		f.expect(t, f.currentRevision(comp), numbered(2), condition("ValidPipeline", "True"))
		f.expect(t, comp, condition("Valid", "True"))
	})
}

func TestCurrentRevisionIsRepaired(t *testing.T) {
	f := isolate(t)
	f.currentRevision(f.edition("a"))
	comp := f.edition("b")
	rev := f.currentRevision(comp)

	f.patch(t, rev, `spec: {resources: null, revision: 1}`)
	f.await(t, rev, numbered(2), field("spec.resources[0].base.data.edition", "b"))
	f.delete(t, rev)
	f.await(t, rev, numbered(2), condition("ValidPipeline", "True"))

	expectRefusal(t, f.tryPatch(t, comp, `spec: {compositeTypeRef: {kind: XGadget}}`), "immutable")
	f.delete(t, comp)
	f.awaitGone(t, rev)
}

func TestRevisionsWithoutAnOwnerAreAdopted(t *testing.T) {
	f := isolate(t)
	// The collector can orphan only what it follows, which this shows that it does.
	trial := f.edition("trial")
	collected := f.currentRevision(trial)
	f.delete(t, trial)
	f.awaitGone(t, trial, collected)

	a := f.expect(t, f.currentRevision(f.edition("a")))
	comp := f.edition("b")
	b := f.expect(t, f.currentRevision(comp))
	must(t, f.tryDelete(t, comp, metav1.DeletePropagationOrphan))
	f.awaitGone(t, comp)

	f.currentRevision(f.edition("b"))
	owner := field("metadata.ownerReferences[0].uid", string(f.expect(t, comp).GetUID()))
	f.expect(t, refTo(a), sameAs(a), owner, numbered(1))
	f.expect(t, refTo(b), sameAs(b), owner, numbered(2))
}

func TestRevisionInTheWayIsReported(t *testing.T) {
	f := isolate(t)
	comp := f.edition("a")
	rev := f.currentRevision(comp)
	f.delete(t, comp)
	f.awaitGone(t, comp, rev)
	theirs := f.expect(t, f.put(`{apiVersion: apiextensions.crossplane.io/v1, kind: CompositionRevision, metadata: {name: `+rev.Name+`},
		spec: {revision: 7, compositeTypeRef: {apiVersion: GROUP/v1, kind: XOther}}}`))

	f.await(t, f.edition("a"), condition("Synced", "False", rev.Name, "already exists"),
		field("status.currentRevision", nil))
	f.expect(t, rev, untouched(theirs))
	f.delete(t, rev)
	f.expect(t, f.currentRevision(comp), numbered(1))
}

func TestLongCompositionNamesWork(t *testing.T) {
	f := isolate(t)
	f.define()
	for _, length := range []int{70, 253} {
		comp := f.compose(strings.Repeat("x", length-len(f.ns)), "", inResources(configMap("a", "")))
		claim := f.claim(fmt.Sprintf("n%d", length), "compositionRef: {name: "+comp.Name+"}")
		f.await(t, claim, ready)
		f.expect(t, f.compositeOf(claim), field("spec.compositionRevisionRef.name", f.currentRevision(comp).Name))
	}
}

func TestEditWritesEachStatusOnceOnALaggingCache(t *testing.T) {
	t.Parallel()
	c := newClusterWithoutEngine(t)
	c.setInterceptor(func(r request, send func() (*http.Response, error)) (*http.Response, error) {
		response, err := send()
		if err == nil && r.Verb == "watch" && r.Resource == "compositions" {
			response.Body = laggingBody{response.Body}
		}
		return response, err
	})
	c.restartEngine(t)
	f := c.fixture(t)
	f.define()
	f.await(t, f.edition("a"), condition("Permitted", "True"))
	c.awaitIdle(t)

	const edits = 5
	requests := c.record()
	for i := range edits {
		f.await(t, f.edition(fmt.Sprint("e", i)), func(o *Object) error {
			if object.ConditionsOf(o.Object).Get("Permitted").ObservedGeneration != o.GetGeneration() {
				return errors.New("its permissions have not been checked")
			}
			return nil
		})
	}
	c.awaitIdle(t)
	got := map[string]int{}
	for _, r := range requests() {
		if r.Subresource == "status" {
			got[r.Resource]++
		}
	}
	// Two controllers report on a Composition: one its revision, one its permissions.
	if diff := cmp.Diff(map[string]int{"compositions": 2 * edits, "compositionrevisions": edits}, got); diff != "" {
		t.Errorf("status writes (-want +got):\n%s", diff)
	}
}
