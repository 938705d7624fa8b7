package cache

import (
	"slices"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/xrd"
)

// StandsIn reports whether a version of a CRD is used in place of those that are
// not served. That holds for the stored version of a kind that an XRD defines
// without a conversion webhook, as its objects are the same at every version.
func StandsIn(crd *extv1.CustomResourceDefinition, v *extv1.CustomResourceDefinitionVersion) bool {
	owner := metav1.GetControllerOfNoCopy(crd)
	return v.Storage && owner != nil && owner.Kind == v1.CompositeResourceDefinitionGVK.Kind &&
		!xrd.HasWebhook(crd.Spec.Conversion)
}

// Served returns the type at which to reach the objects that a Composition names:
// gvk itself, unless it is not served and another version stands in.
func (m *Manager) Served(gvk schema.GroupVersionKind) schema.GroupVersionKind {
	m.kinds.mu.Lock()
	versions := m.kinds.custom[gvk.GroupKind()]
	m.kinds.mu.Unlock()
	standIn := slices.IndexFunc(versions, func(k cluster.Kind) bool { return k.StandsIn })
	served := slices.ContainsFunc(versions, func(k cluster.Kind) bool { return k.Resource.Version == gvk.Version })
	if standIn < 0 || served {
		return gvk
	}
	return gvk.GroupKind().WithVersion(versions[standIn].Resource.Version)
}
