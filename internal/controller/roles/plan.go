package roles

import (
	"fmt"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/rbac"
	"github.com/tenon-dev/tenon/internal/core/rbac/rule"
)

// plan returns the writes that make an XRD's roles current, and what stands in the way.
func plan(
	xrd *v1.CompositeResourceDefinition, owned ownership, existing []rbacv1.ClusterRole,
) (changes []change, problems []string) {
	wanted := rbac.Roles(xrd.Name, owned.kinds)
	// The CRDs of a deleted XRD go one by one. Its roles need not follow each step.
	ending := xrd.DeletionTimestamp != nil && !owned.foreign
	for i := range wanted {
		want := &wanted[i]
		live := findRole(existing, want.Name)
		switch owner := foreignOwner(live); {
		case owner != nil:
			problems = append(problems, fmt.Sprintf("ClusterRole %s belongs to %s %s, and is left alone",
				want.Name, owner.Kind, owner.Name))
		case xrd.DeletionTimestamp != nil && rbac.HasCrossplaneName(want.Name):
			// The garbage collector may be deleting or orphaning it.
		case live == nil:
			changes = append(changes, change{after: converge(xrd, want, want)})
		case ending && len(rule.SetOf(want.Rules...).Without(live.Rules)) == 0:
		default:
			if next := converge(xrd, want, live); !equality.Semantic.DeepEqual(next, live) {
				changes = append(changes, change{live, next})
			}
		}
	}
	if !ending {
		changes = append(changes, leftovers(existing, wanted)...)
	}
	return changes, problems
}

// findRole returns nil if there is no role of that name.
func findRole(roles []rbacv1.ClusterRole, name string) *rbacv1.ClusterRole {
	if at := slices.IndexFunc(roles, func(r rbacv1.ClusterRole) bool { return r.Name == name }); at >= 0 {
		return &roles[at]
	}
	return nil
}

// converge returns a copy of live that has what want asks for. Labels that others
// have added stay, since they feed aggregated roles of their own.
func converge(xrd *v1.CompositeResourceDefinition, want, live *rbacv1.ClusterRole) *rbacv1.ClusterRole {
	next := live.DeepCopy()
	next.Rules, next.AggregationRule = want.Rules, nil
	meta.AddLabels(next, want.Labels)
	metav1.SetMetaDataAnnotation(&next.ObjectMeta, rbac.AnnotationKeptBy, rbac.ManagerName)
	// Tenon's own roles have no owner. A foreground deletion of the XRD would
	// delete them first, and leave claims with finalizers that nobody may remove.
	if rbac.HasCrossplaneName(want.Name) && !metav1.IsControlledBy(next, xrd) {
		next.OwnerReferences = slices.DeleteFunc(next.OwnerReferences,
			func(o metav1.OwnerReference) bool { return isDefinition(&o, xrd.Name) })
		next.OwnerReferences = append(next.OwnerReferences, *metav1.NewControllerRef(xrd, v1.CompositeResourceDefinitionGVK))
	}
	return next
}

// leftovers deletes the roles that this controller wrote and no longer wants.
func leftovers(existing, wanted []rbacv1.ClusterRole) []change {
	var changes []change
	for i := range existing {
		role := &existing[i]
		if kept(role) && foreignOwner(role) == nil && role.DeletionTimestamp == nil && findRole(wanted, role.Name) == nil {
			changes = append(changes, change{before: role})
		}
	}
	return changes
}

// foreignOwner returns the role's controller, unless that is an XRD of the name
// that the role is for: after a restore, its UID is another.
func foreignOwner(role *rbacv1.ClusterRole) *metav1.OwnerReference {
	if role == nil {
		return nil
	}
	if owner := metav1.GetControllerOfNoCopy(role); owner != nil && !isDefinition(owner, rbac.DefinitionOf(role.Name)) {
		return owner
	}
	return nil
}

func isDefinition(owner *metav1.OwnerReference, name string) bool {
	return owner.Kind == v1.CompositeResourceDefinitionGVK.Kind && owner.Name == name
}
