package roles

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/rbac"
	"github.com/tenon-dev/tenon/internal/core/rbac/rule"
)

// A grant is what a revision should have and what it has.
type grant struct {
	revision *pkgv1.ProviderRevision
	wanted   []rbacv1.ClusterRole
	existing []rbacv1.ClusterRole
	bindings []rbacv1.ClusterRoleBinding
	// namespaces are those whose accounts may be bound.
	namespaces []string
}

// plan returns the writes that make a revision's roles and binding current, and what stands in the way.
func (g grant) plan() (changes []change, problems []string) {
	wanted, bindable := slices.Concat(g.wanted, g.supplement()), map[string]bool{}
	for i := range wanted {
		want := &wanted[i]
		switch live := findRole(g.existing, want.Name); {
		case live == nil:
			changes = append(changes, change{after: g.converge(want, want)})
		case g.foreign(live) != "":
			problems = append(problems, "ClusterRole "+g.foreign(live))
			continue
		case !g.keptByCrossplane(live):
			if next := g.converge(want, live); !equality.Semantic.DeepEqual(next, live) {
				changes = append(changes, change{live, next})
			}
		}
		bindable[want.Name] = true
	}
	for i := range g.existing {
		role := &g.existing[i]
		if kept(role) && g.foreign(role) == "" && role.DeletionTimestamp == nil && findRole(wanted, role.Name) == nil {
			changes = append(changes, change{before: role})
		}
	}
	for _, name := range []string{rbac.SystemRole(g.revision.Name), rbac.SupplementRole(g.revision.Name)} {
		bound, problem := g.planBinding(name, bindable[name])
		if changes = append(changes, bound...); problem != "" && !slices.Contains(problems, problem) {
			problems = append(problems, problem)
		}
	}
	return changes, problems
}

// supplement returns a second system role if Crossplane's lacks a permission. The RBAC manager of v1.20 knows no
// MRDs, so it leaves out their kinds, and would undo a correction.
func (g grant) supplement() []rbacv1.ClusterRole {
	name := rbac.SystemRole(g.revision.Name)
	want, live := findRole(g.wanted, name), findRole(g.existing, name)
	if g.revision.Status.ServiceAccountRef == nil || want == nil || live == nil || !g.keptByCrossplane(live) ||
		covers(live.Rules, want.Rules) {
		return nil
	}
	return []rbacv1.ClusterRole{
		{ObjectMeta: metav1.ObjectMeta{Name: rbac.SupplementRole(g.revision.Name)}, Rules: want.Rules},
	}
}

// planBinding binds a role to the revision's account, and to no other.
func (g grant) planBinding(name string, bindable bool) (changes []change, problem string) {
	var live *rbacv1.ClusterRoleBinding
	if at := slices.IndexFunc(g.bindings, func(b rbacv1.ClusterRoleBinding) bool { return b.Name == name }); at >= 0 {
		live = &g.bindings[at]
	}
	switch {
	case live == nil:
	case g.foreign(live) != "":
		return nil, "ClusterRoleBinding " + g.foreign(live)
	case !bindable && kept(live) && !rbac.HasCrossplaneName(name):
		return []change{{before: live}}, ""
	}
	account := g.revision.Status.ServiceAccountRef
	var subjects []rbacv1.Subject
	switch {
	case account == nil:
		// Until the engine has named an account, and after a hand-back, the pods are Crossplane's.
		adopted := g.revision.Annotations[pkgv1.AnnotationRuntimeNamespace] != ""
		if live == nil || g.revision.Spec.DesiredState == pkgv1.Active || !adopted && !kept(live) {
			return nil, ""
		}
	case !slices.Contains(g.namespaces, account.Namespace):
		problem = fmt.Sprintf("ServiceAccount %s/%s gets no role, because it is not in the namespace %s: "+
			"set the role manager's --namespace or --crossplane-namespace",
			account.Namespace, account.Name, strings.Join(g.namespaces, " or "))
		if live == nil || !kept(live) {
			return nil, problem
		}
	case bindable:
		subjects = []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}}
	case live == nil || !kept(live):
		return nil, ""
	}

	role := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name}
	switch {
	case live == nil:
		next := &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: name}, RoleRef: role, Subjects: subjects}
		g.adopt(next)
		return []change{{after: next}}, problem
	case live.RoleRef != role:
		return []change{{before: live}}, problem // The field is immutable. The next pass makes a new binding.
	case slices.Equal(live.Subjects, subjects) && metav1.IsControlledBy(live, g.revision):
		return nil, problem
	}
	// A binding is emptied and not deleted, since Crossplane's RBAC manager keeps one for every revision.
	next := live.DeepCopy()
	next.Subjects = subjects
	g.adopt(next)
	return []change{{live, next}}, problem
}

// converge returns a copy of live that has what want asks for, and keeps the labels that others have added.
func (g grant) converge(want, live *rbacv1.ClusterRole) *rbacv1.ClusterRole {
	next := live.DeepCopy()
	next.Rules, next.AggregationRule = want.Rules, nil
	meta.AddLabels(next, want.Labels)
	g.adopt(next)
	return next
}

func (g grant) adopt(o client.Object) {
	meta.AddAnnotations(o, map[string]string{rbac.AnnotationKeptBy: rbac.ManagerName})
	if !metav1.IsControlledBy(o, g.revision) {
		others := slices.DeleteFunc(o.GetOwnerReferences(), g.isRevision)
		o.SetOwnerReferences(append(others, *metav1.NewControllerRef(g.revision, revisionGVK)))
	}
}

// isRevision goes by the name: after a restore, the UID is another.
func (g grant) isRevision(owner metav1.OwnerReference) bool {
	return owner.Kind == revisionGVK.Kind && owner.Name == g.revision.Name
}

// foreign says whose an object is, or "" if the revision may have it.
func (g grant) foreign(o client.Object) string {
	if owner := metav1.GetControllerOfNoCopy(o); owner != nil && !g.isRevision(*owner) {
		return fmt.Sprintf("%s belongs to %s %s, and is left alone", o.GetName(), owner.Kind, owner.Name)
	}
	return ""
}

// keptByCrossplane reports whether Crossplane's RBAC manager wrote a role last, which drops Tenon's annotation. Its
// releases differ in what they grant, and it may still be running, so such a role stays as it is.
func (g grant) keptByCrossplane(role *rbacv1.ClusterRole) bool {
	return rbac.HasCrossplaneName(role.Name) && !kept(role) && metav1.IsControlledBy(role, g.revision)
}

// covers reports whether some rules grant all that others do.
func covers(live, want []rbacv1.PolicyRule) bool {
	// Set.Without would compare each of a family's thousands of permissions with every rule.
	granted, missing := rule.SetOf(live...), rule.SetOf(want...)
	maps.DeleteFunc(missing, func(p rule.Permission, _ bool) bool {
		_, subresource, _ := strings.Cut(p.Resource, "/")
		everyKind := schema.GroupResource{Group: p.Group, Resource: "*/" + subresource}
		return granted[p] || granted[rule.Permission{GroupResource: everyKind, Verb: p.Verb}]
	})
	return len(missing.Without(live)) == 0
}
