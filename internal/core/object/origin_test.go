package object

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestMarksPassOnlyFromAComposedClaim(t *testing.T) {
	const (
		marks    = `labels: {crossplane.io/composite: top}, annotations: {tenon.dev/composed-by: outer}`
		owner    = `, ownerReferences: [{apiVersion: e.org/v1, kind: XApp, name: top, uid: u, controller: true}]`
		recorded = `spec: {resourceRefs: [{apiVersion: e.org/v1, kind: Db, namespace: team, name: a}]}`
	)
	for name, tc := range map[string]struct{ claim, parent, existing, want string }{
		"composed":       {claim: marks + owner, parent: `metadata: {name: top, uid: u}, ` + recorded, want: marks},
		"forged":         {claim: marks},
		"a forged owner": {claim: marks + owner, parent: `metadata: {name: top, uid: u}`},
		"relabelled":     {claim: `labels: {crossplane.io/composite: other}` + owner, parent: `metadata: {name: top, uid: u}, ` + recorded},
		"composed in a namespace": {
			claim: marks + owner, parent: `metadata: {name: top, namespace: team, uid: u}, ` + recorded,
			want: `annotations: {tenon.dev/composed-by: outer}`,
		},
		"composed in a namespace, with a composite that has a root": {
			claim: marks + owner, parent: `metadata: {name: top, namespace: team, uid: u}, ` + recorded,
			existing: `labels: {crossplane.io/composite: first}`,
			want:     `labels: {crossplane.io/composite: first}, annotations: {tenon.dev/composed-by: outer}`,
		},
		"restored":             {claim: marks, existing: marks, want: marks},
		"forged and passed on": {claim: `labels: {crossplane.io/composite: top}`, existing: `labels: {crossplane.io/composite: top}`},
	} {
		t.Run(name, func(t *testing.T) {
			claim := decode(t, `{apiVersion: e.org/v1, kind: Db, metadata: {name: a, namespace: team, `+tc.claim+`}}`)
			parent := Composite{Unstructured: &unstructured.Unstructured{Object: decode(t, `{`+tc.parent+`}`)}}
			intent := decode(t, `metadata: {}`)
			InheritParentMetadata(intent, claim, decode(t, `metadata: {`+tc.existing+`}`), OriginOf(&unstructured.Unstructured{Object: claim}, parent))
			if diff := cmp.Diff(decode(t, `metadata: {`+tc.want+`}`), intent); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
