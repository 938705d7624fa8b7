package consentctl

import (
	"fmt"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// waiting returns a composite whose resource waits for a change.
func waiting(claim, composition, resource, change string) *unstructured.Unstructured {
	ref := object.Ref{APIVersion: "v1", Kind: "Secret", Namespace: "a", Name: claim + "-" + resource}
	u := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "a.io/v1", "kind": "XShop",
		"spec": map[string]any{
			"compositionRef": map[string]any{"name": composition},
			"claimRef":       object.Ref{APIVersion: "a.io/v1", Kind: "Shop", Namespace: "a", Name: claim}.Value(),
			"resourceRefs":   []any{ref.Value()},
		},
	}}
	u.SetName(claim + "-x")
	u.SetAnnotations(map[string]string{
		object.AnnotationRemovals: fmt.Sprintf(`{%q: {"name": %q, "awaits": %q}}`, ref.ID(), resource, change),
	})
	return u
}

func TestHeldRemovals(t *testing.T) {
	one, two := waiting("one", "shop", "replica", "aa"), waiting("two", "shop", "disk", "aa")
	for name, tc := range map[string]struct {
		composites []*unstructured.Unstructured
		written    string
		want       []string
	}{
		"one change of two claims": {
			composites: []*unstructured.Unstructured{two, one},
			want:       []string{"disk,replica@aa given=false one-replica two-disk"},
		},
		"two changes": {
			composites: []*unstructured.Unstructured{waiting("two", "shop", "disk", "bb"), one}, written: "disk@bb",
			want: []string{"replica@aa given=false one-replica", "disk@bb given=true two-disk"},
		},
		"a consent to a part": {
			composites: []*unstructured.Unstructured{one, two}, written: "disk@aa",
			want: []string{"disk,replica@aa given=false one-replica two-disk"},
		},
		"a switch that has happened again": {
			composites: []*unstructured.Unstructured{
				waiting("two", "shop", "disk", "aa-2"), waiting("one", "shop", "disk", "aa-1"),
			},
			written: "disk@aa-1", want: []string{"disk@aa-2 given=false one-disk two-disk"},
		},
		"another Composition, and a grace period": {
			composites: []*unstructured.Unstructured{waiting("a", "other", "disk", "aa"), waiting("b", "shop", "disk", "")},
		},
	} {
		t.Run(name, func(t *testing.T) {
			comp := &v1.Composition{}
			comp.Name, comp.Annotations = "shop", map[string]string{object.AnnotationAllowDataLoss: tc.written}
			var got []string
			for _, c := range heldRemovals(comp, tc.composites) {
				line := fmt.Sprintf("%s given=%t", c.Value, c.Given())
				for _, l := range c.Losses {
					line += " " + l.Object.Name
				}
				got = append(got, line)
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func TestDigestFollowsWhatWouldBeLost(t *testing.T) {
	comp := &v1.Composition{}
	comp.Name = "shop"
	digest := func(composites ...*unstructured.Unstructured) string {
		return heldRemovals(comp, composites)[0].Digest()
	}
	one, two := waiting("one", "shop", "disk", "aa"), waiting("two", "shop", "disk", "aa")
	if digest(one, two) != digest(two, one) {
		t.Error("the order of the composites changes the digest")
	}
	if digest(one) == digest(one, two) || digest(one) == digest(waiting("one", "shop", "disk", "bb")) {
		t.Error("a further loss, or another change, has the same digest")
	}
}

func TestHeldEditTakesOnlyTheEnginesAdvice(t *testing.T) {
	advice := func(xrd, value string) string {
		return "; or apply it all the same (kubectl annotate xrd " + xrd +
			" --overwrite tenon.dev/allow-breaking-change=" + value + ")"
	}
	own, quoted := advice("xs.a.io", "schema-1"), advice("xs.a.io", "true")
	for rest, want := range map[string]string{
		own: "schema-1",
		own + "; the last valid definition is still served": "schema-1",
		quoted + own:                  "schema-1",
		quoted + `" is stored, and`:   "",
		advice("ys.a.io", "schema-1"): "",
	} {
		def := &v1.CompositeResourceDefinition{}
		def.Name = "xs.a.io"
		def.Status.Conditions = []xpv2.Condition{
			{Reason: v1.ReasonBreakingChange, Message: "the edit is held back: a" + rest},
		}
		got := ""
		if edit := heldEdit(def); edit != nil {
			got = edit.Value
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", rest, got, want)
		}
	}
}
