package soak

import "testing"

// TestReplicas has one cluster for its parts, each of which can also run alone.
func TestReplicas(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, 1, 2)
	_ = t.Run("failover", tr.testFailover) &&
		t.Run("resharding", tr.testResharding) &&
		t.Run("damage", tr.testDamage)
}
