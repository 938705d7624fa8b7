package offer

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenon-dev/tenon/internal/health"
	"github.com/tenon-dev/tenon/internal/resource"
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
	all := resource.ConditionsOf(claim.Object)
	current := all.Only(func(t string) bool { return all.Get(t).ObservedGeneration == claim.GetGeneration() })
	failure := func(conditionType string) string {
		if c := current.Get(conditionType); c.Status == resource.False {
			return cmp.Or(c.Message, c.Reason)
		}
		return ""
	}
	verdict := health.Of(claim.Object)
	progress := Progress{Failing: verdict.Status == resource.False, Cause: cmp.Or(verdict.Message, failure(resource.TypeSynced), verdict.Reason)}
	switch {
	case claim.GetDeletionTimestamp() != nil:
		return Progress{Cause: cmp.Or(failure(resource.TypeSynced), failure(resource.TypeReady), "Waiting for the claim to be deleted")}
	case verdict.Status == resource.True:
		return Progress{Ready: true}
	case verdict.Reason == resource.ReasonError && failure(resource.TypeCompliant) != "":
		progress.Refused, progress.Cause = true, failure(resource.TypeCompliant)
	}
	return progress
}
