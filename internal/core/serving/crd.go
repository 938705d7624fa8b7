package serving

import (
	"maps"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/convert"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// Tenon's annotations on a generated CRD.
const (
	// AnnotationHasInstances marks an XRD and its CRDs while claims or
	// composites exist. The admission policy in cluster/chart/files/policies reads it.
	AnnotationHasInstances = "tenon.dev/has-instances"

	// annotationDefinition names the XRD. Unlike an owner reference, it
	// survives a backup and restore.
	annotationDefinition = "tenon.dev/definition"

	// These list the keys that came from the XRD, so that one can be removed
	// again without touching what others have put on the CRD.
	annotationCopiedLabels      = "tenon.dev/copied-labels"
	annotationCopiedAnnotations = "tenon.dev/copied-annotations"
)

// Established reports whether the API server serves the CRD's kind.
func Established(crd *extv1.CustomResourceDefinition) bool {
	return crd != nil && apihelpers.IsCRDConditionTrue(crd, extv1.Established)
}

// ResourceOf returns a CRD's resource at a served version. It prefers the storage version, which needs no
// conversion webhook.
func ResourceOf(crd *extv1.CustomResourceDefinition) schema.GroupVersionResource {
	resource := schema.GroupVersionResource{Group: crd.Spec.Group, Resource: crd.Spec.Names.Plural}
	for _, v := range crd.Spec.Versions {
		if v.Served && (v.Storage || resource.Version == "") {
			resource.Version = v.Name
		}
	}
	return resource
}

// Generated reports whether Tenon has written the CRD, as opposed to Crossplane or anyone else.
func Generated(crd *extv1.CustomResourceDefinition) bool {
	return crd.Annotations[annotationDefinition] != ""
}

// Converge returns a copy of live, which may be nil, that has what want asks for. A version
// that want lacks stays, without being served, until its objects have been moved off it.
func Converge(
	xrd *v1.CompositeResourceDefinition, want, live *extv1.CustomResourceDefinition,
) *extv1.CustomResourceDefinition {
	if live == nil {
		live = &extv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: want.Name}}
	}
	next := WithMetadata(xrd, want, live)
	next.Spec = wantedSpec(want, live)
	for _, v := range live.Spec.Versions {
		if !slices.ContainsFunc(want.Spec.Versions,
			func(w extv1.CustomResourceDefinitionVersion) bool { return w.Name == v.Name }) {
			v.Served, v.Storage = false, false
			next.Spec.Versions = append(next.Spec.Versions, *v.DeepCopy())
			keepLinks(next, live, v.Name)
		}
	}
	return next
}

// keepLinks goes on converting a version that the XRD has removed, since objects may still be stored at it.
func keepLinks(next, live *extv1.CustomResourceDefinition, removed string) {
	links := convert.Recorded(next)
	for _, l := range convert.Recorded(live) {
		kept := func(have convert.Link) bool { return have.From == l.From && have.To == l.To }
		if (l.From == removed || l.To == removed) && !slices.ContainsFunc(links, kept) {
			links, next.Spec.Conversion = append(links, l), live.Spec.Conversion.DeepCopy()
		}
	}
	// An XRD that declares no more changes has the same fields in all of its versions.
	for i := 1; i < len(next.Spec.Versions) && len(links) > 0 && len(convert.Recorded(next)) == 0; i++ {
		if v := next.Spec.Versions[i]; v.Name != removed {
			links = append(links, convert.Link{From: next.Spec.Versions[i-1].Name, To: v.Name})
		}
	}
	convert.Record(next, links)
}

