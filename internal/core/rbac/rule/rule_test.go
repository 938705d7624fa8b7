package rule

import (
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var parts = schema.GroupResource{Group: "example.org", Resource: "parts"}

func TestRulesAndAdviceKeepTheSet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // It only makes test cases.
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	for range 200 {
		s := Set{}
		for range random.IntN(20) {
			s.Add(schema.GroupResource{
				Group: pick("", "apps", "example.org"), Resource: pick("parts", "parts/status", "yes", "null"),
			}, pick(Manage...))
		}
		if diff := cmp.Diff(s, SetOf(s.Rules()...)); diff != "" {
			t.Fatalf("Rules (-want +got):\n%s", diff)
		}
		if diff := cmp.Diff(s, Advised(Missing(s))); diff != "" {
			t.Fatalf("Advice (-want +got):\n%s", diff)
		}
	}
}

func TestWithout(t *testing.T) {
	needed := Set{}
	needed.Add(parts, "get", "patch")
	rule := func(group, resource, verb string, names ...string) []rbacv1.PolicyRule {
		return []rbacv1.PolicyRule{
			{APIGroups: []string{group}, Resources: []string{resource}, Verbs: []string{verb}, ResourceNames: names},
		}
	}
	for name, c := range map[string]struct {
		granted []rbacv1.PolicyRule
		want    Set
	}{
		"wildcards":     {rule("*", "*", "*"), Set{}},
		"one verb":      {rule("example.org", "parts", "get"), Set{{parts, "patch"}: true}},
		"another group": {rule("", "parts", "*"), needed},
		"one object":    {rule("example.org", "parts", "*", "a"), needed},
	} {
		if diff := cmp.Diff(c.want, needed.Without(c.granted)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestDenied(t *testing.T) {
	const denial = `User "system:serviceaccount:a:b" cannot patch resource "parts/status" in API group "example.org" in the namespace "team"`
	forbidden := func(name, text string) error { return apierrors.NewForbidden(parts, name, errors.New(text)) }
	status := Request{Permission{schema.GroupResource{Group: "example.org", Resource: "parts/status"}, "patch"}, "team"}
	for name, c := range map[string]struct {
		err  error
		want Request
	}{
		"an object":     {errors.Wrap(forbidden(`a"b`, denial), "cannot apply"), status},
		"with a reason": {forbidden("a", denial+`: RBAC: clusterrole "x" not found`), status},
		"a list":        {forbidden("", `User "a" cannot list resource "pods" in API group "" at the cluster scope`), Request{Permission{schema.GroupResource{Resource: "pods"}, "list"}, ""}},
		"quota":         {err: forbidden("a", "exceeded quota: none")},
		"a policy that quotes": {
			err: forbidden("a", "ValidatingAdmissionPolicy 'p' denied request: parts is forbidden: "+denial),
		},
		"another code": {err: apierrors.NewBadRequest("parts is forbidden: " + denial)},
		"no error":     {},
	} {
		got, denied := Denied(c.err)
		if diff := cmp.Diff(c.want, got); diff != "" || denied != (c.want != Request{}) {
			t.Errorf("%s: denied is %t (-want +got):\n%s", name, denied, diff)
		}
	}
}
