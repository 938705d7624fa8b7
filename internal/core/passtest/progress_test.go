package passtest

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/health"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/revision"
)

// links is the length of a chain. It takes more passes than a render that never settles is allowed.
const links = 24

// eachLink repeats a text, with THIS and PREVIOUS in place of the names of a link and of the one before it.
func eachLink(first, others, separator string) string {
	all := []string{strings.ReplaceAll(first, "THIS", "link00")}
	for i := 1; i < links; i++ {
		names := strings.NewReplacer("THIS", fmt.Sprintf("link%02d", i), "PREVIOUS", fmt.Sprintf("link%02d", i-1))
		all = append(all, names.Replace(others))
	}
	return strings.Join(all, separator)
}

// readyMap is a go template's output for a ConfigMap that is ready once it exists.
func readyMap(name, size string) string {
	return `
---
{apiVersion: v1, kind: ConfigMap, data: {size: "` + size + `"}, metadata: {name: ` + name + `, namespace: team,
  annotations: {gotemplating.fn.crossplane.io/composition-resource-name: ` + name + `,
    gotemplating.fn.crossplane.io/ready: "True"}}}
`
}

func templateStep(text string) string {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return `{step: render, functionRef: {name: function-go-templating},
  input: {source: Inline, inline: {template: ` + string(quoted) + `}}}`
}

func (w *world) pipeline(steps string) {
	comp := decode[v1.Composition](w.t, `{metadata: {name: main}, spec: {mode: Pipeline, pipeline: [`+steps+`],
  compositeTypeRef: {apiVersion: example.org/v1, kind: XWidget}}}`)
	comp.Status.CurrentRevision = revision.Of(comp).Name
	w.compositions["main"] = comp
}

// expectProgress runs passes until the composite rests. All but the last few that write must make progress.
func (w *world) expectProgress(what string, lastFew int) {
	w.t.Helper()
	charged := 0
	for range 4 * links {
		result := w.passComposite(compositeRef)
		switch {
		case result.Err != nil || result.Hold > 0:
			w.t.Fatalf("%s: held for %s, with error %v", what, result.Hold, result.Err)
		case result.Wrote && !result.Progressed:
			charged++
		case !result.Wrote && charged > lastFew:
			w.t.Fatalf("%s: %d passes wrote without progress", what, charged)
		case !result.Wrote:
			return
		}
	}
	w.t.Fatalf("%s does not end", what)
}

func TestAChainMakesProgress(t *testing.T) {
	node := func(size string) string {
		return `{id: THIS, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: THIS, namespace: team},
  data: {size: "${` + size + `}"}}}`
	}
	const size = "{{ $.observed.composite.resource.spec.size }}"
	const previous = `{{ with getComposedResource $ "PREVIOUS" }}`
	for name, steps := range map[string]string{
		"a Graph": `{step: graph, functionRef: {name: function-graph}, input: {apiVersion: tenon.dev/v1alpha1, kind: Graph,
  resources: [` + eachLink(node("composite.spec.size"), node("PREVIOUS.data.size"), ", ") + `]}}`,
		"a template": templateStep(
			eachLink(readyMap("THIS", size), previous+readyMap("THIS", "{{ .data.size }}")+"{{ end }}", "")),
		"a sequence": templateStep(eachLink(readyMap("THIS", size), readyMap("THIS", size), "")) + `,
  {step: order, functionRef: {name: function-sequencer}, input: {apiVersion: sequencer.fn.crossplane.io/v1beta1,
    kind: Input, rules: [{sequence: [` + eachLink("THIS", "THIS", ", ") + `]}]}}`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.pipeline(steps)
			for _, size := range []string{"small", "large"} {
				w.resize(size)
				w.expectProgress("becoming "+size, 2)
				expect(t, "the last link", size, w.sizes()[fmt.Sprint("link", links-1)])
			}
			w.pipeline(templateStep("# nothing"))
			w.expectProgress("the prune", 8)
			expect(t, "what is left", nil, w.sizes())
		})
	}
}

