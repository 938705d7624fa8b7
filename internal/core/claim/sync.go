package claim

import (
	"cmp"
	"context"
	"maps"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/redact"
)

var externalNamePath = []string{"metadata", "annotations", meta.AnnotationKeyExternalName}

// choice returns what the claim asks for, with the update policy in force.
func (p *pass) choice() object.Choice {
	c := object.ChoiceIn(object.Map(p.claim.Object, "spec"))
	c.Composition = cmp.Or(p.class.Composition, c.Composition)
	if c.UpdatePolicy == "" && p.stored != nil {
		c.UpdatePolicy = p.xr.Choice().UpdatePolicy
	}
	c.UpdatePolicy = cmp.Or(c.UpdatePolicy, string(p.Def.Spec.DefaultCompositionUpdatePolicy))
	return c
}

// pins reports whether the claim, and not its composite, decides the revision.
// A pin left over from another Composition decides nothing.
func (p *pass) pins(ctx context.Context) bool {
	c := p.choice()
	return c.UpdatePolicy == object.PolicyManual && !p.Platform.Compositions.Foreign(ctx, c.Revision, c.Composition)
}

// copyFromComposite copies to the claim the fields that its composite decides.
func (p *pass) copyFromComposite(ctx context.Context) {
	if p.stored != nil && meta.GetExternalName(p.xr) != "" {
		p.claim.Set(meta.GetExternalName(p.xr), externalNamePath...)
	}
	// A claim that was replaced has lost its pin along with its reference.
	if choice := p.choice(); p.hasComposite() && p.claim.Stored.Link == "" && choice.Revision == "" &&
		choice.UpdatePolicy == object.PolicyManual && p.xr.Choice().Revision != "" {
		p.claim.Set(p.xr.Choice().Revision, "spec", object.FieldRevision, "name")
	}
	if p.class.Composite != nil {
		p.copyUnderClass(ctx)
		return
	}
	decided := p.decided(ctx)
	if enforced := p.Def.Spec.EnforcedCompositionRef; enforced != nil {
		p.claim.Set(enforced.Name, "spec", object.FieldComposition, "name")
	} else if decided.Composition != "" && p.choice().Composition == "" {
		p.claim.Set(decided.Composition, "spec", object.FieldComposition, "name")
	}
	if decided.Revision != "" && !p.pins(ctx) &&
		!p.Platform.Compositions.Foreign(ctx, decided.Revision, p.choice().Composition) {
		p.claim.Set(decided.Revision, "spec", object.FieldRevision, "name")
	}
}

// decided returns the composite's selection or, before there is a composite,
// the one that it will make. That saves a second write to a new claim.
func (p *pass) decided(ctx context.Context) object.Choice {
	if p.stored != nil {
		return p.xr.Choice()
	}
	comp, rev, err := p.selector().Select(ctx, p.xrd(), p.choice())
	if err != nil {
		return object.Choice{} // The composite will report it.
	}
	return object.Choice{Composition: comp.GetName(), Revision: rev.GetName()}
}

// applyComposite applies the claim to its composite, creating it if need be.
func (p *pass) applyComposite(ctx context.Context, ref object.Ref) error {
	origin, err := p.origin(ctx)
	if err != nil {
		return err
	}
	intent := object.CompositeFor(p.claim.Unstructured, ref)
	var existing map[string]any
	if p.stored != nil {
		existing = p.xr.Object
	}
	object.InheritParentMetadata(intent, p.claim.Object, existing, origin)
	if p.Classes != nil {
		p.class.Apply(intent, p.Def.Schema)
	}
	if !p.pins(ctx) {
		delete(object.Map(intent, "spec"), object.FieldRevision)
	}

	if err := p.findProtection(ctx, existing); err != nil {
		return err
	}
	p.protection.Apply(intent)
	if policy, _ := deletion.PolicyOf(p.claim.Object); policy == deletion.Orphan {
		class.Retain(intent)
	}
	deletion.EditOf(existing).Apply(intent)

	p.out.Intent = intent
	if err := p.checkPolicies(ctx, intent); err != nil {
		return err
	}

	// A composite that is made for the claim needs no Event: the claim's conditions tell all there is.
	precondition, taking := cluster.IfAbsent(), false
	if p.stored != nil {
		owned := p.stored.Owned(object.ManagerClaim, "")
		if meta.GetExternalName(p.xr) != "" && !owned.Has(externalNamePath...) {
			object.TakeAnnotation(intent, meta.AnnotationKeyExternalName)
		}
		if owned.Holds(intent, withoutAdditions(intent, p.xr.Object, p.Def.Schema)) {
			return nil
		}
		p.editFor(intent).After(existing).Apply(intent)
		// Two claims that race for one composite must not both win.
		precondition, taking = cluster.IfUnchanged(p.stored), p.stored.Link == ""
	}

	stored, err := p.Composites.Apply(ctx, intent, object.ManagerClaim, precondition)
	if err != nil {
		// A parent may have filled the claim from a Secret.
		var secrets redact.Secrets
		secrets.Begin(nil, p.claim.Object, nil)
		return errors.Wrapf(secrets.Refused(cluster.Explain(err, ref)), "cannot apply %s", ref)
	}
	p.out.Wrote = true
	p.setComposite(stored)
	if taking {
		p.out.Announce(p.claim.Unstructured, eventBind, "Bound to %s", ref)
	}
	return nil
}

// editFor says why the composite changes: for the claim's classes, for its parent, or else for its author.
func (p *pass) editFor(intent map[string]any) deletion.Edit {
	values := object.Annotation(intent, object.AnnotationClassValues)
	if values != object.Annotation(p.xr.Object, object.AnnotationClassValues) {
		return deletion.Edit{Change: p.class.Change(intent, p.xr.Object)}
	}
	return deletion.Edit{Change: deletion.EditOf(p.claim.Object).Change}
}

// withoutAdditions returns the composite without what others have put into maps
// that the claim leaves empty. Only the schema tells such a map from an atomic
// one, which an apply would empty.
func withoutAdditions(intent, xr map[string]any, schema *structuralschema.Structural) map[string]any {
	if len(intent) == 0 && (schema.XMapType == nil || *schema.XMapType != "atomic") {
		return intent
	}
	out := maps.Clone(xr)
	for name := range intent {
		if want, got := object.Map(intent, name), object.Map(xr, name); want != nil && got != nil {
			property := schema.Properties[name]
			out[name] = withoutAdditions(want, got, &property)
		}
	}
	return out
}

// takeOverFields makes the claim the one owner of what it has applied to its
// composite, so that a field which leaves the claim leaves the composite.
func (p *pass) takeOverFields(ctx context.Context) error {
	if p.stored == nil {
		return nil
	}
	stored, err := cluster.HandOver(ctx, p.Composites, p.stored)
	if err != nil {
		return errors.Wrap(cluster.StaleIfGone(err), "cannot take over the composite's fields")
	}
	if stored != p.stored {
		p.out.Wrote = true
		p.setComposite(stored)
	}
	return nil
}
