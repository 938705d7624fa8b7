package passtest

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/inventory"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// backUp removes an object, and returns it as a backup has it.
func (w *world) backUp(ref object.Ref) map[string]any {
	obj := object.CloneMap(w.get(ref))
	delete(obj, "status")
	for _, name := range []string{
		"uid", "resourceVersion", "ownerReferences", "managedFields", "creationTimestamp", "generation",
	} {
		delete(object.Map(obj, "metadata"), name)
	}
	w.memory.Remove(ref)
	delete(w.memories, ref.Name)
	return obj
}

func (w *world) restore(obj map[string]any) {
	w.t.Helper()
	store, err := w.memory.Store(cluster.Query{GVK: object.RefTo(obj).GVK()})
	w.must(err)
	_, err = store.Create(w.t.Context(), &unstructured.Unstructured{Object: obj})
	w.must(err)
}

func (w *world) countComposites() int {
	all, err := w.memory.List(cluster.Query{GVK: compositeRef.GVK()})
	w.must(err)
	return len(all)
}

// generated is a database whose object is named after its composite.
var generated = strings.Replace(primary, "name: primary, namespace", "namespace", 1)

func TestClaimTakesNoNewCompositeByItself(t *testing.T) {
	for name, tc := range map[string]struct {
		lose func(w *world, xr object.Ref)
		says string
	}{
		"its composite is deleted": {func(w *world, xr object.Ref) { w.memory.Remove(xr) }, "does not exist"},
		"its composite is deleted, and it is replaced": {
			func(w *world, xr object.Ref) {
				w.memory.Remove(xr)
				w.patch(claimRef, "spec: {resourceRef: null}")
			}, "does not exist",
		},
		"its composite names another claim": {
			func(w *world, xr object.Ref) { w.patch(xr, "spec: {claimRef: {name: other}}") }, "no longer names this claim",
		},
		"it is restored alone": {
			func(w *world, xr object.Ref) {
				w.memory.Remove(xr)
				w.restore(w.backUp(claimRef))
			}, "Restore it from a backup",
		},
		"an earlier claim has kept its composite": {
			func(w *world, _ object.Ref) {
				w.annotate(claimRef, object.AnnotationDeletionPolicy, "Orphan")
				w.delete(claimRef)
				w.settle()
				w.order("")
			}, "was kept, with its data",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := provisioned(t, "", generated)
			old := w.compositeOf(claimRef)
			tc.lose(w, old)
			w.memory.Remove(secret("conn")) // Memory has no garbage collector.
			composites := w.countComposites()
			w.wait(deletion.DefaultGrace)
			w.expectConditions(claimRef, map[string]string{"Ready": "False " + tc.says, "Healthy": "False " + old.Name})
			expect(t, "composites", composites, w.countComposites())

			w.follow(claimRef, object.TypeReady)
			w.provision()
			w.expectConditions(claimRef, map[string]string{"Ready": "True", object.TypeBound: "True"})
			expect(t, "composites after the choice", composites+1, w.countComposites())

			// The choice has covered one composite.
			w.memory.Remove(w.compositeOf(claimRef))
			w.settle()
			w.expectConditions(claimRef, map[string]string{"Ready": "False does not exist"})
		})
	}
}

// A cache that is behind may lead a new claim to name the composite that the last claim of its name has deleted.
func TestOnlyACompositeThatServedTheClaimIsLost(t *testing.T) {
	for name, tc := range map[string]struct {
		recreated bool
		ready     string
	}{
		"the claim was bound before the delete": {ready: "False does not exist"},
		"the claim came after the delete":       {recreated: true, ready: "True"},
	} {
		t.Run(name, func(t *testing.T) {
			w := provisioned(t, "")
			xr := w.compositeOf(claimRef)
			w.delete(xr)
			if tc.recreated {
				w.memory.Remove(claimRef)
				w.order("resourceRef: {apiVersion: " + xr.APIVersion + ", kind: " + xr.Kind + ", name: " + xr.Name + "}")
			}
			w.passClaim()
			key, _ := object.SecretRef(w.get(xr))
			for _, ref := range []object.Ref{xr, secret(key.Name), secret("conn")} {
				w.memory.Remove(ref) // Memory has no garbage collector.
			}
			w.settle()
			w.expectConditions(claimRef, map[string]string{"Ready": tc.ready})
		})
	}
}

