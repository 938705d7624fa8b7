package fieldset

import (
	"slices"
	"strings"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// Ownership is an object's managedFields, as one manager sees them.
type Ownership struct {
	Own  Fields
	Kind Kind
	// Others returns every other entry. Few checks need them, so they are decoded on demand.
	Others func() []Manager
}

// A Kind says what the server and controllers may do to a kind's objects.
type Kind struct {
	// Custom is set for a kind that a CRD defines.
	Custom bool
	// Provided is set for a custom kind that a provider is expected to reconcile.
	Provided bool
}

// A Manager is an entry of managedFields.
type Manager struct {
	Name string
	// Status is set for an entry of the status subresource. Its Fields may be left out.
	Status bool
	Fields Fields
}

// providerPrefix starts the names under which Crossplane's providers resolve references.
const providerPrefix = "managed.crossplane.io/"

// controlPlane holds the managers of Kubernetes' and Tenon's own controllers. They fill in
// values that a template leaves empty for them, such as an aggregated ClusterRole's rules.
var controlPlane = []string{"clusterrole-aggregation-controller", "kube-controller-manager", object.ManagerEngine}

func (m Manager) writesStatus() bool { return m.Status || m.Fields.Has("status") }

func isKubectl(name string) bool { return strings.HasPrefix(name, "kubectl") }

// hasController reports whether a controller has written the object's status.
func (o Ownership) hasController() bool {
	return slices.ContainsFunc(o.Others(), func(m Manager) bool { return m.writesStatus() && !isKubectl(m.Name) })
}

// isProvider reports whether a manager is the controller of an object of a custom kind. A
// controller writes the object's status or holds a finalizer on it. It may write the spec
// first, so while the object awaits its provider, any manager but kubectl may be that one.
func (o Ownership) isProvider(name string) bool {
	if !o.Kind.Custom {
		return false
	}
	controls := slices.ContainsFunc(o.Others(), func(m Manager) bool {
		return m.Name == name && (m.writesStatus() || !isKubectl(name) && m.Fields.Has("metadata", "finalizers"))
	})
	return controls || strings.HasPrefix(name, providerPrefix) || o.Kind.Provided && !isKubectl(name) && !o.hasController()
}

// A path leads from the root of a set to one of its nodes.
type path []segment

// A segment is a field's name, or a list's item.
type segment struct {
	name string
	item *item
}

func (f Fields) at(p path) Fields {
	for _, s := range p {
		if s.item == nil {
			f = f.field(s.name)
		} else {
			f, _ = f[s.item.key].(map[string]any)
		}
	}
	return f
}

// othersAt returns the other managers that own the node at a path or anything below it, each
// with its fields from there on.
func (o Ownership) othersAt(p path) []Manager {
	var found []Manager
	for _, m := range o.Others() {
		if m.Fields = m.Fields.at(p); m.Fields != nil {
			found = append(found, m)
		}
	}
	return found
}

func (m Manager) ownsMembers() bool { return m.Fields.size() > 0 }
