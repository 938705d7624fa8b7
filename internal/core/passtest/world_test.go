package passtest

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	testclock "k8s.io/utils/clock/testing"
	"sigs.k8s.io/yaml"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/apis/tenon/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/claim"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/composite"
	"github.com/tenon-dev/tenon/internal/core/memory"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/platform"
	"github.com/tenon-dev/tenon/internal/core/policy"
	"github.com/tenon-dev/tenon/internal/core/revision"
)

const widgetXRD = `
metadata: {name: xwidgets.example.org}
spec:
  group: example.org
  names: {kind: XWidget, plural: xwidgets}
  claimNames: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    referenceable: true
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: string},
      replica: {type: boolean}, config: {type: string}, name: {type: string}}},
      status: {type: object, properties: {id: {type: string}}}}}}`

var (
	claimRef     = object.Ref{APIVersion: "example.org/v1", Kind: "Widget", Namespace: "team", Name: "w"}
	compositeRef = object.Ref{APIVersion: "example.org/v1", Kind: "XWidget", Name: "x"}
)

func configMap(name string) object.Ref {
	return object.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "team", Name: name}
}

func secret(name string) object.Ref {
	return object.Ref{APIVersion: "v1", Kind: "Secret", Namespace: "team", Name: name}
}

// A world is a cluster with one XRD. It is its own platform, and admits all but what refuse names.
type world struct {
	t      *testing.T
	memory *memory.Cluster
	clock  *testclock.FakePassiveClock
	def    *cluster.Definition

	compositions map[string]*v1.Composition
	// revisions holds those that script has made, by Composition, and oldest first.
	revisions map[string][]v1.CompositionRevision
	policies  platform.Set
	// refuse holds the names of the objects whose writes are refused.
	// refuseApply holds those for which only an apply is refused.
	refuse, refuseApply map[string]bool
	// applies counts the applies to each object, by name.
	applies  map[string]int
	memories map[string]*composite.Memory
	// created counts the objects that were given a UID.
	created int
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{
		t: t, clock: testclock.NewFakePassiveClock(memory.Epoch), compositions: map[string]*v1.Composition{},
		revisions: map[string][]v1.CompositionRevision{},
		refuse:    map[string]bool{}, refuseApply: map[string]bool{},
		applies: map[string]int{}, memories: map[string]*composite.Memory{},
	}
	w.memory = memory.New(emptyBase{}, w)
	w.define(widgetXRD)
	return w
}

func (w *world) define(xrd string) {
	def, err := w.platform().Definition(decode[v1.CompositeResourceDefinition](w.t, xrd))
	w.must(err)
	w.def = def
}

