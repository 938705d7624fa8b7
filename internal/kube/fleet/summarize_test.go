package fleet

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/kube"
)

var now = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

const (
	justDeleted = `deletionTimestamp: "2027-01-01T11:59:00Z", finalizers: [f]`
	longDeleted = `deletionTimestamp: "2027-01-01T11:00:00Z", finalizers: [f]`
	xrdKind     = "CompositeResourceDefinition"
)

var testKinds = map[string]struct {
	group string
	role  kube.Role
}{
	"Db": {"a.org", kube.RoleClaim}, "XDb": {"a.org", kube.RoleComposite},
	xrdKind:       {"apiextensions.crossplane.io", RoleDefinition},
	"Composition": {"apiextensions.crossplane.io", kube.RoleComposition},
	"Provider":    {"pkg.crossplane.io", RolePackage},
	"Broker":      {"catalog.tenon.dev", kube.RoleBroker},
	"Instance":    {"catalog.tenon.dev", kube.RoleInstance},
}

// doc returns an object at generation 2, whose UID is its name.
func doc(kind, name, metadata, spec, status string) string {
	return fmt.Sprintf(`{apiVersion: %s/v1, kind: %s, metadata: {name: %s, uid: %[3]s, generation: 2, %s}, `+
		`spec: {%s}, status: {%s}}`, testKinds[kind].group, kind, name, metadata, spec, status)
}

// conditions reads current conditions that are written as TYPE|STATUS|REASON|MESSAGE.
func conditions(written ...string) string {
	for i, c := range written {
		parts := strings.Split(c+"||", "|")
		written[i] = fmt.Sprintf(`{type: %s, status: %q, reason: %q, message: %q, observedGeneration: 2}`,
			parts[0], parts[1], parts[2], parts[3])
	}
	return "conditions: [" + strings.Join(written, ", ") + "]"
}

func stale(status string) string {
	return strings.ReplaceAll(status, "observedGeneration: 2", "observedGeneration: 1")
}

func claim(name, status string) string {
	return doc("Db", name, "namespace: team", "resourceRef: {apiVersion: a.org/v1, kind: XDb, name: "+name+"-1}", status)
}

func composite(claim, metadata, status string) string {
	return doc("XDb", claim+"-1", metadata,
		"compositionRef: {name: c}, claimRef: {apiVersion: a.org/v1, kind: Db, namespace: team, name: "+claim+"}", status)
}

func ownedBy(uid string) string { return "ownerReferences: [{uid: " + uid + ", controller: true}]" }

func sourcesOf(t *testing.T, docs ...string) (sources []*source) {
	t.Helper()
	for _, d := range docs {
		u := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(d), u); err != nil {
			t.Fatalf("%s: %v", d, err)
		}
		kind := kube.Kind{Name: u.GetKind(), Resource: u.GroupVersionKind().GroupVersion().WithResource("things")}
		at := slices.IndexFunc(sources, func(s *source) bool { return s.kind.Name == kind.Name })
		if at < 0 {
			at = len(sources)
			sources = append(sources, &source{kind: kind, role: testKinds[kind.Name].role, entries: map[types.UID]*entry{}})
		}
		sources[at].entries[u.GetUID()] = sources[at].entryOf(u)
	}
	return sources
}

// outline returns a summary's health, and then a line for each thing in it.
func outline(s *Summary) []string {
	lines := []string{string(s.Health)}
	for _, o := range slices.Concat(s.Objects, s.Definitions, s.Compositions, s.Packages, s.Brokers) {
		lines = append(lines, o.Name+" "+string(o.Health))
	}
	for _, g := range s.Failures {
		lines = append(lines, fmt.Sprintf("%d fail: %s", len(g.Objects), g.Cause))
	}
	for _, g := range s.StuckDeletions {
		lines = append(lines, fmt.Sprintf("%d stuck: %s", len(g.Objects), g.Cause))
	}
	for _, o := range s.Released {
		lines = append(lines, "released from "+o.Claim)
	}
	for _, r := range s.Rollouts {
		lines = append(lines, fmt.Sprint(r.Phase, r.Waves))
	}
	for _, c := range s.Consents {
		lines = append(lines, fmt.Sprintf("%v %s", c.Objects, c.Command))
	}
	for _, u := range s.Unlisted {
		lines = append(lines, u.Kind+": "+u.Error)
	}
	return append(lines, s.Hidden...)
}

