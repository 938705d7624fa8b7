package revision

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/revision"
)

func TestRevisionsEqualCrossplanes(t *testing.T) {
	files, _ := filepath.Glob("../../../../shared/takeover/*.yaml")
	if len(files) == 0 {
		t.Skip("the shared folder is absent")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			raw, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			compared := 0
			for doc := range strings.SplitSeq(string(raw), "\n---\n") {
				if !strings.Contains(doc, "\nkind: CompositionRevision\n") {
					continue
				}
				var recorded v1.CompositionRevision
				if err := yaml.UnmarshalStrict([]byte(doc), &recorded); err != nil {
					t.Fatal(err)
				}
				comp := &v1.Composition{Spec: recorded.Spec.CompositionSpec}
				comp.Name, comp.UID = recorded.OwnerReferences[0].Name, recorded.OwnerReferences[0].UID
				got := snapshot(comp)
				if diff := cmp.Diff([]any{recorded.Name, recorded.Labels, recorded.OwnerReferences},
					[]any{got.Name, got.Labels, got.OwnerReferences}); diff != "" {
					t.Errorf("(-Crossplane +Tenon):\n%s", diff)
				}
				compared++
			}
			if compared == 0 {
				t.Error("the file has no revision")
			}
		})
	}
}

func TestHashCoversLabelsAnnotationsAndSpec(t *testing.T) {
	seen := map[string]string{}
	for name, edit := range map[string]func(*v1.Composition){
		"nothing":           func(*v1.Composition) {},
		"label":             func(c *v1.Composition) { c.Labels = map[string]string{"a": "b"} },
		"annotation":        func(c *v1.Composition) { c.Annotations = map[string]string{"a": "b"} },
		"control character": func(c *v1.Composition) { c.Annotations = map[string]string{"a": "\x7f"} },
		"another one":       func(c *v1.Composition) { c.Annotations = map[string]string{"b": "\x7f"} },
		"spec":              func(c *v1.Composition) { c.Spec.Mode = v1.CompositionModeResources },
	} {
		comp := &v1.Composition{}
		edit(comp)
		hash := revision.Hash(comp)
		if other, ok := seen[hash]; ok {
			t.Errorf("%s and %s have the same hash", name, other)
		}
		seen[hash] = name
	}
}

func TestLongNamesGiveValidDistinctRevisions(t *testing.T) {
	seen := map[string]bool{}
	for length := 60; length <= validation.DNS1123SubdomainMaxLength; length++ {
		for _, stem := range []string{"a", "a.", "ab.", "a-"} {
			comp := &v1.Composition{}
			comp.Name = strings.Repeat(stem, length)[:length-1] + "z"
			rev := snapshot(comp)
			label := rev.Labels[v1.LabelCompositionName]
			if problems := append(validation.IsDNS1123Subdomain(rev.Name),
				validation.IsValidLabelValue(label)...); len(problems) > 0 {
				t.Fatalf("%s: %q", comp.Name, problems)
			}
			if seen[rev.Name] || seen[label] {
				t.Fatalf("%s shares its revision's name or label", comp.Name)
			}
			seen[rev.Name], seen[label] = true, true
		}
	}
}
