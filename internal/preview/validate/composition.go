package validate

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/apis/patch/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/rollout"
	"github.com/tenon-dev/tenon/internal/core/xrd"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/pipeline"
	"github.com/tenon-dev/tenon/internal/pipeline/gotemplate"
	"github.com/tenon-dev/tenon/internal/pipeline/patch"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
)

const (
	patchAndTransform = "function-patch-and-transform"
	goTemplating      = "function-go-templating"
)

// readOnly lists the built-in functions that change no composed resource.
var readOnly = []string{
	"function-auto-ready", "function-environment-configs", "function-extra-resources", "function-sequencer",
}

// A composition is one that is being checked.
type composition struct {
	*run
	doc  manifest.Document
	spec *v1.CompositionSpec
	// composite and xrd are nil if they are not known.
	composite *kinds.Kind
	xrd       *v1.CompositeResourceDefinition
	// earlier holds the kinds of the resources so far, by name.
	earlier map[string]*kinds.Kind
	// templates holds the resources so far whose templates can be read.
	templates []resourceTemplate
}

// A stage is a step of a pipeline, or the whole of mode Resources.
type stage struct {
	at      *field.Path
	builtin string
	// templates is set for the patch-and-transform language.
	templates *v1beta1.Resources
	dialect   patch.Dialect
}

// Composition returns what is wrong with one Composition, given the kinds that a cluster has.
func Composition(cluster *kinds.Cluster, doc *kinds.Composition) []Finding {
	r := &run{cluster: cluster, faulty: sets.New[faultyField](), noted: sets.New[string]()}
	r.checkComposition(doc)
	return newResult(1, r.findings).Findings
}

func (r *run) checkComposition(doc *kinds.Composition) {
	c := &composition{run: r, doc: doc.Document, spec: &doc.Value.Spec, earlier: map[string]*kinds.Kind{}}
	c.findComposite()
	stages := c.stages()
	c.compile(stages)
	for i, s := range stages {
		c.checkSelectors(s)
		if s.builtin == pipeline.GraphFunction {
			c.checkGraph(s.at.Child("resources"))
		}
		if s.builtin == goTemplating {
			c.checkVolatileValues(c.spec.Pipeline[i].Input, s.at)
		}
		if s.templates != nil {
			c.checkTemplates(s, stages[i+1:])
		}
	}
	c.checkFormerNames()
	if c.spec.Rollout != nil {
		for _, p := range rollout.NewPlan(c.spec.Rollout).Problems {
			c.reportNew(c.doc, Error, p.Path, problem{message: p.Message})
		}
	}
}

func (c *composition) reportAt(severity Severity, at *field.Path, p problem) {
	c.report(c.doc, severity, at.String(), p)
}

func (c *composition) findComposite() {
	ref, at := c.spec.CompositeTypeRef, field.NewPath("spec", "compositeTypeRef")
	if ref.APIVersion == "" || ref.Kind == "" {
		return
	}
	gvk := ref.GroupVersionKind()
	c.composite = c.kind(c.doc, gvk, at, Error)
	def := c.cluster.Definition(gvk.GroupKind())
	if def == nil || c.composite == nil {
		return
	}
	c.xrd = def.Value
	switch want := c.xrd.CompositeGVK(); {
	case gvk.Kind != want.Kind:
		p := problemf("%s is not the composite kind of its XRD", gvk.Kind)
		c.reportAt(Error, at.Child("kind"), p.suggesting(want.Kind))
		c.composite, _ = c.cluster.Kind(want)
	case xrd.CheckCompositeType(&c.xrd.Spec, v1.TypeReferenceTo(want), ref) != nil:
		p := problemf("the XRD's webhook converts %s to a referenceable version with other fields, "+
			"so this Composition is never selected", gvk.Version)
		c.reportAt(Error, at.Child("apiVersion"), p.suggesting(want.GroupVersion().String()))
	}
}

func (c *composition) stages() []stage {
	at := field.NewPath("spec")
	if c.spec.EffectiveMode() != v1.CompositionModePipeline {
		return []stage{{at: at, templates: patch.InputOf(c.spec), dialect: patch.Legacy}}
	}
	var stages []stage
	for i, s := range c.spec.Pipeline {
		at, name := at.Child("pipeline").Index(i), s.FunctionRef.Name
		next := stage{at: at.Child("input"), builtin: pipeline.Place(name, c.cluster.Function(name)).Builtin}
		if next.builtin == "" && name != "" {
			c.reportUncheckedFunction(name, at.Child("functionRef", "name"))
		}
		if next.builtin == patchAndTransform && s.Input != nil {
			// The decoder goes on past a value of the wrong type, which compile reports.
			next.templates = &v1beta1.Resources{}
			_ = kjson.Unmarshal(s.Input.Raw, next.templates)
		}
		stages = append(stages, next)
	}
	return stages
}

// checkVolatileValues is not among the engine's warnings, since a template may rotate a value on purpose.
func (c *composition) checkVolatileValues(input *runtime.RawExtension, at *field.Path) {
	if input == nil {
		return
	}
	found := &step.Report{}
	gotemplate.CheckVolatile(input.Raw, at, found)
	for _, p := range found.Warnings {
		c.report(c.doc, Warning, p.Path, problem{message: p.Message})
	}
}

// checkSelectors checks the composite's fields by which a step selects what it reads.
func (c *composition) checkSelectors(s stage) {
	var list *field.Path
	switch {
	case s.dialect == patch.Legacy:
		list = s.at.Child("environment", "environmentConfigs")
	case s.builtin == "function-environment-configs":
		list = s.at.Child("spec", "environmentConfigs")
	case s.builtin == "function-extra-resources":
		list = s.at.Child("spec", "extraResources")
	default:
		return
	}
	for i, source := range c.objectsAt(list) {
		for j, entry := range object.Slice(source, "selector", "matchLabels") {
			label, _ := entry.(map[string]any)
			if slices.Contains([]string{"", "FromCompositeFieldPath"}, object.String(label, "type")) {
				at := list.Index(i).Child("selector", "matchLabels").Index(j).Child("valueFromFieldPath")
				c.read(c.composite, object.String(label, "valueFromFieldPath"), at, Error)
			}
		}
	}
}

// checkGraph reports the kinds that have no schema, whose fields the compiler does not check. It also takes the
// templates, for checkFormerNames.
func (c *composition) checkGraph(list *field.Path) {
	for i, node := range c.objectsAt(list) {
		template, at := object.Map(node, "template"), list.Index(i).Child("template")
		ref := object.RefTo(template)
		if ref.APIVersion != "" && ref.Kind != "" && !strings.Contains(ref.APIVersion+ref.Kind, "${") {
			c.kind(c.doc, ref.GVK(), at, Warning)
		}
		if template != nil {
			optional := node["includeWhen"] != nil || node["forEach"] != nil
			c.addTemplate(resourceTemplate{name: object.String(node, "id"), object: template, at: at, optional: optional})
		}
	}
}

// objectsAt returns the items of a list, with nil for any that is no object.
func (c *composition) objectsAt(list *field.Path) []map[string]any {
	_, value, _ := manifest.Follow(c.doc.Object.Object, list.String())
	items, _ := value.([]any)
	objects := make([]map[string]any, len(items))
	for i, item := range items {
		objects[i], _ = item.(map[string]any)
	}
	return objects
}