func TestClaimNamesBothOfItsComposites(t *testing.T) {
	arrange := func(t *testing.T) (w *world, restored, empty object.Ref) {
		w = provisioned(t, "", generated)
		restored = w.compositeOf(claimRef)
		w.memory.Remove(claimRef)
		w.memory.Remove(secret("conn"))
		backup := w.backUp(restored)
		w.order("")
		w.provision()
		w.restore(backup)
		w.settle()
		return w, restored, w.compositeOf(claimRef)
	}
	t.Run("and takes the one that is chosen", func(t *testing.T) {
		w, restored, empty := arrange(t)
		w.expectConditions(claimRef, map[string]string{"Ready": "False " + restored.Name, "Synced": "False " + empty.Name})
		w.annotate(claimRef, object.AnnotationLeaveComposite, empty.Name)
		w.settle()
		expect(t, "the composite", restored, w.compositeOf(claimRef))
		expect(t, "the other is released", true, class.Released(w.get(empty)))
	})
	t.Run("and deletes neither", func(t *testing.T) {
		w, restored, empty := arrange(t)
		w.delete(claimRef)
		w.settle()
		expect(t, "released", []bool{true, true}, []bool{class.Released(w.get(restored)), class.Released(w.get(empty))})
	})
}

func TestAbandonedCompositeIsKeptAndCounted(t *testing.T) {
	w := provisioned(t, "", generated)
	w.restrict("claimTypes: [{group: example.org, kind: Widget}], maxClaims: 1")
	xr, other := w.compositeOf(claimRef), claimRef
	other.Name = "other"
	w.memory.Remove(claimRef)
	w.memory.Remove(secret("conn"))
	w.settle()
	w.apply(other, "spec: {compositionRef: {name: main}}")
	w.settle()
	expect(t, "released", true, class.Released(w.get(xr)))
	w.expectConditions(other, map[string]string{"Synced": "False delete a released composite"})

	w.memory.Remove(other)
	w.order("")
	w.settle()
	expect(t, "the composite of the claim's successor", xr, w.compositeOf(claimRef))
	expect(t, "released in the end", false, class.Released(w.get(xr)))
}

// The claim is deleted just as it gets its finalizer, and the engine stops before it has cleaned up.
func TestNothingIsProvisionedForAClaimThatIsGone(t *testing.T) {
	w := newWorld(t)
	w.script("main", primary)
	w.order("")
	w.passClaim()
	xr := w.compositeOf(claimRef)
	expect(t, "a composite is created", true, w.get(xr) != nil)
	w.memory.Remove(claimRef)
	w.settle()
	expect(t, "the composite", nil, w.get(xr))
	expect(t, "databases", 0, len(w.databases()))
}

func TestRestoreInAnyOrder(t *testing.T) {
	// The values come from the UID, the composite's status, a lookup and the connection Secret.
	const values = `uid: {{ .observed.composite.resource.metadata.uid }},
  id: {{ dig "status" "id" "none" .observed.composite.resource }}, configured: {{ not (not (` + configured + `)) }},
  password: {{ $password }}`
	const password = `{{ $password := dig "connectionDetails" "password" (b64enc (randAlphaNum 8)) .observed.composite }}`
	const outputs = `
---
{apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1, kind: CompositeConnectionDetails, data: {password: {{ $password }} }}
{{ if ` + primaryReady + ` }}
---
{apiVersion: example.org/v1, kind: XWidget, status: {id: known}}
{{ end }}`
	for seed := range uint64(12) {
		w := provisioned(t, "", password, database("primary", externalName+"a", values),
			onlyIf(primaryReady, replica), outputs)
		xr := w.compositeOf(claimRef)
		details, _ := object.SecretRef(w.get(xr))
		refs := []object.Ref{
			claimRef, xr, databaseRef("primary"), databaseRef("replica"), configMap("settings"), secret(details.Name),
		}
		spec, published := w.get(databaseRef("primary"))["spec"], w.get(secret("conn"))["data"]
		w.memory.Remove(secret("conn"))
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(refs), func(i, j int) { refs[i], refs[j] = refs[j], refs[i] })
		var backup []map[string]any
		for _, ref := range refs {
			backup = append(backup, w.backUp(ref))
		}
		unchanged := func() {
			if now := w.get(databaseRef("primary")); now != nil {
				expect(t, fmt.Sprint("the values in the order ", refs), spec, now["spec"])
			}
		}
		for _, obj := range backup {
			w.restore(obj) // It fails if the engine has made the object first.
			w.wait(time.Minute)
			unchanged()
		}
		// The provider comes back much later.
		w.wait(2 * deletion.DefaultGrace)
		unchanged()
		before := w.databases()
		w.provision()
		unchanged()
		expect(t, "databases", before, w.databases())
		expect(t, "the Secret", published, w.get(secret("conn"))["data"])
		w.expectConditions(claimRef, map[string]string{"Ready": "True", "Healthy": "True"})
		expect(t, "the replica has an owner", true, object.ControlledBy(w.get(databaseRef("replica")),
			&unstructured.Unstructured{Object: w.get(xr)}))
	}
}

