package roles

import (
	"context"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/rbac"
)

// labelAutoManaged is "true" on the APIServices that stand for CRDs. Any other
// belongs to the API server itself, or to an extension server.
const labelAutoManaged = "kube-aggregator.kubernetes.io/automanaged"

var (
	crdGVK        = extv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")
	apiServiceGVK = schema.GroupVersionKind{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"}
)

// An ownership says which of the kinds that an XRD names are provably its own.
type ownership struct {
	kinds []rbac.Kind
	// awaited says that some kind has no CRD, or one that the engine may yet adopt.
	awaited bool
	// foreign says that some kind is not the XRD's, and refusals why.
	foreign  bool
	refusals []string
}

func metadataOf(gvk schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	o := &metav1.PartialObjectMetadata{}
	o.SetGroupVersionKind(gvk)
	return o
}

// ownedKinds goes by the CRDs' owners. Trusting the XRD's spec would let its author name
// any kind, and have every editor in the cluster given rights over it.
func (r *reconciler) ownedKinds(ctx context.Context, xrd *v1.CompositeResourceDefinition) (ownership, error) {
	server, err := r.serverOf(ctx, xrd.Spec.Group)
	if err != nil {
		return ownership{}, err
	}
	kinds, refusal := rbac.KindsOf(xrd)
	if refusal == nil && server != "" {
		refusal = errors.Errorf("APIService %s serves spec.group %q: use a group of your own", server, xrd.Spec.Group)
	}
	if refusal != nil {
		//nolint:nilerr // No retry would help.
		return ownership{foreign: true, refusals: []string{"The XRD gets no roles: " + refusal.Error()}}, nil
	}

	var owned ownership
	for _, k := range kinds {
		crd := metadataOf(crdGVK)
		switch err := r.client.Get(ctx, client.ObjectKey{Name: k.String()}, crd); {
		case apierrors.IsNotFound(err):
			owned.awaited = true
		case err != nil:
			return ownership{}, errors.Wrapf(err, "cannot get CRD %s", k.GroupResource)
		case metav1.IsControlledBy(crd, xrd):
			owned.kinds = append(owned.kinds, k)
		default:
			// The engine reports the conflict on the XRD, unless it adopts the CRD.
			owned.awaited, owned.foreign = true, true
		}
	}
	return owned, nil
}

// serverOf returns an APIService that serves a group without CRDs, or "".
func (r *reconciler) serverOf(ctx context.Context, group string) (string, error) {
	services := metadataListOf(apiServiceGVK)
	if err := r.client.List(ctx, services, client.MatchingFields{byGroup: group}); err != nil {
		return "", errors.Wrap(err, "cannot list APIServices")
	}
	first := ""
	for i := range services.Items {
		if s := &services.Items[i]; s.Labels[labelAutoManaged] != "true" && (first == "" || s.Name < first) {
			first = s.Name
		}
	}
	return first, nil
}
