package e2e

import (
	"strings"
	"testing"

	"github.com/pkg/errors"
)

// tenantXRD offers classes and a Secret. It has the kinds of fields that the server's OpenAPI rewrites.
var tenantXRD = strings.Replace(classXRD, "              tags:", `              schedule: {type: string}
              port: {x-kubernetes-int-or-string: true}
              manifest: {type: object, x-kubernetes-embedded-resource: true, properties: {spec: {type: object}}}
              tags:`, 1) + "  connectionSecretKeys: [user, password]\n"

func TestTenantWithOnlyEdit(t *testing.T) {
	f := isolate(t)
	f.await(t, f.put(tenantXRD), condition("Offered", "True"))
	f.compose("-hidden", "", graphPipeline(graphStep(loginGraph)))
	f.compositeClass("open", "hidden", "defaults: {region: north, tags: {team: a}}, overrides: {max: 7}")
	f.compositeClass("bare", "hidden", "defaults: {size: l}, protect: true")
	f.compositeClass("private", "hidden",
		"defaults: {region: classified}, namespaceSelector: {matchLabels: {other: team}}")
	f.await(t, f.claimClass("standard", asDefault, "open", "defaults: {size: m}"), condition("Ready", "True"))
	f.await(t, f.claimClass("locked", "", "bare", ""), condition("Ready", "True"))
	closed := f.claimClass("closed", "", "private", "")
	f.await(t, closed, condition("Ready", "False", "is not for namespace"))
	action := f.putAction("copy.widgets", copyParameters+"pipeline:"+graphStep(copyGraph))
	f.put(`{apiVersion: tenon.dev/v1alpha1, kind: ClaimPolicy, metadata: {name: NS}, spec: {claimTypes: [{group: GROUP, kind: Widget}],
  rules: [{expression: "!has(object.spec.size) || object.spec.size != 'xxl'", message: xxl is too large}]}}`)
	tenant := f.boundTo("edit")

	// run repeats a command until the roles, policies and schemas that it needs are in force.
	run := func(code int, line, stdin string, texts ...string) string {
		t.Helper()
		var out output
		eventually(t, func() error {
			args := strings.Fields(f.expand(line))
			if args[0] != "xrd" {
				args = append(args, "-n", f.ns)
			}
			out = tenant.tenon(t, f.expand(stdin), args...)
			all := strings.Join(strings.Fields(out.stdout+out.stderr), " ")
			if err := containsAll(all, texts...); err != nil || out.code != code {
				return errors.Errorf("%s: want exit code %d and %q, got %d and:\n%s", line, code, texts, out.code, all)
			}
			// Another test's kind may come or go while the command reads the schemas.
			if strings.Contains(all, "this may be incomplete") && !strings.Contains(out.stderr, f.group) {
				return errors.Errorf("%s: %s", line, out.stderr)
			}
			return nil
		})
		t.Logf("$ tenon %s\n%s%s", line, out.stdout, out.stderr)
		for _, unwanted := range []string{"Warning:", "forbidden)", "classified", f.ns + "-hidden"} {
			if strings.Contains(out.stdout+out.stderr, unwanted) {
				t.Errorf("%s says %q", line, unwanted)
			}
		}
		return out.stdout
	}
	claim := func(spec string) string {
		return `{apiVersion: GROUP/v1, kind: Widget, metadata: {name: a, namespace: NS}, spec: {` + spec + `}}`
	}

	run(0, "catalog list", "", "standard yes Widget")
	run(0, "catalog describe widgets.GROUP", "", "Secret keys: user, password", "locked - (cannot be deleted)",
		"standard max 7 yes", "standard size m -", "standard tags.team a -", "region string - north")
	run(0, "catalog describe widgets.GROUP --plan locked", "", "region string yes")
	if strings.Contains(toJSON(t, tenant.expect(t, closed).Object), "classified") {
		t.Error("a claim class shows the values of a class that is for other namespaces")
	}
	run(0, "xrd docs widgets.GROUP", "", "# Widget", "`region` | string | Yes", "`user`", "## Classes")
	run(0, "example widgets.GROUP --full", "", "port:", "manifest:")
	run(1, "plan -f -", run(0, "example widgets.GROUP", "", "kind: Widget", "region:"), "Partial plan")

	run(1, "plan -f - --fail-on-data-loss", claim("max: 3"), "Partial plan", "2 to create",
		`with the values of class "standard"`,
		`spec.region = "north"`, "spec.min = 1", "spec.max 3 -> 7", "the Composition decides")
	run(2, "plan -f -", claim("size: xxl"), "xxl is too large")
	run(2, "plan -f -", claim("colour: red"), "colour")
	run(2, "plan -f -", claim("min: 8"), "min is above max")
	run(2, "plan -f -", claim("classRef: {name: locked}"), "spec.region: Required")
	run(2, "plan -f -", claim("classRef: {name: closed}"), "is not for namespace")
	run(2, "plan -f -", claim("classRef: {name: absent}"), "does not exist")

	applied, err := tenant.tryApply(t, parse(t, f.expand(claim("size: s, min: 2")))[0])
	must(t, err)
	f.await(t, refTo(applied), ready)
	run(0, "plan -f -", claim("size: s, min: 2"), "No changes.")
	run(1, "plan -f -", claim("size: l"), `spec.size "s" -> "l"`, "spec.min 2 -> (removed)", "may replace or delete")
	run(1, "plan -f - -o json", claim("size: l"), `"partial": true`)
	run(3, "plan -f - --fail-on-data-loss", claim("size: l"), "cannot rule out")
	run(1, "plan --delete -f -", claim(""), "1 to delete", "deleted with their data")
	secret := `{apiVersion: v1, kind: Secret, metadata: {name: own}, stringData: {a: classified}}`
	run(1, "plan -f -", secret, "whatever reads or owns it may change too")
	f.expect(t, refTo(applied), field("spec.size", "s"), field("metadata.deletionTimestamp", nil))

	run(0, "trace widgets.GROUP/a", "", "is ready", "not visible to you")
	run(0, "run widgets.GROUP/a", "", "copy", "to (string, required)")
	run(0, "run widgets.GROUP/a copy -p to=copied -p keep=1", "", "succeeded")
	run(0, "rotate widgets.GROUP/a --wait", "")
	f.delete(t, action)
	run(0, "run widgets.GROUP/a", "", "has no actions")

	run(0, "catalog provision b --service widgets.GROUP --plan locked -p region=south --wait", "", "is ready")
	run(2, "plan --delete -f -", strings.Replace(claim(""), "name: a", "name: b", 1), "would refuse it", "protected")
	run(0, "catalog bind a", "", "secret/a")
	run(0, "catalog unbind a --wait", "")
	run(0, "catalog deprovision a --wait", "", "is gone")
}