func TestRestoreKeepsAPolicyThatWasSetByHand(t *testing.T) {
	for _, policy := range []string{"Protect", "Orphan"} {
		w := provisioned(t, "", database("primary", "tenon.dev/deletion-policy: Delete", ""))
		w.annotate(databaseRef("primary"), object.AnnotationDeletionPolicy, policy)
		w.settle()
		xr := w.compositeOf(claimRef)
		details, _ := object.SecretRef(w.get(xr))
		for _, ref := range []object.Ref{xr, databaseRef("primary"), secret(details.Name)} {
			w.restore(w.backUp(ref))
		}
		w.provision()
		w.wait(time.Hour)
		expect(t, "the policy", policy, object.Annotation(w.get(databaseRef("primary")), object.AnnotationDeletionPolicy))
	}
}

func TestRestoreKeepsDetailsThatNoRenderGivesAgain(t *testing.T) {
	detail := func(key, value string) string {
		return `
---
{apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1, kind: CompositeConnectionDetails, data: {` +
			key + `: {{ ` + value + ` }} }}`
	}
	password := detail("password", `dig "connectionDetails" "password" (b64enc (randAlphaNum 8)) .observed.composite`)
	oldHost, newHost := replica+detail("host", `b64enc "old"`), database("new", "", "")+detail("host", `b64enc "new"`)
	restore := func(w *world, saved map[string]any) { w.restore(saved) }
	for name, tc := range map[string]struct {
		// edited is the Composition's output after an edit, which is held.
		output, edited string
		// first is done before the composite is restored, and last some minutes after.
		first, last func(w *world, saved map[string]any)
		same        bool
	}{
		"a password, restored last":               {output: password, last: restore, same: true},
		"a held database's host, restored first":  {output: oldHost, edited: newHost, first: restore, same: true},
		"a held database's host, restored last":   {output: oldHost, edited: newHost, last: restore, same: true},
		"a host that is not held, never restored": {output: oldHost, same: true},
		"a password that is not restored in time": {
			output: password, last: func(w *world, _ map[string]any) { w.wait(inventory.RestoreTime) },
		},
		"a password that the author gives up": {
			output: password, last: func(w *world, _ map[string]any) { w.follow(claimRef, object.TypeCompositeSynced) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := provisioned(t, "", primary, tc.output)
			w.script("main", primary, cmp.Or(tc.edited, tc.output))
			w.provision()
			xr := w.compositeOf(claimRef)
			key, _ := object.SecretRef(w.get(xr))
			saved := w.backUp(secret(key.Name))
			for name := range w.databases() {
				w.restore(w.backUp(databaseRef(name)))
			}
			if tc.first != nil {
				tc.first(w, saved)
			}
			w.restore(w.backUp(xr))
			w.provision()
			w.wait(inventory.RestoreTime / 2)
			if tc.last != nil {
				tc.last(w, saved) // A restore fails if the engine has made the Secret first.
			}
			w.settle()
			now := object.Map(w.get(secret(key.Name)), "data")
			expect(t, "details", 1, len(now))
			expect(t, "the same details", tc.same, maps.Equal(object.Map(saved, "data"), now))
		})
	}
}

func TestRestoredCompositeWaitsForItsData(t *testing.T) {
	w := provisioned(t, "", primary)
	xr := w.compositeOf(claimRef)
	details, _ := object.SecretRef(w.get(xr))
	for _, ref := range []object.Ref{databaseRef("primary"), secret(details.Name)} {
		w.memory.Remove(ref)
	}
	w.restore(w.backUp(xr))
	w.wait(deletion.DefaultGrace)
	expect(t, "databases", 0, len(w.databases()))
	w.follow(claimRef, object.TypeCompositeSynced)
	w.provision()
	w.expectConditions(claimRef, map[string]string{"Healthy": "True"})
}

func TestReplacedCompositeChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.script("main", generated, replica)
	w.apply(compositeRef, "spec: {}")
	w.provision()
	w.script("main", generated)
	w.settle()
	before := w.databases()
	w.script("a-default", database("other", "", ""))

	w.patch(compositeRef, "metadata: {annotations: null, labels: null, finalizers: null}, "+
		"spec: {compositionRef: null, compositionRevisionRef: null, resourceRefs: null}")
	w.provision()
	expect(t, "databases", before, w.databases())
	expect(t, "references", 2, len(object.AsComposite(w.get(compositeRef)).ResourceRefs()))
	w.expectConditions(compositeRef, map[string]string{object.TypeDeletionHeld: "True replica"})
}
