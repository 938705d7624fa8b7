package render

import (
	"context"
	"maps"
	"slices"

	"github.com/pkg/errors"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenon-dev/tenon/apis/tenon/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/policy"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

func (r *Renderer) loadPolicies(ctx context.Context) ([]*policy.Policy, error) {
	objects, err := r.source.kind(ctx, v1alpha1.ClaimPolicyGVK)
	if err != nil {
		return nil, err
	}
	return compilePolicies(slices.Collect(maps.Values(objects)))
}

func compilePolicies(objects []Object) ([]*policy.Policy, error) {
	var all []*policy.Policy
	for _, obj := range objects {
		source := &v1alpha1.ClaimPolicy{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj, source); err != nil {
			return nil, errors.Wrapf(err, "cannot read %s", object.RefTo(obj))
		}
		all = append(all, policy.Compile(source))
	}
	return all, nil
}

// allPolicies returns the Renderer's policies and the Input's.
func (t *tree) allPolicies(ctx context.Context) ([]*policy.Policy, error) {
	return t.ownPolicies.get(func() ([]*policy.Policy, error) {
		shared, err := t.policies.get(func() ([]*policy.Policy, error) { return t.loadPolicies(ctx) })
		if err != nil {
			return nil, err
		}
		own, err := compilePolicies(slices.DeleteFunc(slices.Clone(t.input.Objects), func(obj Object) bool {
			return object.RefTo(obj).GVK() != v1alpha1.ClaimPolicyGVK
		}))
		replaced := func(p *policy.Policy) bool {
			return slices.ContainsFunc(own, func(o *policy.Policy) bool { return o.Name == p.Name })
		}
		return append(slices.DeleteFunc(slices.Clone(shared), replaced), own...), err
	})
}

// policiesIn returns the policies that hold in a namespace, or outside any.
func (t *tree) policiesIn(ctx context.Context, namespace string) ([]*policy.Policy, error) {
	all, err := t.allPolicies(ctx)
	if len(all) == 0 || err != nil {
		return nil, err
	}
	namespaceLabels, err := t.namespaceLabels(ctx, namespace)
	return slices.DeleteFunc(slices.Clone(all), func(p *policy.Policy) bool {
		return !p.Everywhere() && (namespace == "" || !p.Selects(namespaceLabels))
	}), err
}

// judge says why policies would refuse a claim or a namespaced composite. A
// violation that is tolerated is only a warning.
func (t *tree) judge(ctx context.Context, obj Object, tolerated func(policy.Violation) bool) (warnings []string, err error) {
	policies, err := t.policiesIn(ctx, object.KeyOf(obj).Namespace)
	var refusals []string
	for _, p := range policies {
		for _, v := range p.JudgeNew(object.RefTo(obj).GVK().GroupKind()) {
			if !tolerated(v) {
				refusals = append(refusals, v.String())
			}
		}
		for _, v := range p.JudgeClaim(ctx, obj) {
			if tolerated(v) {
				warnings = append(warnings, v.String())
			} else {
				refusals = append(refusals, v.String())
			}
		}
	}
	if len(refusals) > 0 {
		return nil, errors.New("refused by " + policy.Summary(refusals))
	}
	slices.Sort(warnings)
	return warnings, err
}

// judgeClaim judges the claim with the values that its composite would have. It
// tolerates what the composite has violated all along.
func (b *binding) judgeClaim(ctx context.Context, intent Object, schema *structuralschema.Structural) error {
	earlier, err := b.original(ctx, b.ref)
	if err != nil {
		return err
	}
	_, bound := object.RefAt(earlier, "spec", object.FieldClaimRef)
	values := policy.AsClaim(b.claim.Object, intent, schema)
	warnings, err := b.judge(ctx, values, func(v policy.Violation) bool {
		return bound && v.Predates(values, policy.AsClaim(b.claim.Object, earlier, schema))
	})
	b.warnings = append(b.warnings, warnings...)
	return err
}

// judgeComposite judges a namespaced composite, which stands in for a claim. Like
// the engine, it leaves it to admission to refuse an edit of one that has resources.
func (p *pass) judgeComposite(ctx context.Context) (err error) {
	if p.xr.GetNamespace() != "" {
		p.warnings, err = p.judge(ctx, p.xr.Object, func(policy.Violation) bool { return len(p.xr.ResourceRefs()) > 0 })
	}
	return err
}

// judgeResources says why none of the targets may be applied, by the policies of
// every claim and composite from this one up.
func (p *pass) judgeResources(ctx context.Context, state *step.State, targets []*target) error {
	var findings []string
	for _, owner := range p.owners {
		policies, err := p.policiesIn(ctx, owner.Namespace)
		if err != nil {
			return err
		}
		for _, one := range policies {
			if one.LimitsResourcesOf(owner.GVK().GroupKind()) {
				findings = append(findings, p.violations(ctx, one, state, targets)...)
			}
		}
	}
	if len(findings) > 0 {
		return errors.New("nothing is applied: " + policy.Summary(findings))
	}
	return nil
}

// violations returns those that are new, and warns of the others.
func (p *pass) violations(ctx context.Context, by *policy.Policy, state *step.State, targets []*target) []string {
	var findings []string
	for _, t := range targets {
		found := by.JudgeKind(ctx, t.Desired.Object)
		if t.Intent != nil {
			found = by.JudgeResource(ctx, t.Intent)
		}
		for _, v := range found {
			finding := "resource " + t.Name + " (" + t.Ref.Kind + "): " + v.String()
			if c := p.ledger.Children[t.Ref.ID()]; c != nil && v.Predates(t.Intent, c.Object, p.lastIntent(t.Ref, c.Object, p.manager())) {
				state.Warn("%s", finding)
			} else {
				findings = append(findings, finding)
			}
		}
	}
	return findings
}
