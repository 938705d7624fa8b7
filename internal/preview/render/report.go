package render

import (
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/core/ledger"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/xrd"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// report gives the composite the status that the engine would.
func (p *pass) report(state *step.State, targets []*target) error {
	status := p.ledger.AsStored(state, "status", object.AuthorStatus(state.Composite.Object))
	if err := p.checkStatus(status); err != nil {
		return err
	}
	for _, t := range targets {
		if t.Err == nil && len(t.Handle.ignored) > 0 {
			state.Warn("%s", t.AppliedWithout(t.Handle.ignored))
		}
	}
	var unpruned []string
	for _, r := range p.out.Pruned {
		if r.Err != nil {
			unpruned = append(unpruned, r.Err.Error())
		}
	}
	failure := p.out.Unpublished
	if failure == nil && len(unpruned) > 0 {
		failure = errors.New(strings.Join(unpruned, "; "))
	}
	p.setStatus(status, state, targets, failure)
	return nil
}

func (p *pass) setStatus(status map[string]any, state *step.State, targets []*target, failure error) {
	report := ledger.Report[*application]{Composite: p.xr, State: state, Targets: targets, Err: failure, Secrets: &p.secrets}
	report.Complete(status, now())
	if published := object.Value(p.xr.Object, "status", object.FieldConnectionDetails); published != nil {
		status[object.FieldConnectionDetails] = published
	}
	p.xr.Object["status"] = status
}

// checkStatus says why the XRD's schema would refuse a status.
func (p *pass) checkStatus(status map[string]any) error {
	if p.kind == nil || p.options.SkipValidation || len(status) == 0 {
		return nil
	}
	shape := p.kind.Schema.Properties["status"]
	var problems []string
	errs := validation.ValidateCustomResource(field.NewPath("status"), status, validation.NewSchemaValidatorFromOpenAPI(shape.ToKubeOpenAPI()))
	for _, e := range withoutGuesses(errs, Object{"status": status}) {
		problems = append(problems, e.Error())
	}
	if len(problems) == 0 {
		return nil
	}
	slices.Sort(problems)
	return errors.Errorf("the Composition's status is refused: %s", xrd.Summary(problems))
}
