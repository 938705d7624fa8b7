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
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/xrd"
)

// classes returns the service's composite classes, as the broker's namespace
// sees them.
func (srv *server) classes(ctx context.Context, s *service) (*class.Set, error) {
	o := &class.Set{XRD: s.xrd, Namespace: srv.options.Namespace, Composites: map[string]*class.Composite{}}
	if !s.xrd.Spec.OfferClasses {
		return o, nil
	}
	crd, err := srv.mustServe(ctx, xrd.CompositeClassCRDName(s.xrd))
	if err != nil {
		return nil, err
	}
	list, err := srv.api.Resource(crd.resource).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, errors.Wrapf(err, "cannot list kind %s", crd.kind.Kind)
	}
	for _, item := range list.Items {
		o.Composites[item.GetName()] = class.CompositeFrom(item.Object)
	}
	namespaces := srv.api.Resource(corev1.SchemeGroupVersion.WithResource("namespaces"))
	namespace, err := namespaces.Get(ctx, o.Namespace, metav1.GetOptions{})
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

// prepareClass does two things before a claim of an XRD with classes is written: it makes sure that
// the plan's claim class exists, and it validates the composite that the claim would get.
func (srv *server) prepareClass(ctx context.Context, i *instance, p plan) error {
	if !i.service.xrd.Spec.OfferClasses {
		return nil
	}
	var choice class.Choice
	if p.class != nil {
		through, err := srv.claimClass(ctx, i.service, p.class.Name)
		if err != nil {
			return err
		}
		choice = class.Choice{Claim: through, Composite: p.class, Composition: p.composition}
	}
	return srv.checkMerged(ctx, i, choice)
}

// claimClass returns the claim class that leads to a composite class, and
// creates it on first use. An operator may add defaults to it.
func (srv *server) claimClass(ctx context.Context, s *service, target string) (*class.Claim, error) {
	crd, err := srv.mustServe(ctx, xrd.ClaimClassCRDName(s.xrd))
	if err != nil {
		return nil, err
	}
	classes, name := srv.api.Resource(crd.resource).Namespace(srv.options.Namespace), claimClassName(target)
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
		return nil, refuse(http.StatusUnprocessableEntity, "plan %s cannot be ordered while %s %s leads elsewhere "+
			"or is being deleted: ask the broker's operator", target, crd.kind.Kind, name)
	}
	return c, nil
}

// checkMerged applies the claim's composite in a dry run. A claim that can have a class may omit
// any field, so only the composite shows whether a required one is missing. The platform should
// learn of that now, and not when its polling times out.
func (srv *server) checkMerged(ctx context.Context, i *instance, choice class.Choice) error {
	crd, err := srv.mustServe(ctx, xrd.CompositeCRDName(i.service.xrd))
	if err != nil {
		return err
	}
	structural, err := xrd.Structural(i.service.xrd)
	if err != nil {
		return nil //nolint:nilerr // The XRD's last edit is invalid. The claim will report any missing field.
	}
	name := cmp.Or(object.String(i.claim.Object, "spec", object.FieldResourceRef, "name"), i.claim.GetName())
	ref := object.Ref{APIVersion: crd.kind.GroupVersion().String(), Kind: crd.kind.Kind, Name: name}
	intent := object.CompositeFor(i.claim, ref)
	choice.Apply(intent, structural)
	_, err = srv.api.Resource(crd.resource).Apply(ctx, name, &unstructured.Unstructured{Object: intent},
		metav1.ApplyOptions{FieldManager: object.ManagerClaim, Force: true, DryRun: []string{metav1.DryRunAll}})
	// Other failures are reported when the claim is written, or later in its conditions.
	if apierrors.IsInvalid(err) {
		return invalid("the parameters do not fit the plan: %v", cluster.Explain(err, ref))
	}
	return nil
}
