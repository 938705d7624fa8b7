package claim

import (
	"context"

	"github.com/pkg/errors"

	policies "github.com/tenon-dev/tenon/internal/controller/policy"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/policy"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// checkPolicies judges the merged values in the intent for the composite, and
// sets p.compliance. It says why the intent may not be applied.
//
// A violation that the composite already has is only flagged, so that a new
// policy takes nothing away from a running database.
func (p *pass) checkPolicies(ctx context.Context, intent map[string]any) error {
	all, err := p.policies.All()
	if err != nil || len(all) == 0 {
		return err
	}
	var flagged, refused []string
	if all.Names(p.def.ClaimGVK().GroupKind()) {
		if flagged, refused, err = p.judge(ctx, all, intent); err != nil {
			return err
		}
	}
	if p.hasComposite() {
		if below := policy.Reported(p.xr.Object); below != "" {
			flagged = append(flagged, below)
		}
	}
	if len(flagged) > 0 {
		p.compliance = object.Condition{Type: object.TypeCompliant, Status: object.False, Reason: policy.Reason, Message: policy.Summary(flagged)}
	}
	if len(refused) > 0 {
		return errors.New("refused by " + policy.Summary(refused))
	}
	return nil
}

// judge returns all the claim's violations, and those of them that are new.
func (p *pass) judge(ctx context.Context, all policies.Set, intent map[string]any) (flagged, refused []string, err error) {
	values := policy.AsClaim(p.claim.Object, intent, p.def.Schema)
	violations, err := p.policies.Judge(ctx, p.reads, all, policies.Candidate{
		Stored: p.claim.Stored, Values: values, Query: loop.Claims(p.def.CompositeResourceDefinition),
		Served: func(claim *cache.Object) bool { return len(p.composites.Linked(claim.Key.String())) > 0 },
	})
	if err != nil {
		return nil, nil, err
	}
	var earlier []map[string]any
	if len(violations) > 0 {
		earlier = p.earlierValues()
	}
	for _, v := range violations {
		flagged = append(flagged, v.String())
		if !v.Predates(values, earlier...) {
			refused = append(refused, v.String())
		}
	}
	if p.hasComposite() && len(refused) == 0 {
		if len(violations) == 0 {
			values = nil
		}
		p.policies.Tolerate(p.stored.UID, values)
	}
	return flagged, refused, nil
}

// hasComposite is false for a composite that the claim is only about to bind.
func (p *pass) hasComposite() bool { return p.stored != nil && p.stored.Link != "" }

// earlierValues returns what the claim has had applied so far: by the whole
// composite, by the fields that it owns in case others have added some, and by
// memory in case the composite has drifted.
func (p *pass) earlierValues() []map[string]any {
	if !p.hasComposite() {
		return nil
	}
	// A pin has been applied only if the composite has it.
	claim := p.claim.DeepCopy().Object
	if revision := p.xr.Choice().Revision; revision != "" && object.Value(claim, "spec", object.FieldRevision) != nil {
		object.Set(claim, revision, "spec", object.FieldRevision, "name")
	}
	earlier := []map[string]any{policy.AsClaim(claim, p.xr.Object, p.def.Schema)}
	if applied := p.stored.Owned(object.ManagerClaim, "").Extract(p.xr.Object); len(applied) > 0 {
		earlier = append(earlier, policy.AsClaim(claim, applied, p.def.Schema))
	}
	if values, ok := p.policies.Tolerated(p.stored.UID); ok {
		earlier = append(earlier, values)
	}
	return earlier
}
