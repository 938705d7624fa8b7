package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/core/policy"
	"github.com/tenon-dev/tenon/test/bench/workload"
)

// These have a cluster of their own: resourceRules wake every composite, and
// the last two count or block the engine's requests.
func TestPolicyEngine(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	together(t, 6, func(g *group) {
		for name, test := range map[string]func(*testing.T, *fixture){
			"rendered resources":    policyRendered,
			"older resources":       policyOlderResources,
			"nested composites":     policyNested,
			"composed claims":       policyComposedClaim,
			"past the look ahead":   policyPastLookAhead,
			"namespaced composites": policyNamespaced,
		} {
			g.run("resourceRules/"+name, func(t *testing.T) { test(t, c.fixture(t)) })
		}
	})
	t.Run("before admission is in force", func(t *testing.T) { policyBeforeAdmission(t, c.fixture(t)) })
	t.Run("budget", func(t *testing.T) { policyBudget(t, c.fixture(t)) })
}

const policyDiskRule = `resourceRules: [{kind: ConfigMap, expression: "int(object.?data.?size.orValue('0')) <= 100", message: no disk over 100 GB}]`

func (f *fixture) policyConfigMaps(n int) {
	f.t.Helper()
	if got := f.list(f.t, f.core("ConfigMap", ""), ""); len(got) != n {
		f.t.Errorf("there are %d ConfigMaps, want %d", len(got), n)
	}
}

// policyInForce applies a policy, and waits until the engine has seen it.
func (f *fixture) policyInForce(spec string) {
	f.t.Helper()
	p := f.policy(spec)
	f.await(f.t, p, func(o *Object) error {
		return verify(o, []check{
			condition("Ready", "True"), field("status.conditions[0].observedGeneration", o.GetGeneration()),
		})
	})
}

func policyRendered(t *testing.T, f *fixture) {
	f.define()
	f.compose("", "", inPipeline(configMap("about", "")+configMap("disk", "", policyCopySize)))
	f.compose("-rds", "",
		inResources(configMap("about", "")+"- {name: db, base: {apiVersion: rds.GROUP/v1, kind: Instance}}"))
	tenant := f.asTenant("widgets")
	f.policyInForce(policyHere +
		strings.Replace(policyDiskRule, "[", "[{group: rds.GROUP, deny: true, message: no RDS here}, ", 1))

	rds, big := tenant.claim("rds", "compositionRef: {name: NS-rds}"), tenant.claim("big", "size: 101")
	f.await(t, rds, policyFlagged("resource db (Instance)", `ClaimPolicy "`+f.ns+`": no RDS here`), condition("Ready", "False", "nothing is applied"))
	f.await(t, big, policyFlagged("resource disk (ConfigMap)", "no disk over 100 GB"))
	f.policyConfigMaps(0)

	tenant.patch(t, big, "spec: {size: 100}")
	f.await(t, big, ready, policyCompliant)
	disk := f.expect(t, f.child(f.compositeOf(big), "disk"))
	tenant.patch(t, big, "spec: {size: 200}")
	f.await(t, big, policyFlagged("no disk over 100 GB"), condition("CompositeSynced", "False", "nothing is applied"))
	f.expect(t, refTo(disk), untouched(disk))

	tenant.delete(t, rds)
	f.awaitGone(t, rds)
	f.policy(policyHere + "claimTypes: [{group: GROUP, kind: Other}]\n" + policyDiskRule)
	f.await(t, big, ready, policyCompliant)
}

func policyOlderResources(t *testing.T, f *fixture) {
	tenant := f.policyTenant()
	claim := tenant.claim("old", "size: 500")
	f.await(t, claim, ready)
	xr := f.compositeOf(claim)
	disk := f.child(xr, "disk")
	f.policyInForce(policyWidgets + "namespaceSelector: {matchLabels: {tier: dev}}\n" + policyDiskRule)
	f.policyLabel("tier: dev")
	f.await(t, claim, policyFlagged("no disk over 100 GB"), ready)

	f.patch(t, disk, `data: {size: "7"}`)
	f.await(t, disk, field("data.size", "500"))
	f.compose("", "", inPipeline(configMap("disk", "kept: revised", policyCopySize)))
	f.await(t, disk, field("data.kept", "revised"))
	tenant.patch(t, claim, "spec: {size: 600}")
	f.await(t, claim, condition("CompositeSynced", "False", "nothing is applied"))
	f.expect(t, disk, field("data.size", "500"))
	tenant.delete(t, claim)
	f.awaitGone(t, claim, xr, disk)
}

