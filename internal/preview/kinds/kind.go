package kinds

import (
	"maps"
	"sync"

	"github.com/pkg/errors"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/tenon-dev/tenon/internal/core/convert"
	"github.com/tenon-dev/tenon/internal/core/memory"
)

// A Kind is one version of a kind. All that it points to is shared.
type Kind struct {
	GVK        kschema.GroupVersionKind
	Namespaced bool

	// CRD is nil for a kind that is built into Kubernetes.
	CRD *extv1.CustomResourceDefinition

	// RemovedIn is the release of Kubernetes, past or planned, that stops serving
	// a built-in kind's version.
	RemovedIn string

	// Schema has only the fields and their types for a built-in kind.
	Schema *structuralschema.Structural

	// Converter is nil unless the kind is of an XRD that declares changes.
	Converter *convert.Converter

	openAPI func() (*spec.Schema, error)
	check   func() check
	types   func() (managedfields.TypeConverter, error)
}

func customKind(gvk kschema.GroupVersionKind, crd *extv1.CustomResourceDefinition) (*Kind, error) {
	version, err := apihelpers.GetSchemaForVersion(crd, gvk.Version)
	if err != nil || version == nil || version.OpenAPIV3Schema == nil {
		return nil, errors.Errorf("version %s has no schema", gvk.Version)
	}
	root := &apiextensions.JSONSchemaProps{}
	if err := extv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(version.OpenAPIV3Schema, root,
		nil); err != nil {
		return nil, errors.Wrap(err, "cannot convert the schema")
	}
	structural, err := structuralschema.NewStructural(root)
	if err != nil {
		return nil, errors.Wrap(err, "the schema is not structural")
	}
	if errs := structuralschema.ValidateStructural(nil, structural); len(errs) > 0 {
		return nil, errors.Wrap(errs[0], "the schema is not structural")
	}
	k := &Kind{GVK: gvk, Namespaced: crd.Spec.Scope == extv1.NamespaceScoped, CRD: crd, Schema: structural.DeepCopy()}
	if err := defaulting.PruneDefaults(k.Schema); err != nil {
		return nil, errors.Wrap(err, "cannot prune the schema's defaults")
	}
	if k.Converter, err = convert.For(crd); err != nil {
		return nil, err
	}
	k.openAPI = sync.OnceValues(k.published)
	k.types = sync.OnceValues(func() (managedfields.TypeConverter, error) { return memory.Types(k.Schema) })
	k.check = sync.OnceValue(func() check { return k.customCheck(root) })
	return k, nil
}

// published adds the fields that every object has, as the server does.
func (k *Kind) published() (*spec.Schema, error) {
	metadata, err := metadataSchema()
	if err != nil {
		return nil, err
	}
	root := k.Schema.ToKubeOpenAPI()
	common := map[string]spec.Schema{
		"apiVersion": *spec.StringProperty(), "kind": *spec.StringProperty(), "metadata": *metadata,
	}
	if root.Properties == nil {
		root.Properties = map[string]spec.Schema{}
	}
	maps.Copy(root.Properties, common)
	return root, nil
}

// Prune removes from an object the fields that its kind does not have, and the
// nulls that it does not allow. It returns the paths of those fields, sorted.
// It leaves metadata alone.
func (k *Kind) Prune(object map[string]any) (unknown []string) {
	unknown = pruning.PruneWithOptions(object, k.Schema, true,
		structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	defaulting.PruneNonNullableNullsWithoutDefaults(object, k.Schema)
	return unknown
}

// Default prunes an object and then fills in its schema's defaults, as the server
// does. It gives a built-in kind no defaults.
func (k *Kind) Default(object map[string]any) (unknown []string) {
	unknown = k.Prune(object)
	// The server also rewrites the metadata of embedded objects. Validate reports any that is malformed.
	_, embedded := objectmeta.CoerceWithOptions(nil, object, k.Schema, false,
		objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	defaulting.Default(object, k.Schema)
	return append(unknown, embedded...)
}

// KindOf returns one version of a CRD that comes from no document.
func KindOf(crd *extv1.CustomResourceDefinition, version string) (*Kind, error) {
	return customKind(kschema.GroupVersionKind{Group: crd.Spec.Group, Version: version, Kind: crd.Spec.Names.Kind}, crd)
}
