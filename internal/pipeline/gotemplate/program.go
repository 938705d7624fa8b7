package gotemplate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"text/template"
	"text/template/parse"

	"github.com/pkg/errors"
)

// rootName is the name by which a template can call itself.
const rootName = "manifests"

// A program is a parsed and instrumented template, safe for concurrent use.
type program struct {
	parts []string
	// files holds the name of each part, if they are files.
	files   []string
	trees   map[string]*parse.Tree
	options []string
	usage
	// idle holds instances, since binding functions costs more than a run.
	idle, idleRepeatable sync.Pool
}

// An instance is a program whose functions are bound to one run at a time.
type instance struct {
	*meter
	*usage
	template *template.Template
	// built holds the strings that the run has made of the author's text.
	built map[identity]traced
	// out is the output of the innermost template.
	out *buffer
	// failure is the innermost error of nested includes.
	failure error
}

func newProgram(parts []string, in *input) (*program, *templateError) {
	source := strings.Join(parts, separator)
	if len(source) > maxTemplateSize {
		return nil, &templateError{message: fmt.Sprintf("is larger than the limit of %d MiB", maxTemplateSize>>20)}
	}
	p := &program{parts: parts, trees: map[string]*parse.Tree{}}
	p.usage = usage{
		functions: map[string]bool{}, literals: map[identity]bool{}, names: map[string]bool{}, lookups: map[string]bool{},
	}
	isUnknown := func(option string) bool { return !slices.Contains(knownOptions, option) }
	p.options = slices.DeleteFunc(slices.Clone(in.Options), isUnknown)
	root := template.New(rootName).Delims(in.Delims.Left, in.Delims.Right)
	parsed, err := root.Funcs(library()).Funcs((&instance{}).helpers()).Parse(source)
	if err != nil {
		return nil, p.explain(err)
	}
	for _, t := range parsed.Templates() {
		if !p.instrument(t.Root) {
			return nil, &templateError{message: errTooNested.Error()}
		}
		p.trees[t.Name()] = t.Tree
	}
	return p, nil
}

func (p *program) newInstance(repeatable bool) (*instance, error) {
	in := &instance{template: template.New(rootName).Option(p.options...), usage: &p.usage}
	helpers, functions := in.helpers(), in.hooks()
	if repeatable {
		maps.Copy(helpers, in.repeatableFuncs())
	}
	for name := range p.functions {
		if fn := cmp.Or(helpers[name], library()[name]); fn != nil {
			functions[name] = in.metered(name, fn)
		}
	}
	in.template.Funcs(functions)
	for name, tree := range p.trees {
		if _, err := in.template.AddParseTree(name, tree); err != nil {
			return nil, errors.WithStack(err)
		}
	}
	return in, nil
}

// run returns the template's output.
func (p *program) run(m *meter, data any) (traced, error) {
	idle := &p.idle
	if m.random != nil {
		idle = &p.idleRepeatable
	}
	in, ok := idle.Get().(*instance)
	if !ok {
		var err error
		if in, err = p.newInstance(m.random != nil); err != nil {
			return traced{}, err
		}
	}
	in.meter = m
	text, err := in.execute(rootName, data)
	in.meter, in.built, in.failure = nil, nil, nil
	idle.Put(in)
	if err == nil {
		return text, nil
	}
	f := p.explain(err)
	if p.files != nil {
		return traced{}, errors.Wrap(f, f.file(p.files))
	}
	if len(p.parts) > 1 && f.line > 0 {
		return traced{}, errors.Wrapf(f, "templates[%d]", f.part)
	}
	return traced{}, errors.Wrap(f, "template")
}

func (in *instance) include(name string, data any) (string, error) {
	out, err := in.execute(name, data)
	if err != nil {
		return "", err
	}
	return out.text, in.remember(out)
}

func (in *instance) execute(name string, data any) (traced, error) {
	if in.template.Lookup(name) == nil {
		return traced{}, errors.New("no template of that name is defined")
	}
	outer, out := in.out, &buffer{meter: in.meter}
	in.out = out
	if err := in.template.ExecuteTemplate(out, name, data); err != nil && in.failure == nil {
		in.failure = err
	}
	in.out = outer
	return traced{out.text.String(), out.data}, in.failure
}
