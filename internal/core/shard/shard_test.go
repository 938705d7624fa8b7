package shard

import (
	"strconv"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/core/object"
)

func TestEveryObjectHasExactlyOneShard(t *testing.T) {
	strays := []labels.Set{
		{}, {object.LabelBucket: ""}, {object.LabelBucket: "64"}, {object.LabelBucket: "07"}, {object.LabelBucket: "x"},
	}
	for count := 1; count <= Buckets; count++ {
		owners := func(selector func(Share) string, set labels.Set) (found []int) {
			for index := range count {
				parsed, err := labels.Parse(selector(Share{index, count}))
				if err != nil {
					t.Fatal(err)
				}
				if parsed.Matches(set) {
					found = append(found, index)
				}
			}
			return found
		}
		for _, b := range []int{0, 1, count - 1, count % Buckets, Buckets - 1} {
			set := labels.Set{object.LabelBucket: strconv.Itoa(b)}
			for _, selector := range []func(Share) string{Share.Exclusive, Share.Inclusive} {
				if got := owners(selector, set); len(got) != 1 || got[0] != b%count {
					t.Errorf("of %d shards, %v have bucket %d", count, got, b)
				}
			}
		}
		for _, set := range strays {
			if got := owners(Share.Exclusive, set); len(got) != 1 || got[0] != 0 {
				t.Errorf("of %d shards, %v have an object labelled %v; want the first", count, got, set)
			}
			if got := owners(Share.Inclusive, set); len(got) != count {
				t.Errorf("of %d shards, only %v see an object labelled %v", count, got, set)
			}
		}
	}
}

// Stored labels depend on these.
func TestBucketsStayTheSame(t *testing.T) {
	for name, want := range map[string]string{"default": "55", "team-a": "22"} {
		if got := For(name); got != want {
			t.Errorf("%s is in bucket %s, want %s", name, got, want)
		}
	}
}

func TestHome(t *testing.T) {
	const owned = `ownerReferences: [{controller: true, uid: u}]`
	for name, tc := range map[string]struct{ metadata, want string }{
		"a claim":                    {`namespace: a`, For("a")},
		"a claim that asks for one":  {`namespace: a, labels: {tenon.dev/bucket: "3", crossplane.io/composite: x}`, For("a")},
		"a claim of another tool":    {`namespace: a, labels: {tenon.dev/bucket: "3"}, ` + owned, For("a")},
		"a composed claim":           {`namespace: a, labels: {tenon.dev/bucket: "3", crossplane.io/composite: x}, ` + owned, "3"},
		"one that has no label yet":  {`namespace: a, labels: {crossplane.io/claim-namespace: b, crossplane.io/composite: x}, ` + owned, For("b")},
		"a composite":                {`name: x`, For("x")},
		"one that is nested in that": {`name: z, labels: {crossplane.io/composite: x}, ` + owned, For("x")},
		"a released one":             {`name: x, labels: {tenon.dev/bucket: "3"}`, "3"},
		"a padded number":            {`name: x, labels: {tenon.dev/bucket: "03"}`, For("x")},
		"a number out of range":      {`name: x, labels: {tenon.dev/bucket: "64"}`, For("x")},
	} {
		u := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte("metadata: {"+tc.metadata+"}"), &u.Object); err != nil {
			t.Fatal(err)
		}
		if got := DesiredBucket(u); got != tc.want {
			t.Errorf("%s belongs in bucket %s, want %s", name, got, tc.want)
		}
	}
}