func TestAFightMakesNoProgress(t *testing.T) {
	const random = "{{ randAlpha 12 | lower }}"
	const id = `{{ dig "status" "id" "" $.observed.composite.resource }}`
	all := func(size string) string { return eachLink(readyMap("THIS", size), readyMap("THIS", size), "") }
	link := func(pass int) object.Ref { return configMap(fmt.Sprintf("link%02d", pass%links)) }
	for name, c := range map[string]struct {
		output string
		// interfere comes before each pass.
		interfere func(w *world, pass int)
		// most is how many passes may count as progress, beside the one that creates the resources.
		most int
	}{
		"another writer deletes": {all("a"), func(w *world, pass int) { w.delete(link(pass)) }, 0},
		"another writer edits":   {all("a"), func(w *world, pass int) { w.patch(link(pass), "data: {size: b}") }, 0},
		"a new value each time":  {all(random), nil, 2},
		"a new name each time":   {all("a") + "{{ $name := randAlpha 12 | lower }}" + readyMap("{{ $name }}", "a"), nil, 0},
		"a status that feeds back": {
			all(id) + "\n---\n{apiVersion: example.org/v1, kind: XWidget, status: {id: x" + id + "}}", nil, 2,
		},
		"a resource that comes and goes": {
			all("a") + onlyIf(`eq $.observed.composite.resource.spec.size "0"`, readyMap("extra", "a")),
			func(w *world, pass int) { w.resize(fmt.Sprintf(`"%d"`, pass%2)) }, 4,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.pipeline(templateStep(c.output))
			w.resize("small")
			w.passComposite(compositeRef)
			progressed := 0
			for pass := range 14 {
				if c.interfere != nil {
					c.interfere(w, pass)
				}
				result := w.passComposite(compositeRef)
				if result.Err != nil || !result.Wrote {
					t.Fatalf("pass %d is no fight: it wrote nothing, or failed with %v", pass, result.Err)
				}
				if result.Progressed {
					progressed++
				}
				w.clock.SetTime(w.clock.Now().Add(max(result.Hold, 20*time.Second)))
			}
			if progressed > c.most {
				t.Errorf("%d passes count as progress, want at most %d", progressed, c.most)
			}
		})
	}
}

func TestNestingCostsEachLevelTheSame(t *testing.T) {
	const depth = 12
	w := newWorld(t)
	level := func(i int) string { return fmt.Sprint("level", i) }
	for i := 1; i < depth; i++ {
		w.compose(level(i), `{name: inner, patches: [{fromFieldPath: spec.size}], base: {apiVersion: example.org/v1,
  kind: XWidget, spec: {compositionRef: {name: `+level(i+1)+`}}}}`)
	}
	w.compose(level(depth), plain("a"))
	top := object.Ref{APIVersion: compositeRef.APIVersion, Kind: compositeRef.Kind, Name: "top"}

	for _, size := range []string{"small", "large"} {
		w.apply(top, "spec: {compositionRef: {name: level1}, size: "+size+"}")
		// Every level above hears of each step down before the next, which is the worst order.
		path, writes := []object.Ref{top}, 0
		for len(path) <= depth {
			if len(path) == depth {
				w.expectConditions(top, map[string]string{object.TypeHealthy: "Unknown " + health.AwaitsEngine})
			}
			for i := len(path) - 1; i >= 0; i-- {
				if w.passComposite(path[i]).Wrote {
					writes++
				}
			}
			path = append(path, object.AsComposite(w.get(path[len(path)-1])).ResourceRefs()[0])
		}
		expect(t, "passes that wrote", 2*depth-1, writes)
		expect(t, "sizes", map[string]string{"a": size}, w.sizes())
		w.expectConditions(top, map[string]string{object.TypeHealthy: "True", object.TypeReady: "True"})
	}
}

func TestTheHoldOfAnOrphanEndsAfterARestart(t *testing.T) {
	w := settled(t, template("a", orphan, ""))
	w.patch(compositeRef, "metadata: {finalizers: ["+object.FinalizerComposite+", "+metav1.FinalizerDeleteDependents+"]}")
	w.delete(compositeRef)
	w.passComposite(compositeRef)
	clear(w.memories)
	wait := w.passComposite(compositeRef).After
	held := func() bool { return object.Label(w.get(configMap("a")), object.LabelHeldFor) != "" }
	expect(t, "held at first", true, held())
	w.wait(wait)
	expect(t, "held in the end", false, held())
}
