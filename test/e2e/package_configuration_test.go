package e2e

import (
	"crypto/x509"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"

	"github.com/tenon-dev/tenon/internal/controller"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/xpkg"
	"github.com/tenon-dev/tenon/test/registry"
)

func needs(dependencies ...string) string {
	var items []string
	for _, d := range dependencies {
		name, version, _ := strings.Cut(d, " ")
		items = append(items, `{package: example.org/`+name+`, version: "`+version+`"}`)
	}
	return "dependsOn: [" + strings.Join(items, ", ") + "]"
}

func TestDependenciesAreSolvedTogether(t *testing.T) {
	f := withPackages(t)
	for _, tag := range []string{"v1.0.0", "v1.1.0", "v2.0.0"} {
		f.push("Provider", "acme/base:"+tag, "capabilities: ["+tag+"]", partCRD)
	}
	const builtin = "crossplane-contrib/function-auto-ready"
	f.push("Configuration", "acme/net:v1.0.0", needs("acme/base <v2.0.0"))
	f.push("Configuration", "acme/net:v2.0.0", needs("acme/base >=v2.0.0"))
	f.push("Configuration", "acme/app:v1", needs("acme/base >=v1.0.0", "acme/net ^v1.0.0", builtin+" >=v0.4.0"))
	f.push("Configuration", "acme/app:v2", needs("acme/net >=v2.0.0"))
	f.push("Configuration", "acme/new:v1", needs("acme/base >=v2.0.0"))
	f.push("Configuration", "acme/loop:v1.0.0", needs("acme/back >=v1.0.0"))
	f.push("Configuration", "acme/back:v1.0.0", needs("acme/loop >=v1.0.0"))
	f.push("Configuration", "acme/lost:v1", needs("acme/absent >=v1.0.0"))

	base, net := packageRef("Provider", "acme-base"), packageRef("Configuration", "acme-net")
	function := packageRef("Function", "crossplane-contrib-function-auto-ready")
	at := func(version string) check { return field("status.currentIdentifier", "example.org/acme/"+version) }
	app := f.putPackage("Configuration", "app", "acme/app:v1")
	f.await(t, app, currentlyTrue("Installed", "Healthy"), judgedHealthy)
	f.await(t, base, installed, at("base:v1.1.0"), field("status.automatic", true),
		field("status.requiredBy", value(t, "[Configuration/acme-net, Configuration/app]")))
	f.await(t, function, currentlyTrue("Installed", "Healthy"), field("spec.package", "example.org/"+builtin+":v0.4.0"),
		field("status.runtime", "InProcess"))
	f.awaitDeleteRefused(net, "required by Configuration/app")

	// Each newcomer fails alone.
	newcomer := f.putPackage("Configuration", "new", "acme/new:v1")
	loop, lost := f.putPackage("Configuration", "loop", "acme/loop:v1.0.0"),
		f.putPackage("Configuration", "lost", "acme/lost:v1")
	f.await(t, newcomer,
		notInstalled("incompatible dependencies", "acme/new:v1 needs >=v2.0.0", "acme/net:v1.0.0 needs <v2.0.0"))
	f.await(t, loop, notInstalled("packages depend on each other"))
	f.await(t, lost, notInstalled("missing dependencies", "acme/absent", "does not have it"))
	f.await(t, lockRef, condition("Resolved", "False", "Configuration new", "Configuration loop", "Configuration lost"),
		judgedFailed)
	f.expect(t, app, currentlyTrue("Installed", "Healthy"))
	f.expect(t, base, installed, at("base:v1.1.0"))
	f.awaitCount(packageRef("Configuration", ""), 5)
	f.delete(t, loop)
	f.delete(t, lost)

	// One upgrade moves the automatic packages, lets the newcomer in, and drops what nothing needs.
	f.putPackage("Configuration", "app", "acme/app:v2")
	f.await(t, app, currentlyTrue("Installed", "Healthy"))
	f.await(t, newcomer, currentlyTrue("Installed", "Healthy"))
	f.await(t, base, installed, at("base:v2.0.0"))
	f.awaitGone(t, function)

	// A declared copy takes the automatic one's place, and its version is never changed.
	part := f.create(t, parse(t, f.expand(`{apiVersion: GROUP/v1, kind: Part, metadata: {name: orders}}`))[0])
	declared := f.putPackage("Provider", "mine", "acme/base:v2.0.0")
	f.startPods(packageRef("ProviderRevision",
		object.String(f.await(t, declared, installed).Object, "status", "currentRevision")))
	f.awaitGone(t, base)
	f.expect(t, refTo(part), untouched(part))
	f.putPackage("Provider", "mine", "acme/base:v1.1.0")
	f.await(t, declared, notInstalled("Provider mine needs v1.1.0", "needs >=v2.0.0"), currentlyTrue("Healthy"),
		judgedFailed)
	f.putPackage("Provider", "mine", "acme/base:v2.0.0")
	f.await(t, declared, installed)

	// Applying an automatic package's manifest makes it yours.
	f.put(`{apiVersion: pkg.crossplane.io/v1, kind: Configuration, metadata: {name: acme-net}, spec: {package: "example.org/acme/net:v2.0.0"}}`)
	f.await(t, net, field("status.automatic", nil))
	f.delete(t, app)
	f.await(t, net, field("status.requiredBy", nil))
	f.registry.down.Store(true)
	f.expectQuietRestart(t, f.restartEngine)
	f.expect(t, net, currentlyTrue("Installed", "Healthy"))
}

