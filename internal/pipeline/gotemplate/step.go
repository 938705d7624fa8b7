// Package gotemplate is function-go-templating: the step that renders resources
// from a Go template. Templates run inside the controller, so they reach
// nothing outside their data, and all that they do is metered.
package gotemplate

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/lru"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// separator joins the items of inline.templates.
const separator = "\n---\n"

var knownOptions = []string{"missingkey=default", "missingkey=invalid", "missingkey=zero", "missingkey=error"}

type input struct {
	step.InputHeader
	Source string `json:"source"`
	Inline struct {
		Template  string   `json:"template"`
		Templates []string `json:"templates"`
	} `json:"inline"`
	Environment struct {
		Key string `json:"key"`
	} `json:"environment"`
	FileSystem struct {
		DirPath string `json:"dirPath"`
	} `json:"fileSystem"`
	Delims struct {
		Left  string `json:"left"`
		Right string `json:"right"`
	} `json:"delims"`
	Options []string `json:"options"`
	TTL     string   `json:"ttl"`
}

type templating struct {
	in *input
	// document is the input as templates see it.
	document step.Object
	ttl      time.Duration
	// inline is nil if the template comes from the environment; cache then holds
	// the programs by their text.
	inline *program
	cache  *lru.Cache
}

// Compile compiles the step's input.
func Compile(raw []byte, at *field.Path, report *step.Report) step.Step {
	return CompileWith(nil, raw, at, report)
}

// CompileWith is Compile for a function that has templates of its own, and so needs no input.
func CompileWith(files []File, raw []byte, at *field.Path, report *step.Report) step.Step {
	t := &templating{in: &input{}}
	if len(files) > 0 && len(raw) == 0 {
		raw = []byte("{}")
	}
	if !step.DecodeInput(raw, t.in, at, report) || !step.DecodeInput(raw, &t.document, at, report) {
		return t
	}
	// The function overlooks these two mistakes, so working inputs have them.
	tolerated := &step.Report{}
	t.ttl = step.CompileTTL(t.in.TTL, at.Child("ttl"), tolerated)
	report.Warnings = append(report.Warnings, tolerated.Errors...)
	if d := &t.in.Delims; (d.Left == "") != (d.Right == "") {
		report.Warnf(at.Child("delims"), "is ignored: set both left and right")
		d.Left, d.Right = "", ""
	}
	for i, option := range t.in.Options {
		if !slices.Contains(knownOptions, option) {
			report.Errorf(at.Child("options").Index(i), "%q is unknown: use one of %s", option, strings.Join(knownOptions, ", "))
		}
	}
	if len(files) > 0 && (t.in.Source == "" || t.in.Source == "FileSystem") {
		t.compileFiles(files, at, report)
		return t
	}
	switch t.in.Source {
	case "Inline":
		t.compileInline(at.Child("inline"), report)
	case "Environment":
		if t.in.Environment.Key == "" {
			report.Errorf(at.Child("environment", "key"),
				"is required for source Environment: name the key that holds the template")
		}
		t.cache = lru.New(maxCachedTemplates)
	case "FileSystem":
		report.Errorf(at.Child("source"), "FileSystem reads the function's own container, which a built-in step "+
			"does not have: annotate the Function with tenon.dev/runtime: image so that its image runs, or use source Inline")
	case "":
		report.Errorf(at.Child("source"), "is required: use Inline or Environment")
	default:
		report.Errorf(at.Child("source"), "%q is unknown: use Inline or Environment", t.in.Source)
	}
	return t
}

func (t *templating) compileInline(at *field.Path, report *step.Report) {
	parts := t.in.Inline.Templates
	if t.in.Inline.Template != "" {
		parts = []string{t.in.Inline.Template}
	}
	if len(parts) == 0 {
		report.Errorf(at.Child("template"), "is required for source Inline: set it, or list templates")
		return
	}
	var mistake *templateError
	switch t.inline, mistake = newProgram(parts, t.in); {
	case mistake == nil:
	case t.in.Inline.Template != "":
		report.Errorf(at.Child("template"), "%v", mistake)
	default:
		report.Errorf(at.Child("templates").Index(mistake.part), "%v", mistake)
	}
}

// Run implements step.Step.
func (t *templating) Run(ctx context.Context, req *step.Request, state *step.State) error {
	p, err := t.program(state)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, maxDuration, errTooSlow)
	defer cancel()

	r := &request{Request: req, state: state, input: t.document, found: req.Required}
	if p.readsSecrets {
		if err := r.loadConnectionDetails(ctx); err != nil {
			return err
		}
	}
	out, err := converge(ctx, p, r)
	if err != nil {
		return err
	}
	out.applyTo(state)
	r.shareFound()

	ttl, err := time.ParseDuration(object.Annotation(req.Composite, annotationTTL))
	if err != nil {
		ttl = t.ttl
	}
	state.RenderAgain(ttl)
	return nil
}

// converge runs the template until it has been given the objects that it asks
// for. As in the protocol, only the context carries over from run to run.
func converge(ctx context.Context, p *program, r *request) (*output, error) {
	m := &meter{ctx: ctx, account: budget.From(ctx), random: seeded(r.Request)}
	// The template may get a copy of all that it can see.
	if err := m.account.Hold(r.Size(r.state)); err != nil {
		return nil, err
	}
	answered := map[string]step.Selector{}
	for range maxRuns {
		text, err := p.run(m, r.data(p.own))
		if err != nil {
			return nil, err
		}
		out, err := readOutput(m, text, r.Composite)
		if err != nil {
			return nil, err
		}
		for _, data := range out.contexts {
			for key, value := range data {
				r.state.Context[key] = object.MergeInto(r.state.Context[key], value, object.MergeRules{})
			}
		}
		if reflect.DeepEqual(out.requirements, answered) {
			return out, nil
		}
		if err := r.fetch(ctx, out.requirements); err != nil {
			return nil, err
		}
		answered = out.requirements
	}
	return nil, errors.Errorf("the template's ExtraResources still change after %d runs: "+
		"make them depend on fewer other lookups", maxRuns)
}

func (t *templating) program(state *step.State) (*program, error) {
	if t.inline != nil {
		return t.inline, nil
	}
	key := t.in.Environment.Key
	text, ok := object.Map(state.Context, step.EnvironmentKey)[key].(string)
	if !ok {
		return nil, errors.Errorf("the environment has no text at key %q: load the template in an earlier step", key)
	}
	entry, _ := t.cache.Get(text)
	if p, ok := entry.(*program); ok {
		return p, nil
	}
	p, mistake := newProgram([]string{text}, t.in)
	if mistake != nil {
		return nil, errors.Wrapf(mistake, "the template at key %q of the environment", key)
	}
	t.cache.Add(text, p)
	return p, nil
}
