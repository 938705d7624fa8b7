package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/fleet"
)

func TestStatusErrorsAreNotFailures(t *testing.T) {
	for line, want := range map[string]string{
		"database/orders":          "tenon trace",
		"-o yaml":                  "use text or json",
		"--stuck-after 0":          "positive duration",
		"--no-such-flag":           "unknown flag",
		"--kubeconfig /no/such":    "cannot use the kubeconfig",
		"--kubeconfig /no/such -w": "cannot use the kubeconfig",
	} {
		stdout, stderr, code := runAuthoring(t, "", strings.Fields("status "+line)...)
		if code != 2 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("status %s: exit code %d: %s%s", line, code, stdout, stderr)
		}
	}
}

func TestStatusText(t *testing.T) {
	claim := fleet.Object{
		Ref:      kube.Ref{APIVersion: "a.org/v1", Kind: "Db", Namespace: "team", Name: "a"},
		Resource: "dbs", Role: kube.RoleClaim,
	}
	deleted := fleet.Object{Ref: kube.Ref{Kind: "XDb", Name: "b-1"}, Claim: "team/b", Deleted: time.Unix(0, 0).UTC()}
	s := &fleet.Summary{
		Health: fleet.Failing, Total: fleet.Tally{Total: 3, Healthy: 1},
		Counts: []fleet.Count{
			{Group: "a.org", Kind: "Db", Tally: fleet.Tally{Total: 2, Failing: 2}},
			{Group: "b.org", Kind: "Db", Tally: fleet.Tally{Total: 1, Healthy: 1}},
		},
		Unlisted: []fleet.Unlisted{{Kind: "A.a.org", Error: "timed out"}, {Kind: "B.a.org", Error: "timed out"}},
		Failures: []fleet.Group{
			{Cause: "no\x1b[2J\ncapacity", ResourceKinds: []string{"Server"}, Objects: []fleet.Object{claim}},
		},
		StuckDeletions: []fleet.Group{{Cause: "held", Objects: []fleet.Object{deleted}}},
		Consents: []fleet.Consent{{
			On: kube.Ref{Kind: "Composition", Name: "c"}, Change: "A change.", Objects: []kube.Ref{claim.Ref}, Command: "run",
		}},
		Rollouts: []fleet.Rollout{{
			Composition: "c", Phase: "Halted", Revision: "c-2", Composites: 3, Updated: 1,
			Waves: []fleet.Wave{{Target: "1", State: "Failed"}, {Target: "100%", State: "Waiting"}},
		}},
		Released: []fleet.Object{{Ref: kube.Ref{Kind: "XDb", Name: "c-1"}, Claim: "team/c", Released: true}},
	}
	const want = `All namespaces: Failing (1 of 3 objects healthy)

Kinds that cannot be listed:
  timed out
    A.a.org, B.a.org

Failing:
  Server: no [2J capacity
    Db team/a

Stuck deletions:
  held
    XDb b-1 (of the claim team/b, deleted 1970-01-01T00:00:00Z)

To see the tree under one:
  tenon trace dbs.a.org/a -n team

Waiting for consent:
  Composition c: A change.
    It is held for Db team/a
    To allow it: run

Rollouts:
  Composition c: Halted, revision c-2 on 1 of 3 composites, 0 healthy
    Waves: 1 (Failed) > 100% (Waiting)

Released composites:
  XDb c-1 (of the claim team/c)

KIND       TOTAL   HEALTHY   PROGRESSING   PAUSED   DELETING   FAILING
Db.a.org   2       0         0             0        0          2
Db.b.org   1       1         0             0        0          0

---
Namespace team: Progressing (no claims or composites; 1 platform object not healthy)

PLATFORM   TOTAL   HEALTHY   PROGRESSING   PAUSED   DELETING   FAILING
Broker     1       0         1             0        0          0
`
	var out strings.Builder
	view := &statusView{out: Printer{&out}}
	next := &fleet.Summary{
		Namespace: "team", Health: fleet.Progressing,
		PlatformCounts: []fleet.Count{{Kind: "Broker", Tally: fleet.Tally{Total: 1, Progressing: 1}}},
	}
	for _, s := range []*fleet.Summary{s, s, next} {
		must(t, view.show(s))
	}
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
