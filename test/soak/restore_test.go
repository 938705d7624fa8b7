package soak

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// faultsPerRestore come on top of -faults, whose faults fall between operations.
const faultsPerRestore = 2

// restore follows docs/how-to/backup.md, but creates the objects in a random order, with the engine running.
func (tr *trial) restore(t testing.TB, s step) error {
	ctx := t.Context()
	defer tr.objectLog.expectRestore(nil)
	backup, err := tr.backUpAndRemove(ctx, s.Wants)
	if err != nil {
		return err
	}
	r := rand.New(rand.NewPCG(s.Seed, 0))
	slices.SortFunc(backup, func(a, b *observed) int { return cmp.Compare(a.key, b.key) })
	r.Shuffle(len(backup), func(i, j int) { backup[i], backup[j] = backup[j], backup[i] })
	faultsAt := planFaults(s.Seed, min(*faults, faultsPerRestore), len(backup), *shards)

	for i, saved := range backup {
		unrendered := s.Wants[saved.key].leftOut
		if err := tr.await(ctx, func() error { return tr.createAgain(ctx, saved, unrendered) }); err != nil {
			return err
		}
		tr.note("  restore %s as %s", saved.key, saved.GetName())
		// Most claims and composites are seen by the engine before the next object comes.
		if saved.condition("Synced") != nil && r.IntN(4) > 0 {
			if err := tr.awaitReport(ctx, saved.key); err != nil {
				return err
			}
		}
		for _, f := range faultsAt[i] {
			tr.inject(t, f)
		}
		time.Sleep(*pace)
	}
	return tr.awaitClaims(ctx, s.Wants)
}

// backUpAndRemove leaves the cluster as a new one would be for some claims: it lacks their objects, and the
// engine has never seen them.
func (tr *trial) backUpAndRemove(ctx context.Context, w wants) (backup []*observed, err error) {
	err = tr.await(ctx, func() error {
		if err := auditWanted(w, tr.objectLog.present()).orNil(); err != nil {
			return err
		}
		return tr.fleet.whileStopped(func() error {
			if err := tr.refresh(ctx, tr.unconvertedKinds()...); err != nil {
				return err
			}
			// The engine may have been about to render an edit that was later undone.
			present := tr.objectLog.present()
			if err := auditWanted(w, present).orNil(); err != nil {
				return err
			}
			backup = filter(present, func(t *observed) bool { _, wanted := w[t.key]; return wanted })
			tr.objectLog.expectRestore(backup)
			return eventually(ctx, func() error { return tr.remove(ctx, backup) })
		})
	})
	return backup, err
}

func (tr *trial) remove(ctx context.Context, objects []*observed) error {
	for _, t := range objects {
		strip := patchOf(tr.kindOf(t), t, object{"metadata": object{"finalizers": nil}})
		for _, s := range []step{strip, strip.as(verbDelete), strip.as(verbAwaitGone)} {
			// The garbage collector may be first.
			if err := client.IgnoreNotFound(s.try(ctx, tr.client)); err != nil {
				return errors.Wrapf(err, "cannot %s", s)
			}
		}
	}
	return tr.refresh(ctx, tr.unconvertedKinds()...)
}

func (tr *trial) createAgain(ctx context.Context, saved *observed, unrendered bool) error {
	u := saved.DeepCopy()
	if unrendered {
		annotations := u.GetAnnotations()
		for _, name := range optionalFields {
			annotations[annotationBackedUp+name] = saved.payload()[name]
		}
		u.SetAnnotations(annotations)
	}
	delete(u.Object, "status")
	for _, field := range []string{"uid", "resourceVersion", "ownerReferences", "managedFields"} {
		unstructured.RemoveNestedField(u.Object, "metadata", field)
	}
	_, err := tr.client.Resource(tr.kindOf(saved).resource()).Namespace(u.GetNamespace()).
		Create(ctx, u, metav1.CreateOptions{FieldManager: "kubectl-create"})
	switch {
	case !apierrors.IsAlreadyExists(err):
		return err
	case saved.GetKind() == secrets.Kind:
		// The engine may publish a connection Secret first. The object log checks that it has the same values.
		return nil
	}
	tr.objectLog.note(finding{checkDuplicated, saved.key, "The engine made it before it was restored"})
	return err
}

func (tr *trial) awaitReport(ctx context.Context, k string) error {
	return tr.await(ctx, func() error {
		if t := byKey(tr.objectLog.present())[k]; t == nil || t.condition("Synced") == nil {
			return errors.Errorf("the engine has not reported on the restored %s", k)
		}
		return nil
	})
}

// annotationBackedUp starts the keys that hold the optional fields of a resource that was restored while no template
// rendered it.
const annotationBackedUp = "soak.example.org/backed-up-"

var optionalFields = []string{"tier", "note", slotStore}

// withBackedUp allows such a resource to keep a field that its template lacks once it is rendered again. The engine
// removes only the fields that it has applied since the restore.
func (wanted facts) withBackedUp(t *observed) facts {
	for _, name := range optionalFields {
		if saved := t.GetAnnotations()[annotationBackedUp+name]; saved != "" && wanted[name] == "" &&
			t.payload()[name] == saved {
			wanted = maps.Clone(wanted)
			wanted[name] = saved
		}
	}
	return wanted
}
