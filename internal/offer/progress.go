package offer

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenon-dev/tenon/internal/resource"
)

// Progress is how far a claim has come with its present spec.
type Progress struct {
	// Ready is set once all that the spec asks for is there.
	Ready bool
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
	unsynced := cmp.Or(failure(resource.TypeSynced), failure(resource.TypeCompositeSynced))
	switch {
	case claim.GetDeletionTimestamp() != nil:
		return Progress{Cause: cmp.Or(failure(resource.TypeSynced), failure(resource.TypeReady), "Waiting for the claim to be deleted")}
	case current.Get(resource.TypeReady).Status == resource.True && unsynced == "":
		return Progress{Ready: true}
	case failure(resource.TypeCompliant) != "" && unsynced != "":
		return Progress{Refused: true, Cause: failure(resource.TypeCompliant)}
	}
	// Ready's message takes in the composite's failure, but not the claim's own.
	return Progress{Cause: cmp.Or(failure(resource.TypeSynced), failure(resource.TypeReady), unsynced, "Waiting for the engine to act on the claim")}
}