func TestSummarize(t *testing.T) {
	well, broken := conditions("Healthy|True"), conditions("Healthy|False|ResourceFailing|no capacity")
	heldHere := conditions("Healthy|True", "DeletionHeld|True|ConsentRequired|resource x is kept. To allow it now, "+
		`annotate the claim with tenon.dev/allow-data-loss: "x@00"; resource disk is kept. To allow that for all claims, `+
		`see the Composition's status. To allow it here, annotate the claim with tenon.dev/allow-data-loss: "disk/*@11"`)
	held := []string{
		claim("a", heldHere), composite("a", `labels: {tenon.dev/awaits-consent: "true"}`, heldHere),
		doc("Composition", "c", "", "",
			conditions("Valid|True", `DeletionHeld|True|ConsentRequired|add: tenon.dev/allow-data-loss: "disk/*@22"`)),
	}
	rollingOut := func(phase, rolledOut string) []string {
		return []string{doc("Composition", "c", "", `rollout: {waves: [1, stage=test]}`,
			conditions("Valid|True", "RolledOut|"+rolledOut+"|"+phase+"|wave 2")+", rollout: {wave: 2, phase: "+phase+"}")}
	}
	for name, c := range map[string]struct {
		namespace  string
		docs, want []string
	}{
		"nothing": {want: []string{"Healthy"}},
		"a claim stands for its tree": {
			docs: []string{
				claim("a", broken), composite("a", "", broken), doc("XDb", "nested", ownedBy("a-1"), "", broken),
				claim("b", well), composite("b", "", well), doc("XDb", "alone", "", "", broken),
			},
			want: []string{"Failing", "a Failing", "b Healthy", "alone Failing", "2 fail: no capacity"},
		},
		"no status, and an old one": {
			docs: []string{claim("a", ""), claim("b", stale(well)), claim("c", conditions("Ready|True", "Synced|True"))},
			want: []string{"Progressing", "a Progressing", "b Progressing", "c Progressing"},
		},
		"a claim that does not tell of its composite's trouble": {
			docs: []string{
				claim("a", well), composite("a", "", stale(well)),
				claim("b", conditions("Healthy|Unknown|ReconcilePaused")), composite("b", "", broken),
			},
			want: []string{"Failing", "a Healthy", "b Paused", "a-1 Progressing", "b-1 Failing", "1 fail: no capacity"},
		},
		"owners in a cycle": {
			docs: []string{doc("XDb", "a", ownedBy("b"), "", broken), doc("XDb", "b", ownedBy("a"), "", broken)},
			want: []string{"Failing", "b Failing", "1 fail: no capacity"},
		},
		"deletions whose claims have gone": {
			docs: []string{
				composite("a", justDeleted, well), composite("b", longDeleted, well),
				composite("c", justDeleted, conditions("Ready|False|Deleting|Protected resources: Disk d")),
				composite("d", justDeleted+`, annotations: {crossplane.io/paused: "true"}`, well),
			},
			want: []string{
				"Failing", "a-1 Deleting", "b-1 Failing", "c-1 Failing", "d-1 Failing",
				"2 stuck: Its finalizers remain: f", "1 stuck: Protected resources: Disk d",
			},
		},
		"a new claim with the name of one that is being deleted": {
			docs: []string{doc("Db", "a", "namespace: team", "", well), composite("a", longDeleted, "")},
			want: []string{"Failing", "a Healthy", "a-1 Failing", "1 stuck: Its finalizers remain: f"},
		},
		"a released composite": {
			docs: []string{doc("XDb", "a-1",
				`labels: {tenon.dev/released: "true"}, annotations: {tenon.dev/released-from: team/a}`, "", well)},
			want: []string{"Healthy", "a-1 Healthy", "released from team/a"},
		},
		"XRDs that are not established": {
			docs: []string{
				doc(xrdKind, "a", "", "", ""), doc(xrdKind, "b", "", "", conditions("Established|False|Pending")),
				doc(xrdKind, "c", "", "claimNames: {kind: C}", conditions("Established|True")),
				doc(xrdKind, "d", "", "", stale(conditions("Established|True"))),
				doc(xrdKind, "e", "", "", conditions("Established|True")),
			},
			want: []string{"Progressing", "a Progressing", "b Progressing", "c Progressing", "d Progressing", "e Healthy"},
		},
		"an XRD whose kind was not discovered": {
			docs: []string{doc(xrdKind, "a", "", "",
				conditions("Established|True")+", controllers: {compositeResourceType: {apiVersion: a.org/v1, kind: XDb}}")},
			want: []string{"Unknown", "a Healthy", "XDb.a.org: the API server's discovery does not have it"},
		},
		"packages, brokers and their instances": {
			docs: []string{
				doc("Instance", "i", "namespace: team", "", conditions("Ready|False|Provisioning")),
				doc("Provider", "p", "", "", conditions("Installed|True", "Healthy|False|Waiting")),
				doc("Provider", "q", "", "", conditions("Installed|True", "Healthy|True")),
				doc("Broker", "b", "", "", conditions("Ready|False|ErrorFetchingCatalog|refused")),
			},
			want: []string{"Failing", "i Progressing", "p Progressing", "q Healthy", "b Failing", "1 fail: refused"},
		},
		"a rollout": {
			docs: rollingOut("Progressing", "Unknown"),
			want: []string{"Progressing", "c Progressing", "Progressing[{1 Done} {stage=test Updating} {100% Waiting}]"},
		},
		"a rollback": {
			docs: rollingOut("RolledBack", "False"),
			want: []string{
				"Failing", "c Failing", "1 fail: wave 2", "RolledBack[{1 Rolled back} {stage=test Failed} {100% Waiting}]",
			},
		},
		"a complete rollout": {docs: rollingOut("Complete", "True"), want: []string{"Healthy", "c Healthy"}},
		"one consent for all namespaces": {docs: held, want: []string{
			"Progressing", "a Healthy", "c Healthy",
			"[Db team/a] kubectl annotate composition.apiextensions.crossplane.io c " +
				"--overwrite tenon.dev/allow-data-loss='disk/*@22'",
		}},
		"a consent that stays in its namespace, and ends no grace": {namespace: "team", docs: held, want: []string{
			"Progressing", "a Healthy", "c Healthy",
			"[] kubectl annotate db.a.org a -n team --overwrite tenon.dev/allow-data-loss='disk/*@11'",
		}},
		"a value that would end the quotes": {
			docs: []string{claim("a", strings.Replace(heldHere, "disk/*@11", "disk'; id; '@11", 1))},
			want: []string{"Progressing", "a Healthy", "[] "},
		},
		"a provider's breaking change": {
			docs: []string{doc("Provider", "p", "", "",
				conditions("Installed|False|Refused|annotate the Provider with tenon.dev/allow-breaking-change=p-1a"))},
			want: []string{
				"Failing", "p Failing", "1 fail: annotate the Provider with tenon.dev/allow-breaking-change=p-1a",
				"[] kubectl annotate provider.pkg.crossplane.io p --overwrite tenon.dev/allow-breaking-change='p-1a'",
			},
		},
	} {
		got := outline(summarize(sourcesOf(t, c.docs...), Options{Namespace: c.namespace}, now))
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: -want +got:\n%s", name, diff)
		}
	}
}

func TestAKindThatCannotBeListedIsNeverHealthy(t *testing.T) {
	forbidden := errors.Wrap(apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no")), "cannot list")
	for name, c := range map[string]struct {
		optional bool
		err      error
		want     []string
	}{
		"not for a tenant": {true, forbidden, []string{"Healthy", "XDb.a.org"}},
		"forbidden":        {false, forbidden, []string{"Unknown", "XDb.a.org: your roles do not allow it"}},
		"failed":           {true, errors.Wrap(errors.New("EOF"), "cannot list"), []string{"Unknown", "XDb.a.org: EOF"}},
	} {
		sources := sourcesOf(t, composite("a", "", conditions("Healthy|True")))
		sources[0].optional, sources[0].err = c.optional, c.err
		if diff := cmp.Diff(c.want, outline(summarize(sources, Options{}, now))); diff != "" {
			t.Errorf("%s: -want +got:\n%s", name, diff)
		}
	}
}
