package e2e

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenon-dev/tenon/test/rig"
)

var releasedProgram = flag.String("record-upgrade", "", "record testdata/upgrade again, with the tenon at this `path`")

// schemaDescription matches the text that makes up half of a CRD.
var schemaDescription = regexp.MustCompile(`"description":"(\\.|[^"\\])*",`)

// upgradePlatform adds to the examples what they lack.
const upgradePlatform = `
{apiVersion: v1, kind: Secret, metadata: {name: tenon-broker, namespace: tenon-system}, stringData: {password: example}}
---
apiVersion: catalog.tenon.dev/v1alpha1
kind: Broker
metadata: {name: platform}
spec:
  url: BROKER_URL
  authInfo: {basic: {secretRef: {namespace: tenon-system, name: tenon-broker}}}
---
apiVersion: tenon.dev/v1alpha1
kind: ClaimPolicy
metadata: {name: small-databases}
spec:
  claimTypes: [{group: platform.example.org, kind: Database}]
  maxClaims: 5
  rules: [{expression: "object.spec.size != 'large'", message: too large}]
  resourceRules: [{group: apps, kind: StatefulSet, expression: "object.spec.?replicas.orValue(1) <= 1"}]
---
apiVersion: catalog.example.org/v1alpha1
kind: Cache
metadata: {name: pinned, namespace: default}
spec: {compositionUpdatePolicy: Manual, writeConnectionSecretToRef: {name: pinned}}
`

// recordUpgrade runs a released tenon up, and saves what it has stored.
func recordUpgrade(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	args := []string{"up", "--dir", dir, "--broker-address", "127.0.0.1:0", "--broker-namespace", upgradeOrders}
	for _, example := range []string{"quickstart", "catalog", "pipeline", "namespaced", "usage"} {
		args = append(args, "--apply", filepath.Join("..", "..", "examples", example))
	}
	up, err := rig.Start(filepath.Join(t.TempDir(), "log"), *releasedProgram, args...)
	must(t, err)
	defer up.Kill()
	var c *cluster
	eventually(t, func() error {
		cfg, err := clientcmd.BuildConfigFromFlags("", filepath.Join(dir, "kubeconfig"))
		if err == nil {
			c = connect(cfg)
		}
		return err
	})
	data, err := os.ReadFile(filepath.Join(dir, "broker-url"))
	must(t, err)
	url := strings.TrimSpace(string(data))

	c.await(t, ref{
		APIVersion: "platform.example.org/v1alpha1", Kind: "Database", Namespace: "default", Name: "orders",
	}, ready)
	pinned := c.apply(t, strings.Replace(upgradePlatform, "BROKER_URL", url, 1))
	c.await(t, pinned, ready)
	// A second revision, which the pinned claim does not take.
	c.patch(t, ref{APIVersion: coreGroup + "/v1", Kind: "Composition", Name: "redis-in-cluster"}, `metadata: {labels: {edition: two}}`)
	for _, r := range []ref{
		{APIVersion: "catalog.tenon.dev/v1alpha1", Kind: "Binding", Namespace: "default", Name: "sessions"},
		{APIVersion: "tenon.dev/v1alpha1", Kind: "ClaimPolicy", Name: "small-databases"},
	} {
		c.await(t, r, condition("Ready", "True"))
	}
	// Another program cannot be asked whether it is idle. This outlasts its delayed writes.
	time.Sleep(30 * time.Second)
	must(t, up.Stop())

	s, files := readStore(t, dir), map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(s)) {
		file, data := "objects.txt", strings.ReplaceAll(toJSON(t, s[key].Object), url, "BROKER_URL")
		if s[key].GetKind() == "CustomResourceDefinition" {
			file, data = "crds.txt", schemaDescription.ReplaceAllString(data, "")
		}
		files[file] += fmt.Sprintln(key, data)
	}
	for file, text := range files {
		must(t, os.WriteFile(filepath.Join(upgradeData, file), []byte(text), 0o644))
	}
}
