package class

import (
	"maps"

	"github.com/pkg/errors"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// A Choice holds the classes chosen for a claim. Both are nil for a claim without a class, whose Composition
// is selected as usual. Only Claim is nil if the composite class is the namespace's default.
type Choice struct {
	Claim     *Claim
	Composite *Composite
	// Composition is the one that the class names, or that of the composite once it exists.
	Composition string
	// Unrecorded is set if the composite does not record this choice yet.
	Unrecorded bool
	// Refusal says why an edit of a bound claim is refused. The claim keeps its previous classes.
	Refusal error

	// spentConsent is the claim's AnnotationAllowChange, once a switch has used it.
	spentConsent string
}

// Name returns the name of the class as the claim's author knows it. The choice must have a class.
func (c Choice) Name() string {
	if c.Claim != nil {
		return c.Claim.Name
	}
	return c.Composite.Name
}

// Choose decides for a claim. composite is the one that it has or asks for in
// spec.resourceRef, and nil if that is yet to be made. After an error, nothing
// may be applied.
func (o *Set) Choose(claim, composite map[string]any) (Choice, error) {
	if !isBound(composite) {
		return o.chooseUnbound(claim, composite)
	}
	record, current := RecordOf(composite), compositionOf(composite)
	kept, err := o.recorded(record, current)
	if spent := object.Annotation(composite, object.AnnotationSwitchConsent); spent == consentOf(claim) {
		kept.spentConsent = spent
	}
	if asked := object.String(claim, "spec", object.FieldClass, "name"); asked != "" && asked != record.Claim {
		switched, refusal := o.switchClass(claim, composite, kept)
		if refusal == nil {
			return switched, nil
		}
		kept.Refusal = errors.Wrap(refusal, "cannot switch class")
	} else if kept.Composite != nil {
		kept.Refusal = kept.checkCompositionRef(claim, current)
	}
	return kept, err
}

func (o *Set) chooseUnbound(claim, composite map[string]any) (Choice, error) {
	c, err := o.chooseNew(claim)
	existing := compositionOf(composite)
	switch {
	case err != nil:
		return c, err
	case c.Composite == nil && existing != "":
		// A composite that its class has retained must not lose its class to a claim that merely came early.
		if err = o.CheckReserved(existing); err == nil && compositionOf(claim) == "" &&
			Released(composite) && object.Label(composite, LabelCompositeClass) != "" {
			err = o.CheckDefault(existing)
		}
		return c, errors.Wrapf(err, "cannot bind %s", object.RefTo(composite))
	case c.Composite == nil:
		return c, nil
	case existing != "" && existing != c.Composition:
		return c, errors.Errorf("cannot bind %s, which has another Composition than class %q: "+
			"name a class that leads to its Composition, or remove spec.resourceRef", object.RefTo(composite), c.Name())
	}
	return c, c.checkCompositionRef(claim, c.Composition)
}

func consentOf(claim map[string]any) string { return object.Annotation(claim, AnnotationAllowChange) }

func (o *Set) switchClass(claim, composite map[string]any, from Choice) (Choice, error) {
	c, err := o.chooseNew(claim)
	if err != nil {
		return c, err
	}
	if from.Protects(composite) && !c.Composite.Protect {
		return c, errors.Errorf("class %q protects the claim, and class %q does not: put spec.classRef back, "+
			"or ask an operator to annotate %s with %s=Delete",
			from.Composite.Name, c.Composite.Name, object.RefTo(composite), object.AnnotationDeletionPolicy)
	}
	current, consent := compositionOf(composite), consentOf(claim)
	if c.spentConsent = from.spentConsent; current != "" && current != c.Composition {
		if consent == from.spentConsent || consent != "true" && consent != c.Claim.Name {
			return c, errors.Errorf("class %q has Composition %q, and moving there from %q can replace the claim's "+
				"resources with empty ones: put spec.classRef back, or allow this one move with the annotation %s: %s",
				c.Claim.Name, c.Composition, current, AnnotationAllowChange, c.Claim.Name)
		}
		c.spentConsent = consent
	}
	return c, c.checkCompositionRef(claim, current)
}

// Protects reports whether the class protects a composite. An operator lifts that for one composite with a
// deletion policy of its own.
func (c Choice) Protects(composite map[string]any) bool {
	return c.Composite != nil && c.Composite.Protect && !deletion.Lifted(composite)
}

func (o *Set) chooseNew(claim map[string]any) (Choice, error) {
	picked, err := o.Pick(object.Map(claim, "spec"))
	if err != nil {
		return Choice{Unrecorded: true}, err
	}
	if picked == nil {
		c := Choice{Unrecorded: true}
		if c.Composite, err = o.pickComposite(); c.Composite != nil {
			c.Composition = c.Composite.Composition
		}
		return c, err
	}
	target, err := o.Target(picked)
	if err != nil {
		return Choice{}, errors.Wrapf(err, "%s %q cannot be used", o.XRD.ClaimClassGVK().Kind, picked.Name)
	}
	return Choice{Claim: picked, Composite: target, Composition: target.Composition, Unrecorded: true}, nil
}

// recorded fails if a class is gone, since going on would drop its values.
func (o *Set) recorded(r Record, current string) (Choice, error) {
	const gone = "%s %q, through which the claim is bound, is gone: " +
		"create it again, or name another class in spec.classRef"
	c := Choice{Claim: o.Claims[r.Claim], Composite: o.Composites[r.Composite], Composition: current}
	switch {
	case r.Composite == "":
		return Choice{}, nil
	case r.Claim != "" && c.Claim == nil:
		return Choice{}, errors.Errorf(gone, o.XRD.ClaimClassGVK().Kind, r.Claim)
	case c.Composite == nil:
		return Choice{}, errors.Errorf(gone, o.XRD.CompositeClassGVK().Kind, r.Composite)
	case current == "":
		c.Composition = c.Composite.Composition
	}
	return c, nil
}

// checkCompositionRef returns an error if the claim names a Composition other than the chosen one, or the one
// that it is leaving.
func (c Choice) checkCompositionRef(claim map[string]any, leaving string) error {
	if asked := compositionOf(claim); asked != "" && asked != c.Composition && asked != leaving {
		return errors.Errorf("spec.compositionRef names %q, but class %q decides the Composition: "+
			"remove spec.compositionRef, or name another class in spec.classRef", asked, c.Name())
	}
	return nil
}

func compositionOf(obj map[string]any) string {
	return object.String(obj, "spec", object.FieldComposition, "name")
}

// Apply edits what object.CompositeFor returned: it merges in the classes'
// values, and sets the Composition and the record. schema is the composite's,
// whose defaults the API server adds beneath the result. The intent comes to
// share values with the classes.
func (c Choice) Apply(intent map[string]any, schema *structuralschema.Structural) {
	spec := object.Map(intent, "spec")
	delete(spec, object.FieldClass)
	delete(spec, object.FieldClassSelector)
	if c.Composite == nil {
		return
	}
	var claimDefaults map[string]any
	if c.Claim != nil {
		claimDefaults = c.Claim.Defaults
		object.Set(intent, c.Claim.Name, "metadata", "labels", LabelClaimClass)
	}

	specSchema := schema.Properties["spec"]
	merged := map[string]any{}
	for _, layer := range []map[string]any{
		presets(c.Composite.Defaults), presets(claimDefaults), spec, presets(c.Composite.Overrides),
	} {
		merged = object.Merge(merged, layer, object.MergeRules{Schema: &specSchema})
	}
	delete(merged, object.FieldCompositionSelector)
	merged[object.FieldComposition] = map[string]any{"name": c.Composition}
	intent["spec"] = merged

	policy := policyDelete
	if c.Composite.Retain {
		policy = policyRetain
	}
	object.Set(intent, c.Composite.Name, "metadata", "labels", LabelCompositeClass)
	object.Set(intent, policy, "metadata", "labels", LabelReclaimPolicy)
	if c.spentConsent != "" {
		object.Set(intent, c.spentConsent, "metadata", "annotations", object.AnnotationSwitchConsent)
	}
	object.Set(intent, digestOf(c.Composite.Defaults, c.Composite.Overrides)+" "+digestOf(claimDefaults),
		"metadata", "annotations", object.AnnotationClassValues)
}

// presets returns a class's values without machinery fields. A class can carry those if its schema preserves
// unknown fields.
func presets(values map[string]any) map[string]any {
	out := maps.Clone(values)
	maps.DeleteFunc(out, func(name string, _ any) bool {
		return object.IsMachinery(name) || name == object.FieldClass || name == object.FieldClassSelector
	})
	return out
}