func TestConfigurationEditsNeedConsent(t *testing.T) {
	f := withPackages(t)
	f.put(partCRD)
	composition := func(labels, resources string) string {
		return "apiVersion: apiextensions.crossplane.io/v1\nkind: Composition\nmetadata: {name: NS, labels: {" +
			labels + "}}\n" +
			"spec:\n  compositeTypeRef: {apiVersion: GROUP/v1, kind: XWidget}\n" + indent(inResources(resources), 2)
	}
	const database = "- {name: database, base: {apiVersion: GROUP/v1, kind: Part}}\n"
	typed := func(sizeType string) string {
		return strings.Replace(widgetXRD, "spec: {type: object, x-kubernetes-preserve-unknown-fields: true}",
			"spec: {type: object, properties: {size: {type: "+sizeType+"}}}", 1)
	}
	f.push("Configuration", "acme/c:v1", "", typed("string"), composition("old: one", database+configMap("a", "")))
	f.push("Configuration", "acme/c:v2", "", typed("string"), composition("", configMap("a", "")))
	f.push("Configuration", "acme/c:v3", "", typed("integer"), composition("third: one", configMap("a", "")))
	f.push("Configuration", "acme/c:v4", "", typed("string"),
		composition("", configMap("a", "", "{type: PatchSet, patchSetName: absent}")))

	config := f.putPackage("Configuration", "c", "acme/c:v1")
	f.await(t, config, currentlyTrue("Installed", "Healthy"))
	claim := f.claim("db", "size: small")
	part := f.expect(t, f.child(f.compositeOf(claim), "database"))
	f.awaitDeleteRefused(config, "Widget "+f.ns+"/db")

	// What operators have set on the Composition stays. What the package has dropped goes, but for data.
	comp := ref{APIVersion: "apiextensions.crossplane.io/v1", Kind: "Composition", Name: f.ns}
	f.patch(t, comp, `{metadata: {labels: {mine: one}}, spec: {revisionHistoryLimit: 7}}`)
	f.putPackage("Configuration", "c", "acme/c:v2")
	f.await(t, comp, condition("DeletionHeld", "True", "tenon.dev/allow-data-loss"),
		field("metadata.labels", value(t, "{mine: one}")),
		field("spec.revisionHistoryLimit", int64(7)))
	f.expect(t, refTo(part), sameAs(part))
	f.patch(t, comp, `spec: {writeConnectionSecretsToNamespace: edited}`)
	f.await(t, comp, field("spec.writeConnectionSecretsToNamespace", nil))
	expectOutput(t, f.tenon(t, "", "rollout", "undo", f.ns), 1, "Configuration c", "spec.package")

	f.putPackage("Configuration", "c", "acme/c:v3")
	f.await(t, config, notInstalled("its edit of XRD", "tenon.dev/allow-breaking-change"), currentlyTrue("Healthy"))
	f.offeredConsent(ref{Kind: "CompositeResourceDefinition", Name: "xwidgets." + f.group}, f.ns)
	f.expect(t, comp, field("metadata.labels.third", nil))

	f.push("Configuration", "acme/c:operation", "", `{apiVersion: ops.crossplane.io/v9, kind: CronOperation, metadata: {name: nightly}}`)
	f.putPackage("Configuration", "c", "acme/c:operation")
	f.await(t, config, notInstalled("CronOperation nightly, and the cluster does not serve that kind"))

	f.putPackage("Configuration", "c", "acme/c:v4")
	f.await(t, config, installed, condition("Healthy", "False", "Composition "+f.ns, "absent"))

	f.patch(t, config, `metadata: {annotations: {crossplane.io/paused: "true"}}`)
	f.await(t, config, condition("Synced", "False", "paused"))
	f.putPackage("Configuration", "c", "acme/c:v2")
	f.awaitIdle(t)
	f.expect(t, config, field("status.currentIdentifier", "example.org/acme/c:v4"))
	f.patch(t, config, `metadata: {annotations: {crossplane.io/paused: null}}`)
	f.await(t, config, currentlyTrue("Installed", "Healthy"))
}

