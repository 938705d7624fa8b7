package soak

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	group          = "soak.example.org"
	convertedGroup = "converted." + group
	packagedGroup  = "packaged." + group
)

// A kind is a type of object that the tests write or follow.
type kind struct{ Group, Version, Kind, Plural string }

var (
	namespaces   = kind{"", "v1", "Namespace", "namespaces"}
	configMaps   = kind{"", "v1", "ConfigMap", "configmaps"}
	secrets      = kind{"", "v1", "Secret", "secrets"}
	services     = kind{"", "v1", "Service", "services"}
	leases       = kind{"coordination.k8s.io", "v1", "Lease", "leases"}
	roles        = kind{"rbac.authorization.k8s.io", "v1", "ClusterRole", "clusterroles"}
	crds         = kind{"apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions"}
	xrds         = kind{"apiextensions.crossplane.io", "v1", "CompositeResourceDefinition", "compositeresourcedefinitions"}
	compositions = kind{"apiextensions.crossplane.io", "v1", "Composition", "compositions"}
	revisions    = kind{"apiextensions.crossplane.io", "v1", "CompositionRevision", "compositionrevisions"}
	brokers      = kind{"catalog.tenon.dev", "v1alpha1", "Broker", "brokers"}
	instances    = kind{"catalog.tenon.dev", "v1alpha1", "Instance", "instances"}
	bindings     = kind{"catalog.tenon.dev", "v1alpha1", "Binding", "bindings"}
	widgets      = kind{group, "v1", "Widget", "widgets"}
	leaves       = kind{group, "v1", "XLeaf", "xleaves"}
)

// These are the kinds of the extensions.
var (
	deployments            = kind{"apps", "v1", "Deployment", "deployments"}
	functions              = kind{"pkg.crossplane.io", "v1", "Function", "functions"}
	providers              = kind{"pkg.crossplane.io", "v1", "Provider", "providers"}
	providerRevisions      = kind{"pkg.crossplane.io", "v1", "ProviderRevision", "providerrevisions"}
	configurations         = kind{"pkg.crossplane.io", "v1", "Configuration", "configurations"}
	configurationRevisions = kind{"pkg.crossplane.io", "v1", "ConfigurationRevision", "configurationrevisions"}
	mrds                   = kind{xrds.Group, "v1alpha1", "ManagedResourceDefinition", "managedresourcedefinitions"}
	operationRuns          = kind{"ops.crossplane.io", "v1alpha1", "Operation", "operations"}
	cronOperations         = kind{"ops.crossplane.io", "v1alpha1", "CronOperation", "cronoperations"}
	watchOperations        = kind{"ops.crossplane.io", "v1alpha1", "WatchOperation", "watchoperations"}
	actions                = kind{"tenon.dev", "v1alpha1", "Action", "actions"}
	actionRuns             = kind{"tenon.dev", "v1alpha1", "ActionRun", "actionruns"}
	parts                  = kind{packagedGroup, "v1", "Part", "parts"}
	bundles                = kind{packagedGroup, "v1", "Bundle", "bundles"}
	xBundles               = kind{packagedGroup, "v1", "XBundle", "xbundles"}
	caches                 = kind{convertedGroup, "v1", "Cache", "caches"}
	xCaches                = kind{convertedGroup, "v1", "XCache", "xcaches"}
)

var extensionKinds = []kind{
	deployments, providers, providerRevisions, configurations, configurationRevisions, mrds, parts, bundles, xBundles,
	operationRuns, cronOperations, watchOperations, actionRuns, caches, caches.at(v2), xCaches, xCaches.at(v2),
}

func (k kind) at(version string) kind {
	k.Version = version
	return k
}

// view tells apart the versions of a kind that is followed at two.
func (k kind) view() string { return k.Kind + when(k.Version == v2, " at "+v2) }

func (k kind) resource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: k.Group, Version: k.Version, Resource: k.Plural}
}

func (k kind) apiVersion() string { return k.resource().GroupVersion().String() }
func (k kind) crdName() string    { return k.Plural + "." + k.Group }

func ownKind(name, ending string) kind {
	return kind{group, "v1", name, strings.ToLower(name) + ending}
}

func (f *family) claimKind() kind  { return ownKind(f.kind, "s") }
func (f *family) composites() kind { return ownKind("X"+f.kind, "s") }

func (f *family) kindOf(cl *class) kind {
	if cl.parent == nil {
		return ownKind("X"+f.kind+"Class", "es")
	}
	return ownKind(f.kind+"Class", "es")
}

func (f *family) kinds() []kind {
	if !f.offersClasses {
		return []kind{f.claimKind(), f.composites()}
	}
	return []kind{f.claimKind(), f.composites(), f.kindOf(&class{}), f.kindOf(&class{parent: &class{}})}
}

// kinds returns every kind whose objects the model accounts for.
func (m *model) kinds() []kind {
	all := []kind{
		configMaps, secrets, services, roles, crds, xrds, compositions, revisions, instances, bindings, widgets, leaves,
	}
	for _, f := range m.families {
		all = append(all, f.kinds()...)
	}
	if m.extended {
		all = append(all, extensionKinds...)
	}
	return all
}

// unconvertedKinds are those that can be read while no replica runs.
func (m *model) unconvertedKinds() []kind {
	return filter(m.kinds(), func(k kind) bool { return k.Group != convertedGroup })
}

func (m *model) kindOf(t *observed) kind {
	all := m.kinds()
	return all[slices.IndexFunc(all, func(k kind) bool { return k.Kind == t.GetKind() })]
}
