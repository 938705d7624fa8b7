package migrate

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	protection "github.com/tenon-dev/tenon/apis/protection/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// usageFindings reports the Usages of objects in another namespace that does not
// allow them. Tenon needs that consent, and Crossplane does not.
func (s *survey) usageFindings(ctx context.Context) ([]Finding, error) {
	reaching := map[string][]object.Ref{} // By the namespace that they reach into.
	err := s.client.Each(ctx, all(protection.GroupVersion.WithResource("usages")), func(u *unstructured.Unstructured) error {
		of := object.Map(u.Object, "spec", "of")
		if ns := cmp.Or(object.String(of, "resourceRef", "namespace"), object.String(of, "resourceSelector", "namespace")); ns != "" && ns != u.GetNamespace() {
			reaching[ns] = append(reaching[ns], object.RefTo(u.Object))
		}
		return nil
	})
	if err != nil || len(reaching) == 0 {
		return nil, err
	}

	var findings []Finding
	err = s.client.Each(ctx, all(corev1.SchemeGroupVersion.WithResource("namespaces")), func(ns *unstructured.Unstructured) error {
		for _, usage := range reaching[ns.GetName()] {
			if !protection.AllowsUsagesFrom(ns.GetAnnotations(), usage.Namespace) {
				message := fmt.Sprintf("names an object in namespace %s, which must list %s in its annotation %s", ns.GetName(), usage.Namespace, protection.AnnotationAllowFrom)
				findings = append(findings, Finding{Kind: usage.Kind, Name: nameOf(usage), Message: message, Blocking: true})
			}
		}
		return nil
	})
	return findings, err
}
