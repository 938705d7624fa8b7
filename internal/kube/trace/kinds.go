package trace

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/restmapper"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	catalog "github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/suggest"
)

// A kind is what discovery, which every user may read, says of one.
type kind struct {
	name       string
	resource   schema.GroupVersionResource
	namespaced bool
	role       Role
}

func (k kind) isSecret() bool { return k.name == "Secret" && k.resource.Group == "" }

// errNotServed says that no object of a kind can exist.
var errNotServed = errors.New("the cluster has no such kind")

// kinds holds the kinds whose objects can be read.
type kinds struct {
	discovery discovery.CachedDiscoveryInterfaceWithContext
	loaded    time.Time
	groups    []*restmapper.APIGroupResources
	// byGVK also has each kind's preferred version, under the empty one.
	byGVK map[schema.GroupVersionKind]kind
	// failed holds the groups that the server lists but cannot describe.
	failed map[string]bool
	// missed is set when a kind is looked for in vain.
	missed bool
}

func (ks *kinds) load(ctx context.Context) error {
	ks.loaded = time.Now()
	ks.discovery.InvalidateWithContext(ctx)
	groups, err := restmapper.GetAPIGroupResourcesWithContext(ctx, ks.discovery)
	if err != nil {
		return errors.Wrap(err, "cannot read the cluster")
	}
	ks.groups, ks.byGVK, ks.failed = groups, map[schema.GroupVersionKind]kind{}, map[string]bool{}
	_, _, err = ks.discovery.ServerGroupsAndResourcesWithContext(ctx)
	failed, _ := discovery.GroupDiscoveryFailedErrorGroups(err)
	for gv := range failed {
		ks.failed[gv.Group] = true
	}
	for _, g := range groups {
		for _, v := range g.Group.Versions {
			// Without this, "binding" would be the core kind, which cannot be read.
			readable := slices.DeleteFunc(slices.Clone(g.VersionedResources[v.Version]), func(r metav1.APIResource) bool {
				return strings.Contains(r.Name, "/") || !slices.Contains(r.Verbs, "get")
			})
			g.VersionedResources[v.Version] = readable
			ks.index(schema.GroupVersion{Group: g.Group.Name, Version: v.Version}, readable)
		}
	}
	return nil
}

func (ks *kinds) index(gv schema.GroupVersion, resources []metav1.APIResource) {
	for _, r := range resources {
		k := kind{name: r.Kind, resource: gv.WithResource(r.Name), namespaced: r.Namespaced, role: roleOf(gv.Group, r)}
		ks.byGVK[gv.WithKind(r.Kind)] = k
		// The server lists versions in order of preference.
		if preferred := (schema.GroupVersionKind{Group: gv.Group, Kind: r.Kind}); ks.byGVK[preferred].name == "" {
			ks.byGVK[preferred] = k
		}
	}
}

func roleOf(group string, r metav1.APIResource) Role {
	if group == catalog.GroupVersion.Group || group == v1.GroupVersion.Group && r.Kind == string(RoleComposition) {
		return Role(r.Kind)
	}
	for _, role := range []Role{RoleClaim, RoleComposite, RoleClass} {
		if slices.Contains(r.Categories, strings.ToLower(string(role))) {
			return role
		}
	}
	return RoleResource
}

// find returns a kind at that version or, if that is not served, at another.
func (ks *kinds) find(ctx context.Context, gvk schema.GroupVersionKind) (kind, error) {
	if k, ok := ks.byGVK[gvk]; ok {
		return k, nil
	}
	if k, ok := ks.byGVK[gvk.GroupKind().WithVersion("")]; ok {
		return k, nil
	}
	ks.missed = true
	if time.Since(ks.loaded) > retryInterval {
		err := ks.load(ctx)
		ks.loaded = time.Now()
		if err != nil {
			return kind{}, err
		}
		return ks.find(ctx, gvk)
	}
	if ks.byGVK == nil || ks.failed[gvk.Group] {
		return kind{}, errors.New("its API group is not available")
	}
	return kind{}, errNotServed
}

// resolve reads a kind as kubectl does: short, singular or plural, and perhaps
// with its group, or version and group.
func (ks *kinds) resolve(ctx context.Context, word string, warn func(string)) (kind, error) {
	if err := ks.load(ctx); err != nil {
		return kind{}, err
	}
	mapper := restmapper.NewShortcutExpanderWithContext(restmapper.NewDiscoveryRESTMapperWithContext(ks.groups), ks.discovery, warn)
	full, partial := schema.ParseResourceArg(strings.ToLower(word))
	tries := []schema.GroupVersionResource{partial.WithVersion("")}
	if full != nil {
		tries = slices.Insert(tries, 0, *full)
	}
	for _, try := range tries {
		if gvk, err := mapper.KindForWithContext(ctx, try); err == nil && ks.byGVK[gvk].name != "" {
			return ks.byGVK[gvk], nil
		}
	}
	// A kind's singular need not be its name in lower case.
	fullKind, partialKind := schema.ParseKindArg(word)
	if fullKind != nil && ks.byGVK[*fullKind].name != "" {
		return ks.byGVK[*fullKind], nil
	}
	if k, ok := ks.byGVK[partialKind.WithVersion("")]; ok {
		return k, nil
	}
	if meant := suggest.Closest(partial.Resource, ks.names(func(kind) bool { return true })); meant != "" {
		return kind{}, errors.Errorf("the cluster has no kind %q: did you mean %q?", word, meant)
	}
	return kind{}, errors.Errorf("the cluster has no kind %q: kubectl api-resources lists them", word)
}

func (ks *kinds) names(keep func(kind) bool) []string {
	names := map[string]bool{}
	for _, k := range ks.byGVK {
		if keep(k) {
			names[strings.ToLower(k.name)] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// Resolve turns a command line's kind and name into a reference. warn is told if
// a short name stands for several kinds.
func (c *Client) Resolve(ctx context.Context, word, namespace, name string, warn func(string)) (object.Ref, error) {
	k, err := c.kinds.resolve(ctx, word, warn)
	if err != nil {
		return object.Ref{}, err
	}
	return object.Ref{APIVersion: k.resource.GroupVersion().String(), Kind: k.name, Namespace: k.scope(namespace), Name: name}, nil
}

// scope returns the namespace, if the kind has any.
func (k kind) scope(namespace string) string {
	if k.namespaced {
		return namespace
	}
	return ""
}

// Kinds returns the kinds that have a tree, for shell completion.
func (c *Client) Kinds(ctx context.Context) ([]string, error) {
	if err := c.kinds.load(ctx); err != nil {
		return nil, err
	}
	return c.kinds.names(func(k kind) bool {
		return slices.Contains([]Role{RoleClaim, RoleComposite, RoleInstance, RoleBinding}, k.role)
	}), nil
}

// Names returns the names of a kind's objects, for shell completion.
func (c *Client) Names(ctx context.Context, word, namespace string) ([]string, error) {
	k, err := c.kinds.resolve(ctx, word, nil)
	if err != nil {
		return nil, err
	}
	list, err := c.metadata.Resource(k.resource).Namespace(k.scope(namespace)).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, errors.Wrapf(err, "cannot list %s", k.resource.Resource)
	}
	names := make([]string, len(list.Items))
	for i := range list.Items {
		names[i] = list.Items[i].Name
	}
	return names, nil
}
