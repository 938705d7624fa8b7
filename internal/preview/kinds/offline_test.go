package kinds

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/cel/openapi/resolver"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

const files = `
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata: {name: xdbs.example.org}
spec:
  group: example.org
  names: {kind: XDB, plural: xdbs}
  claimNames: {kind: DB, plural: dbs}
  versions:
  - name: v1
    served: true
    referenceable: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-validations: [{rule: self.size < 100, message: too large}]
            properties:
              size: {type: integer, default: 5}
              zones: {type: array, x-kubernetes-list-type: set, items: {type: string}}
---
apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata: {name: caches.example.org}
spec:
  group: example.org
  names: {kind: Cache, plural: caches}
  versions: [{name: v1, served: true, referenceable: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: buckets.cloud.example.org}
spec:
  group: cloud.example.org
  scope: Cluster
  names: {kind: Bucket, plural: buckets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: pkg.crossplane.io/v1beta1
kind: Function
metadata: {name: fn}
spec: {package: example.org/fn:v1}
---
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: db}
spec: {compositeTypeRef: {apiVersion: example.org/v1, kind: XDB}}
---
{apiVersion: example.org/v1, kind: DB, metadata: {name: a}, spec: {sise: 1}}
`

func parse(t *testing.T, text string) []manifest.Document {
	t.Helper()
	docs, err := manifest.Reader{}.Parse("f.yaml", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return docs
}

func load(t *testing.T) *Cluster {
	t.Helper()
	c, err := New(parse(t, files))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestSortsAndDefaults(t *testing.T) {
	c := load(t)
	if diff := cmp.Diff([]int{2, 1, 1, 1, 1},
		[]int{len(c.XRDs), len(c.Compositions), len(c.Functions), len(c.CRDs), len(c.Others)}); diff != "" {
		t.Fatal(diff)
	}
	if diff := cmp.Diff([]v1.Scope{v1.ScopeLegacyCluster, v1.ScopeNamespaced},
		[]v1.Scope{c.XRDs[0].Value.Spec.Scope, c.XRDs[1].Value.Spec.Scope}); diff != "" {
		t.Error(diff)
	}
	if c.Function("fn") == nil || c.Composition("db") == nil || c.Composition("other") != nil {
		t.Error("a lookup by name is wrong")
	}
	claim := c.Others[0].Object
	kind, err := c.Kind(claim.GroupVersionKind())
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"spec.sise"}, kind.Default(claim.Object)); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(map[string]any{"size": int64(5), "compositeDeletePolicy": "Background"},
		claim.Object["spec"]); diff != "" {
		t.Error(diff)
	}
}

func TestUndecodableDocumentIsNamedAndLeftOut(t *testing.T) {
	c, err := New(parse(t, strings.Replace(files, "spec: {package: example.org/fn:v1}", "spec: {package: [a]}", 1)))
	if err == nil || !strings.Contains(err.Error(), "Function fn: spec.package") {
		t.Errorf("got %v", err)
	}
	if len(c.Functions) != 0 || len(c.XRDs) != 2 {
		t.Errorf("got %d Functions and %d XRDs", len(c.Functions), len(c.XRDs))
	}
}

func TestScopes(t *testing.T) {
	c := load(t)
	for name, want := range map[string]bool{
		"DB.example.org": true, "XDB.example.org": false, "Cache.example.org": true, "Bucket.cloud.example.org": false,
		"Secret": true, "Namespace": false, "Deployment.apps": true, "IngressClass.networking.k8s.io": false,
		"Usage.protection.crossplane.io": true, "Composition.apiextensions.crossplane.io": false,
	} {
		if got, known := c.Namespaced(kschema.ParseGroupKind(name)); got != want || !known {
			t.Errorf("%s: namespaced %v, known %v", name, got, known)
		}
	}
}

func TestEveryKindHasASchema(t *testing.T) {
	c := load(t)
	for _, gvk := range c.Kinds() {
		s, err := c.ResolveSchema(gvk)
		if err != nil {
			t.Errorf("%s: %v", gvk, err)
		} else if _, ok := s.Properties["metadata"].Properties["labels"]; !ok {
			t.Errorf("%s has no metadata.labels", gvk)
		}
	}
	if _, err := c.ResolveSchema(kschema.FromAPIVersionAndKind("example.org/v2", "DB")); err != nil {
		t.Errorf("the referenceable version does not stand in for an XRD's unserved one: %v", err)
	}
	if _, err := c.ResolveSchema(kschema.FromAPIVersionAndKind("apps/v2", "Deployment")); !errors.Is(err,
		resolver.ErrSchemaNotFound) {
		t.Errorf("an unserved version: got %v", err)
	}
}

func TestValidate(t *testing.T) {
	c := load(t)
	for object, want := range map[string][]string{
		`{apiVersion: example.org/v1, kind: DB, metadata: {name: a}, spec: {}}`:                               nil,
		`{apiVersion: example.org/v1, kind: DB, metadata: {name: a}, spec: {size: 100, sise: 1}}`:             {"spec", "spec.sise"},
		`{apiVersion: example.org/v1, kind: DB, metadata: {name: A, lables: {}}, spec: {zones: [a, a]}}`:      {"metadata.lables", "metadata.name", "spec.zones[1]"},
		`{apiVersion: example.org/v1, kind: DB, metadata: {name: a, labels: {tier: 1}}, spec: {}}`:            {"metadata.labels.tier"},
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: a, creationTimestamp: null}, data: {a: b}}`:       nil,
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, date: {}, data: {a: 1}}`:                      {"data.a", "date"},
		`{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 80, targetPort: http}]}}`: nil,
	} {
		u := parse(t, object)[0].Object
		kind, err := c.Kind(u.GroupVersionKind())
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, e := range kind.Validate(u.Object) {
			got = append(got, e.Field)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", object, diff)
		}
	}
}
