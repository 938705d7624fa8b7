package render

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// A binding is a claim on its way to its composite.
type binding struct {
	*tree
	xrd   *v1.CompositeResourceDefinition
	claim *unstructured.Unstructured
	ref   object.Ref
	// existing is nil if the composite is yet to be made.
	existing Object
	class    class.Choice
	warnings []string
}

func (t *tree) renderClaim(ctx context.Context, xrd *v1.CompositeResourceDefinition, obj Object, prefix string) *Composite {
	b := &binding{tree: t, xrd: xrd, claim: &unstructured.Unstructured{Object: runtime.DeepCopyJSON(obj)}}
	b.claim.SetGroupVersionKind(xrd.ClaimGVK())
	composite, intent, err := b.bind(ctx)
	if err != nil {
		return &Composite{Claim: b.claim.Object, Err: err}
	}
	c := t.renderComposite(ctx, composite, intent, b.claim.Object, prefix)
	c.Claim, c.Intent = b.claim.Object, intent
	for _, warning := range b.warnings {
		c.warn("%s", warning)
	}
	if c.copiedToClaim && c.Ready() && c.Err == nil && c.Unpublished == nil {
		c.Unpublished = t.putSecret(ctx, c.Claim, c.ConnectionDetails)
	}
	b.report(c)
	return c
}

// bind returns the composite as the server would store it, and what the claim
// applies to get that.
func (b *binding) bind(ctx context.Context) (composite, intent Object, err error) {
	if err := b.locate(ctx); err != nil {
		return nil, nil, err
	}
	object.Set(b.claim.Object, b.ref.Value(), "spec", object.FieldResourceRef)
	if b.xrd.Spec.OfferClasses {
		if err := b.classify(ctx); err != nil {
			return nil, nil, err
		}
	}
	kind, err := b.cluster.Kind(b.ref.GVK())
	if err != nil {
		return nil, nil, err
	}
	b.mirror()
	intent = object.CompositeFor(b.claim, b.ref)
	origin, err := b.origin(ctx)
	if err != nil {
		return nil, nil, err
	}
	object.InheritMarks(intent, b.claim.Object, b.existing, origin)
	if b.xrd.Spec.OfferClasses {
		b.class.Apply(intent, kind.Schema)
	}
	current := object.ChoiceIn(object.Map(b.existing, "spec")).UpdatePolicy
	if cmp.Or(b.choice().UpdatePolicy, current, string(b.xrd.Spec.DefaultCompositionUpdatePolicy)) != object.PolicyManual {
		delete(object.Map(intent, "spec"), object.FieldRevision)
	}

	composite = overlay(b.existing, b.lastPushed(), intent)
	b.applied[b.ref.ID()] = &application{asked: intent, sent: intent}
	// Without classes, the claim has already met the same schema.
	if !b.xrd.Spec.OfferClasses {
		kind.Default(composite)
	} else if _, err := b.admit(composite, true); err != nil {
		return nil, nil, errors.Wrap(err, "the API server would refuse its composite")
	}
	return b.identified(composite), intent, b.judgeClaim(ctx, intent, kind.Schema)
}

// lastPushed returns what the claim last applied to its composite. Where there is
// no record of that, it is taken to be all that the XRD's author defines.
func (b *binding) lastPushed() Object {
	if last := b.lastIntent(b.ref, b.existing, object.ManagerClaim); len(last) > 0 {
		return last
	}
	if _, bound := object.RefAt(b.existing, "spec", object.FieldClaimRef); !bound {
		return nil
	}
	spec := maps.Clone(object.Map(b.existing, "spec"))
	maps.DeleteFunc(spec, func(name string, _ any) bool { return object.IsMachinery(name) })
	return Object{"spec": spec}
}

func (b *binding) choice() object.Choice {
	return object.ChoiceIn(object.Map(b.claim.Object, "spec"))
}

// locate finds the composite that the claim has, asks for or would create.
func (b *binding) locate(ctx context.Context) (err error) {
	kind := v1.TypeReferenceTo(b.xrd.CompositeGVK())
	b.ref = object.Ref{APIVersion: kind.APIVersion, Kind: kind.Kind}
	asked, isAsked := object.RefAt(b.claim.Object, "spec", object.FieldResourceRef)
	if isAsked && asked.GVK().GroupKind() != b.ref.GVK().GroupKind() {
		return errors.Errorf("spec.resourceRef names kind %s in %s: it must be %s in %s", asked.Kind, asked.APIVersion, kind.Kind, kind.APIVersion)
	}
	boundTo := func(xr Object) string {
		if ref, bound := object.RefAt(xr, "spec", object.FieldClaimRef); bound {
			return ref.ID()
		}
		return ""
	}
	id := object.RefTo(b.claim.Object).ID()
	if b.ref.Name = asked.Name; !isAsked {
		bound, err := b.list(ctx, b.ref.GVK(), func(xr Object) bool { return boundTo(xr) == id })
		if err != nil {
			return err
		}
		derived := object.CompositeName(b.claim.GetName(), b.claim.GetUID(), 0)
		if b.ref.Name = b.nameLimits(b.ref).Fit(derived); len(bound) > 0 {
			b.ref.Name = object.KeyOf(bound[0]).Name
		}
	}
	if b.existing, err = b.get(ctx, b.ref); err != nil {
		return err
	}
	if b.existing == nil && isAsked {
		return b.checkChosenName(ctx)
	}
	if b.existing == nil || boundTo(b.existing) == id {
		return nil
	}
	return object.CheckOffer(&unstructured.Unstructured{Object: b.existing}, b.claim)
}

