package uninstall

import (
	"cmp"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// checkUsages blocks the uninstall on two sorts of Usage that are not composed. The
// first protects an object that is to be deleted, for a user that is not. The second
// protects an object that is not in the plan, which the garbage collector may delete
// as soon as the Usage is gone.
func (s *survey) checkUsages() {
	for _, u := range s.found[stageUsages] {
		if u.GetDeletionTimestamp() != nil || s.ownerComposite(u) != "" {
			continue
		}
		switch of := usageRef(u, "of"); {
		case s.isDeleted(of) && !s.isDeleted(usageRef(u, "by")):
			s.block(of.String(), "it is in use: delete %s first", u.ref())
		case !s.isDeleted(of) && of.Name != "":
			s.block(of.String(), "it would lose its protection, and be deleted if its owner is gone: delete %s yourself first",
				u.ref())
		}
	}
}

// usageRef returns the object on one side of a Usage, taking it to be namespaced if
// the Usage is.
func usageRef(usage liveObject, side string) object.Ref {
	spec := object.Map(usage.Object, "spec", side)
	return object.Ref{
		APIVersion: object.String(spec, "apiVersion"),
		Kind:       object.String(spec, "kind"),
		Namespace: cmp.Or(object.String(spec, "resourceRef", "namespace"),
			object.String(spec, "resourceSelector", "namespace"), usage.GetNamespace()),
		Name: object.String(spec, "resourceRef", "name"),
	}
}

func (s *survey) isDeleted(ref object.Ref) bool {
	clusterScoped := ref
	clusterScoped.Namespace = ""
	return s.deleted[ref.ID()] || s.deleted[clusterScoped.ID()]
}
