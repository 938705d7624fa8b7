package inventory

import (
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

var errSourceRefused = errors.New("it is not updated while a source of connection details is refused")

// RefusedSources says why a render was refused connection Secrets, by the ID of the
// object that names each.
type RefusedSources map[string]error

// Add records that the Secret which an object names was refused.
func (r *RefusedSources) Add(of step.Object, err error) {
	if *r == nil {
		*r = RefusedSources{}
	}
	(*r)[object.RefTo(of).ID()] = err
}

// Err returns one of the refusals, always the same, or nil.
func (r RefusedSources) Err() (first error) {
	for _, err := range r {
		if first == nil || err.Error() < first.Error() {
			first = err
		}
	}
	return first
}

// HoldUpdates fails the targets that exist if a source was refused, since their intents
// may lack credentials that their objects have. A resource that names a refused Secret
// is spared: only an apply can correct that name.
func HoldUpdates(targets []*Desired, refused RefusedSources) {
	if len(refused) == 0 {
		return
	}
	for _, t := range targets {
		if t.Err == nil && t.Existing != nil && refused[t.Ref.ID()] == nil {
			t.Err = errSourceRefused
		}
	}
}

// Delivers reports whether one of the targets is the Secret at key, or has its own
// connection details written there.
func Delivers(targets []*Desired, key types.NamespacedName) bool {
	secret := object.Ref{APIVersion: "v1", Kind: "Secret", Namespace: key.Namespace, Name: key.Name}
	names := func(obj step.Object) bool {
		to, named := object.SecretRef(obj)
		return named && to == key
	}
	return slices.ContainsFunc(targets, func(t *Desired) bool {
		return t.Ref.ID() == secret.ID() || names(t.Intent) || t.Existing != nil && names(t.Existing.Object)
	})
}
