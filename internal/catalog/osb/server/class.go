package server

import (
	"cmp"
	"context"
	"net/http"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/xrd"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
)

// classes returns the service's composite classes, as the broker's namespace
// sees them.
func (b *broker) classes(ctx context.Context, s *service) (*class.Offer, error) {
	o := &class.Offer{XRD: s.xrd, Namespace: b.options.Namespace, Composites: map[string]*class.Composite{}}
	if !s.xrd.Spec.OfferClasses {
		return o, nil
	}
	crd, err := b.mustServe(ctx, xrd.CompositeClassCRDName(s.xrd))
	if err != nil {
		return nil, err
	}
	list, err := b.api.Resource(crd.resource).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, errors.Wrapf(err, "cannot list kind %s", crd.kind.Kind)
	}
	for _, item := range list.Items {
		o.Composites[item.GetName()] = class.CompositeFrom(item.Object)
	}
	namespace, err := b.api.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")).Get(ctx, o.Namespace, metav1.GetOptions{})
	if err != nil {
		return nil, errors.Wrap(err, "cannot read --broker-namespace")
	}
	o.NamespaceLabels = namespace.GetLabels()
	return o, nil
}

// claimClassName names the claim class through which the broker's claims reach
// a composite class. It has to fit in a label.
func claimClassName(compositeClass string) string {
	if name := namePrefix + compositeClass; len(name) <= validation.LabelValueMaxLength {
		return name
	}
	return namePrefix + digest(compositeClass)
}

// prepare does what an XRD with classes needs before a claim is written.
func (b *broker) prepare(ctx context.Context, i *instance, p plan) error {
	if !i.service.xrd.Spec.OfferClasses {
		return nil
	}
	var choice class.Choice
	if p.class != nil {
		through, err := b.claimClass(ctx, i.service, p.class.Name)
		if err != nil {
			return err
		}
		choice = class.Choice{Claim: through, Composite: p.class, Composition: p.composition}
	}
	return b.checkMerged(ctx, i, choice)
}

// claimClass returns the claim class that leads to a composite class, and
// creates it on first use. An operator may add defaults to it.
func (b *broker) claimClass(ctx context.Context, s *service, target string) (*class.Claim, error) {
	crd, err := b.mustServe(ctx, xrd.ClaimClassCRDName(s.xrd))
	if err != nil {
		return nil, err
	}
	classes, name := b.api.Resource(crd.resource).Namespace(b.options.Namespace), claimClassName(target)
	stored, err := classes.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		fresh := &unstructured.Unstructured{}
		fresh.SetGroupVersionKind(crd.kind)
		fresh.SetName(name)
		fresh.SetLabels(map[string]string{labelOrdered: "true"})
		object.Set(fresh.Object, target, "spec", "compositeClassRef", "name")
		stored, err = classes.Create(ctx, fresh, metav1.CreateOptions{FieldManager: managerOrders})
	}
	if err != nil {
		return nil, errors.Wrapf(err, "cannot provide %s %s", crd.kind.Kind, name)
	}
	c := class.ClaimFrom(stored.Object)
	if c.Target != target || c.Deleting {
		return nil, refuse(http.StatusUnprocessableEntity, "plan %s cannot be ordered while %s %s leads elsewhere or is being deleted: ask the broker's operator", target, crd.kind.Kind, name)
	}
	return c, nil
}

// checkMerged tries the composite in a dry run. A claim that can have a class
// may leave out any field, so only its composite shows what is missing, and the
// platform should hear that now and not when its polling times out.
func (b *broker) checkMerged(ctx context.Context, i *instance, choice class.Choice) error {
	crd, err := b.mustServe(ctx, xrd.CompositeCRDName(i.service.xrd))
	if err != nil {
		return err
	}
	structural, err := xrd.Structural(i.service.xrd)
	if err != nil {
		return nil //nolint:nilerr // The XRD's last edit is not in force. The claim reports what this would have.
	}
	name := cmp.Or(object.String(i.claim.Object, "spec", object.FieldResourceRef, "name"), i.claim.GetName())
	ref := object.Ref{APIVersion: crd.kind.GroupVersion().String(), Kind: crd.kind.Kind, Name: name}
	intent := object.CompositeFor(i.claim, ref)
	choice.Apply(intent, structural)
	_, err = b.api.Resource(crd.resource).Apply(ctx, name, &unstructured.Unstructured{Object: intent},
		metav1.ApplyOptions{FieldManager: object.ManagerClaim, Force: true, DryRun: []string{metav1.DryRunAll}})
	// Any other failure is for the write of the claim, or the claim itself, to report.
	if apierrors.IsInvalid(err) {
		return invalid("the parameters do not fit the plan: %v", cache.Explain(err, ref))
	}
	return nil
}
