package usage

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	protection "github.com/tenon-dev/tenon/apis/protection/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/removal"
)

// waitForUser returns what a deleted Usage still waits for, or nil. A composite's
// resources may be deleted in any order, so a composed Usage outlasts its user.
func (p *pass) waitForUser(ctx context.Context, target object.Ref) error {
	by := sideOf(p.draft.Object, deletion.UsageBy)
	if !p.composed() || by.ref.Name == "" {
		return nil
	}
	user, store, err := p.find(by.ref)
	if err == nil && user == nil {
		user, err = p.confirm(ctx, by.ref)
	}
	if isNotServed(err) {
		return nil
	}
	// A composite that is deleted in the foreground waits for its Usages.
	if user == nil || user.UID == p.draft.Stored.Controller || by.sibling && !p.isSibling(user) || err != nil {
		return err
	}
	by.ref.Namespace = user.Key.Namespace // A cluster-scoped user has none.
	if !user.Deleting {
		if dropped, err := p.prunedWithoutUser(ctx, by.ref); dropped || err != nil {
			return err
		}
		if err := p.deleteInTerminatingNamespace(ctx, store, user); err != nil {
			return err
		}
	}

	// The mark is kept up meanwhile, but only where the Usage may make one.
	if err := p.admit(&side{field: deletion.UsageOf, ref: target}); isWaiting(err) {
		return nil
	} else if err != nil {
		return err
	}
	if err := p.mark(ctx, target); err != nil && !isWaiting(err) {
		return err
	}
	return waiting("Waiting for %s to be deleted; until then %s stays protected", by.ref, target)
}

// prunedWithoutUser reports whether the composite has pruned the Usage, and its user
// stays. A composite removes a resource from resourceRefs after deleting it.
func (p *pass) prunedWithoutUser(ctx context.Context, by object.Ref) (bool, error) {
	controller := metav1.GetControllerOfNoCopy(p.draft)
	if controller == nil {
		return false, nil
	}
	owner, _, err := p.find(object.Ref{
		APIVersion: controller.APIVersion, Kind: controller.Kind, Namespace: p.self.Namespace, Name: controller.Name,
	})
	if isNotServed(err) {
		return false, nil
	}
	if owner == nil || owner.UID != controller.UID || owner.Deleting || lists(owner, p.self) {
		return false, err
	}
	// The user may have been pruned too, a moment ago.
	user, err := p.confirm(ctx, by)
	return err == nil && (user == nil || !user.Deleting), err
}

// lists reports whether a composite of either layout has ref in resourceRefs.
func lists(composite *cluster.Object, ref object.Ref) bool {
	obj := composite.Decode()
	refs := slices.Concat(object.Composite{Unstructured: obj}.ResourceRefs(),
		object.Composite{Unstructured: obj, Modern: true}.ResourceRefs())
	return slices.ContainsFunc(refs, func(r object.Ref) bool { return r.ID() == ref.ID() })
}

// deleteInTerminatingNamespace deletes a user whose namespace is being deleted. Kubernetes deletes a
// kind's objects in order and stops at the first refusal, so it may never reach
// the one that would end the wait.
func (p *pass) deleteInTerminatingNamespace(ctx context.Context, store cluster.Store, user *cluster.Object) error {
	if user.Key.Namespace == "" {
		return nil
	}
	namespace, err := p.namespace(user.Key.Namespace)
	if namespace == nil || !namespace.Deleting {
		return err
	}
	obj := user.Decode().Object
	if object.Label(obj, protection.LabelInUse) == "true" {
		return nil
	}
	if deletion.Protected(obj) || object.Label(obj, object.LabelHeldIn) != "" {
		return nil // Its composite decides when it goes, if ever.
	}
	_, err = removal.Delete(ctx, store, user, false)
	return err
}
