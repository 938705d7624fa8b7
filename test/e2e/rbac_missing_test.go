package e2e

import (
	"strings"
	"testing"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/test/account"
)

const rbacAdvice = "add to a ClusterRole with the label tenon.dev/aggregate-to-engine=true: "

// rbacUngrantedParts installs a provider's kind that comes with no role.
func (f *fixture) rbacUngrantedParts() {
	f.t.Helper()
	f.put(strings.Replace(partCRD, "{name: parts.GROUP}", "{name: parts.GROUP, annotations: {"+
		account.AnnotationUngranted+": x}}", 1))
}

// rbacGrant replaces the fixture's role for the engine.
func (f *fixture) rbacGrant(label, rules string) {
	f.t.Helper()
	f.put(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS, labels: {` + label + `: "true"}}, rules: [` + rules + `]}`)
}

func (f *fixture) rbacPartsRule(verbs ...string) string {
	return `{apiGroups: ["` + f.group + `"], resources: ["parts"], verbs: ["` + strings.Join(verbs, `", "`) + `"]}`
}

func TestRBACMissingForComputed(t *testing.T) {
	f := isolate(t)
	f.rbacUngrantedParts()
	f.define()
	comp := f.compose("", "", `
mode: Pipeline
pipeline:
- step: render
  functionRef: {name: function-go-templating}
  input:
    apiVersion: gotemplating.fn.crossplane.io/v1beta1
    kind: GoTemplate
    source: Inline
    inline:
      template: |
        apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1
        kind: ExtraResources
        requirements:
          read: {apiVersion: GROUP/v1, kind: {{ .observed.composite.resource.spec.reads }}, matchName: one}
`)
	f.await(t, comp, condition("Permitted", "True"))

	claim, rule := f.claim("a", "reads: Part"), f.rbacPartsRule("get", "list", "watch")
	f.await(t, claim, condition("Ready", "False", rbacAdvice+rule))
	f.await(t, comp, condition("Permitted", "False", rbacAdvice+rule))
	// This is how a provider's role is labelled.
	f.rbacGrant("rbac.crossplane.io/aggregate-to-crossplane", rule)
	f.await(t, claim, ready)
	f.await(t, comp, condition("Permitted", "True"))
}

func TestRBACQuotaIsNoDenial(t *testing.T) {
	f := isolate(t)
	quota := f.put(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: none, namespace: NS}, spec: {hard: {count/configmaps: "0"}}}`)
	f.await(t, quota, field("status.hard[count/configmaps]", "0"))
	f.define()
	comp := f.compose("", "", inResources(configMap("settings", "a: b")))
	f.await(t, f.claim("a", ""), condition("Ready", "False", "exceeded quota"), func(o *Object) error {
		if strings.Contains(toJSON(t, o.Object["status"]), rbacAdvice) {
			return errors.New("it asks for a role")
		}
		return nil
	})
	f.await(t, comp, condition("Permitted", "True"))

	// Nor is the moment between the XRD's CRDs and its roles.
	events, err := f.served(t, ref{APIVersion: "v1", Kind: "Event"}).List(t.Context(),
		metav1.ListOptions{FieldSelector: "reason=CheckPermissions,involvedObject.name=" + comp.Name})
	must(t, err)
	if len(events.Items) > 0 {
		t.Errorf("a false alarm: %v", events.Items[0].Object["message"])
	}
}
