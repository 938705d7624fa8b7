package patch

import (
	"fmt"
	"slices"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/schemapath"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// notFoundIn says why no composite of a schema can have the path, or returns nil.
func (p Path) notFoundIn(schema *structuralschema.Structural) *schemapath.NotFound {
	_, end := schemapath.Kind{Name: "the XRD", Schema: schema}.Resolve(p.segments, false)
	if end == nil || end.InSomeClusters {
		return nil
	}
	return end
}

func unknownSourceMessage(source Path, end *schemapath.NotFound) string {
	message := end.Message
	if end.Suggestion != "" {
		message += " (did you mean " + end.Suggestion + "?)"
	}
	return fmt.Sprintf("the patch from %s changes nothing, because %s: "+
		"correct or remove the patch, or add the field to the XRD", source, message)
}

// CheckSchema warns of each patch that reads a field that the composite's schema lacks.
func (s *Step) CheckSchema(schema *structuralschema.Structural, report *step.Report) {
	// A patch set's patches occur once for each resource that includes it.
	seen := map[*Path]bool{}
	check := func(patches []patch) {
		for _, p := range patches {
			if p.from != OnComposite || seen[&p.sources[0]] {
				continue
			}
			seen[&p.sources[0]] = true
			for _, source := range p.sources {
				if end := source.notFoundIn(schema); end != nil {
					report.Warnf(p.at, "%s", unknownSourceMessage(source, end))
				}
			}
		}
	}
	check(s.environment)
	for i := range s.templates {
		check(s.templates[i].patches)
	}
	if s.secret != nil {
		check(s.secret.patches)
	}
}

// hasUnknownSource reports whether a patch depends on a field that the schema lacks,
// and whether that looks like a misspelling of one that it has. missing is the
// patch's first source without a value, or nil.
func (r *run) hasUnknownSource(p *patch, missing *Path) (lacks, misspelt bool) {
	for _, source := range p.sources {
		switch {
		case p.from == OnEnvironment:
			for _, unset := range r.state.UnsetEnvironment {
				if target := (Path{segments: unset.Path}); target.isPrefixOf(source) || source.isPrefixOf(target) {
					lacks, misspelt = lacks || missing != nil || unset.Misspelt, misspelt || unset.Misspelt
				}
			}
		case p.from == OnComposite && missing != nil && r.req.Schema != nil:
			if end := source.notFoundIn(r.req.Schema); end != nil {
				lacks, misspelt = true, misspelt || end.Suggestion != ""
				r.warnOnce(unknownSourceMessage(source, end))
			}
		}
	}
	return lacks, misspelt
}

func (r *run) warnOnce(message string) {
	if !slices.ContainsFunc(r.state.Results, func(result step.Result) bool { return result.Message == message }) {
		r.state.Warn("%s", message)
	}
}

// noteUnset records whether a patch leaves its target in the environment unset
// for want of a field in the schema.
func (r *run) noteUnset(p *patch, missing *Path) {
	if p.to != OnEnvironment || p.badTarget != nil {
		return
	}
	if lacks, misspelt := r.hasUnknownSource(p, missing); lacks {
		r.state.UnsetEnvironment = append(r.state.UnsetEnvironment, step.Unset{Path: p.target.segments, Misspelt: misspelt})
	} else if missing == nil {
		r.state.UnsetEnvironment = slices.DeleteFunc(r.state.UnsetEnvironment, func(u step.Unset) bool {
			return p.target.isPrefixOf(Path{segments: u.Path})
		})
	}
}

// keepApplied gives a patch's target the value that the composite last applied there, and leaves other
// writers' values alone. Earlier patches to the target still take effect, unless this patch looks misspelt and
// so was meant to override them.
func (r *run) keepApplied(res *rendering, p *patch, misspelt bool) error {
	if res.live == nil || p.badTarget != nil || p.target.namesObject() {
		return nil //nolint:nilerr // A path that cannot be parsed has no value to keep.
	}
	var applied step.Object
	if r.req.Applied != nil {
		applied = r.req.Applied(res.name)
	}
	if applied == nil {
		applied = res.live
	}
	yields := !misspelt && slices.ContainsFunc(res.written, func(earlier *patch) bool {
		return p.target.isPrefixOf(earlier.target)
	})
	for _, at := range p.target.expand(res.desired.Object) {
		value := object.Clone(at.lookup(applied))
		if value == nil {
			continue
		}
		if rendered := at.lookup(res.desired.Object); yields && rendered != nil {
			value = object.MergeInto(value, rendered, object.MergeRules{})
		}
		if err := at.Set(res.desired.Object, value); err != nil {
			return err
		}
		res.keptLive = true
	}
	r.explainKept(res)
	return nil
}

// isPrefixOf reports whether the other path is this one, or leads through it.
func (p Path) isPrefixOf(other Path) bool {
	return len(p.segments) <= len(other.segments) && slices.Equal(p.segments, other.segments[:len(p.segments)])
}

// namesObject reports whether the path is that of a name, which an object keeps anyway.
func (p Path) namesObject() bool {
	return p.String() == "metadata.name" || p.String() == "metadata.namespace"
}
