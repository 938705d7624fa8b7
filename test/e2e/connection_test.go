package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/core/object"
)

const (
	wantsSecret = "writeConnectionSecretToRef: {name: conn}"
	serverYAML  = `
- name: server
  base: {apiVersion: GROUP/v1, kind: Part, spec: {port: 5432, writeConnectionSecretToRef: {namespace: NS, name: provider}}}
  patches: [{fromFieldPath: spec.source, toFieldPath: spec.writeConnectionSecretToRef.name}]
  connectionDetails:
  - {name: password, type: FromConnectionSecretKey, fromConnectionSecretKey: pw}
  - {name: port, type: FromFieldPath, fromFieldPath: spec.port}
  - {name: user, type: FromValue, value: app}`
)

func (f *fixture) providerSecret(secretType, password string) {
	f.t.Helper()
	f.put(fmt.Sprintf(`{apiVersion: v1, kind: Secret, type: %s, metadata: {name: provider, namespace: NS}, stringData: {pw: %s}}`, secretType, password))
}

func TestConnectionDetailsFlow(t *testing.T) {
	for _, secretType := range []string{connection.SecretType, "Opaque"} {
		t.Run(secretType, func(t *testing.T) {
			bothDialects(t, func(t *testing.T, f *fixture, in dialect) {
				f.define()
				f.put(partCRD)
				f.compose("", "", in(serverYAML))
				claim, conn := f.claim("a", wantsSecret), f.core("Secret", "conn")
				xr := f.compositeOf(claim)
				part := f.child(xr, "server")
				f.providerSecret(secretType, "first-secret")
				if secretType != connection.SecretType {
					f.giveOwner(f.core("Secret", "provider"), part)
				}

				want := map[string]string{"password": "first-secret", "port": "5432", "user": "app"}
				source := f.core("Secret", string(f.expect(t, xr).GetUID()))
				f.await(t, source, secretData(want), field("type", connection.SecretType),
					field("metadata.ownerReferences[0].name", xr.Name))
				f.await(t, claim, condition("Ready", "False"))
				f.awaitCount(conn, 2) // The claim gets none before it is ready.

				f.markReady(part)
				if o := f.await(t, claim, ready); object.String(o.Object, "status", "connectionDetails",
					"lastPublishedTime") == "" {
					t.Error("the claim has no status.connectionDetails.lastPublishedTime")
				}
				f.expect(t, conn, secretData(want), field("type", connection.SecretType),
					field("metadata.ownerReferences[0].kind", "Widget"))

				f.providerSecret(secretType, "second-secret")
				want["password"] = "second-secret"
				f.await(t, conn, secretData(want))
				for _, secret := range []ref{source, conn} {
					f.patch(t, secret, `stringData: {password: wrong, extra: x}`)
					f.await(t, secret, secretData(want))
					f.delete(t, secret)
					f.await(t, secret, secretData(want))
				}
				f.await(t, claim, ready)
				f.expectRest(xr)

				// Applications keep their credentials while the provider has none.
				f.delete(t, f.core("Secret", "provider"))
				f.patch(t, claim, `spec: {writeConnectionSecretToRef: {name: renamed}}`)
				f.awaitGone(t, conn)
				f.expectRest(xr)
				conn = refTo(f.expect(t, f.core("Secret", "renamed"), secretData(want)))

				f.delete(t, claim)
				f.awaitGone(t, conn, source)
			})
		})
	}
}

const twoValues = `  connectionDetails: [{name: a, type: FromValue, value: "1"}, {name: b, type: FromValue, value: "2"}]`

func TestSecretsFollowTheAllowlist(t *testing.T) {
	f := isolate(t)
	f.define("connectionSecretKeys: [a]")
	f.compose("", "", inPipeline(configMap("main", "")+twoValues))
	_, xr := f.readyClaim("a", wantsSecret)
	secrets := []ref{f.core("Secret", "conn"), f.core("Secret", string(f.expect(t, xr).GetUID()))}

	for _, tc := range []struct {
		keys string
		want map[string]string
	}{
		{"[a]", map[string]string{"a": "1"}},
		{"[a, b]", map[string]string{"a": "1", "b": "2"}},
		{"[b]", map[string]string{"b": "2"}},
	} {
		f.define("connectionSecretKeys: " + tc.keys)
		for _, secret := range secrets {
			f.await(t, secret, secretData(tc.want))
		}
	}
}

func TestOthersSecretsAreLeftAlone(t *testing.T) {
	f := isolate(t)
	f.define()
	f.compose("", "", inPipeline(configMap("main", "")+twoValues))
	f.readyClaim("first", wantsSecret)
	taken := f.expect(t, f.core("Secret", "conn"))
	plain := f.expect(t, f.put(`{apiVersion: v1, kind: Secret, metadata: {name: plain, namespace: NS}, stringData: {a: mine}}`))

	for name, cause := range map[string]string{"conn": "belongs to another", "plain": "not a connection Secret"} {
		claim := f.claim("wants-"+name, "writeConnectionSecretToRef: {name: "+name+"}")
		f.await(t, claim, condition("Synced", "False", name, cause), condition("Ready", "False"))
		f.delete(t, claim)
		f.awaitGone(t, claim)
	}
	f.expect(t, refTo(taken), untouched(taken))
	f.expect(t, refTo(plain), untouched(plain))
}

func TestClaimCannotReadAnothersSecret(t *testing.T) {
	f := isolate(t)
	f.define()
	f.put(partCRD)
	f.compose("", "", inPipeline(strings.Replace(serverYAML, "fromConnectionSecretKey: pw",
		"fromConnectionSecretKey: user", 1)+"\n  readinessChecks: [{type: None}]"))
	f.readyClaim("victim", wantsSecret)
	thief := f.claim("thief", "source: conn, writeConnectionSecretToRef: {name: loot}")
	f.await(t, thief, condition("Ready", "False", "belongs to another object"))
	f.awaitGone(t, f.core("Secret", "loot"))

	f.patch(t, thief, `spec: {source: corrected}`)
	f.await(t, thief, ready)
}

func TestClaimSaysWhyItHasNoSecret(t *testing.T) {
	f := isolate(t)
	f.define()
	f.put(`{apiVersion: apiextensions.crossplane.io/v1, kind: Composition, metadata: {name: NS}, spec: {compositeTypeRef: {apiVersion: GROUP/v1, kind: XWidget}, resources: [{base: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS}}, readinessChecks: [{type: None}]}]}}`)
	claim, _ := f.readyClaim("a", wantsSecret)
	f.expect(t, claim, condition("Synced", "True", "writeConnectionSecretsToNamespace"))
	f.awaitCount(f.core("Secret", ""), 0)
}

func TestRefusedSecretValuesAreNotQuoted(t *testing.T) {
	f := isolate(t)
	f.define()
	f.compose("", "", inPipeline(`- {name: main, base: {apiVersion: v1, kind: Secret, metadata: {namespace: NS}}, patches: [{fromFieldPath: spec.value, toFieldPath: stringData.pin}]}`))
	o := f.await(t, f.claim("a", "value: 918273645"), condition("Ready", "False", "stringData.pin"))
	if text := fmt.Sprint(object.ConditionsOf(o.Object)); strings.Contains(text, "918273645") {
		t.Errorf("the status quotes the value: %s", text)
	}
}
