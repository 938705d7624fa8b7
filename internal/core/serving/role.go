// Package serving decides what the CRDs of an XRD hold, whether an edit of the XRD may
// reach them, and which definition is in service until it does.
package serving

import (
	"context"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/xrd"
)

// A Role is one of the kinds that an XRD defines.
type Role struct {
	// Plural is how messages refer to objects of the kind.
	Plural string

	// CRDName returns "" if the XRD does not have the kind.
	CRDName  func(*v1.CompositeResourceDefinition) string
	GVK      func(*v1.CompositeResourceDefinition) runtimeschema.GroupVersionKind
	scope    func(*v1.CompositeResourceDefinition) extv1.ResourceScope
	generate func(*v1.CompositeResourceDefinition) (*extv1.CustomResourceDefinition, []string, error)
}

// Composite is the role of an XRD's composite.
var Composite = &Role{
	Plural:   "composites",
	CRDName:  xrd.CompositeCRDName,
	scope:    xrd.CompositeScope,
	generate: xrd.CompositeCRD,
	GVK:      (*v1.CompositeResourceDefinition).CompositeGVK,
}

// Claim is the role of an XRD's claim.
var Claim = &Role{
	Plural:   "claims",
	CRDName:  xrd.ClaimCRDName,
	scope:    func(*v1.CompositeResourceDefinition) extv1.ResourceScope { return extv1.NamespaceScoped },
	generate: xrd.ClaimCRD,
	GVK:      (*v1.CompositeResourceDefinition).ClaimGVK,
}

// Classes are the roles of an XRD's two kinds of class.
var Classes = []*Role{{
	Plural:   "composite classes",
	CRDName:  xrd.CompositeClassCRDName,
	scope:    func(*v1.CompositeResourceDefinition) extv1.ResourceScope { return extv1.ClusterScoped },
	generate: xrd.CompositeClassCRD,
	GVK:      (*v1.CompositeResourceDefinition).CompositeClassGVK,
}, {
	Plural:   "claim classes",
	CRDName:  xrd.ClaimClassCRDName,
	scope:    func(*v1.CompositeResourceDefinition) extv1.ResourceScope { return extv1.NamespaceScoped },
	generate: xrd.ClaimClassCRD,
	GVK:      (*v1.CompositeResourceDefinition).ClaimClassGVK,
}}

// Roles are all of them, beginning with the composite and the claim.
var Roles = append([]*Role{Composite, Claim}, Classes...)

// A Reader gets a CRD by its name, or fails with the API server's NotFound.
type Reader func(ctx context.Context, name string, into *extv1.CustomResourceDefinition) error

// Find returns the CRD that has this role's name, whoever owns it, or nil.
func (r *Role) Find(
	ctx context.Context, read Reader, def *v1.CompositeResourceDefinition,
) (*extv1.CustomResourceDefinition, error) {
	name := r.CRDName(def)
	// A claim that repeats the composite's plural is a mistake, and has no CRD.
	if name == "" || r != Composite && name == xrd.CompositeCRDName(def) {
		return nil, nil
	}
	crd := &extv1.CustomResourceDefinition{}
	err := read(ctx, name, crd)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return crd, errors.Wrapf(err, "cannot get CRD %s", name)
}

// Owned is like Find, but returns only a CRD that the XRD controls.
func (r *Role) Owned(
	ctx context.Context, read Reader, xrd *v1.CompositeResourceDefinition,
) (*extv1.CustomResourceDefinition, error) {
	crd, err := r.Find(ctx, read, xrd)
	if err != nil || crd == nil || !metav1.IsControlledBy(crd, xrd) {
		return nil, err
	}
	return crd, nil
}

// Adoptable reports whether the CRD was generated from an XRD of this name that
// no longer controls it, as after a restore, and still defines the same kind.
func (r *Role) Adoptable(xrd *v1.CompositeResourceDefinition, crd *extv1.CustomResourceDefinition) bool {
	if crd.Spec.Names.Kind != r.GVK(xrd).Kind || crd.Spec.Scope != r.scope(xrd) || crd.DeletionTimestamp != nil {
		return false
	}
	owner := metav1.GetControllerOf(crd)
	if owner == nil {
		return crd.Annotations[annotationDefinition] == xrd.Name
	}
	return isXRD(owner) && owner.Name == xrd.Name && owner.UID != xrd.UID
}

func isXRD(owner *metav1.OwnerReference) bool {
	kind := runtimeschema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
	return kind == v1.CompositeResourceDefinitionGVK.GroupKind()
}