// WithMetadata is Converge for the metadata alone. The result shares its spec with live.
func WithMetadata(
	xrd *v1.CompositeResourceDefinition, want, live *extv1.CustomResourceDefinition,
) *extv1.CustomResourceDefinition {
	next := &extv1.CustomResourceDefinition{
		TypeMeta: live.TypeMeta, ObjectMeta: *live.ObjectMeta.DeepCopy(), Spec: live.Spec, Status: *live.Status.DeepCopy(),
	}
	Own(xrd, next)

	annotations := maps.Clone(want.Annotations)
	for _, reserved := range []string{
		AnnotationHasInstances, annotationDefinition, annotationCopiedLabels, annotationCopiedAnnotations,
		annotationSchema, annotationSettings, annotationMistakes, annotationUsedConsents,
	} {
		delete(annotations, reserved)
	}
	meta.RemoveLabels(next, strings.Fields(live.Annotations[annotationCopiedLabels])...)
	meta.RemoveAnnotations(next, strings.Fields(live.Annotations[annotationCopiedAnnotations])...)
	delete(next.Annotations, convert.AnnotationChanges)
	meta.AddLabels(next, want.Labels)
	meta.AddAnnotations(next, annotations)
	recordKeys(next, annotationCopiedLabels, want.Labels)
	recordKeys(next, annotationCopiedAnnotations, annotations)
	return next
}

func recordKeys(crd *extv1.CustomResourceDefinition, annotation string, copied map[string]string) {
	if len(copied) == 0 {
		meta.RemoveAnnotations(crd, annotation)
		return
	}
	metav1.SetMetaDataAnnotation(&crd.ObjectMeta, annotation, strings.Join(slices.Sorted(maps.Keys(copied)), " "))
}

// Own makes the XRD the CRD's controller.
func Own(xrd *v1.CompositeResourceDefinition, crd *extv1.CustomResourceDefinition) {
	metav1.SetMetaDataAnnotation(&crd.ObjectMeta, annotationDefinition, xrd.Name)
	if metav1.IsControlledBy(crd, xrd) {
		return
	}
	others := slices.DeleteFunc(crd.OwnerReferences, func(o metav1.OwnerReference) bool {
		return isXRD(&o) && o.Name == xrd.Name
	})
	crd.OwnerReferences = slices.Concat(others,
		[]metav1.OwnerReference{*metav1.NewControllerRef(xrd, v1.CompositeResourceDefinitionGVK)})
}

// wantedSpec keeps a CA bundle that was injected into the live CRD, as
// cert-manager does, when the XRD has none, and Crossplane v1's field for
// external secret stores.
func wantedSpec(want, live *extv1.CustomResourceDefinition) extv1.CustomResourceDefinitionSpec {
	spec := want.Spec.DeepCopy()
	if to, from := webhookOf(spec), webhookOf(&live.Spec); to != nil && from != nil && len(to.CABundle) == 0 {
		if to.CABundle = from.CABundle; want.Annotations[convert.AnnotationChanges] != "" {
			*to = *from.DeepCopy() // The engine says where its own webhook is.
		}
	}
	keepPublishTo(spec, &live.Spec)
	return *spec
}

// keepPublishTo gives every version the field if any live one has it. Without
// it, objects would lose the field, and applying their manifests would fail.
func keepPublishTo(spec, live *extv1.CustomResourceDefinitionSpec) {
	for _, from := range live.Versions {
		field, ok := specProperties(from)[object.FieldPublishTo]
		if !ok {
			continue
		}
		for _, to := range spec.Versions {
			if _, has := specProperties(to)[object.FieldPublishTo]; !has {
				specProperties(to)[object.FieldPublishTo] = field
			}
		}
	}
}

func specProperties(v extv1.CustomResourceDefinitionVersion) map[string]extv1.JSONSchemaProps {
	if v.Schema == nil || v.Schema.OpenAPIV3Schema == nil {
		return nil
	}
	return v.Schema.OpenAPIV3Schema.Properties["spec"].Properties
}

func webhookOf(spec *extv1.CustomResourceDefinitionSpec) *extv1.WebhookClientConfig {
	if spec.Conversion == nil || spec.Conversion.Webhook == nil {
		return nil
	}
	return spec.Conversion.Webhook.ClientConfig
}
