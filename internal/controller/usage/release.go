package usage

import (
	"context"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// finalize releases the Usage's object, when it is time, and lets the Usage go.
func (p *pass) finalize(ctx context.Context) error {
	if target, ok := p.holders.held(p.self); ok {
		if err := p.waitForUser(ctx, target); err != nil {
			return err
		}
		if err := p.release(ctx, target); err != nil {
			return err
		}
	}
	p.record(object.Ref{})
	return p.save(ctx)
}

// release ends the Usage's hold on an object. The hold stays until every step
// has succeeded, so that a failed one is repeated.
func (p *pass) release(ctx context.Context, target object.Ref) error {
	defer p.holders.lock(target)()
	store, _, err := p.open(target)
	if isNotServed(err) {
		p.holders.drop(p.self)
		return nil
	}
	if err != nil {
		return err
	}
	if err := p.awaitOwnerKind(store.Get(target.Key())); err != nil {
		return err
	}
	freed, err := p.holders.unmark(ctx, store, p.self, target)
	if freed != nil && !freed.Deleting {
		err = p.replay(ctx, store, freed)
	}
	if err == nil {
		p.holders.drop(p.self)
	}
	return err
}

// awaitOwnerKind fails while the kind of a marked object's controller is loading. The pass that releases the object
// can then also replay its deletion.
func (p *pass) awaitOwnerKind(marked *cluster.Object) error {
	if marked == nil || marked.Controller == "" {
		return nil
	}
	owner := metav1.GetControllerOfNoCopy(marked.Decode())
	_, _, err := p.open(object.Ref{APIVersion: owner.APIVersion, Kind: owner.Kind})
	if errors.Is(err, cluster.ErrLoading) {
		return err
	}
	return nil
}

// replay deletes a released object whose owner has gone ahead. The garbage
// collector was refused, and may wait many minutes before it tries again. A
// composite that has pruned the object watches it, and repeats that by itself.
func (p *pass) replay(ctx context.Context, store cluster.Store, freed *cluster.Object) error {
	obj := freed.Decode()
	controller := metav1.GetControllerOfNoCopy(obj)
	// Without replayDeletion, do only what the garbage collector is bound to do.
	asked, _ := object.Value(p.draft.Object, "spec", "replayDeletion").(bool)
	if controller == nil || !asked && len(obj.GetOwnerReferences()) > 1 {
		return nil
	}
	// Its composite decides when it goes, if ever.
	if deletion.Held(obj.Object) || deletion.Protected(obj.Object) {
		return nil
	}
	owner, known, err := p.ownerOf(ctx, controller, freed.Key.Namespace)
	if !known || err != nil {
		return err
	}

	policy := metav1.DeletePropagationBackground
	switch {
	case owner == nil:
	case !owner.Deleting || meta.FinalizerExists(owner.Decode(), metav1.FinalizerOrphanDependents):
		return nil
	case meta.FinalizerExists(owner.Decode(), metav1.FinalizerDeleteDependents):
		policy = metav1.DeletePropagationForeground
	case !asked:
		return nil
	}
	return errors.Wrapf(store.Delete(ctx, freed, policy), "cannot delete %s", object.RefTo(obj.Object))
}

// ownerOf returns the owner of an object in a namespace, or nil if it is gone.
// That is not known of a reference that cannot be followed.
func (p *pass) ownerOf(
	ctx context.Context, owner *metav1.OwnerReference, namespace string,
) (found *cluster.Object, known bool, err error) {
	store, ref, err := p.open(object.Ref{
		APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: namespace, Name: owner.Name,
	})
	switch {
	case isNotServed(err):
		return nil, false, nil
	case err != nil:
		return nil, false, err
	case !cluster.ValidKey(ref.Key()), store.Kind().Namespaced && namespace == "":
		return nil, false, nil
	}
	found, err = store.Fetch(ctx, ref.Key())
	if found != nil && found.UID != owner.UID {
		found = nil
	}
	return found, err == nil, errors.Wrapf(err, "cannot read %s %s", ref.Kind, ref.Name)
}

// cleanupBackoff gives up after about a minute.
var cleanupBackoff = wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Steps: 11}

// Forget releases the object of a Usage whose finalizer was removed by hand, which leaves
// no Usage to reconcile.
func (r *reconciler) Forget(ctx context.Context, key types.NamespacedName) {
	apiVersion, kind := r.kind.ToAPIVersionAndKind()
	usage := object.Ref{APIVersion: apiVersion, Kind: kind, Namespace: key.Namespace, Name: key.Name}
	target, ok := r.holders.held(usage)
	if !ok {
		return
	}
	store, _, unsubscribe := r.watches.Notify(marked(target.GVK()))
	defer unsubscribe()

	var failure error
	err := wait.ExponentialBackoffWithContext(ctx, cleanupBackoff, func(ctx context.Context) (bool, error) {
		defer r.holders.lock(target)()
		if failure = store.Err(); failure == nil {
			_, failure = r.holders.unmark(ctx, store, usage, target)
		}
		if failure != nil && !isNotServed(failure) {
			return false, nil
		}
		r.holders.drop(usage)
		return true, nil
	})
	if err != nil && ctx.Err() == nil {
		r.holders.drop(usage)
		logr.FromContextOrDiscard(ctx).Info("Cannot release the object of a Usage that is gone",
			"usage", usage.String(), "object", target.String(), "error", failure.Error())
	}
}
