package instance

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

func testPlan(name, version string, removed bool) *v1alpha1.ServicePlan {
	plan := &v1alpha1.ServicePlan{}
	plan.Spec.ExternalID, plan.Spec.ExternalName, plan.Status.RemovedFromBrokerCatalog = name+"-id", name, removed
	plan.Spec.MaintenanceInfo = &v1alpha1.MaintenanceInfo{Version: version}
	return plan
}

func TestChoosePlan(t *testing.T) {
	type plans = []*v1alpha1.ServicePlan
	small, large, old := testPlan("small", "", false), testPlan("large", "", false), testPlan("old", "", true)
	for name, tc := range map[string]struct {
		plans    plans
		name     string
		accepted *v1alpha1.Properties
		want     *v1alpha1.ServicePlan
		reason   string
	}{
		"by name":             {plans: plans{small, large}, name: "large", want: large},
		"the only one":        {plans: plans{old, small}, want: small},
		"several and no name": {plans: plans{small, large}, reason: v1alpha1.ReasonAmbiguousServicePlan},
		"unknown":             {plans: plans{small}, name: "huge", reason: v1alpha1.ReasonReferencesNonexistentServicePlan},
		"removed":             {plans: plans{small, old}, name: "old", reason: v1alpha1.ReasonReferencesDeletedServicePlan},
		"removed but in use":  {plans: plans{old}, name: "old", accepted: &v1alpha1.Properties{PlanID: "old-id"}, want: old},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := choosePlan(&v1alpha1.ServiceClass{}, tc.plans, tc.name, tc.accepted)
			if diff := cmp.Diff(tc.want, got) + cmp.Diff(tc.reason, status.Of(err).Reason); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestDesiredVersion(t *testing.T) {
	plan := testPlan("small", "2", false)
	at := func(planID, version string) *v1alpha1.Properties {
		return &v1alpha1.Properties{PlanID: planID, MaintenanceVersion: version}
	}
	for name, tc := range map[string]struct {
		asked                 string
		accepted, unconfirmed *v1alpha1.Properties
		want, reason          string
	}{
		"a new instance":         {want: "2"},
		"no upgrade unasked":     {accepted: at("small-id", "1"), want: "1"},
		"latest":                 {asked: v1alpha1.MaintenanceLatest, accepted: at("small-id", "1"), want: "2"},
		"a change of plan":       {accepted: at("large-id", "1"), want: "2"},
		"an unconfirmed upgrade": {accepted: at("small-id", "1"), unconfirmed: at("small-id", "2")},
		"not offered":            {asked: "3", reason: v1alpha1.ReasonUpgradeNotAvailable},
	} {
		t.Run(name, func(t *testing.T) {
			s := &v1alpha1.InstanceStatus{Unconfirmed: tc.unconfirmed}
			s.Accepted = tc.accepted
			got, err := desiredVersion(tc.asked, plan, s)
			if diff := cmp.Diff([]string{tc.want, tc.reason}, []string{got, status.Of(err).Reason}); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
