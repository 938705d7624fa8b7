package offering

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenon-dev/tenon/internal/core/health"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// Progress is how far a claim has come with its present spec.
type Progress struct {
	// Ready is set while the claim is healthy: all that the spec asks for is there, and works.
	Ready bool
	// Failing is set while the claim is known to be unhealthy, and not merely still in progress.
	Failing bool
	// Refused is set if waiting will not help, as when a policy refuses the claim.
	Refused bool
	// Cause says, in the claim's own words, why it is not ready.
	Cause string
}

// CurrentConditions returns an object's conditions, without those about an older spec.
func CurrentConditions(u *unstructured.Unstructured) object.Conditions {
	return slices.DeleteFunc(object.ConditionsOf(u.Object), func(c object.Condition) bool {
		return c.ObservedGeneration != u.GetGeneration()
	})
}

// ProgressOf reads a claim's progress from its conditions.
func ProgressOf(claim *unstructured.Unstructured) Progress {
	current := CurrentConditions(claim)
	failure := func(conditionType string) string {
		if c := current.Get(conditionType); c.Status == object.False {
			return cmp.Or(c.Message, c.Reason)
		}
		return ""
	}
	verdict := health.Of(claim.Object)
	progress := Progress{
		Failing: verdict.Status == object.False, Cause: cmp.Or(verdict.Message, failure(object.TypeSynced), verdict.Reason),
	}
	switch {
	case claim.GetDeletionTimestamp() != nil:
		return Progress{
			Cause: cmp.Or(failure(object.TypeSynced), failure(object.TypeReady), "Waiting for the claim to be deleted"),
		}
	case verdict.Status == object.True:
		return Progress{Ready: true}
	case verdict.Reason == object.ReasonError && failure(object.TypeCompliant) != "":
		progress.Refused, progress.Cause = true, failure(object.TypeCompliant)
	}
	return progress
}
