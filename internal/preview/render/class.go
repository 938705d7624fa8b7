package render

import (
	"cmp"
	"context"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// classify decides the claim's class, or else its Composition, since a composite
// that selected by itself could take one that is reserved.
func (b *binding) classify(ctx context.Context) error {
	offer, err := b.offer(ctx)
	if err != nil {
		return err
	}
	if b.class, err = offer.Choose(b.claim.Object, b.existing); err != nil {
		return err
	}
	if b.class.Refusal != nil {
		b.warnings = append(b.warnings, b.class.Refusal.Error())
	}
	want, asked := v1.TypeReferenceTo(b.xrd.CompositeGVK()), b.choice()
	if b.class.Claim != nil {
		comp, err := b.shelf(want).Named(&b.xrd.Spec, want, b.class.Composition, object.FieldComposition)
		if err == nil && b.existing == nil && !labels.SelectorFromValidatedSet(asked.Selector).Matches(labels.Set(comp.Labels)) {
			return errors.Errorf("spec.compositionSelector asks for %s, but class %q decides the Composition: remove spec.compositionSelector, or name another class in spec.classRef", labels.Set(asked.Selector), b.class.Claim.Name)
		}
		return errors.Wrapf(err, "class %q cannot be used", b.class.Claim.Name)
	}
	if current := object.ChoiceIn(object.Map(b.existing, "spec")).Composition; current != "" && cmp.Or(asked.Composition, current) == current {
		return nil
	}
	comp, err := b.composition(&b.xrd.Spec, want, asked, func(name string) bool { return offer.Reserved(name) == nil })
	if err != nil {
		return err
	}
	object.Set(b.claim.Object, comp.Name, "spec", object.FieldComposition, "name")
	return offer.Reserved(comp.Name)
}

func (b *binding) offer(ctx context.Context) (*class.Offer, error) {
	o := &class.Offer{XRD: b.xrd, Namespace: b.claim.GetNamespace(), Claims: map[string]*class.Claim{}, Composites: map[string]*class.Composite{}}
	var err error
	if o.NamespaceLabels, err = b.namespaceLabels(ctx, o.Namespace); err != nil {
		return nil, err
	}
	own, err := b.list(ctx, b.xrd.ClaimClassGVK(), func(obj Object) bool {
		return cmp.Or(object.KeyOf(obj).Namespace, metav1.NamespaceDefault) == o.Namespace
	})
	if err != nil {
		return nil, err
	}
	for _, obj := range own {
		o.Claims[object.KeyOf(obj).Name] = class.ClaimFrom(obj)
	}
	shared, err := b.list(ctx, b.xrd.CompositeClassGVK(), func(Object) bool { return true })
	for _, obj := range shared {
		o.Composites[object.KeyOf(obj).Name] = class.CompositeFrom(obj)
	}
	return o, err
}

// namespaceLabels takes a Namespace that is not there for one without labels.
func (t *tree) namespaceLabels(ctx context.Context, name string) (labels.Set, error) {
	obj, err := t.get(ctx, object.Ref{APIVersion: "v1", Kind: "Namespace", Name: name})
	return labels.Merge((&unstructured.Unstructured{Object: obj}).GetLabels(), labels.Set{corev1.LabelMetadataName: name}), err
}
