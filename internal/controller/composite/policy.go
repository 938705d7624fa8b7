package composite

import (
	"context"
	"fmt"
	"slices"

	policies "github.com/tenon-dev/tenon/internal/controller/policy"
	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/policy"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// A review collects the violations of one render, and of those under it.
type review struct {
	all policies.Set
	// flagged violations were there before, and refused ones would be new.
	flagged, refused []string
	// renders counts the looks into nested composites.
	renders int
}

// A level is where in the tree of composites a review is.
type level struct {
	scopes []policies.Scope
	// path names the resources that lead there. It is empty at the top.
	path string
}

func (l level) describe(t *target, text string) string {
	return fmt.Sprintf("resource %s%s (%s): %s", l.path, t.Name, t.Ref.Kind, text)
}

// checkPolicies says why none of the targets may be applied. Violations that
// are not new only become a warning.
func (p *pass) checkPolicies(ctx context.Context, state *step.State, targets []*target) error {
	all, err := p.policies.All()
	if err != nil || len(all) == 0 {
		return err
	}
	r := &review{all: all}
	if err := p.reviewSelf(ctx, r, targets); err != nil {
		return err
	}
	if all.LimitsResources() {
		scopes, err := p.policies.Ancestry(ctx, p.reads, p.xr.Unstructured)
		if err != nil {
			return err
		}
		if err := p.reviewTargets(ctx, r, level{scopes: scopes}, targets); err != nil {
			return err
		}
	}
	r.relay(targets)
	return r.conclude(state)
}

// relay passes on what nested composites and claims report of themselves.
func (r *review) relay(targets []*target) {
	for _, t := range targets {
		if t.Existing == nil || !t.Existing.Composes {
			continue
		}
		if reported := policy.Reported(t.Existing.Object); reported != "" {
			r.flagged = append(r.flagged, level{}.describe(t, reported))
		}
	}
}

func (r *review) conclude(state *step.State) error {
	message := policy.Summary(slices.Concat(r.flagged, r.refused))
	if message == "" {
		return nil
	}
	condition := step.Condition{Type: policy.TypeViolated, Status: object.True, Reason: policy.Reason, Message: message}
	if len(r.refused) > 0 {
		return &step.Failure{Message: "nothing is applied: " + policy.Summary(r.refused), Conditions: []step.Condition{condition}}
	}
	state.Conditions = append(state.Conditions, condition)
	state.Warn("%s", message)
	return nil
}

// reviewSelf judges a namespaced composite as a claim is judged. No class stands
// between it and admission, so one that has resources is only flagged.
func (p *pass) reviewSelf(ctx context.Context, r *review, targets []*target) error {
	if p.xr.GetNamespace() == "" || !r.all.Names(p.def.CompositeGVK().GroupKind()) {
		return nil
	}
	violations, err := p.policies.Judge(ctx, p.reads, r.all, policies.Candidate{
		Stored: p.draft.Stored, Values: p.xr.Object, Query: loop.Composites(p.def.CompositeResourceDefinition),
		Served: func(xr *cache.Object) bool {
			return len(object.Composite{Unstructured: xr.Decode(), Modern: true}.ResourceRefs()) > 0
		},
	})
	for _, v := range violations {
		if len(p.ledger.Children) > 0 || len(targets) == 0 {
			r.flagged = append(r.flagged, v.String())
		} else {
			r.refused = append(r.refused, v.String())
		}
	}
	return err
}

func (p *pass) reviewTargets(ctx context.Context, r *review, at level, targets []*target) error {
	limits, err := r.all.ForResources(ctx, p.reads, at.scopes)
	if err != nil {
		return err
	}
	for _, t := range targets {
		for _, v := range judgeTarget(ctx, limits, t) {
			switch {
			case at.path != "" && (v.Undecided || p.predates(v, t)):
				// The nested composite knows better, and reports it.
			case p.predates(v, t):
				r.flagged = append(r.flagged, at.describe(t, v.String()))
			default:
				r.refused = append(r.refused, at.describe(t, v.String()))
			}
		}
		forgetNested := budget.From(ctx).Mark()
		if err := p.lookAhead(ctx, r, at, t); err != nil {
			return err
		}
		forgetNested()
	}
	return nil
}

func judgeTarget(ctx context.Context, limits policies.Set, t *target) []policy.Violation {
	var violations []policy.Violation
	for _, limit := range limits {
		if t.Intent == nil {
			violations = append(violations, limit.JudgeKind(ctx, t.Desired.Object)...)
		} else {
			violations = append(violations, limit.JudgeResource(ctx, t.Intent)...)
		}
	}
	return violations
}

// predates reports whether the target's object already violates in the same
// way. One that the composite is only about to adopt is new to it.
func (p *pass) predates(v policy.Violation, t *target) bool {
	c := p.ledger.Children[t.Ref.ID()]
	if c == nil {
		return false
	}
	return v.Predates(t.Intent, c.Object, c.Handle.stored.Owned(p.manager(), "").Extract(c.Object)) || unchanged(t)
}

// unchanged reports whether the target is what was last applied, whatever
// others have done to its object since.
func unchanged(t *target) bool {
	if t.Existing == nil {
		return false
	}
	digest, err := digestOf(t.Intent)
	return err == nil && digest == t.Existing.Handle.stored.Applied
}
