package revision

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/rbac"
	"github.com/tenon-dev/tenon/internal/core/rbac/rule"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/programs"
)

// roleDelay is how long after an XRD's CRD its ClusterRole may come, without being reported as missing.
const roleDelay = 10 * time.Second

// needs is what the engine must be allowed for one Composition.
type needs struct {
	permissions rule.Set
	// awaited holds the resources whose roles may be on their way.
	awaited []schema.GroupResource
	// inDoubt says that the XRD's own kinds are not being watched.
	inDoubt bool
}

func (n *needs) isAwaited(p rule.Permission, _ bool) bool {
	p.Resource, _, _ = strings.Cut(p.Resource, "/")
	return slices.Contains(n.awaited, p.GroupResource)
}

// needsOf makes no request. A kind that is not installed has no plural to ask
// about, and is left out until it is.
func (c *checker) needsOf(ctx context.Context, comp *v1.Composition) (*needs, error) {
	n := &needs{permissions: rule.Set{}}
	uses := rbac.UsesOf(&comp.Spec, func(name string) *pkgv1.Function {
		c.dependOn(comp.Name, functionInput(name))
		return programs.Function(ctx, c.client, name)
	})
	for _, use := range uses.Kinds {
		gk := use.GVK.GroupKind()
		c.dependOn(comp.Name, gk.Group)
		crd, err := c.definitionOf(ctx, gk, n)
		if err != nil {
			return nil, err
		}
		plural := rbac.BuiltinPlural(gk)
		if crd != nil {
			plural = crd.Spec.Names.Plural
		}
		if plural != "" {
			n.permissions.Add(schema.GroupResource{Group: gk.Group, Resource: plural}, use.Verbs...)
		}
	}
	own := comp.Spec.CompositeTypeRef.GroupVersionKind().GroupKind()
	c.dependOn(comp.Name, own.Group)
	return n, c.addOwnKinds(ctx, own, n)
}

// addOwnKinds adds the kinds of the composite's XRD that have their CRDs.
func (c *checker) addOwnKinds(ctx context.Context, composite schema.GroupKind, n *needs) error {
	crd, err := c.definitionOf(ctx, composite, n)
	if crd == nil {
		return err
	}
	xrd := &v1.CompositeResourceDefinition{}
	if err := c.client.Get(ctx, client.ObjectKey{Name: crd.Name}, xrd, client.UnsafeDisableDeepCopy); err != nil {
		return errors.Wrap(client.IgnoreNotFound(err), "cannot get the XRD")
	}
	n.inDoubt = slices.ContainsFunc(xrd.Status.Conditions, func(c xpv2.Condition) bool {
		return len(rule.Advised(c.Message)) > 0
	})
	kinds, _ := rbac.KindsOf(xrd) // An XRD that is refused roles has no kinds to check.
	for _, k := range kinds {
		crd, err := c.definitionOf(ctx, schema.GroupKind{Group: k.Group, Kind: k.Name}, n)
		if err != nil {
			return err
		}
		if crd != nil && metav1.IsControlledBy(crd, xrd) {
			maps.Copy(n.permissions, rbac.EngineNeeds([]rbac.Kind{k}))
		}
	}
	return nil
}

// definitionOf returns a kind's CRD, or nil, and notes if its role is awaited.
func (c *checker) definitionOf(
	ctx context.Context, gk schema.GroupKind, n *needs,
) (*extv1.CustomResourceDefinition, error) {
	crd, err := cache.FindCRD(ctx, c.client, gk)
	if crd == nil {
		return nil, err
	}
	owner := metav1.GetControllerOfNoCopy(crd)
	if owner != nil && owner.Kind == v1.CompositeResourceDefinitionGVK.Kind &&
		time.Since(crd.CreationTimestamp.Time).Abs() < roleDelay {
		n.awaited = append(n.awaited, schema.GroupResource{Group: gk.Group, Resource: crd.Spec.Names.Plural})
	}
	return crd, nil
}
