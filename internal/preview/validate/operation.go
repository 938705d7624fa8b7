package validate

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	ops "github.com/tenon-dev/tenon/apis/ops/v1alpha1"
	tenon "github.com/tenon-dev/tenon/apis/tenon/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/operation"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/pipeline"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
)

// checkOperations reports what the engine would say of Operations, their parents, Actions and ActionRuns.
func (r *run) checkOperations(ctx context.Context) {
	template := field.NewPath("spec", "operationTemplate", "spec")
	for _, op := range decoded[ops.Operation](r, ops.OperationGVK) {
		r.checkOperation(op.Document, &op.Value.Spec, field.NewPath("spec"))
	}
	for _, c := range decoded[ops.CronOperation](r, ops.CronOperationGVK) {
		if _, err := operation.ParseSchedule(c.Value.Spec.Schedule); err != nil {
			r.reportNew(c.Document, Error, "spec.schedule", problem{message: err.Error()})
		}
		r.checkOperation(c.Document, &c.Value.Spec.OperationTemplate.Spec, template)
	}
	for _, w := range decoded[ops.WatchOperation](r, ops.WatchOperationGVK) {
		if q, err := operation.WatchQuery(w.Value.Spec.Watch); err != nil {
			r.reportNew(w.Document, Error, "spec.watch", problem{message: err.Error()})
		} else if q.GVK.Kind != "" && q.GVK.Version != "" {
			r.kind(w.Document, q.GVK, field.NewPath("spec", "watch"), Warning)
		}
		child := operation.Triggered(w.Value, operation.Change{Key: types.NamespacedName{Name: "any"}})
		r.checkOperation(w.Document, &child.Spec, template)
	}
	actions := map[string]*operation.Action{}
	for _, a := range decoded[tenon.Action](r, tenon.ActionGVK) {
		actions[a.Value.Name] = r.checkAction(a)
	}
	for _, run := range decoded[tenon.ActionRun](r, tenon.ActionRunGVK) {
		a := actions[run.Value.Spec.ActionRef.Name]
		if a == nil {
			r.noteOnce(run.Document, "spec.actionRef.name", problemf(
				"the parameters are not checked, because the files have no valid Action %s", run.Value.Spec.ActionRef.Name))
		} else if _, err := a.Parameters.Resolve(ctx, run.Value.Spec.Parameters); err != nil {
			r.reportNew(run.Document, Error, "spec.parameters", problem{message: err.Error()})
		}
	}
}

// decoded leaves out the documents that cannot be decoded, for which checkObject has said why.
func decoded[T any](r *run, gvk schema.GroupVersionKind) []kinds.Typed[T] {
	var out []kinds.Typed[T]
	for _, doc := range r.cluster.Others {
		if doc.Object.GroupVersionKind() != gvk {
			continue
		}
		if typed, err := kinds.Decode[T](r.cluster, doc); err == nil {
			out = append(out, typed)
		}
	}
	return out
}

func (r *run) checkOperation(doc manifest.Document, spec *ops.OperationSpec, at *field.Path) {
	program, err := operation.Compile(spec, r.functionsOf(doc, spec.Pipeline, at), at)
	r.reportCompiled(doc, program, err)
}

func (r *run) checkAction(a kinds.Typed[tenon.Action]) *operation.Action {
	gvk, at := a.Value.Spec.CompositeTypeRef.GroupVersionKind(), field.NewPath("spec")
	if gvk.Kind == "" || r.kind(a.Document, gvk, at.Child("compositeTypeRef"), Error) == nil {
		return nil
	}
	var xrd *v1.CompositeResourceDefinition
	if def := r.cluster.Definition(gvk.GroupKind()); def != nil {
		xrd = def.Value
	}
	compiled, err := operation.CompileAction(a.Value, xrd, r.functionsOf(a.Document, a.Value.Spec.Pipeline, at))
	if err != nil {
		r.reportCompiled(a.Document, nil, err)
		return nil
	}
	r.reportCompiled(a.Document, compiled.Program, nil)
	return compiled
}

// functionsOf also notes the steps whose input cannot be checked.
func (r *run) functionsOf(doc manifest.Document, steps []v1.PipelineStep, at *field.Path) *pipeline.Functions {
	c := &composition{run: r, doc: doc}
	for i, s := range steps {
		if name := s.FunctionRef.Name; name != "" && pipeline.Place(name, r.cluster.Function(name)).Builtin == "" {
			c.reportUncheckedFunction(name, at.Child("pipeline").Index(i).Child("functionRef", "name"))
		}
	}
	return c.functions()
}

func (r *run) reportCompiled(doc manifest.Document, program *pipeline.Program, err error) {
	for severity, p := range r.unreported(doc, reportOf(program, err)) {
		// The watched kind has been reported on.
		if !strings.HasPrefix(p.Path, "spec.watch.") {
			r.report(doc, severity, p.Path, fromMessage(doc, p.Path, p.Message))
		}
	}
}
