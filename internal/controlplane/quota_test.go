package controlplane

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func (c cluster) awaitUsage(t *testing.T, namespace string, want map[string]string) {
	t.Helper()
	eventually(t, func() error {
		q, err := c.typed.CoreV1().ResourceQuotas(namespace).Get(t.Context(), "limit", metav1.GetOptions{})
		if err != nil {
			return err
		}
		got := map[string]string{}
		for name, used := range q.Status.Used {
			got[string(name)] = used.String()
		}
		if len(q.Status.Hard) != len(got) {
			return errors.Errorf("the limits in force are %v, want only those with a usage", q.Status.Hard)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			return errors.Errorf("usage (-want +got):\n%s", diff)
		}
		return nil
	})
}

// awaitRefusal tries a copy of an object until the quota refuses it.
func (c cluster) awaitRefusal(t *testing.T, like *unstructured.Unstructured) {
	t.Helper()
	another := like.DeepCopy()
	another.Object["metadata"] = map[string]any{"name": "another", "namespace": like.GetNamespace()}
	eventually(t, func() error {
		_, err := c.resource(another).Create(t.Context(), another, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil || !strings.Contains(err.Error(), "exceeded quota: limit") {
			return errors.Errorf("got %v, want the quota's refusal", err)
		}
		return nil
	})
}

func (c cluster) testQuotaOfCustomKind(t *testing.T) {
	const counted = "count/seats.example.org"
	c.create(t, `{apiVersion: v1, kind: Namespace, metadata: {name: custom}}`)
	c.create(t, `{apiVersion: v1, kind: ResourceQuota, metadata: {name: limit, namespace: custom}, spec: {hard: {`+counted+`: 1}}}`)
	// The kind comes after the quota, and comes back at another version.
	for _, version := range []string{"v1", "v2"} {
		crd := c.create(t, `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: seats.example.org}
spec:
  group: example.org
  scope: Namespaced
  names: {kind: Seat, plural: seats}
  versions: [{name: `+version+`, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`)
		c.awaitUsage(t, "custom", map[string]string{counted: "0"})
		seat := c.create(t, `{apiVersion: example.org/`+version+`, kind: Seat, metadata: {name: first, namespace: custom}}`)
		c.awaitRefusal(t, seat)
		c.deleteAndAwait(t, seat, seat)
		c.awaitUsage(t, "custom", map[string]string{counted: "0"})
		c.deleteAndAwait(t, crd, crd)
		c.awaitUsage(t, "custom", map[string]string{})
	}
}

func (c cluster) testQuotaOfBuiltinKinds(t *testing.T) {
	c.create(t, `{apiVersion: v1, kind: Namespace, metadata: {name: builtin}}`)
	pod := c.create(t, `{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: builtin}, spec: {containers: [{name: c, image: none, resources: {requests: {cpu: 2}}}]}}`)
	settings := c.create(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: builtin}}`)
	c.create(t, `{apiVersion: v1, kind: ResourceQuota, metadata: {name: limit, namespace: builtin}, spec: {hard: {requests.cpu: 3, configmaps: 5, count/deployments.apps: 1}}}`)
	usage := map[string]string{"requests.cpu": "2", "configmaps": "1", "count/deployments.apps": "0"}
	c.awaitUsage(t, "builtin", usage)
	c.awaitRefusal(t, pod)

	// Admission charges for this create, which then fails.
	settings.SetResourceVersion("")
	if _, err := c.resource(settings).Create(t.Context(), settings, metav1.CreateOptions{}); err == nil {
		t.Fatal("a second ConfigMap of one name was created")
	}
	c.awaitUsage(t, "builtin", usage)
}
