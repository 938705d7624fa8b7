package uninstall

import (
	"cmp"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// checkUsages blocks on each Usage that would still protect something that is to
// go: one that is not composed, and whose user, if it has one, stays. It also
// blocks on one of an object that is not listed, which the garbage collector may
// be waiting to delete.
func (s *survey) checkUsages() {
	for _, u := range s.found[stageUsages] {
		if u.GetDeletionTimestamp() != nil || s.composer(u) != "" {
			continue
		}
		switch of := party(u, "of"); {
		case s.goes(of) && !s.goes(party(u, "by")):
			s.block(of.String(), "it is in use: delete %s first", u.ref())
		case !s.goes(of) && of.Name != "":
			s.block(of.String(), "it would lose its protection, and be deleted if its owner is gone: delete %s yourself first", u.ref())
		}
	}
}

// party returns the object on one side of a Usage, taking it to be namespaced if
// the Usage is.
func party(usage found, side string) object.Ref {
	spec := object.Map(usage.Object, "spec", side)
	return object.Ref{
		APIVersion: object.String(spec, "apiVersion"),
		Kind:       object.String(spec, "kind"),
		Namespace:  cmp.Or(object.String(spec, "resourceRef", "namespace"), object.String(spec, "resourceSelector", "namespace"), usage.GetNamespace()),
		Name:       object.String(spec, "resourceRef", "name"),
	}
}

func (s *survey) goes(ref object.Ref) bool {
	clusterScoped := ref
	clusterScoped.Namespace = ""
	return s.going[ref.ID()] || s.going[clusterScoped.ID()]
}