// policyNest defines Widgets that compose a ConfigMap and a Gadget or XGadget,
// which composes a disk.
func (f *fixture) policyNest(inner string, diskPatches ...string) *fixture {
	f.t.Helper()
	f.define()
	f.await(f.t, f.put(strings.NewReplacer("Widget", "Gadget", "widget", "gadget").Replace(widgetXRD)),
		condition("Offered", "True"))
	f.await(f.t, f.put(`
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: NS-inner}
spec:
  compositeTypeRef: {apiVersion: GROUP/v1, kind: XGadget}
`+indent(inPipeline(configMap("disk", "", diskPatches...)), 2)), condition("Synced", "True"))
	f.compose("", "", inPipeline(configMap("about", "")+`
- name: inner
  base: `+inner+`
  patches:
  - {fromFieldPath: spec.size, toFieldPath: spec.size}
  - {fromFieldPath: spec.link, toFieldPath: spec.claimRef}
  - {fromFieldPath: spec.labels, toFieldPath: metadata.labels}
`))
	f.policyInForce(policyWidgets + policyHere + policyDiskRule)
	return f.asTenant("widgets")
}

func policyNested(t *testing.T, f *fixture) {
	tenant := f.policyNest("{apiVersion: GROUP/v1, kind: XGadget, spec: {}}", policyCopySize)
	claim := tenant.claim("deep", "size: 101")
	f.await(t, claim, policyFlagged("resource inner/disk (ConfigMap)", "no disk over 100 GB"))
	f.policyConfigMaps(0)
	f.awaitCount(f.own("XGadget", ""), 0)

	tenant.patch(t, claim, "spec: {size: 100}")
	f.await(t, claim, ready, policyCompliant)
	inner := f.child(f.compositeOf(claim), "inner")
	tenant.patch(t, claim, "spec: {size: 200}")
	f.await(t, claim, policyFlagged("resource inner/disk"))
	f.expect(t, inner, field("spec.size", int64(100)))

	// A stricter policy flags what is there, and the flag reaches the claim.
	tenant.patch(t, claim, "spec: {size: 100}")
	f.await(t, claim, ready, policyCompliant)
	f.policy(policyWidgets + policyHere +
		"resourceRules: [{kind: ConfigMap, expression: '!object.?data.?size.hasValue()', message: no disks}]")
	f.await(t, claim, policyFlagged("resource inner (XGadget)", "no disks"), ready)
}

func policyComposedClaim(t *testing.T, f *fixture) {
	elsewhere := f.fixture(t)
	tenant := f.policyNest("{apiVersion: GROUP/v1, kind: Gadget, metadata: {namespace: "+elsewhere.ns+"}, spec: {}}",
		policyCopySize)
	claim := tenant.claim("deep", "size: 101")
	f.await(t, claim, policyFlagged("resource inner/disk (ConfigMap)"))
	f.policyConfigMaps(0)

	tenant.patch(t, claim, "spec: {size: 1}")
	f.await(t, claim, ready, policyCompliant)
	// Only the nested composite sees this edit.
	inner := f.compositeOf(f.child(f.compositeOf(claim), "inner"))
	f.patch(t, ref{APIVersion: "apiextensions.crossplane.io/v1", Kind: "Composition", Name: f.ns + "-inner"},
		f.expand("spec:\n"+indent(inPipeline(configMap("disk", `size: "999"`)), 2)))
	f.await(t, claim, policyFlagged("resource inner (Gadget): resource disk (ConfigMap)", "no disk over 100 GB"))
	f.expect(t, f.child(inner, "disk"), field("data.size", "1"))
}

// The size reaches the disk only once the nested composite has a creation time,
// and the claim says in every way it can that it is from another namespace.
func policyPastLookAhead(t *testing.T, f *fixture) {
	tenant := f.policyNest("{apiVersion: GROUP/v1, kind: XGadget, spec: {}}", `{type: CombineFromComposite, toFieldPath: data.size, combine: {
    strategy: string, string: {fmt: "%v%.0s"}, variables: [{fromFieldPath: spec.size}, {fromFieldPath: metadata.creationTimestamp}]}}`)
	const labels = "{crossplane.io/claim-namespace: default, crossplane.io/composite: other}"
	claim := tenant.put(`
apiVersion: GROUP/v1
kind: Widget
metadata: {name: sly, namespace: NS, labels: ` + labels + `}
spec:
  size: 101
  labels: ` + labels + `
  link: &elsewhere {apiVersion: GROUP/v1, kind: Gadget, namespace: default, name: other}
  claimRef: *elsewhere
`)
	f.await(t, claim, policyFlagged("resource inner (XGadget): resource disk (ConfigMap)", "no disk over 100 GB"))
	f.expect(t, f.child(f.compositeOf(claim), "inner"), field("spec.claimRef.namespace", "default"),
		condition("Synced", "False", "nothing is applied"))
	f.policyConfigMaps(1)
}

