package xpkg

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/apis/apiextensions/v1alpha1"
	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// FieldManager writes the objects that packages install.
const FieldManager = "tenon-packages"

// An Installation has all that a package's objects depend on, beside the package.
type Installation struct {
	// Name is that of the Provider or Configuration.
	Name                string
	Labels, Annotations map[string]string
	// Service leads to a provider's webhooks, unless Address gives them a host and a port.
	Service  types.NamespacedName
	Address  string
	CABundle string
}

// Installed is what a package puts in a cluster.
type Installed struct {
	// Objects are in the order to write them in. They share nothing with the package.
	Objects        []*unstructured.Unstructured
	ServesWebhooks bool
}

// configKinds stay CRDs, since a provider cannot start without them.
var configKinds = sets.New(
	"ProviderConfig", "ProviderConfigUsage", "ClusterProviderConfig", "ClusterProviderConfigUsage")

// Install returns the objects to write. A function has none: its CRDs only describe its input.
func (p *Package) Install(in Installation) (*Installed, error) {
	out, byID := &Installed{}, map[string]*unstructured.Unstructured{}
	if p.Meta.Kind == Function {
		return out, nil
	}
	for _, kind := range contents[p.Meta.Kind] {
		for _, from := range p.Objects {
			if from.GroupVersionKind().GroupKind() != kind {
				continue
			}
			obj, err := p.prepare(from, in)
			if err != nil {
				return nil, errors.Wrapf(err, "its %s %s", from.GetKind(), from.GetName())
			}
			out.ServesWebhooks = in.pointWebhooks(obj) || out.ServesWebhooks
			switch id := obj.GetKind() + " " + obj.GetName(); {
			case byID[id] == nil:
				byID[id], out.Objects = obj, append(out.Objects, obj)
			case IsWebhookConfiguration(obj.GetKind()):
				byID[id].Object["webhooks"] = append(object.Slice(byID[id].Object, "webhooks"),
					object.Slice(obj.Object, "webhooks")...)
			default:
				return nil, errors.Errorf("it has %s twice", id)
			}
		}
	}
	return out, nil
}

// IsWebhookConfiguration takes a kind.
func IsWebhookConfiguration(kind string) bool { return strings.HasSuffix(kind, "WebhookConfiguration") }

// DefinesKind reports whether an object of a kind has the name of a CRD.
func DefinesKind(kind string) bool { return kind == crdKind.Kind || kind == MRDKind.Kind }

func (p *Package) prepare(from *unstructured.Unstructured, in Installation) (*unstructured.Unstructured, error) {
	obj := from.DeepCopy()
	delete(obj.Object, "status")
	delete(obj.Object, "metadata")
	obj.SetName(from.GetName())
	obj.SetLabels(labels.Merge(from.GetLabels(), in.Labels))
	obj.SetAnnotations(labels.Merge(from.GetAnnotations(), in.Annotations))
	switch {
	case IsWebhookConfiguration(obj.GetKind()):
		obj.SetName("crossplane-provider-" + in.Name)
	case obj.GetName() == "":
		return nil, errors.New("has no metadata.name")
	case DefinesKind(obj.GetKind()):
		if err := CheckGroup(object.String(obj.Object, "spec", "group")); err != nil {
			return nil, err
		}
		if configKinds.Has(object.String(obj.Object, "spec", "names", "kind")) && obj.GetKind() == crdKind.Kind {
			break
		}
		obj.SetGroupVersionKind(v1alpha1.ManagedResourceDefinitionGVK)
		if !HasCapability(p.Meta.Capabilities, pkgv1.CapabilitySafeStart) {
			object.Set(obj.Object, string(v1alpha1.Active), "spec", "state")
		}
	}
	return obj, nil
}

// CheckGroup fails for an API group in which no provider may define a kind.
func CheckGroup(group string) error {
	own := []string{v1.GroupVersion.Group, pkgv1.GroupVersion.Group, "protection.crossplane.io", "ops.crossplane.io"}
	if slices.Contains(own, group) || strings.HasSuffix("."+group, ".tenon.dev") ||
		apihelpers.IsProtectedCommunityGroup(group) {
		return errors.Errorf("is in the group %s, which belongs to Tenon or to Kubernetes", group)
	}
	return nil
}

// pointWebhooks has an object's webhooks call the provider, and reports whether it has any.
func (in Installation) pointWebhooks(obj *unstructured.Unstructured) bool {
	point := func(webhook map[string]any, defaultPath string) {
		path := cmp.Or(object.String(webhook, "clientConfig", "service", "path"), defaultPath)
		config := map[string]any{"caBundle": base64.StdEncoding.EncodeToString([]byte(in.CABundle))}
		if in.Address != "" {
			config["url"] = "https://" + in.Address + "/" + strings.TrimPrefix(path, "/")
		} else {
			config["service"] = map[string]any{
				"namespace": in.Service.Namespace, "name": in.Service.Name, "path": path, "port": int64(webhookPort),
			}
		}
		webhook["clientConfig"] = config
	}
	if conversion := object.Map(obj.Object, "spec", "conversion"); DefinesKind(obj.GetKind()) &&
		conversion["strategy"] == string(extv1.WebhookConverter) {
		if object.Map(conversion, "webhook") == nil {
			conversion["webhook"] = map[string]any{"conversionReviewVersions": []any{"v1"}}
		}
		point(object.Map(conversion, "webhook"), "/convert")
		return true
	}
	if !IsWebhookConfiguration(obj.GetKind()) {
		return false
	}
	for _, item := range object.Slice(obj.Object, "webhooks") {
		if webhook, ok := item.(map[string]any); ok {
			point(webhook, "/")
		}
	}
	return len(object.Slice(obj.Object, "webhooks")) > 0
}

const webhookPort = 9443

// CRDOf returns the CRD that a ManagedResourceDefinition stands for, without owners. They share their schemas.
func CRDOf(mrd *unstructured.Unstructured) *unstructured.Unstructured {
	spec := maps.Clone(object.Map(mrd.Object, "spec"))
	delete(spec, "state")
	delete(spec, "connectionDetails")
	crd := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	crd.SetGroupVersionKind(crdKind.WithVersion("v1"))
	crd.SetName(mrd.GetName())
	crd.SetLabels(mrd.GetLabels())
	annotations := mrd.GetAnnotations()
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	crd.SetAnnotations(annotations)
	return crd
}