func TestPrivateRegistry(t *testing.T) {
	t.Parallel()
	const password = "not-for-any-message"
	inner := registry.NewHandler()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, got, _ := r.BasicAuth(); got != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		inner.ServeHTTP(w, r)
	}))
	defer server.Close()
	host, client := server.Listener.Addr().String(), xpkg.Client{Authorities: x509.NewCertPool()}
	client.Authorities.AddCert(server.Certificate())
	f := newClusterWithoutEngine(t).fixture(t)
	must(t, f.runEngine(controller.Options{Logger: engineLog(), Registry: client}))

	client.Keychain = staticKeychain{&authn.Basic{Username: "ci", Password: password}}
	digest := registry.Push(t, &client, host+"/acme/p:v1.0.0", f.packageStream("Provider", "", partCRD))
	registry.Push(t, &client, host+"/acme/c:v1", f.packageStream("Configuration", `dependsOn: [{provider: `+host+`/acme/p, version: "*"}]`))
	registry.Push(t, &client, host+"/acme/signed:v1", f.packageStream("Configuration", ""))
	putSecret := func(password string) {
		auths := toJSON(t,
			map[string]any{"auths": map[string]any{host: map[string]string{"username": "ci", "password": password}}})
		f.put(`{apiVersion: v1, kind: Secret, metadata: {name: pull, namespace: tenon-system}, type: kubernetes.io/dockerconfigjson,
  data: {.dockerconfigjson: "` + base64.StdEncoding.EncodeToString([]byte(auths)) + `"}}`)
	}
	config := f.put(`{apiVersion: pkg.crossplane.io/v1, kind: Configuration, metadata: {name: c},
  spec: {package: "` + host + `/acme/c:v1", packagePullSecrets: [{name: pull}]}}`)
	f.await(t, config, notInstalled("denies access", "has no pull secret pull"))
	putSecret("wrong")
	f.await(t, config, notInstalled("denies access"), lacks("has no pull secret"))
	putSecret(password)
	f.await(t, config, currentlyTrue("Installed", "Healthy"))
	provider := packageRef("Provider", "acme-p")
	deployment := runtimeRef("Deployment", "tenon-system", revisionRef(provider, digest).Name)
	f.await(t, deployment, field("spec.template.spec.imagePullSecrets[0].name", "pull"))

	imageConfig := func(name, prefix, spec string) ref {
		return f.put(`{apiVersion: pkg.crossplane.io/v1beta1, kind: ImageConfig, metadata: {name: ` + name + `},
  spec: {matchImages: [{prefix: "` + prefix + `"}], ` + spec + `}}`)
	}
	f.put(`{apiVersion: pkg.crossplane.io/v1beta1, kind: DeploymentRuntimeConfig, metadata: {name: two}, spec: {deploymentTemplate: {spec: {replicas: 2}}}}`)
	imageConfig("runtime", host+"/acme/p", `runtime: {configRef: {name: two}}`)
	f.await(t, deployment, field("spec.replicas", int64(2)))

	// Nothing listens at the name before the rewrite.
	imageConfig("mirror", "127.0.0.1:1/public", `rewriteImage: {prefix: "`+host+`/acme"}`)
	imageConfig("credentials", host, `registry: {authentication: {pullSecretRef: {name: pull}}}`)
	verify := imageConfig("verify", host+"/acme/signed", `verification: {provider: Cosign, cosign: {authorities: [{name: a}]}}`)
	f.awaitIdle(t)
	signed := f.put(`{apiVersion: pkg.crossplane.io/v1, kind: Configuration, metadata: {name: signed}, spec: {package: "127.0.0.1:1/public/signed:v1"}}`)
	f.await(t, signed, notInstalled("ImageConfig verify asks for its signature"))
	f.delete(t, verify)
	f.await(t, signed, installed, field("status.resolvedPackage", host+"/acme/signed:v1"),
		field("status.appliedImageConfigRefs",
			value(t, "[{name: mirror, reason: RewriteImage}, {name: credentials, reason: SetImagePullSecret}]")))
}

type staticKeychain struct{ authn.Authenticator }

func (k staticKeychain) Resolve(authn.Resource) (authn.Authenticator, error) {
	return k.Authenticator, nil
}
