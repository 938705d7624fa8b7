package operation

import (
	"context"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	tenon "github.com/tenon-dev/tenon/apis/tenon/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline"
	"github.com/tenon-dev/tenon/internal/pipeline/graph"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// An Action is a compiled one.
type Action struct {
	// Claim is the kind that it runs on: the claim's, or the composite's if that is namespaced.
	Claim      schema.GroupVersionKind
	Parameters *Parameters
	Program    *pipeline.Program
}

// SplitName returns the two parts of an Action's name, such as backup and databases.example.org.
func SplitName(name string) (action, resource string) {
	action, resource, _ = strings.Cut(name, ".")
	return action, resource
}

// CompileAction checks an Action against the XRD of its composite, which is nil if there is none. Its error is a
// *pipeline.CompileError.
func CompileAction(a *tenon.Action, xrd *v1.CompositeResourceDefinition, fns *pipeline.Functions) (*Action, error) {
	report, at := &step.Report{}, field.NewPath("spec")
	composite := a.Spec.CompositeTypeRef.GroupVersionKind()
	out := &Action{Claim: claimKind(a, xrd, report)}
	if out.Parameters = CompileParameters(a.Spec.Parameters, at.Child("parameters"), report); len(report.Errors) > 0 {
		report.Sort()
		return nil, &pipeline.CompileError{Problems: report.Errors}
	}
	var err error
	o := graph.Operation{Composite: composite, Claim: out.Claim, Parameters: out.Parameters.openAPI}
	if out.Program, err = pipeline.CompileOperation(a.Spec.Pipeline, o, fns, at.Child("pipeline")); err != nil {
		return nil, err
	}
	return out, nil
}

// claimKind also checks the Action's name, from which admission learns what a run's author must be allowed to edit.
func claimKind(a *tenon.Action, xrd *v1.CompositeResourceDefinition, report *step.Report) schema.GroupVersionKind {
	composite, at := a.Spec.CompositeTypeRef.GroupVersionKind(), field.NewPath("spec", "compositeTypeRef")
	claim, plural := composite, ""
	switch {
	case xrd == nil:
		report.Errorf(at, "no XRD defines %s: create one", composite.GroupKind())
	case xrd.CompositeGVK().Kind != composite.Kind:
		report.Errorf(at.Child("kind"), "%s is not the composite kind of its XRD: use %s",
			composite.Kind, xrd.CompositeGVK().Kind)
	case xrd.OffersClaim():
		claim.Kind, plural = xrd.ClaimGVK().Kind, xrd.Spec.ClaimNames.Plural
	case xrd.EffectiveScope() == v1.ScopeNamespaced:
		plural = xrd.Spec.Names.Plural
	default:
		report.Errorf(at, "%s is cluster-scoped and has no claim, so no tenant can run an action on it: use an Operation",
			composite.Kind)
	}
	if action, resource := SplitName(a.Name); plural != "" && resource != plural+"."+claim.Group {
		report.Errorf(field.NewPath("metadata", "name"), "must end in the plural and the group of kind %s: use %s.%s.%s",
			claim.Kind, action, plural, claim.Group)
	}
	return claim
}

func (r *Runner) compileAction(ctx context.Context, a *tenon.Action, fns *pipeline.Functions) (*Action, error) {
	xrd, err := r.Platform.XRD(ctx, a.Spec.CompositeTypeRef.GroupVersionKind().GroupKind())
	if err != nil {
		return nil, err
	}
	return CompileAction(a, xrd, fns)
}

// CheckAction is the pass over an Action. It reports whether the Action can be run.
func (r *Runner) CheckAction(ctx context.Context, store cluster.Store, stored *cluster.Object) (cluster.Result, error) {
	own, a := newRecord(store, stored), &tenon.Action{}
	if err := decode(own.Object, a); err != nil || stored.Deleting {
		return cluster.Result{}, err
	}
	compiled, err := r.compileAction(ctx, a, r.Functions)
	if err == nil {
		err = r.checkRemote(ctx, a.Spec.Pipeline)
	}
	var ready object.Condition
	switch {
	case errors.As(err, new(waitError)):
		ready = object.Unready(object.ReasonWaiting, err.Error())
	case err != nil:
		ready = object.Unready(tenon.ReasonInvalid, err.Error())
	default:
		ready = object.Available()
		ready.Message = strings.Join(compiled.Program.Warnings(), "; ")
	}
	own.setConditions(r.Clock.Now(), ready)
	err = own.saveStatus(ctx, &a.Status)
	return cluster.Result{Wrote: own.wrote}, err
}
