package platform

import (
	"context"
	"strconv"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/policy"
)

// A Candidate is a claim, or a namespaced composite, to be judged.
type Candidate struct {
	Stored *cluster.Object
	// Values is the object as rules should see it, and Old is their oldObject. Old is nil for a new object.
	Values, Old map[string]any
	// Query selects all objects of its kind.
	Query cluster.Query
	// Served reports whether one of those already has its infrastructure.
	Served func(*cluster.Object) bool
	// Released, unless it is nil, counts the composites that have outlived other claims of its namespace.
	Released func() int
}

// Evaluate returns the candidate's violations of deny, rules and maxClaims.
func (pl *Platform) Evaluate(
	ctx context.Context, c cluster.Cluster, all Set, claim Candidate,
) ([]policy.Violation, error) {
	scope := Scope{claim.Query.GVK.GroupKind(), claim.Stored.Key.Namespace}
	policies, err := all.ForClaim(ctx, c, scope)
	if err != nil {
		return nil, err
	}
	var violations []policy.Violation
	var limit *int64
	for _, p := range policies {
		violations = append(violations, p.EvaluateClaim(ctx, claim.Values, claim.Old)...)
		if p.BlocksNewClaims && !claim.Served(claim.Stored) {
			violations = append(violations, p.EvaluateNew(scope.Kind)...)
		}
		if n := p.Spec.MaxClaims; n != nil {
			limit = ptr.To(min(*n, ptr.Deref(limit, *n)))
		}
	}
	if limit == nil {
		return violations, nil
	}

	store, err := c.Store(claim.Query)
	if err != nil {
		return nil, err
	}
	// A released composite still has its infrastructure, and so keeps its place from new claims.
	released := 0
	if claim.Released != nil && !claim.Served(claim.Stored) {
		released = claim.Released()
	}
	*limit = max(*limit-int64(released), 0)
	ahead := pl.claimCounter.ahead(scope, store, claim, *limit, len(violations) == 0)
	for _, p := range policies {
		for _, v := range p.EvaluateMaxClaims(len(ahead) + released) {
			if released > 0 {
				v.Message += ", or have an operator delete a released composite. The namespace's claims have left " +
					strconv.Itoa(released)
			}
			violations = append(violations, v)
		}
	}
	if int64(len(ahead)) < *limit {
		return violations, nil
	}
	// No place comes free unless one of these goes.
	for _, o := range ahead[:*limit] {
		if now, _, _ := c.Get(claim.Query, o.key); now == nil {
			return nil, cluster.ErrStale
		}
	}
	return violations, nil
}

// Tolerate remembers the values with which a composite may go on violating, or
// with nil that there are none. Once the composite has drifted, nothing else
// tells a repair from a new violation.
func (pl *Platform) Tolerate(composite types.UID, values map[string]any) {
	if values == nil {
		pl.tolerated.Remove(composite)
		return
	}
	pl.tolerated.Add(composite, values)
}

// Tolerated returns what Tolerate was last given, if it is still known.
func (pl *Platform) Tolerated(composite types.UID) (map[string]any, bool) {
	found, _ := pl.tolerated.Get(composite)
	values, ok := found.(map[string]any)
	return values, ok
}
