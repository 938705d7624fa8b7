package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/pipeline"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
	"github.com/tenon-dev/tenon/internal/preview/render"
	"github.com/tenon-dev/tenon/test/bench/workload"
)

const (
	// corpusDir holds the recorded public Compositions, seen from the root of the repository.
	corpusDir = "../shared/corpus"
	// publicTemplates is how many of its largest templates are measured.
	publicTemplates = 3

	renderRounds    = 5
	rendersPerRound = 200
)

// renderFigures are the costs of one render.
type renderFigures struct{ allocations, bytes, seconds figure }

var (
	patchedRender   = renderFigures{"render.patched.allocations", "render.patched.bytes", "render.patched.seconds"}
	templatedRender = renderFigures{"render.templated.allocations", "render.templated.bytes", "render.templated.seconds"}
	publicRender    = renderFigures{"render.public.allocations", "render.public.bytes", "render.public.seconds"}
)

func renderRows() []row {
	of := func(what string, f renderFigures, allocations *target) []row {
		return []row{
			{"Allocations to render " + what, workload.Resources, count, []figure{f.allocations}, nil, allocations},
			{"Memory allocated to render " + what, workload.Resources, kibibytes, []figure{f.bytes}, nil, nil},
			{"Time to render " + what, workload.Resources, microseconds, []figure{f.seconds}, nil, nil},
		}
	}
	return slices.Concat(
		of("# resources: patch-and-transform", patchedRender, nil),
		of("# resources: go-templating", templatedRender, atMost("591", 591)),
		of("a public template of # bytes", publicRender, nil),
	)
}

func microseconds(s float64) string { return fmt.Sprintf("%.0f µs", s*1e6) }

// renderJobs measures the code that the benchmark itself was built with, so it has a job for no other engine.
func (o options) renderJobs(engines []*engine) []job {
	i := slices.IndexFunc(engines, func(e *engine) bool { return e.Name == tenonName })
	if i < 0 || len(o.takes(engines[i], "render")) == 0 {
		return nil
	}
	return []job{{
		title: tenonName + ": render", engine: engines[i], measure: measureRender, inProcess: true,
		estimate: 10 * time.Second,
	}}
}

func measureRender(ctx context.Context, t *trial) error {
	for figures, w := range map[renderFigures]workload.Workload{
		patchedRender:   workload.Patched("render", workload.Resources),
		templatedRender: workload.Templated("render", workload.Resources),
	} {
		var docs []manifest.Document
		for _, obj := range append(w.Definitions, w.Claim("stack")) {
			docs = append(docs, manifest.Document{Object: obj})
		}
		if err := t.timeRenders(ctx, figures, workload.Resources, docs); err != nil {
			return err
		}
	}
	cases, err := readCorpus(corpusDir)
	if err != nil {
		return err
	}
	if len(cases) == 0 {
		progress("  skipping the public templates: %s is absent, or has none", corpusDir)
	}
	for _, c := range cases[:min(len(cases), publicTemplates)] {
		progress("  the template of %d bytes is that of %s", c.templateSize, c.dir)
		if err := t.timeRenders(ctx, publicRender, c.templateSize, c.docs); err != nil {
			return errors.Wrap(err, c.dir)
		}
	}
	return nil
}

// timeRenders measures the whole pipeline of a Composition, for the claim or composite that is the last document.
// The resources exist, as they do in most passes.
func (t *trial) timeRenders(ctx context.Context, f renderFigures, size int, docs []manifest.Document) error {
	definitions, err := kinds.New(docs)
	if err != nil {
		return err
	}
	renderer := render.New(definitions, render.Options{})
	defer renderer.Close()
	settled, err := renderer.Render(ctx, render.Input{Object: docs[len(docs)-1].Object.Object, AssumeReady: true})
	if err != nil {
		return err
	}
	req := &step.Request{Composite: settled.Object, Resources: map[string]document{}, Reader: fixedObjects(docs)}
	for _, r := range settled.Resources {
		req.Resources[r.Name] = r.Object
	}
	isChosen := func(c kinds.Composition) bool { return c.Value.Name == settled.Composition }
	chosen := definitions.Compositions[slices.IndexFunc(definitions.Compositions, isChosen)]
	program, err := pipeline.Compile(&chosen.Value.Spec, nil)
	if err != nil {
		return err
	}
	for range renderRounds {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		start := time.Now()
		for range rendersPerRound {
			if _, err := program.Run(ctx, req); err != nil {
				return err
			}
		}
		t.record(f.seconds, size, time.Since(start).Seconds()/rendersPerRound)
		runtime.ReadMemStats(&after)
		t.record(f.allocations, size, float64((after.Mallocs-before.Mallocs)/rendersPerRound))
		t.record(f.bytes, size, float64(after.TotalAlloc-before.TotalAlloc)/rendersPerRound)
	}
	return nil
}

// A corpusCase is a public Composition with all that it needs. Its input is the last document.
type corpusCase struct {
	dir          string
	docs         []manifest.Document
	templateSize int
}

// readCorpus returns the cases that have Go templates, the largest first.
func readCorpus(root string) ([]corpusCase, error) {
	var cases []corpusCase
	dirs, _ := filepath.Glob(filepath.Join(root, "*")) // Only a bad pattern is an error.
	for _, dir := range dirs {
		var paths []string
		for _, name := range []string{"stubs", "extra", "definition", "composition", "input"} {
			found, _ := filepath.Glob(filepath.Join(dir, name+".yaml"))
			paths = append(paths, found...)
		}
		docs, err := manifest.Reader{Warn: func(*manifest.Error) {}}.Read(paths...)
		if err != nil {
			return nil, err
		}
		c := corpusCase{dir: dir, docs: docs}
		for _, doc := range docs {
			c.templateSize += templateSize(doc.Object)
		}
		if c.templateSize > 0 {
			cases = append(cases, c)
		}
	}
	slices.SortStableFunc(cases, func(a, b corpusCase) int { return cmp.Compare(b.templateSize, a.templateSize) })
	return cases, nil
}

// templateSize adds up the inline Go templates of a Composition.
func templateSize(composition *unstructured.Unstructured) (size int) {
	for _, item := range object.Slice(composition.Object, "spec", "pipeline") {
		s, _ := item.(document)
		inline := object.Map(s, "input", "inline")
		size += len(object.String(inline, "template"))
		for _, part := range object.Slice(inline, "templates") {
			text, _ := part.(string)
			size += len(text)
		}
	}
	return size
}

// fixedObjects is a step.Reader of documents, in which nothing has connection details.
type fixedObjects []manifest.Document

func (docs fixedObjects) Objects(_ context.Context, s step.Selector) ([]document, error) {
	var found []document
	for _, doc := range docs {
		if o := doc.Object; o.GetAPIVersion() == s.APIVersion && o.GetKind() == s.Kind &&
			(s.Name == "" || o.GetName() == s.Name) && (s.Namespace == "" || o.GetNamespace() == s.Namespace) &&
			labels.ValidatedSetSelector(s.Labels).Matches(labels.Set(o.GetLabels())) {
			found = append(found, object.CloneMap(o.Object))
		}
	}
	return found, nil
}

func (fixedObjects) ConnectionDetails(context.Context, document) (map[string][]byte, error) {
	return nil, nil
}
