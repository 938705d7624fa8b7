package main

import (
	"context"
	"fmt"
	"net/http/httptest"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/xpkg"
	"github.com/tenon-dev/tenon/test/bench/workload"
	"github.com/tenon-dev/tenon/test/registry"
)

const (
	crdMemory     figure = "crds.bytes"
	crdPeakMemory figure = "crds.peakBytesOfInstall"
	crdTime       figure = "crds.secondsToInstall"

	// A provider's CRD has crdFields fields, and an API group crdsPerGroup kinds.
	crdFields, crdsPerGroup = 50, 10
)

func crdRows() []row {
	n, under := fullSizes.crds, &target{text: "under 20 MiB", limits: []float64{20 << 20}, strict: true}
	return []row{
		{"Memory for a provider's # unused CRDs", n, mebibytes, of(crdMemory), nil, under},
		{"Peak memory added while # CRDs are installed", n, mebibytes, of(crdPeakMemory), nil, nil},
		{"Time to install a provider of # CRDs", n, seconds, of(crdTime), nil, nil},
	}
}

// measureCRDs compares an engine that has restarted with a Provider with one that has restarted without.
func measureCRDs(ctx context.Context, t *trial) error {
	server := httptest.NewServer(registry.NewHandler())
	defer server.Close()
	image := server.Listener.Addr().String() + "/large:v1.0.0"
	if err := pushProvider(ctx, image, t.crds); err != nil {
		return err
	}
	l, err := t.warmLoad(ctx, workload.Reference())
	if err != nil {
		return err
	}
	if _, err := t.restartAndServe(ctx, l, "without"); err != nil {
		return err
	}
	c, err := t.costOf(ctx, fmt.Sprintf("a provider of %d CRDs", t.crds), func() error { return t.install(ctx, image) })
	if err != nil {
		return err
	}
	t.record(crdTime, t.crds, c.seconds)
	t.recordUsage(c.after, crdPeakMemory, t.crds, c.after.addedTo(c.before))
	if _, err := t.restartAndServe(ctx, l, "with"); err != nil {
		return err
	}
	if _, err := t.settle(ctx); err != nil {
		return err
	}
	t.recordUsage(c.after, crdMemory, t.crds, t.usage().addedTo(c.before))
	return nil
}

func (t *trial) install(ctx context.Context, image string) error {
	provider := &unstructured.Unstructured{Object: document{
		"apiVersion": "pkg.crossplane.io/v1", "kind": "Provider",
		"metadata": document{"name": "large"}, "spec": document{"package": image},
	}}
	namespace := &unstructured.Unstructured{Object: document{
		"apiVersion": "v1", "kind": "Namespace", "metadata": document{"name": "tenon-system"},
	}}
	if err := t.apply(ctx, namespace, provider); err != nil {
		return err
	}
	providers, err := t.served(ctx, provider.GroupVersionKind())
	if err != nil {
		return err
	}
	installed, err := t.watchDone(ctx, providers, workload.Workload{
		Done: func(p *unstructured.Unstructured) bool {
			return object.ConditionOf(p.Object, "Installed").Status == object.True
		},
	})
	if err != nil {
		return err
	}
	return awaitNames(ctx, installed, sets.New(provider.GetName()), t.timeout)
}

func pushProvider(ctx context.Context, image string, crds int) error {
	var fields, stream strings.Builder
	for i := range crdFields {
		fmt.Fprintf(&fields, "field%d: {type: string, description: %s}, ", i, strings.Repeat("Some words. ", 15))
	}
	stream.WriteString("{apiVersion: meta.pkg.crossplane.io/v1, kind: Provider, metadata: {name: large}}\n")
	for i := range crds {
		fmt.Fprintf(&stream, `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: thing%[1]ds.service%[2]d.example.org}
spec:
  group: service%[2]d.example.org
  scope: Cluster
  names: {kind: Thing%[1]d, plural: thing%[1]ds, categories: [crossplane, managed]}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: READY, type: string, jsonPath: ".status.conditions[?(@.type=='Ready')].status"}
    - {name: SYNCED, type: string, jsonPath: ".status.conditions[?(@.type=='Synced')].status"}
    schema:
      openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%[3]s}}}}
`, i, i/crdsPerGroup, fields.String())
	}
	_, err := registry.Publish(ctx, &xpkg.Client{Keychain: authn.NewMultiKeychain()}, image, stream.String())
	return err
}
