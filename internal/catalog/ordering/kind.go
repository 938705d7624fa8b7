package ordering

import (
	"context"
	"slices"
	"strings"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	catalog "github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	tenon "github.com/tenon-dev/tenon/apis/tenon/v1alpha1"
)

// A kind is what discovery, which every user may read, says of one.
type kind struct {
	name       string
	resource   schema.GroupVersionResource
	namespaced bool
	shortNames []string
	categories []string
}

func fixedKind(gv schema.GroupVersion, name, plural string, namespaced bool) kind {
	return kind{name: name, resource: gv.WithResource(plural), namespaced: namespaced}
}

var (
	brokerKind       = fixedKind(catalog.GroupVersion, "Broker", "brokers", false)
	serviceClassKind = fixedKind(catalog.GroupVersion, "ServiceClass", "serviceclasses", false)
	servicePlanKind  = fixedKind(catalog.GroupVersion, "ServicePlan", "serviceplans", false)
	instanceKind     = fixedKind(catalog.GroupVersion, "Instance", "instances", true)
	bindingKind      = fixedKind(catalog.GroupVersion, "Binding", "bindings", true)
	policyKind       = fixedKind(tenon.GroupVersion, "ClaimPolicy", "claimpolicies", false)
	xrdKind          = fixedKind(v1.GroupVersion, "CompositeResourceDefinition", "compositeresourcedefinitions", false)
	compositionKind  = fixedKind(v1.GroupVersion, "Composition", "compositions", false)
	namespaceKind    = fixedKind(corev1.SchemeGroupVersion, "Namespace", "namespaces", false)
	secretKind       = fixedKind(corev1.SchemeGroupVersion, "Secret", "secrets", true)
)

func (k kind) gvk() schema.GroupVersionKind { return k.resource.GroupVersion().WithKind(k.name) }

func (k kind) is(other kind) bool { return k.resource == other.resource }

func (k kind) short() string { return strings.ToLower(k.name) }

func (k kind) qualified() string {
	return schema.GroupKind{Group: k.resource.Group, Kind: k.short()}.String()
}

// answersTo takes the names that kubectl would.
func (k kind) answersTo(word string) bool {
	name, group, qualified := strings.Cut(strings.ToLower(word), ".")
	return (!qualified || group == k.resource.Group) && (name == k.short() || name == k.resource.Resource || slices.Contains(k.shortNames, name))
}

func (k kind) isClaim() bool { return slices.Contains(k.categories, "claim") }

// composes is true of claims, and of the composites that live in a namespace and
// so need none.
func (k kind) composes() bool {
	return k.namespaced && (k.isClaim() || slices.Contains(k.categories, "composite"))
}

// discover returns the cluster's kinds, at their preferred versions.
func (c *Client) discover(ctx context.Context) ([]kind, error) {
	if c.kinds != nil {
		return c.kinds, nil
	}
	lists, err := c.discovery.ServerPreferredResourcesWithContext(ctx)
	if partial := new(discovery.ErrGroupDiscoveryFailed); errors.As(err, &partial) {
		for gv, cause := range partial.Groups {
			c.skip("the kinds of "+gv.String(), cause)
		}
	} else if err != nil {
		return nil, errors.Wrap(err, "cannot read the cluster")
	}
	for _, list := range lists {
		gv := schema.FromAPIVersionAndKind(list.GroupVersion, "").GroupVersion()
		for _, r := range list.APIResources {
			c.kinds = append(c.kinds, kind{name: r.Kind, resource: gv.WithResource(r.Name), namespaced: r.Namespaced, shortNames: r.ShortNames, categories: r.Categories})
		}
	}
	slices.SortFunc(c.kinds, func(a, b kind) int { return strings.Compare(a.qualified(), b.qualified()) })
	return c.kinds, nil
}

// classKind returns the kind of class that goes with a claim or composite.
func (c *Client) classKind(group, of string) (kind, bool) {
	at := slices.IndexFunc(c.kinds, func(k kind) bool {
		return k.resource.Group == group && k.name == of+"Class" && slices.Contains(k.categories, "class")
	})
	if at < 0 {
		return kind{}, false
	}
	return c.kinds[at], true
}
