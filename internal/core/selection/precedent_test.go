package selection

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/yaml"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/memory"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// inFiles is the creation time of a Composition that is not in a cluster.
const inFiles = -1

func TestNewCompositesGetWhatEarlierOnesGot(t *testing.T) {
	on := func(composition, metadata, spec string) string {
		return fmt.Sprintf(`{metadata: {finalizers: [%s], %s}, spec: {compositionRef: {name: %s}, compositionRevisionRef: {name: %[3]s-1}, %s}}`,
			object.FinalizerComposite, metadata, composition, spec)
	}
	const (
		exception = `annotations: {` + object.AnnotationNonDefault + `: "true"}`
		gold      = `compositionSelector: {matchLabels: {tier: gold}}`
	)
	type seconds = map[string]int
	for name, tc := range map[string]struct {
		created    seconds
		composites []string
		gold       bool
		partial    bool
		want       string
	}{
		"files":                       {created: seconds{"m": inFiles, "a": inFiles}, want: "a"},
		"one apply":                   {created: seconds{"m": 0, "a": 1}, want: "a"},
		"added later":                 {created: seconds{"m": 0, "a": 2}, want: "m"},
		"about to be added":           {created: seconds{"m": 0, "a": inFiles}, want: "m"},
		"in a shard with no claim":    {created: seconds{"m": 0, "a": 1}, partial: true, want: "m"},
		"in the same second":          {created: seconds{"m": 0, "a": 0}, composites: []string{on("m", "", "")}, want: "m"},
		"restored in the other order": {created: seconds{"m": 9, "a": 0}, composites: []string{on("m", "", "")}, want: "m"},
		"tried by one claim": {
			created: seconds{"m": 0, "a": 0}, composites: []string{on("m", "", ""), on("a", exception, "")}, want: "m",
		},
		"named by a composite that has had no pass": {
			created: seconds{"m": 0, "a": 0}, want: "m",
			composites: []string{on("m", "", ""), `{metadata: {}, spec: {compositionRef: {name: a}}}`},
		},
		"a switch that has had no pass": {
			created: seconds{"m": 0, "a": 0}, want: "m",
			composites: []string{on("m", "", ""), strings.Replace(on("a", "", ""), "a-1", "m-1", 1)},
		},
		"both were given out": {
			created: seconds{"m": 0, "a": 9}, composites: []string{on("m", "", ""), on("a", "", "")}, want: "a",
		},
		"no longer there": {created: seconds{"m": 0, "a": 9}, composites: []string{on("z", "", "")}, want: "m"},
		"the same selector": {
			created: seconds{"m": 0, "a": 0}, composites: []string{on("m", "", gold), on("a", "", "")}, gold: true, want: "m",
		},
		"another selector": {created: seconds{"m": 0, "a": 0}, composites: []string{on("m", "", gold)}, want: "a"},
	} {
		t.Run(name, func(t *testing.T) {
			def := &v1.CompositeResourceDefinition{}
			def.Spec.Group, def.Spec.Names.Kind = "g", "X"
			def.Spec.Versions = []v1.CompositeResourceDefinitionVersion{{Name: "v1", Referenceable: true}}
			var store listedStore
			for i, text := range tc.composites {
				var doc map[string]any
				if err := yaml.Unmarshal([]byte(text), &doc); err != nil {
					t.Fatal(err)
				}
				doc = object.WithMetadata(doc, map[string]string{"name": fmt.Sprint(i), "uid": fmt.Sprint(i)})
				doc["apiVersion"], doc["kind"] = "g/v1", "X"
				store.objects = append(store.objects, memory.NewRecord(doc).Object(cluster.Composites(def)))
			}
			var choice object.Choice
			if tc.gold {
				choice.Selector = map[string]string{"tier": "gold"}
			}
			selector := Selector{Source: agedSource{created: tc.created}}.Among(store, tc.partial)
			got, err := selector.SelectAllowed(t.Context(), def, choice, func(string) error { return nil })
			if err != nil || got.Name != tc.want {
				t.Errorf("got %v and the error %v, want %s", got, err, tc.want)
			}
		})
	}
}

func TestABurstOfChoicesSharesOneVisitOfTheComposites(t *testing.T) {
	def := &v1.CompositeResourceDefinition{}
	started := func(composition string) listedStore {
		return listedStore{objects: []*cluster.Object{memory.NewRecord(map[string]any{
			"apiVersion": "g/v1", "kind": "X",
			"metadata": map[string]any{"name": "x", "uid": composition, "finalizers": []any{object.FinalizerComposite}},
			"spec": map[string]any{
				"compositionRef": map[string]any{"name": composition}, "compositionRevisionRef": map[string]any{"name": "r"},
			},
		}).Object(cluster.Query{GVK: schema.FromAPIVersionAndKind("g/v1", "X")})}}
	}
	now := clocktesting.NewFakePassiveClock(time.Unix(0, 0))
	cache := &PrecedentCache{Clock: now}
	for _, step := range []struct {
		wait         time.Duration
		stored, want string
	}{{0, "a", "a"}, {0, "b", "a"}, {precedentLife, "b", "b"}} {
		now.SetTime(now.Now().Add(step.wait))
		if got := cache.read(def, started(step.stored)); !got.Has(precedent{composition: step.want, revision: "r"}) {
			t.Errorf("%+v: got %v", step, got)
		}
	}
}

type listedStore struct {
	cluster.Store
	objects []*cluster.Object
}

func (s listedStore) List() []*cluster.Object { return s.objects }

// agedSource has Compositions that were created at the given seconds. Each has a revision NAME-1.
type agedSource struct {
	Source
	created map[string]int
}

func (s agedSource) Compositions(context.Context, schema.GroupKind) (all []v1.Composition, _ error) {
	for name, second := range s.created {
		comp := v1.Composition{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"tier": "gold"}}}
		comp.Spec.CompositeTypeRef = v1.TypeReference{APIVersion: "g/v1", Kind: "X"}
		if second != inFiles {
			comp.CreationTimestamp = metav1.NewTime(time.Unix(int64(second), 0))
		}
		all = append(all, comp)
	}
	return all, nil
}

func (agedSource) Revision(_ context.Context, name string) (*v1.CompositionRevision, error) {
	labels := map[string]string{v1.LabelCompositionName: strings.TrimSuffix(name, "-1")}
	return &v1.CompositionRevision{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}, nil
}
