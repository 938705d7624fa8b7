package e2e

import (
	"strings"
	"testing"
)

func TestPolicyRuleOutlastsAnEditThatDoesNotCompile(t *testing.T) {
	t.Parallel()
	f := newCluster(t).fixture(t)
	tenant := f.policyTenant()
	const sizes = `rules: [{expression: "object.spec.size <= 200", message: at most 200 GB}]` + "\n"
	f.policyInForce(policyWidgets + policyHere + sizes + policyDiskRule)
	tenant.policyAwaitRefusal("size: 201", "at most 200 GB")

	p := f.policy(policyWidgets + "namespaceSelector: {matchExpressions: [{key: a, operator: Near}]}\n" +
		strings.ReplaceAll(sizes+policyDiskRule, "<=", "=<"))
	f.await(t, p, condition("Ready", "False", "Invalid", "spec.rules[0].expression", "spec.resourceRules[0].expression",
		"stays in force"))
	f.restartEngine(t)
	f.await(t, tenant.claim("big", "size: 150"), policyFlagged("no disk over 100 GB"))
	f.await(t, tenant.claim("small", "size: 1"), ready, policyCompliant)
	must(t, policyRefusal(tenant.policyProbe("Widget", "size: 201"), "at most 200 GB"))

	// A kind that is misspelt lifts nothing either.
	f.policy(policyWidgets + policyHere + strings.Replace(policyDiskRule, "ConfigMap", "Configmap", 1))
	f.await(t, p, condition("Ready", "False", "UnknownKind", "spec.resourceRules[0].kind", `"ConfigMap"`, "stays in force"))
	tenant.policyAwaitAdmission("size: 201")
	huge := tenant.claim("huge", "size: 201")
	f.await(t, huge, policyFlagged("no disk over 100 GB"))

	f.policyInForce(policyWidgets + policyHere + strings.Replace(policyDiskRule, "ConfigMap", "Secret", 1))
	f.await(t, huge, ready, policyCompliant)
}

func TestNewClaimsWaitForARuleThatNeverCompiled(t *testing.T) {
	f := isolate(t)
	tenant := f.policyTenant()
	old, xr := f.readyClaim("old", "size: 1")
	p := f.policy(policyWidgets + strings.Replace(policySize, "<=", "=<", 1))
	f.await(t, p, condition("Ready", "False", "Invalid", "New claims wait"))

	waiting := tenant.claim("new", "size: 1")
	f.await(t, waiting, condition("Ready", "False", `ClaimPolicy "`+f.ns+`"`, "new claims wait", "spec.rules[0].expression"))
	f.awaitCount(f.core("ConfigMap", ""), 1)
	tenant.patch(t, old, "spec: {size: 2}")
	f.await(t, f.child(xr, "disk"), field("data.size", "2"))
	f.await(t, old, ready, policyCompliant)

	f.policy(policyWidgets + policySize)
	f.await(t, waiting, ready, policyCompliant)
}

func TestPolicyIsUnreadyWhileAGroupLacksItsKind(t *testing.T) {
	t.Parallel()
	f := newCluster(t).fixture(t)
	p := f.policy(policyHere + "resourceRules: [{kind: Deployment, deny: true}]")
	f.await(t, p, condition("Ready", "False", "UnknownKind", "spec.resourceRules[0].group", `"apps"`))
	f.delete(t, p)
	f.awaitGone(t, p)

	f.policy(policyHere + "resourceRules: [{group: GROUP, kind: Part, deny: true}]")
	f.await(t, p, condition("Ready", "False", "UnknownKind", "spec.resourceRules[0]", "Part"))
	f.put(partCRD)
	f.await(t, p, condition("Ready", "True"))
}
