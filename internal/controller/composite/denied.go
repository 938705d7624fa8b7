package composite

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	core "github.com/tenon-dev/tenon/internal/core/composite"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/rbac/rule"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// denials returns the permissions that the pass was denied, and those to add.
func denials(o *core.Result) (denied, needed rule.Set) {
	note := func(err error) {
		if d, ok := errors.AsType[*cluster.Denial](err); ok && !cluster.Lifted(d) {
			if denied == nil {
				denied, needed = rule.Set{}, rule.Set{}
			}
			denied[d.Permission] = true
			maps.Copy(needed, d.Needed)
		}
	}
	note(o.Err)
	for _, t := range o.Resources {
		note(t.Err)
	}
	return denied, needed
}

// reportDenials tells the Composition what its own check cannot foresee: kinds
// that are computed, and permissions that were taken away. That check narrows
// the rules to what is missing, and clears them once they are granted.
func (r *reconciler) reportDenials(
	ctx context.Context, reads *loop.Reads, composite *cluster.Object, out *core.Result,
) {
	denied, needed := denials(out)
	if len(denied) == 0 || out.Incomplete {
		return
	}
	store, err := reads.Store(cluster.Compositions())
	if err != nil {
		return // The pass is repeated once the watch works.
	}
	composite = cmp.Or(r.loop.Objects.Get(composite.Key), composite) // The pass may have chosen its Composition.
	stored := store.Get(types.NamespacedName{Name: r.decode(composite).Choice().Composition})
	if stored == nil {
		return
	}
	comp := stored.Decode()
	conditions := object.ConditionsOf(comp.Object)
	if c := conditions.Get(rule.TypePermitted); c.Status == object.False && c.ObservedGeneration == comp.GetGeneration() {
		known := rule.Advised(c.Message)
		if len(denied.Without(known.Rules())) == 0 {
			return
		}
		maps.Copy(needed, known)
	}
	missing := object.Condition{
		Type: rule.TypePermitted, Status: object.False, Reason: rule.ReasonMissing, Message: rule.Missing(needed),
	}
	object.Set(comp.Object, conditions.With(r.loop.Clock().Now(), missing.At(comp.GetGeneration())).Value(),
		"status", object.FieldConditions)
	// A denied composite tries again, and so repeats this if it fails.
	if _, err := store.Update(ctx, comp, "status"); err != nil && !cluster.IsTransient(err) {
		logr.FromContextOrDiscard(ctx).Info("Cannot report missing permissions",
			"composition", comp.GetName(), "error", err.Error())
	}
}
