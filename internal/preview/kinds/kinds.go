package kinds

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/cel/openapi/resolver"
	"k8s.io/kube-openapi/pkg/validation/spec"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/xrd"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

// A source is what is cheap to know of a kind, and the means to learn the rest.
type source struct {
	namespaced bool
	versions   []string

	// xrd is set for a kind that an XRD defines.
	xrd *XRD

	// crd is nil for a built-in kind.
	crd func() (*extv1.CustomResourceDefinition, error)
}

// An UnknownKindError is for a kind, or a version of one, that nothing defines.
// It counts as resolver.ErrSchemaNotFound.
type UnknownKindError struct {
	GVK kschema.GroupVersionKind

	// Versions are those in which the kind is served, if it is known at all.
	Versions []string
}

func (e *UnknownKindError) Error() string {
	if len(e.Versions) > 0 {
		return fmt.Sprintf("%s is not served in version %s: use %s",
			e.GVK.GroupKind(), e.GVK.Version, strings.Join(e.Versions, " or "))
	}
	return fmt.Sprintf("no XRD or CRD among the files defines %s", e.GVK.GroupKind())
}

func (e *UnknownKindError) Unwrap() error { return resolver.ErrSchemaNotFound }

// Kind returns a kind that is Tenon's own, is generated from an XRD, has a CRD
// among the documents or is built into Kubernetes. The error is an
// *UnknownKindError, or says what is wrong with the XRD or CRD.
func (c *Cluster) Kind(gvk kschema.GroupVersionKind) (*Kind, error) {
	c.mu.Lock()
	if c.kinds[gvk] == nil {
		c.kinds[gvk] = sync.OnceValues(func() (*Kind, error) { return c.load(gvk) })
	}
	load := c.kinds[gvk]
	c.mu.Unlock()
	return load()
}

func (c *Cluster) load(gvk kschema.GroupVersionKind) (*Kind, error) {
	src, _ := c.source(gvk.GroupKind())
	if !slices.Contains(src.versions, gvk.Version) {
		return nil, &UnknownKindError{GVK: gvk, Versions: src.versions}
	}
	if src.crd == nil {
		return builtinKind(gvk, src.namespaced)
	}
	crd, err := src.crd()
	if err != nil {
		return nil, err
	}
	kind, err := customKind(gvk, crd)
	return kind, errors.Wrapf(err, "CRD %s", crd.Name)
}

// Namespaced gives a kind's scope, without the cost of its schema.
func (c *Cluster) Namespaced(gk kschema.GroupKind) (namespaced, known bool) {
	src, known := c.source(gk)
	return src.namespaced, known
}

// ResolveSchema makes a Cluster a resolver.SchemaResolver. The result is shared.
func (c *Cluster) ResolveSchema(gvk kschema.GroupVersionKind) (*spec.Schema, error) {
	kind, err := c.Kind(c.Served(gvk))
	if err != nil {
		return nil, err
	}
	return kind.openAPI()
}

// Kinds lists every known kind in each of its versions, sorted.
func (c *Cluster) Kinds() []kschema.GroupVersionKind {
	all := maps.Clone(builtinSources())
	maps.Copy(all, c.sources)
	for gk, own := range ownSources() {
		all[gk] = own()
	}
	var kinds []kschema.GroupVersionKind
	for gk, src := range all {
		for _, version := range src.versions {
			kinds = append(kinds, gk.WithVersion(version))
		}
	}
	slices.SortFunc(kinds, func(a, b kschema.GroupVersionKind) int { return strings.Compare(a.String(), b.String()) })
	return kinds
}

func (c *Cluster) source(gk kschema.GroupKind) (source, bool) {
	if own, ok := ownSources()[gk]; ok {
		return own(), true
	}
	if src, ok := c.sources[gk]; ok {
		return src, true
	}
	src, ok := builtinSources()[gk]
	return src, ok
}

func (c *Cluster) addCRD(doc manifest.Document) {
	obj := doc.Object.Object
	src := source{namespaced: object.String(obj, "spec", "scope") == string(extv1.NamespaceScoped)}
	for _, item := range object.Slice(obj, "spec", "versions") {
		if version, _ := item.(map[string]any); version["served"] == true {
			src.versions = append(src.versions, object.String(version, "name"))
		}
	}
	src.crd = sync.OnceValues(func() (*extv1.CustomResourceDefinition, error) {
		crd := &extv1.CustomResourceDefinition{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj, crd); err != nil {
			return nil, errors.Wrap(err, doc.String())
		}
		extv1.SetObjectDefaults_CustomResourceDefinition(crd)
		return crd, nil
	})
	c.sources[kschema.GroupKind{
		Group: object.String(obj, "spec", "group"), Kind: object.String(obj, "spec", "names", "kind"),
	}] = src
}

// A generator makes one of an XRD's CRDs, with warnings.
type generator func(*v1.CompositeResourceDefinition) (*extv1.CustomResourceDefinition, []string, error)

func (c *Cluster) addXRD(def *XRD) {
	definition := def.Value
	var versions []string
	for _, v := range definition.Spec.Versions {
		if v.Served {
			versions = append(versions, v.Name)
		}
	}
	define := func(kind string, namespaced bool, generate generator) {
		c.sources[kschema.GroupKind{Group: definition.Spec.Group, Kind: kind}] = source{
			namespaced: namespaced, versions: versions, xrd: def,
			crd: sync.OnceValues(func() (*extv1.CustomResourceDefinition, error) {
				crd, _, err := generate(definition)
				return crd, errors.Wrap(err, def.String())
			}),
		}
	}
	if class := definition.ClaimClassGVK(); !class.Empty() {
		define(class.Kind, true, xrd.ClaimClassCRD)
		define(definition.CompositeClassGVK().Kind, false, xrd.CompositeClassCRD)
	}
	if definition.OffersClaim() {
		define(definition.Spec.ClaimNames.Kind, true, xrd.ClaimCRD)
	}
	define(definition.Spec.Names.Kind, definition.EffectiveScope() == v1.ScopeNamespaced, xrd.CompositeCRD)
}

// Served returns the type at which the engine reaches the objects that a Composition
// names. That is gvk, unless an XRD without a conversion webhook defines the kind
// and does not serve that version: then its referenceable version stands in.
func (c *Cluster) Served(gvk kschema.GroupVersionKind) kschema.GroupVersionKind {
	src, _ := c.source(gvk.GroupKind())
	if src.xrd == nil || slices.Contains(src.versions, gvk.Version) || xrd.HasWebhook(src.xrd.Value.Spec.Conversion) ||
		src.xrd.Value.Spec.DeclaresChanges() {
		return gvk
	}
	return gvk.GroupKind().WithVersion(src.xrd.Value.CompositeGVK().Version)
}