func decode[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	if err := yaml.Unmarshal([]byte(text), value); err != nil {
		t.Fatal(err)
	}
	return value
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// compose sets the templates of a Composition.
func (w *world) compose(name string, templates ...string) {
	comp := decode[v1.Composition](w.t, `{metadata: {name: `+name+`}, spec: {writeConnectionSecretsToNamespace: team,
  compositeTypeRef: {apiVersion: example.org/v1, kind: XWidget}, resources: [`+strings.Join(templates, ", ")+`]}}`)
	comp.Status.CurrentRevision = revision.Of(comp).Name
	w.compositions[name] = comp
}

// template is that of a ConfigMap, named as its resource is, which takes the composite's size.
func template(name, annotations, more string) string {
	return `{name: ` + name + `, readinessChecks: [{type: None}],
  base: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: team, annotations: {` + annotations + `}}},
  patches: [{fromFieldPath: spec.size, toFieldPath: data.size},
    {fromFieldPath: kind, toFieldPath: metadata.name, transforms: [{type: map, map: {XWidget: ` + name + `}}]}], ` + more + `}`
}

func (w *world) restrict(spec string) {
	w.policies = append(w.policies, policy.Compile(decode[v1alpha1.ClaimPolicy](w.t, `{metadata: {name: p}, spec: {`+spec+`}}`)))
}

// apply does what kubectl apply --server-side does, with the fields given as YAML.
func (w *world) apply(ref object.Ref, fields string) {
	w.t.Helper()
	intent := *decode[map[string]any](w.t, "{"+fields+"}")
	intent["apiVersion"], intent["kind"] = ref.APIVersion, ref.Kind
	intent = object.WithMetadata(intent, map[string]string{"name": ref.Name, "namespace": ref.Namespace})
	stored, store := w.stored(cluster.Query{GVK: ref.GVK()}, ref)
	_, err := store.Apply(w.t.Context(), intent, "kubectl", cluster.Precondition{Object: stored})
	w.must(err)
}

func (w *world) delete(ref object.Ref) {
	w.t.Helper()
	stored, store := w.stored(cluster.Query{GVK: ref.GVK()}, ref)
	w.must(store.Delete(w.t.Context(), stored, metav1.DeletePropagationBackground))
}

func (w *world) stored(q cluster.Query, ref object.Ref) (*cluster.Object, cluster.Store) {
	w.t.Helper()
	stored, store, err := w.memory.Get(q, ref.Key())
	w.must(err)
	return stored, store
}

// get returns nil for an object that does not exist.
func (w *world) get(ref object.Ref) map[string]any {
	w.t.Helper()
	obj, err := w.memory.Document(ref)
	w.must(err)
	return obj
}

func (w *world) passComposite(ref object.Ref) *composite.Result {
	w.t.Helper()
	if w.memories[ref.Name] == nil {
		w.memories[ref.Name] = &composite.Memory{}
	}
	stored, store := w.stored(cluster.Composites(w.def.CompositeResourceDefinition), ref)
	result, err := composite.Reconcile(w.t.Context(), &composite.Env{
		Cluster: w.memory, Platform: w.platform(), Clock: w.clock, Def: w.def, Composites: store,
		Memory: w.memories[ref.Name],
	}, stored)
	w.must(err)
	return result
}

func (w *world) passClaim() claim.Result { return w.passClaimAt(claimRef.Key()) }

func (w *world) passClaimAt(key types.NamespacedName) claim.Result {
	w.t.Helper()
	env, err := claim.InMemory(w.memory, w.platform(), w.def, w.clock)
	w.must(err)
	result, _ := claim.Reconcile(w.t.Context(), env, env.Claims.Get(key)) // The claim's status has the error.
	return result
}

// settle runs every pass until none changes anything.
func (w *world) settle() {
	w.t.Helper()
	for range 12 {
		before := w.memory.Changes()
		claims, err := w.memory.List(cluster.Claims(w.def.CompositeResourceDefinition))
		w.must(err)
		for _, c := range claims {
			w.passClaimAt(c.Key)
		}
		composites, err := w.memory.List(cluster.Composites(w.def.CompositeResourceDefinition))
		w.must(err)
		for _, xr := range composites {
			w.passComposite(object.RefTo(xr.Decode().Object))
		}
		if w.memory.Changes() == before {
			return
		}
	}
	w.t.Fatal("the passes do not settle")
}

// sizes returns the size in each ConfigMap, by name. That of one which no composite controls is in parentheses.
func (w *world) sizes() map[string]string {
	all, err := w.memory.List(cluster.Query{GVK: configMap("").GVK()})
	w.must(err)
	sizes := map[string]string{}
	for _, o := range all {
		if sizes[o.Key.Name] = object.String(o.Decode().Object, "data", "size"); o.Controller == "" {
			sizes[o.Key.Name] = "(" + sizes[o.Key.Name] + ")"
		}
	}
	return sizes
}

// expectConditions takes each condition as its status, and a part of its message after a space.
func (w *world) expectConditions(ref object.Ref, want map[string]string) {
	w.t.Helper()
	for conditionType, text := range want {
		status, part, _ := strings.Cut(text, " ")
		if got := object.ConditionsOf(w.get(ref)).Get(conditionType); got.Status != status ||
			!strings.Contains(got.Message, part) {
			w.t.Errorf("%s of %s is %s %q, want %s", conditionType, ref, got.Status, got.Message, text)
		}
	}
}

func expect[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