// checkChosenName says why a new composite cannot have the name in spec.resourceRef.
func (b *binding) checkChosenName(ctx context.Context) error {
	if origin, err := b.origin(ctx); origin == object.ComposedByCluster || err != nil {
		return err
	}
	kind, err := b.otherKindWith(ctx, b.ref.Name)
	if kind == "" {
		return err
	}
	return object.NameTaken(b.ref, kind)
}

// otherKindWith returns another kind that has a cluster-scoped composite of this name, or "".
func (b *binding) otherKindWith(ctx context.Context, name string) (string, error) {
	for _, xrd := range b.cluster.XRDs {
		gvk := xrd.Value.CompositeGVK()
		if xrd.Value.EffectiveScope() == v1.ScopeNamespaced || gvk.GroupKind() == b.ref.GVK().GroupKind() {
			continue
		}
		namesake, err := b.get(ctx, object.Ref{APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind, Name: name})
		if err != nil {
			return "", err
		}
		if namesake != nil {
			return gvk.GroupKind().String(), nil
		}
	}
	return "", nil
}

// origin tells who made the claim: the composite that is being rendered, if any is.
func (b *binding) origin(ctx context.Context) (object.Origin, error) {
	if len(b.owners) == 0 {
		former := b.ref
		if former.Name = object.FormerComposite(b.claim); former.Name == "" {
			return object.Unproven, nil
		}
		if namesake, err := b.get(ctx, former); namesake != nil || err != nil {
			return object.Unproven, err
		}
		if object.Label(b.existing, object.LabelComposite) == former.Name {
			return object.Exported, nil
		}
		if kind, err := b.otherKindWith(ctx, former.Name); kind != "" || err != nil {
			return object.Unproven, err
		}
		return object.Exported, nil
	}
	controller := controllerOf(b.claim.Object)
	parent := object.Ref{APIVersion: object.String(controller, "apiVersion"), Kind: object.String(controller, "kind")}
	if namespaced, _ := b.cluster.Namespaced(parent.GVK().GroupKind()); namespaced {
		return object.ComposedInNamespace, nil
	}
	return object.ComposedByCluster, nil
}

// mirror copies to the claim the fields that its composite decides.
func (b *binding) mirror() {
	if name := object.Annotation(b.existing, meta.AnnotationKeyExternalName); name != "" {
		meta.SetExternalName(b.claim, name)
	}
	if b.class.Claim != nil {
		return
	}
	choice := b.choice()
	choice.Composition = cmp.Or(choice.Composition, object.ChoiceIn(object.Map(b.existing, "spec")).Composition)
	// The composite will report a failure.
	if comp, err := b.composition(&b.xrd.Spec, v1.TypeReferenceTo(b.ref.GVK()), choice, anyComposition); err == nil {
		object.Set(b.claim.Object, comp.Name, "spec", object.FieldComposition, "name")
	}
}

// report gives the claim its status, which a parent may read.
func (b *binding) report(c *Composite) {
	theirs := object.ConditionsOf(c.Object)
	synced, ready := object.Synced(""), object.Available()
	if _, wanted := object.SecretRef(c.Claim); wanted && c.Ready() && c.Unpublished != nil {
		synced = object.Unsynced(c.Unpublished.Error())
		if object.ConditionsOf(c.Claim).Get(object.TypeReady).Status != object.True {
			ready = object.Unready(object.ReasonWaiting, "Waiting for the connection Secret: "+c.Unpublished.Error())
		}
	}
	if !c.Ready() {
		causes := []string{"Waiting for " + b.ref.String()}
		if failure := theirs.Get(object.TypeSynced); failure.Status == object.False {
			causes = append(causes, failure.Message)
		}
		causes = append(causes, theirs.Get(object.TypeReady).Message)
		ready = object.Unready(object.ReasonWaiting, strings.TrimSuffix(strings.Join(causes, ". "), ". "))
	}
	shared := object.Slice(c.Object, "status", object.FieldClaimConditionTypes)
	conditions := append(object.Conditions{synced, ready}, theirs.Only(func(t string) bool { return slices.Contains(shared, any(t)) })...)
	if remark := theirs.Get(object.TypeSynced); remark.Message != "" {
		remark.Type, remark.ObservedGeneration = object.TypeCompositeSynced, 0
		conditions = append(conditions, remark)
	}
	status := object.AuthorStatus(c.Object)
	status[object.FieldConditions] = object.Conditions{}.With(now(), conditions...).Value()
	c.Claim["status"] = status
}
