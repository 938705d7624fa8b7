package offering

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenon-dev/tenon/internal/core/health"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// Progress is how far a claim has come with its present spec.
type Progress struct {
	// Ready is set while the claim is healthy: all that the spec asks for is there, and works.
	Ready bool
	// Failing is set while the claim is known not to be healthy, as against on its way there.
	Failing bool
	// Refused is set while a policy stands in the way, which waiting does not cure.
	Refused bool
	// Cause says, in the claim's own words, why it is not ready.
	Cause string
}

// ProgressOf reads a claim's conditions, leaving out those about an older spec.
func ProgressOf(claim *unstructured.Unstructured) Progress {
	all := object.ConditionsOf(claim.Object)
	current := all.Only(func(t string) bool { return all.Get(t).ObservedGeneration == claim.GetGeneration() })
	failure := func(conditionType string) string {
		if c := current.Get(conditionType); c.Status == object.False {
			return cmp.Or(c.Message, c.Reason)
		}
		return ""
	}
	verdict := health.Of(claim.Object)
	progress := Progress{Failing: verdict.Status == object.False, Cause: cmp.Or(verdict.Message, failure(object.TypeSynced), verdict.Reason)}
	switch {
	case claim.GetDeletionTimestamp() != nil:
		return Progress{Cause: cmp.Or(failure(object.TypeSynced), failure(object.TypeReady), "Waiting for the claim to be deleted")}
	case verdict.Status == object.True:
		return Progress{Ready: true}
	case verdict.Reason == object.ReasonError && failure(object.TypeCompliant) != "":
		progress.Refused, progress.Cause = true, failure(object.TypeCompliant)
	}
	return progress
}
