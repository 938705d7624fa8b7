package claim

import (
	"cmp"
	"context"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-dev/tenon/internal/live"
	"github.com/tenon-dev/tenon/internal/resource"
)

var externalNamePath = []string{"metadata", "annotations", meta.AnnotationKeyExternalName}

// choice returns what the claim asks for, with the update policy in force.
func (p *pass) choice() resource.Choice {
	c := resource.ChoiceIn(resource.Map(p.claim.Object, "spec"))
	if c.UpdatePolicy == "" && p.stored != nil {
		c.UpdatePolicy = p.xr.Choice().UpdatePolicy
	}
	c.UpdatePolicy = cmp.Or(c.UpdatePolicy, string(p.def.Spec.DefaultCompositionUpdatePolicy))
	return c
}

// pins reports whether the claim, and not its composite, decides the revision.
// A pin left over from another Composition decides nothing.
func (p *pass) pins(ctx context.Context) bool {
	c := p.choice()
	return c.UpdatePolicy == resource.PolicyManual && !p.library.Foreign(ctx, c.Revision, c.Composition)
}

// mirror copies to the claim the fields that its composite decides.
func (p *pass) mirror(ctx context.Context) {
	decided := p.decided(ctx)
	if enforced := p.def.Spec.EnforcedCompositionRef; enforced != nil {
		p.claim.Set(enforced.Name, "spec", resource.FieldComposition, "name")
	} else if decided.Composition != "" && p.choice().Composition == "" {
		p.claim.Set(decided.Composition, "spec", resource.FieldComposition, "name")
	}
	if decided.Revision != "" && !p.pins(ctx) && !p.library.Foreign(ctx, decided.Revision, p.choice().Composition) {
		p.claim.Set(decided.Revision, "spec", resource.FieldRevision, "name")
	}
	if p.stored != nil && meta.GetExternalName(p.xr) != "" {
		p.claim.Set(meta.GetExternalName(p.xr), externalNamePath...)
	}
}

// decided returns the composite's selection or, before there is a composite,
// the one that it will make. That saves a second write to a new claim.
func (p *pass) decided(ctx context.Context) resource.Choice {
	if p.stored != nil {
		return p.xr.Choice()
	}
	comp, rev, err := p.library.Select(ctx, p.def.CompositeResourceDefinition, p.choice())
	if err != nil {
		return resource.Choice{} // The composite will report it.
	}
	return resource.Choice{Composition: comp.GetName(), Revision: rev.GetName()}
}

// push applies the claim to its composite, creating it if need be.
func (p *pass) push(ctx context.Context, ref resource.Ref) error {
	intent := resource.CompositeFor(p.claim.Unstructured, ref)
	if !p.pins(ctx) {
		delete(resource.Map(intent, "spec"), resource.FieldRevision)
	}

	precondition, binding := live.IfAbsent(), true
	if p.stored != nil {
		owned := p.stored.Owned(resource.ManagerClaim, "")
		if meta.GetExternalName(p.xr) != "" && !owned.Has(externalNamePath...) {
			resource.TakeAnnotation(intent, meta.AnnotationKeyExternalName)
		}
		if owned.Holds(intent, p.xr.Object) {
			return nil
		}
		// Two claims that race for one composite must not both win.
		precondition, binding = live.IfUnchanged(p.stored), p.stored.Link == ""
	}

	stored, err := p.composites.Apply(ctx, intent, resource.ManagerClaim, precondition)
	if err != nil {
		return errors.Wrapf(live.Explain(err, ref), "cannot apply %s", ref)
	}
	p.wrote = true
	p.setComposite(stored)
	if binding {
		p.events.Eventf(p.claim.Unstructured, corev1.EventTypeNormal, eventBind, "Bound to %s", ref)
	}
	return nil
}
