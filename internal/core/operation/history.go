package operation

import (
	"cmp"
	"context"
	"slices"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ops "github.com/tenon-dev/tenon/apis/ops/v1alpha1"
	tenon "github.com/tenon-dev/tenon/apis/tenon/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// keptRuns is how many ActionRuns that succeeded are kept for each claim and action, and how many that failed.
const keptRuns = 10

// pruneHistory deletes the oldest finished runs of a finished ActionRun's action and claim. It leaves those whose
// author chose the name: a GitOps tool would create such a run again, and so repeat it.
func (p *pass) pruneHistory(ctx context.Context) (err error) {
	if p.GetKind() != tenon.ActionRunGVK.Kind || p.GetGenerateName() == "" || !Finished(p.Object) {
		return nil
	}
	subject := object.Without(object.Map(p.Object, "spec"), "parameters")
	claim := object.String(subject, "claimRef", "name")
	var history []child
	for _, o := range p.store.OfTenant(p.GetNamespace()) {
		if o.Deleting || !o.Mentions(claim) {
			continue
		}
		run := o.Decode()
		if run.GetGenerateName() != "" && fieldset.Includes(run.Object["spec"], subject) {
			history = append(history, child{Object: o, succeeded: object.ConditionOf(run.Object, ops.TypeSucceeded)})
		}
	}
	slices.SortFunc(history, byFinish)
	for _, c := range beyondLimits(history, keptRuns, keptRuns) {
		p.wrote = true
		err = cmp.Or(err, errors.Wrapf(p.store.Delete(ctx, c.Object, metav1.DeletePropagationBackground),
			"cannot delete ActionRun %s", c.Key.Name))
	}
	return err
}

// byFinish orders Operations or ActionRuns by when they finished.
func byFinish(a, b child) int {
	return cmp.Or(a.succeeded.Since().Compare(b.succeeded.Since()),
		compareVersions(a.ResourceVersion, b.ResourceVersion), cmp.Compare(a.Key.Name, b.Key.Name))
}

// beyondLimits returns the finished ones that a history, sorted byFinish, has no room for.
func beyondLimits(history []child, successes, failures int32) (excess []child) {
	room := map[string]int32{object.True: successes, object.False: failures}
	for _, c := range slices.Backward(history) {
		if room[c.succeeded.Status]--; !c.running() && room[c.succeeded.Status] < 0 {
			excess = append(excess, c)
		}
	}
	return excess
}
