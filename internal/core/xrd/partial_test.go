package xrd

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

func TestGuardRules(t *testing.T) {
	for _, tc := range []struct{ rule, claim, class string }{
		{"self.a <= self.b", "!(has(self.a) && has(self.b)) || (self.a <= self.b\n)", "same"},
		{"self.db.size > 1 // why", "!(has(self.db) && has(self.db.size)) || (self.db.size > 1 // why\n)", "same"},
		{"self.x__dash__y > 1", "!(has(self.x__dash__y)) || (self.x__dash__y > 1\n)", "same"},
		{"!has(self.db) || self.a > 1", "!(has(self.db) && has(self.a)) || (!has(self.db) || self.a > 1\n)", "same"},
		{"self.list.all(i, i > 0)", "!(has(self.list)) || (self.list.all(i, i > 0)\n)", "same"},
		{"self.a >= oldSelf.a", "!(has(self.a) && has(oldSelf.a)) || (self.a >= oldSelf.a\n)", ""},
		{"self == oldSelf", "self == oldSelf", ""},
		{"'owner' in self.tags", "", ""},
		{"self.tags.owner != ''", "", ""},
		{"self.?a.orValue(0) > 0", "", ""},
	} {
		for transitions, want := range map[bool]string{true: tc.claim, false: tc.class} {
			if want == "same" {
				want = tc.claim
			}
			number := extv1.JSONSchemaProps{Type: "integer"}
			s := objectSchema("", properties{
				"a": number, "b": number, "x-y": number, "db": objectSchema("", properties{"size": number}), "list": list(number),
				"tags": stringMap(),
			})
			s.XValidations = extv1.ValidationRules{{Rule: tc.rule}}
			got := ""
			for _, r := range guardRules(&s, transitions, "") {
				got += r.Rule
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s, with transitions %t (-want +got):\n%s", tc.rule, transitions, diff)
			}
		}
	}
}