func policyNamespaced(t *testing.T, f *fixture) {
	f.put(strings.NewReplacer("crossplane.io/v1", "crossplane.io/v2", "claimNames: {kind: Widget, plural: widgets}",
		"scope: Namespaced").Replace(widgetXRD))
	f.put(`
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: NS}
spec:
  compositeTypeRef: {apiVersion: GROUP/v1, kind: XWidget}
` + indent(inPipeline(configMap("disk", "", policyCopySize)), 2))
	tenant := f.asTenant("xwidgets")
	composite := func(name, spec string) ref {
		return tenant.put(`{apiVersion: GROUP/v1, kind: XWidget, metadata: {name: ` + name + `, namespace: NS}, spec: {` + spec + `}}`)
	}
	old := composite("old", "size: 1, color: red")
	f.await(t, old, ready)
	f.policyInForce(policyHere + policyDiskRule + `
claimTypes: [{group: GROUP, kind: XWidget}]
maxClaims: 2
rules: [{expression: "object.spec.color == 'blue'", message: only blue}]`)
	eventually(t, func() error { return policyRefusal(tenant.policyProbe("XWidget", "color: red"), "only blue") })
	f.await(t, old, condition(policy.TypeViolated, "True", "only blue"), ready)

	// The quota refuses everything until its controller has found the kind.
	eventually(t, func() error { return tenant.policyProbe("XWidget", "color: blue") })
	f.await(t, composite("big", "size: 101, color: blue"), condition("Synced", "False", "no disk over 100 GB"))
	f.policyConfigMaps(1)
	eventually(t, func() error { return policyRefusal(tenant.policyProbe("XWidget", "color: blue"), "exceeded quota") })
	tenant.delete(t, old)
	f.awaitGone(t, old)
}

// policyBeforeAdmission has the server refuse the admission policy and the quota, so that
// only the engine stands in the way.
func policyBeforeAdmission(t *testing.T, f *fixture) {
	tenant := f.policyTenant()
	old := tenant.claim("old", "size: 1")
	f.await(t, old, ready)
	f.setInterceptor(func(r request, send func() (*http.Response, error)) (*http.Response, error) {
		if r.Verb != "create" || r.Resource != "validatingadmissionpolicies" && r.Resource != "resourcequotas" {
			return send()
		}
		return &http.Response{
			StatusCode: http.StatusForbidden, Header: http.Header{}, Body: io.NopCloser(strings.NewReader("not now")),
		}, nil
	})
	defer f.setInterceptor(nil)
	p := f.policy(policyWidgets + policyHere + policySize + "maxClaims: 3")
	f.await(t, p, condition("Ready", "False", "NotGenerated", "ValidatingAdmissionPolicy ", "ResourceQuota "))

	big := tenant.claim("big", "size: 500")
	f.await(t, big, policyFlagged("at most 100 GB"), condition("Ready", "False", "refused by"))
	tenant.delete(t, big)
	f.awaitGone(t, big)
	tenant.patch(t, old, "spec: {size: 500}")
	f.await(t, old, policyFlagged("at most 100 GB"), condition("Synced", "False", "refused by"))

	f.stopEngine()
	var burst []ref
	for i := range 4 {
		burst = append(burst, tenant.claim(fmt.Sprint("burst-", i), "size: 1"))
	}
	f.restartEngine(t)
	for _, claim := range burst[:2] {
		f.await(t, claim, ready, policyCompliant)
	}
	for _, claim := range burst[2:] {
		f.await(t, claim, policyFlagged("at most 3 of this kind"), condition("Ready", "False"))
	}
	f.awaitCount(f.own("XWidget", ""), 3)
	f.expect(t, f.compositeOf(old), field("spec.size", int64(1)))

	tenant.delete(t, old)
	f.await(t, burst[2], ready, policyCompliant)
	f.expect(t, burst[3], policyFlagged("at most 3"))
}

func policyBudget(t *testing.T, f *fixture) {
	f.create(t, workload.XRD())
	f.create(t, workload.Composition())
	kind := workload.Claim("").GroupVersionKind()
	f.policyInForce(`
claimTypes: [{group: ` + kind.Group + `, kind: ` + kind.Kind + `}]
namespaceSelector: {matchExpressions: [{key: exempt, operator: DoesNotExist}]}
maxClaims: 1000
rules: [{expression: "object.metadata.name != 'forbidden'"}]
resourceRules: [{kind: ConfigMap, expression: "size(object.data) < 100"}]`)
	probe := workload.Claim("probe")
	eventually(t, func() error {
		_, err := f.served(t, refTo(probe)).Create(t.Context(), probe,
			metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	})
	f.expectClaimBudget(t, 10)

	requests := f.record()
	f.restartEngine(t)
	f.await(t, refTo(f.create(t, workload.Claim("after-restart"))), ready)
	f.awaitIdle(t)
	expectBudget(t, requests(), writesPerClaim)
}
