package cluster

import (
	"slices"
	"strings"
	"sync"
	"unique"

	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// Ownership returns an object's managedFields, as one of the engine's managers sees them.
func (o *Object) Ownership(kind Kind, name, subresource string) fieldset.Ownership {
	return fieldset.Ownership{
		Own: o.Owned(name, subresource), Kind: kind.Kind,
		Others: sync.OnceValue(func() []fieldset.Manager {
			var others []fieldset.Manager
			for _, m := range slices.Concat(o.managers, o.others) {
				if m.name.Value() != name || m.subresource.Value() != subresource {
					others = append(others, fieldset.Manager{
						Name: m.name.Value(), Status: m.subresource.Value() == "status", Fields: o.fieldsOf(m),
					})
				}
			}
			return others
		}),
	}
}

// keepManagers copies the entries of managedFields, if the engine has applied the object.
func (o *Object) keepManagers(entries []entry, index Index) {
	if !slices.ContainsFunc(entries, entry.isEngines) {
		return
	}
	for _, e := range entries {
		fields := string(e.fields)
		switch {
		case index == ByController && string(e.subresource) == "status" && !e.isEngines():
			fields = "{}" // The engine applies no status here, and a provider's is large.
		case o.Controller != "":
			fields = strings.ReplaceAll(fields, string(o.Controller), ownController)
		}
		m := manager{unique.Make(string(e.manager)), unique.Make(string(e.subresource)), unique.Make(fields)}
		if e.isEngines() {
			o.managers = append(o.managers, m)
		} else {
			o.others = append(o.others, m)
		}
	}
}

func (e entry) isEngines() bool { return strings.HasPrefix(string(e.manager), object.ManagerPrefix) }
