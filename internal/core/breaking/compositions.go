package breaking

import (
	"context"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/xrd"
)

// ScanCompositions adds the composites of a live CRD whose Compositions could no
// longer render them after an edit of the XRD. Only a conversion webhook can make
// that so.
func (c Changes) ScanCompositions(ctx context.Context, list Lister, live *extv1.CustomResourceDefinition, def *v1.CompositeResourceDefinition) error {
	if !xrd.HasWebhook(def.Spec.Conversion) {
		return nil
	}
	served, err := xrd.AsServed(def, live)
	if err != nil {
		return err
	}
	compositions, err := list(ctx, v1.GroupVersion.WithResource("compositions"), metav1.ListOptions{})
	if err != nil {
		return errors.Wrap(err, "cannot list Compositions")
	}
	unusable := map[string]bool{}
	for _, comp := range compositions.Items {
		ref, _ := object.RefAt(comp.Object, "spec", "compositeTypeRef")
		works := func(d *v1.CompositeResourceDefinition) bool {
			return xrd.CheckCompositeType(&d.Spec, v1.TypeReferenceTo(d.CompositeGVK()), v1.TypeReferenceTo(ref.GVK())) == nil
		}
		if works(served) && !works(def) {
			unusable[comp.GetName()] = true
		}
	}
	if len(unusable) == 0 {
		return nil
	}
	return list.Each(ctx, live, StorageVersion(live), func(obj *unstructured.Unstructured) error {
		xr := object.Composite{Unstructured: obj, Modern: def.EffectiveScope() != v1.ScopeLegacyCluster}
		if name := xr.Choice().Composition; unusable[name] {
			c.add(obj, "Composition "+name+" names a version that the webhook converts to other fields")
		}
		return nil
	})
}
