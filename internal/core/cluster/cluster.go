// Package cluster is what a pass sees of an API server. The engine implements
// Cluster with watches and requests, and package memory implements it for
// previews. Objects are immutable, and are held as JSON until they are decoded.
package cluster

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/convert"
	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/xrd"
)

// A Cluster gives one pass its objects. In the engine, the pass runs again when
// anything that it has read changes, appears or goes.
//
// A read fails with ErrLoading until the kind has been listed, and with another
// error if it cannot be.
type Cluster interface {
	// Store returns the store of a query, to look up its kind or to write to it.
	Store(q Query) (Store, error)
	// Get returns one object of a query, or nil, and its store.
	Get(q Query, key types.NamespacedName) (*Object, Store, error)
	// List returns every object of a query, in no order. If the query's version is
	// not served and another stands in, they are at that one.
	List(q Query) ([]*Object, error)
	// Sharing returns the objects of a query whose External is external, in no order.
	Sharing(q Query, external string) ([]*Object, error)
	// Served returns the type at which to reach the objects that a Composition names.
	Served(gvk schema.GroupVersionKind) schema.GroupVersionKind
	// Partial reports whether there are other shards. An object that a store lacks
	// may then be in one of those.
	Partial() bool
}

// A Store holds the objects that match a Query, and writes to their kind. It
// has the result of each write at once.
type Store interface {
	Kind() Kind
	// Get returns the object, or nil.
	Get(key types.NamespacedName) *Object
	// List returns every object, in no order.
	List() []*Object
	// Linked returns the objects that have link among their Links, in no order.
	Linked(link string) []*Object
	// OfTenant returns the objects whose Tenant is a namespace, in no order.
	OfTenant(namespace string) []*Object
	// Fetch asks the server for an object, whether or not it matches the query. It
	// returns nil if there is none.
	Fetch(ctx context.Context, key types.NamespacedName) (*Object, error)

	// Apply makes a forced server-side apply.
	Apply(ctx context.Context, intent map[string]any, manager string, p Precondition, sub ...string) (*Object, error)
	// Preview returns what the server would store if intent were merged into the
	// object, or created, without its unknown fields. It changes nothing.
	Preview(ctx context.Context, intent map[string]any, exists bool) (*unstructured.Unstructured, error)
	Create(ctx context.Context, u *unstructured.Unstructured) (*Object, error)
	// Update, Merge and Delete fail with a conflict if the object has changed.
	Update(ctx context.Context, u *unstructured.Unstructured, sub ...string) (*Object, error)
	Merge(ctx context.Context, o *Object, patch map[string]any) (*Object, error)
	Delete(ctx context.Context, o *Object, policy metav1.DeletionPropagation) error
}

// A Kind says how the API server serves a kind.
type Kind struct {
	// Converter is for a preview, which has no API server to convert objects. It is nil for most kinds.
	Converter *convert.Converter
	fieldset.Kind
	Resource   schema.GroupVersionResource
	Namespaced bool
	// Undefined is set in a preview for a kind that no file defines. Its scope is not known.
	Undefined bool
	// Composes is set for the kinds of claims and composites.
	Composes bool
	// StandsIn is set for the version that is used in place of those that are not served.
	StandsIn bool
	Names    object.NameLimits
}

// A Precondition ties an apply to the state that it was decided on.
type Precondition struct {
	// Object is nil for a create.
	Object *Object
	// Unchanged requires that version of the object, and not only its UID.
	Unchanged bool
}

// IfAbsent fails with a conflict when the object exists.
func IfAbsent() Precondition { return Precondition{} }

// IfSame fails when o was deleted, instead of creating it again.
func IfSame(o *Object) Precondition { return Precondition{Object: o} }

// IfUnchanged fails when anything has happened to o.
func IfUnchanged(o *Object) Precondition { return Precondition{Object: o, Unchanged: true} }

// A Definition is an XRD with what controllers derive from it. It is shared,
// and never changed.
type Definition struct {
	*v1.CompositeResourceDefinition
	// Schema is the composite's, at the referenceable version.
	Schema *structuralschema.Structural
	// Converter is the composite's. It is nil unless the XRD declares changes.
	Converter *convert.Converter
}

// NewDefinition derives a Definition from an XRD, which must not change afterwards.
func NewDefinition(from *v1.CompositeResourceDefinition) (*Definition, error) {
	structural, err := xrd.Structural(from)
	if err != nil {
		return nil, errors.Wrap(err, "cannot read the composite's schema")
	}
	converter, err := xrd.Converter(from)
	if err != nil {
		return nil, errors.Wrap(err, "cannot read the changes between the versions")
	}
	return &Definition{CompositeResourceDefinition: from, Schema: structural, Converter: converter}, nil
}

// CustomKind returns how a CRD serves its kind at one version.
func CustomKind(crd *extv1.CustomResourceDefinition, version string, names object.NameLimits) Kind {
	categories := crd.Spec.Names.Categories
	composes := slices.Contains(categories, "composite") || slices.Contains(categories, "claim")
	subresources, _ := apihelpers.GetSubresourcesForVersion(crd, version) // A version that is not there has none.
	hasStatus := subresources != nil && subresources.Status != nil
	thirdParty := !composes && !apihelpers.IsProtectedCommunityGroup(crd.Spec.Group)
	return Kind{
		Kind:       fieldset.Kind{Custom: true, Provided: thirdParty && hasStatus},
		Resource:   schema.GroupVersionResource{Group: crd.Spec.Group, Version: version, Resource: crd.Spec.Names.Plural},
		Namespaced: crd.Spec.Scope == extv1.NamespaceScoped,
		Composes:   composes,
		Names:      names,
	}
}
