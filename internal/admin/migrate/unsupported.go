package migrate

import (
	"cmp"
	"context"
	"fmt"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	protection "github.com/tenon-dev/tenon/apis/protection/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// rbacManager is the name of the RBAC manager's ClusterRole.
const rbacManager = "crossplane-rbac-manager"

const noOperations = "Operations do not run under Tenon: move the work to a Job or CronJob"

// unmanagedKinds are Crossplane's kinds that Tenon does not reconcile.
var unmanagedKinds = []struct {
	group, version, plural string
	message                string
	// blocking is for work that stops. counted is for kinds too numerous to name.
	blocking, counted bool
}{
	{
		"pkg.crossplane.io", "v1", "providers", "keeps running, but is no longer installed, upgraded or repaired",
		false, false,
	},
	{
		"pkg.crossplane.io", "v1", "configurations",
		"its XRDs and Compositions keep working, but the package is no longer installed or upgraded", false, false,
	},
	{
		"pkg.crossplane.io", "v1beta1", "imageconfigs",
		"has no effect: give each Function its full package name and its own packagePullSecrets", false, false,
	},
	{"pkg.crossplane.io", "v1alpha1", "controllerconfigs", "edits no longer reach the pods", false, false},
	{
		"apiextensions.crossplane.io", "v1alpha1", "managedresourcedefinitions",
		"the CRDs of the active ones stay, and no others can be activated", false, true,
	},
	{
		"apiextensions.crossplane.io", "v1alpha1", "managedresourceactivationpolicies",
		"activates no further kinds", false, false,
	},
	{"ops.crossplane.io", "v1alpha1", "operations", noOperations, false, true},
	{"ops.crossplane.io", "v1alpha1", "cronoperations", noOperations, true, false},
	{"ops.crossplane.io", "v1alpha1", "watchoperations", noOperations, true, false},
}

func (s *survey) unmanagedFindings(ctx context.Context) ([]Finding, error) {
	var findings []Finding
	for _, k := range unmanagedKinds {
		refs, err := s.refs(ctx, schema.GroupVersionResource{Group: k.group, Version: k.version, Resource: k.plural}, "")
		if err != nil {
			return nil, err
		}
		if k.counted && len(refs) > 0 {
			findings = append(findings,
				Finding{Kind: refs[0].Kind, Message: fmt.Sprintf("%d in all; %s", len(refs), k.message), Blocking: k.blocking})
			continue
		}
		for _, ref := range refs {
			findings = append(findings, Finding{Kind: ref.Kind, Name: ref.Name, Message: k.message, Blocking: k.blocking})
		}
	}

	_, err := s.client.Dynamic.Resource(rbacv1.SchemeGroupVersion.WithResource("clusterroles")).Get(ctx, rbacManager,
		metav1.GetOptions{})
	switch {
	case err == nil:
		const message = "Tenon writes the roles of XRDs, but not those of providers: " +
			"leave it running while you have providers"
		return append(findings, Finding{Kind: "ClusterRole", Name: rbacManager, Message: message}), nil
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err):
		return findings, nil
	}
	return nil, errors.Wrapf(err, "cannot read ClusterRole %s", rbacManager)
}

// usageFindings reports the Usages of objects in another namespace that does not
// allow them. Tenon needs that consent, and Crossplane does not.
func (s *survey) usageFindings(ctx context.Context) ([]Finding, error) {
	reaching := map[string][]object.Ref{} // By the namespace that they reach into.
	err := s.client.Each(ctx, all(protection.GroupVersion.WithResource("usages")),
		func(u *unstructured.Unstructured) error {
			of := object.Map(u.Object, "spec", "of")
			if ns := cmp.Or(object.String(of, "resourceRef", "namespace"),
				object.String(of, "resourceSelector", "namespace")); ns != "" && ns != u.GetNamespace() {
				reaching[ns] = append(reaching[ns], object.RefTo(u.Object))
			}
			return nil
		})
	if err != nil || len(reaching) == 0 {
		return nil, err
	}

	var findings []Finding
	err = s.client.Each(ctx, all(corev1.SchemeGroupVersion.WithResource("namespaces")),
		func(ns *unstructured.Unstructured) error {
			for _, usage := range reaching[ns.GetName()] {
				if !protection.AllowsUsagesFrom(ns.GetAnnotations(), usage.Namespace) {
					message := fmt.Sprintf("names an object in namespace %s, which must list %s in its annotation %s",
						ns.GetName(), usage.Namespace, protection.AnnotationAllowFrom)
					findings = append(findings, Finding{Kind: usage.Kind, Name: nameOf(usage), Message: message, Blocking: true})
				}
			}
			return nil
		})
	return findings, err
}
