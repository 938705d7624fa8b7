// Package serving is what the definition and offered controllers share: each
// keeps one CRD of an XRD current, runs the controller of its kind, and reports
// on the XRD.
package serving

import (
	"context"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/xrd"
)

// A Role is one of the kinds that an XRD defines.
type Role struct {
	// Plural is how messages refer to objects of the kind.
	Plural string

	// companions are served with the role, and have no controller of their own.
	companions []*Role

	finalizer   string
	condition   xpv2.ConditionType
	watching    xpv2.ConditionReason
	terminating xpv2.ConditionReason
	eventReason string

	crdName  func(*v1.CompositeResourceDefinition) string
	scope    func(*v1.CompositeResourceDefinition) extv1.ResourceScope
	generate func(*v1.CompositeResourceDefinition) (*extv1.CustomResourceDefinition, []string, error)
	gvk      func(*v1.CompositeResourceDefinition) runtimeschema.GroupVersionKind
	running  func(*v1.ControllerStatus) *v1.TypeReference
}

// Composite is the role of an XRD's composite.
var Composite = &Role{
	Plural:      "composites",
	finalizer:   "defined.apiextensions.crossplane.io",
	condition:   v1.TypeEstablished,
	watching:    v1.ReasonWatchingComposite,
	terminating: v1.ReasonTerminatingComposite,
	eventReason: "EstablishComposite",
	crdName:     xrd.CompositeCRDName,
	scope:       xrd.CompositeScope,
	generate:    xrd.CompositeCRD,
	gvk:         (*v1.CompositeResourceDefinition).CompositeGVK,
	running:     func(s *v1.ControllerStatus) *v1.TypeReference { return &s.CompositeResourceType },
}

// Claim is the role of an XRD's claim.
var Claim = &Role{
	Plural:      "claims",
	companions:  Classes,
	finalizer:   "offered.apiextensions.crossplane.io",
	condition:   v1.TypeOffered,
	watching:    v1.ReasonWatchingClaim,
	terminating: v1.ReasonTerminatingClaim,
	eventReason: "OfferClaim",
	crdName:     xrd.ClaimCRDName,
	scope:       func(*v1.CompositeResourceDefinition) extv1.ResourceScope { return extv1.NamespaceScoped },
	generate:    xrd.ClaimCRD,
	gvk:         (*v1.CompositeResourceDefinition).ClaimGVK,
	running:     func(s *v1.ControllerStatus) *v1.TypeReference { return &s.CompositeResourceClaimType },
}

// Classes are the roles of an XRD's two kinds of class.
var Classes = []*Role{{
	Plural:   "composite classes",
	crdName:  xrd.CompositeClassCRDName,
	scope:    func(*v1.CompositeResourceDefinition) extv1.ResourceScope { return extv1.ClusterScoped },
	generate: xrd.CompositeClassCRD,
	gvk:      (*v1.CompositeResourceDefinition).CompositeClassGVK,
}, {
	Plural:   "claim classes",
	crdName:  xrd.ClaimClassCRDName,
	scope:    func(*v1.CompositeResourceDefinition) extv1.ResourceScope { return extv1.NamespaceScoped },
	generate: xrd.ClaimClassCRD,
	gvk:      (*v1.CompositeResourceDefinition).ClaimClassGVK,
}}

// roles are all of them, beginning with the composite and the claim.
var roles = append([]*Role{Composite, Claim}, Classes...)

// Find returns the CRD that has this role's name, whoever owns it, or nil.
func (r *Role) Find(ctx context.Context, from client.Reader, def *v1.CompositeResourceDefinition) (*extv1.CustomResourceDefinition, error) {
	name := r.crdName(def)
	// A claim that repeats the composite's plural is a mistake, and has no CRD.
	if name == "" || r != Composite && name == xrd.CompositeCRDName(def) {
		return nil, nil
	}
	crd := &extv1.CustomResourceDefinition{}
	err := from.Get(ctx, client.ObjectKey{Name: name}, crd)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return crd, errors.Wrapf(err, "cannot get CRD %s", name)
}

// Owned is like Find, but returns only a CRD that the XRD controls.
func (r *Role) Owned(ctx context.Context, from client.Reader, xrd *v1.CompositeResourceDefinition) (*extv1.CustomResourceDefinition, error) {
	crd, err := r.Find(ctx, from, xrd)
	if err != nil || crd == nil || !metav1.IsControlledBy(crd, xrd) {
		return nil, err
	}
	return crd, nil
}

// Adoptable reports whether the CRD was generated from an XRD of this name that
// no longer controls it, as after a restore, and still defines the same kind.
func (r *Role) Adoptable(xrd *v1.CompositeResourceDefinition, crd *extv1.CustomResourceDefinition) bool {
	if crd.Spec.Names.Kind != r.gvk(xrd).Kind || crd.Spec.Scope != r.scope(xrd) || crd.DeletionTimestamp != nil {
		return false
	}
	owner := metav1.GetControllerOf(crd)
	if owner == nil {
		return crd.Annotations[annotationDefinition] == xrd.Name
	}
	return isXRD(owner) && owner.Name == xrd.Name && owner.UID != xrd.UID
}

func isXRD(owner *metav1.OwnerReference) bool {
	return runtimeschema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind() == v1.CompositeResourceDefinitionGVK.GroupKind()
}
